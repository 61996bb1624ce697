// df_run and df_train: whole jobs, as the command runs them.
#include "api/call.hpp"
#include "app/job_run.hpp"

using namespace darkfield;
using api::required;

namespace {

thread_local std::string last_json;

void run_job(const char* name, const char* const* arguments, const char* const* outputs,
             JobRequest request, Observer& observer, const char** json) {
  const Stopwatch watch;
  Profile profile;
  request.name = &required(name, "job");
  request.arguments = api::strings(arguments);
  request.outputs = api::strings(outputs);
  Job job = load_job(std::move(request), observer);
  JobRun work(std::move(job), api::default_settings(observer), watch, profile, observer);
  work.run([&](double cpu_seconds) {
    return select_devices(api::requested_device(work.job().net_keys()), cpu_seconds);
  });
  Report report;
  work.planned().report(report);
  report.json["seconds"] = work.seconds_json();
  last_json = json_line(report.json);
  if (json != nullptr) *json = last_json.c_str();
  if (!report.shortfall.empty()) throw Error(report.shortfall);
  if (report.needs_convergence && !report.unconverged.empty())
    throw api::NotConverged(report.unconverged);
}

}  // namespace

df_status df_run(const char* job, const char* const* arguments, const char* const* outputs,
                 const char** json) {
  if (json != nullptr) *json = nullptr;
  api::CallbackObserver observer;
  return observer.guarded([&] { run_job(job, arguments, outputs, {}, observer, json); });
}

df_status df_train(const char* job, const char* const* arguments, const char* const* outputs,
                   int resume, df_step_callback step, void* user, const char** json) {
  if (json != nullptr) *json = nullptr;
  api::CallbackObserver observer;
  const auto after_step = [&](std::size_t iteration, double loss, double rate) {
    if (step != nullptr && step(user, iteration, loss, rate) != 0) observer.cancel();
  };
  return observer.guarded([&] {
    run_job(
        job, arguments, outputs,
        {.name = {}, .purpose = Purpose::training, .resume = resume != 0, .after_step = after_step},
        observer, json);
  });
}

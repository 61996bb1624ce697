// Whole jobs, as the command runs them.
#include "api/call.hpp"
#include "app/job_run.hpp"

using namespace darkfield;
using api::required;

namespace {

thread_local std::string last_json;

struct JobCall {
  JobCall(const char* name, const char* const* arguments, const JobRequest& request,
          Observer& observer)
      : job(load_job(&required(name, "job"), api::strings(arguments), observer, request)),
        work(job, api::default_settings(observer), false, watch, profile, observer) {}

  void run(const char** json) {
    work.run([&](double cpu_seconds) {
      return select_devices(api::requested_device(job.net_keys()), cpu_seconds);
    });
    Report report = work.report();
    report.json["seconds"] = work.seconds_json();
    last_json = json_line(report.json);
    if (json != nullptr) *json = last_json.c_str();
    if (!report.shortfall.empty()) throw Error(report.shortfall);
  }

  Stopwatch watch;
  Profile profile;
  Job job;
  JobRun work;
};

}  // namespace

df_status df_run(const char* job, const char* const* arguments, const char* const* outputs,
                 const char** json) {
  if (json != nullptr) *json = nullptr;
  api::CallbackObserver observer;
  return observer.guarded([&] {
    JobCall call(job, arguments, {}, observer);
    call.work.prepare_running(api::strings(outputs));
    call.run(json);
  });
}

df_status df_train(const char* job, const char* const* arguments, const char* const* outputs,
                   int resume, df_step_callback step, void* user, const char** json) {
  if (json != nullptr) *json = nullptr;
  api::CallbackObserver observer;
  return observer.guarded([&] {
    TrainingRequest request{&required(job, "job"), api::strings(outputs), resume != 0};
    JobCall call(job, arguments, request.job_request(), observer);
    call.work.prepare_training(request, [&](std::size_t iteration, double loss, double rate) {
      if (step != nullptr && step(user, iteration, loss, rate) != 0) observer.cancel();
    });
    call.run(json);
  });
}

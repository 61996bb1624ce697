// The kind of job whose stages run in order on each frame.
#pragma once

#include "job/scheduled_run.hpp"
#include "job/stage.hpp"

namespace darkfield {

class PipelineKind final : public JobKind {
 public:
  void add(StageType type) { add_common_keys(types_.emplace_back(std::move(type))); }

  std::string_view noun() const override { return "a pipeline"; }
  std::vector<const SectionType*> sections() const override { return addresses_of(types_); }
  const OptionTable& net_options(Purpose /*purpose*/) const override { return net_; }
  bool describes(std::span<const Section> /*cfg*/) const override { return true; }
  Purpose review(std::span<const Section> cfg, Purpose asked) const override;
  std::unique_ptr<Run> plan(Job& job, const RunSetup& setup) const override;

 private:
  OptionTable net_{gpu_index_option()};
  std::vector<StageType> types_;
};

class Pipeline final : public ScheduledRun {
 public:
  Pipeline(const Job& job, const RunSetup& setup);

  std::vector<PlanRow> footprint() const override;
  void describe(Report& report) const override;
  bool verifies() const override { return any_type(&StageType::verifies); }

 private:
  void prepare() override;
  void execute() override;
  void finish() override;
  void report_results(Report& report) const override;
  std::size_t copies() const override;

  const StageType& type(std::size_t stage) const {
    return static_cast<const StageType&>(*job_.layers[stage].type);
  }
  bool any_type(bool StageType::*property) const;
  bool runs_here(std::size_t stage) const { return is_first(ranks()) || !type(stage).runs_alone; }
  bool shares_frames() const;
  void forward(std::size_t frame);
  void flush();
  void run_frames();
  void share_frames_among_devices();

  std::vector<Accumulator*> accumulators_;
  std::vector<std::unique_ptr<Stage>> stages_;
  std::size_t frames_ = 1;
};

}  // namespace darkfield

// Schedules a sweep's domains and stages on the threads. packs_cpu.cpp has the arithmetic.
#include "contacts/solver/sweeps_cpu.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <thread>

#include "base/geometry.hpp"
#include "contacts/solver/sweep_plan.hpp"
#include "device/cpu/host_buffer.hpp"

namespace darkfield::cpu {
namespace {

constexpr std::size_t kPacksPerTask = 16;

Range task_packs(std::size_t first, std::size_t count, std::size_t task) {
  return {first + task * kPacksPerTask, std::min(kPacksPerTask, count - task * kPacksPerTask)};
}

std::size_t tasks_in(const SweepStage& stage) {
  return stage.kind == SweepStage::Kind::packs ? ceil_div(stage.count, kPacksPerTask)
                                               : stage.count * kHubStrands;
}

// Shared by the threads. Both count tasks from the start of the first stage.
struct StageCounters {
  alignas(64) std::atomic<std::size_t> taken = 0;
  alignas(64) std::atomic<std::size_t> done = 0;
};

// Runs many short stages in one parallel region; each thread has a runner, and all make the same
// calls. A stage waits only for the tasks of the one before. A barrier would wait for every thread,
// even those descheduled on a busy machine.
class StageRunner {
 public:
  explicit StageRunner(StageCounters& counters) : counters_(counters) {}

  // Returns once some thread has called `body` for each 0 <= i < count. It must not throw.
  template <class Body>
  void share(std::size_t count, const Body& body) {
    constexpr std::size_t kSpins = 50'000;  // about as long as a task
    const std::size_t first = end_;
    end_ += count;
    for (std::size_t task = counters_.taken; task < end_; task = counters_.taken) {
      if (!counters_.taken.compare_exchange_weak(task, task + 1)) continue;
      body(task - first);
      ++counters_.done;
    }
    for (std::size_t spins = 0; counters_.done < end_; ++spins) {
      if (spins > kSpins) std::this_thread::yield();
    }
  }

 private:
  StageCounters& counters_;
  std::size_t end_ = 0;
};

template <class Real>
class HostSweeper final : public Sweeper {
 public:
  HostSweeper(Allocator& allocator, const SweepPlan& plan,
              std::span<const std::vector<double>> start)
      : plan_(plan),
        terms_(sized(allocator, plan.terms * kPackLanes)),
        blocks_(sized(allocator, 9 * plan.columns.size())),
        impulses_(sized(allocator, plan.rows.size())),
        kept_(sized(allocator, plan.rows.size())),
        states_(sized(allocator, 6 * plan.parts.size())),
        last_impulses_(sized(allocator, impulses_.size())),
        last_states_(sized(allocator, states_.size())),
        data_{plan, host(terms_), host(blocks_), host(impulses_), host(states_)},
        strands_(plan.hubs.size() * kHubStrands),
        small_sums_(plan.small.size()) {
    fill_terms(plan, {0, plan.packs.size()}, host(terms_));
    fill_blocks(plan, host(blocks_));
    fill_start(plan, start, data_.impulses, data_.states);
    std::copy_n(data_.impulses, kept_.size(), host(kept_));
  }

  void sweep(std::span<const Pace> paces, std::size_t count, std::span<double> squares) override {
    std::vector<std::size_t> active;
    for (std::size_t i = 0; i < plan_.small.size(); ++i) {
      if (paces[plan_.small[i].problem].relaxation > 0) active.push_back(i);
    }
    // A small domain stays in its core's cache for all of its sweeps.
#pragma omp parallel for schedule(dynamic) if (active.size() > 1)
    for (const std::size_t i : active) {
      const Domain& domain = plan_.small[i];
      const Pace& pace = paces[domain.problem];
      for (std::size_t done = 0; done < count; ++done) {
        for (const SweepStage& stage : stages(domain)) {
          for (std::size_t task = 0; task < tasks_in(stage); ++task) run(stage, task, pace);
        }
      }
      if (squares.empty()) continue;
      small_sums_[i] =
          visit_packs(data_, {domain.first_pack, domain.packs}, pace.residual_scale, true);
    }
    std::ranges::fill(squares, 0);
    for (std::size_t k = 0; k < active.size() && !squares.empty(); ++k) {
      squares[plan_.small[active[k]].problem] += small_sums_[active[k]];
    }
    for (const Domain& domain : plan_.shared) {
      if (paces[domain.problem].relaxation == 0) continue;
      const double sum = sweep_shared(domain, paces[domain.problem], count, !squares.empty());
      if (!squares.empty()) squares[domain.problem] += sum;
    }
  }

  void conclude(std::span<const Verdict> verdicts) override {
    for (std::size_t p = 0; p < verdicts.size(); ++p) {
      if (verdicts[p].ended != 0 && verdicts[p].keep == 0) continue;
      const SweepPlan::Member& member = plan_.members[p];
      extrapolate(verdicts[p].momentum, member.slot_range, impulses_, last_impulses_,
                  verdicts[p].keep != 0 ? host(kept_) : nullptr);
      extrapolate(verdicts[p].momentum, {6 * member.part_range.first, 6 * member.part_range.count},
                  states_, last_states_, nullptr);
    }
  }

  void read_kept(std::span<std::vector<double>> r) override {
    unpack_impulses(plan_, host(kept_), r);
  }

 private:
  using State = std::array<Real, 6>;

  static Array<Real> sized(Allocator& allocator, std::size_t size) {
    Array<Real> array(allocator);
    array.reset(size);
    return array;
  }

  static void extrapolate(Real momentum, Range range, Array<Real>& values, Array<Real>& before,
                          Real* kept) {
    constexpr std::size_t kParallelFrom = 500'000;
    Real *now = host(values), *last = host(before);
    const auto step = [=](std::size_t i) {
      const Real value = now[i];
      if (kept != nullptr) kept[i] = value;
      if (momentum != 0) now[i] += momentum * (value - last[i]);
      last[i] = value;
    };
    const std::size_t end = range.first + range.count;
    if (range.count < kParallelFrom) {
      for (std::size_t i = range.first; i < end; ++i) step(i);
      return;
    }
#pragma omp parallel for
    for (std::size_t i = range.first; i < end; ++i) step(i);
  }

  std::span<const SweepStage> stages(const Domain& domain) const {
    return std::span(plan_.stages).subspan(domain.first_stage, domain.stages);
  }

  double sweep_shared(const Domain& domain, const Pace& pace, std::size_t count, bool measure) {
    std::vector<double> sums(measure ? ceil_div(domain.packs, kPacksPerTask) : 0);
    StageCounters counters;
#pragma omp parallel
    {
      StageRunner runner(counters);
      for (std::size_t done = 0; done < count; ++done) {
        for (const SweepStage& stage : stages(domain)) {
          runner.share(tasks_in(stage), [&](std::size_t task) { run(stage, task, pace); });
        }
      }
      runner.share(sums.size(), [&](std::size_t task) {
        sums[task] = visit_packs(data_, task_packs(domain.first_pack, domain.packs, task),
                                 pace.residual_scale, true);
      });
    }
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  void run(const SweepStage& stage, std::size_t task, const Pace& pace) {
    if (stage.kind == SweepStage::Kind::packs) {
      visit_packs(data_, task_packs(stage.first, stage.count, task), pace.relaxation, false);
      return;
    }
    const std::size_t index = stage.first + task / kHubStrands, strand = task % kHubStrands;
    const Hub& hub = plan_.hubs[index];
    const std::size_t length = ceil_div(hub.parts, kHubStrands);
    const std::size_t first = hub.first_part + strand * length;
    const std::size_t end = std::min<std::size_t>(first + length, hub.first_part + hub.parts);
    State* strands = &strands_[index * kHubStrands];
    State sum{};
    if (stage.kind == SweepStage::Kind::sum_parts) {
      for (std::size_t part = first; part < end; ++part) {
        const auto share = static_cast<Real>(plan_.parts[part].root_share);
        for (int k = 0; k < 6; ++k) sum[k] += share * data_.states[6 * part + k];
      }
      strands[strand] = sum;
      return;
    }
    for (std::size_t other = 0; other < kHubStrands && first < end; ++other) {
      for (int k = 0; k < 6; ++k) sum[k] += strands[other][k];
    }
    for (std::size_t part = first; part < end; ++part) {
      const auto share = static_cast<Real>(plan_.parts[part].root_share);
      for (int k = 0; k < 6; ++k) data_.states[6 * part + k] = share * sum[k];
    }
  }

  const SweepPlan& plan_;
  Array<Real> terms_, blocks_, impulses_, kept_, states_, last_impulses_, last_states_;
  SweepData<Real> data_;
  std::vector<State> strands_;
  std::vector<double> small_sums_;
};

class HostConstraints final : public ConstraintOps {
 public:
  HostConstraints(Allocator& allocator, const SolverTuning& tuning)
      : allocator_(allocator), shape_{kPackLanes, tuning.domain_rows, tuning.shared_rows} {}

  bool has_doubles() const override { return true; }
  SweepShape shape() const override { return shape_; }
  std::unique_ptr<Sweeper> bind(const SweepPlan& plan, std::span<const std::vector<double>> start,
                                bool in_doubles) override {
    if (in_doubles) return std::make_unique<HostSweeper<double>>(allocator_, plan, start);
    return std::make_unique<HostSweeper<float>>(allocator_, plan, start);
  }

 private:
  Allocator& allocator_;
  SweepShape shape_;
};

}  // namespace

}  // namespace darkfield::cpu

std::unique_ptr<darkfield::ConstraintOps> darkfield::ConstraintOps::on_cpu(Backend& backend) {
  return std::make_unique<cpu::HostConstraints>(backend, backend.info().tuning.of<SolverTuning>());
}

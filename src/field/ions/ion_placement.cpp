#include "field/ions/ion_placement.hpp"

#include <cstring>
#include <optional>

#include "field/ions/blocking.hpp"

namespace darkfield {
namespace {

HostArray<std::uint8_t> blocked_at_start(const IonProblem& problem) {
  HostArray<std::uint8_t> blocked(problem.grid.count());
  std::memset(blocked.data(), 0, blocked.size());
  block_near(problem.solute.positions, problem.grid, {}, problem.solute_distance, blocked);
  block_near(problem.earlier_ions, problem.grid, {},
             exclusion_radius(problem.grid, problem.ion_distance), blocked);
  return blocked;
}

// Unit i finds ion i, and the unit after the last ion delivers the map.
class IonPlacer final : public Task {
 public:
  IonPlacer(const IonProblem& posed, Map& out)
      : problem(posed), with_ions(out), blocked(blocked_at_start(posed)) {
    problem.earlier_ions = {};  // the task outlives them
  }

  std::size_t units() const override { return problem.count + 1; }
  std::string_view activity() const override { return "ions"; }

  IonProblem problem;
  Map& with_ions;
  HostArray<std::uint8_t> blocked;
  std::vector<std::size_t> sites;
  bool full = false;

 private:
  std::unique_ptr<Worker> bind(Backend& backend) override;
};

// Keeps the whole map on its backend. One that takes over from another replays the ions so far.
class PlacementWorker final : public Worker {
 public:
  PlacementWorker(IonPlacer& task, Backend& backend) : task_(task), backend_(backend) {
    const IonProblem& problem = task.problem;
    for (Range range; range.first < problem.grid.count(); range.first += range.count) {
      range.count = slab_length(problem.grid.size, range.first, backend.slab_points());
      parts_.push_back(
          {range, problem.potential.take(backend, range), Array<std::uint8_t>(backend)});
      parts_.back().blocked.upload({task.blocked.data() + range.first, range.count});
    }
    if (task.sites.empty()) sweep(std::nullopt);
  }

  std::size_t piece(Range remaining) override { return task_.full ? remaining.count : 1; }

  void run(Range piece, const Tick& /*tick*/) override {
    const bool last = piece.first + piece.count == task_.units();
    for (; applied_ < task_.sites.size(); ++applied_) sweep(task_.sites[applied_]);
    if (last) {
      deliver();
    } else if (best_) {
      task_.sites.push_back(*best_);
    } else {
      task_.full = true;
    }
  }

 private:
  struct Part {
    Range range;
    Array<float> potential;
    Array<std::uint8_t> blocked;
  };

  void deliver() {
    if (parts_.size() == 1) {
      task_.with_ions.adopt(backend_, std::move(parts_[0].potential));
    } else {
      const std::span<float> values = task_.with_ions.mutable_host();
      for (const Part& part : parts_)
        part.potential.download(values.subspan(part.range.first, part.range.count));
    }
    parts_.clear();
  }

  // Adds the ion at `site`, if there is one, and finds the best free point.
  void sweep(std::optional<std::size_t> site) {
    const IonProblem& problem = task_.problem;
    const Grid& grid = problem.grid;
    IonPass pass;
    pass.sign = problem.charge > 0 ? 1 : -1;
    if (site) {
      const double radius = exclusion_radius(grid, problem.ion_distance);
      pass.charge = static_cast<float>(problem.charge * problem.law.scale);
      pass.exclusion_squared = static_cast<float>(radius * radius);
    }
    const Size3 ion = unflatten(site.value_or(0), grid.size);
    float least = Lowest().energy;
    best_.reset();
    for (Part& part : parts_) {
      const Slab slab = slab_of(grid.size, part.range);
      for (int a = 0; a < 3; ++a) {
        pass.size[a] = static_cast<std::int32_t>(slab.size[a]);
        pass.site[a] = static_cast<std::int32_t>(ion[a]) - static_cast<std::int32_t>(slab.first[a]);
        pass.spacing[a] = static_cast<float>(grid.spacing[a]);
      }
      const Lowest lowest =
          backend_.ops<IonOps>().update(pass, problem.law, part.potential, part.blocked);
      if (lowest.energy < least) {
        least = lowest.energy;
        best_ = part.range.first + lowest.point;
      }
    }
  }

  IonPlacer& task_;
  Backend& backend_;
  std::vector<Part> parts_;
  std::size_t applied_ = 0;
  std::optional<std::size_t> best_;
};

std::unique_ptr<Worker> IonPlacer::bind(Backend& backend) {
  return std::make_unique<PlacementWorker>(*this, backend);
}

}  // namespace

std::vector<Vec3> place_ions(Scheduler& scheduler, const IonProblem& problem, Map& with_ions) {
  const auto placement = std::make_shared<IonPlacer>(problem, with_ions);
  scheduler.run(*placement);
  with_ions.set_recompute([placement](Backend& backend) {
    PlacementWorker(*placement, backend).run({placement->units() - 1, 1}, {});
  });
  std::vector<Vec3> positions;
  positions.reserve(placement->sites.size());
  for (const std::size_t site : placement->sites) positions.push_back(problem.grid.point(site));
  return positions;
}

}  // namespace darkfield

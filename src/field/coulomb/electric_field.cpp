#include "field/coulomb/electric_field.hpp"

#include "field/coulomb/potential_sum.hpp"

namespace darkfield {

class ElectricField::FieldWorker final : public Worker {
 public:
  FieldWorker(ElectricField& task, Backend& backend)
      : task_(task), backend_(backend), atoms_(backend), points_(backend), values_(backend) {}

  std::size_t piece(Range remaining) override {
    constexpr std::size_t kMostPoints = std::size_t{1} << 18;
    const std::size_t fits = backend_.slab_points() * sizeof(float) / sizeof(Particle);
    return std::clamp<std::size_t>(fits, 1, std::min(kMostPoints, remaining.count));
  }

  void run(Range piece, const Tick& tick) override {
    const PotentialProblem& problem = *task_.problem_;
    if (round_ != task_.round_) {
      pack_particles(problem.atoms.positions, problem.atoms.charges, problem.law.scale, packed_);
      atoms_.upload(packed_);
      round_ = task_.round_;
    }
    packed_.reset(piece.count);
    for (std::size_t i = 0; i < piece.count; ++i)
      packed_[i] = {to_fixed(problem.targets.point(piece.first + i)), 0, 0};
    points_.upload(packed_);
    values_.reset(3 * piece.count);

    // A work-item loops over all of a launch's atoms, so even with few points they need a limit.
    constexpr std::size_t kMostAtoms = std::size_t{1} << 20;
    const double work = cost(problem, backend_.info()) * static_cast<double>(piece.count) /
                        static_cast<double>(task_.units());
    const auto launch = [&](Range atoms) {
      backend_.ops<PotentialOps>().field(atoms_, atoms, problem.law, points_, values_);
    };
    launch_by_atoms(backend_, atoms_.size(), work, tick, launch, kMostAtoms);
    values_.download(task_.values_.subspan(3 * piece.first, 3 * piece.count));
  }

 private:
  ElectricField& task_;
  Backend& backend_;
  HostArray<Particle> packed_;
  Array<Particle> atoms_;
  Array<Particle> points_;
  Array<float> values_;
  std::size_t round_ = 0;
};

std::unique_ptr<Worker> ElectricField::bind(Backend& backend) {
  return std::make_unique<FieldWorker>(*this, backend);
}

void ElectricField::compute(Scheduler& scheduler, const PotentialProblem& problem,
                            std::span<float> values) {
  problem_ = &problem;
  values_ = values;
  ++round_;
  scheduler.run(*this);
}

double ElectricField::cost(const PotentialProblem& problem, const BackendInfo& info) {
  constexpr double kOverPotential = 1.5;
  return kOverPotential * direct_cost(problem, info.tuning.of<FieldTuning>().costs);
}

}  // namespace darkfield

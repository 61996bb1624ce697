#include "field/pb/vacuum.hpp"

#include "field/coulomb/exact_sum.hpp"
#include "field/pb/launch.hpp"

namespace darkfield::pb {
namespace {

// Its error, 4e-5 of V at worst, is a hundredth of the lattice's.
constexpr std::size_t kVacuumGrade = 2;

}  // namespace

Vacuum::Vacuum(Backend& backend, const Observer& observer)
    : backend_(backend),
      tick_([&observer](double) { observer.check_cancelled(); }),
      sum_(backend) {}

void Vacuum::in_pieces(const PotentialProblem& problem,
                       const std::function<void(Range, const Array<float>&)>& take) {
  sum_.load(problem, choose_plan(problem, Method::automatic, kVacuumGrade, backend_.info()));
  const std::size_t count = problem.targets.count();
  for (Range piece; piece.first < count; piece.first += piece.count) {
    tick_(0);
    piece.count = sum_.piece({piece.first, count - piece.first});
    take(piece, sum_.evaluate(piece, tick_));
  }
}

void Vacuum::on_grid(const Atoms& atoms, const PairLaw& law, const Grid& grid,
                     Array<float>& values) {
  targets_ = {grid};
  values.reset(with_slack(grid.count()));
  in_pieces({atoms, targets_, law}, [&](Range piece, const Array<float>& some) {
    values.buffer().copy(some.buffer(), piece.count * sizeof(float), piece.first * sizeof(float));
  });
}

// The plan is made for the box's corners and a sample of the atoms.
void Vacuum::load_for_points(const Atoms& atoms, const PairLaw& law, const Box& box,
                             std::size_t count) {
  constexpr std::size_t kSample = 59;
  stand_ins_ = {box.low, box.high};
  for (std::size_t i = 0; i < kSample; ++i)
    stand_ins_.push_back(atoms.positions[i * atoms.size() / kSample]);
  targets_ = {std::nullopt, stand_ins_};
  const PotentialProblem problem{atoms, targets_, law};
  const double repeats =
      std::max(static_cast<double>(count) / static_cast<double>(stand_ins_.size()), 1.0);
  sum_.load(problem,
            choose_plan(problem, Method::automatic, kVacuumGrade, backend_.info(), repeats));
}

void Vacuum::at_points(const Array<Particle>& points, Array<float>& values) {
  if (points.size() > 0) sum_.evaluate(points, tick_, values);
}

void Vacuum::check(const Atoms& atoms, const PairLaw& law, const Array<Particle>& points,
                   const Array<float>& values) const {
  std::vector<Particle> some(std::min<std::size_t>(points.size(), 32));
  std::vector<float> found(some.size());
  points.download(some);
  values.download(found);
  std::vector<Vec3> positions(some.size());
  for (std::size_t i = 0; i < some.size(); ++i) {
    for (int a = 0; a < 3; ++a)
      positions[i][a] = static_cast<double>(some[i].position[a]) * kFixedUnit;
  }
  const std::vector<ExactValue> exact = exact_sum(atoms, law, positions);
  for (std::size_t i = 0; i < some.size(); ++i) {
    // The second term is what a tenth of a charge gives at 100 Å.
    const double allowed = 1e-2 * std::abs(exact[i].potential) + 1e-3 * law.scale;
    if (!(std::abs(found[i] - exact[i].potential) <= allowed)) {
      fail<DeviceError>("the device's Coulomb sum is wrong: {:g} for {:g}", found[i],
                        exact[i].potential);
    }
  }
}

}  // namespace darkfield::pb

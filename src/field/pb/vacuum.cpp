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

// Most of the fast method's setup is paid only by the first of many solves. The box is rounded, so
// that most frames of a trajectory share a plan.
void Vacuum::load(const PotentialProblem& problem, MoreTargets more) {
  constexpr double kPaidOnce = 0.8, kRound = 4;  // the second in Å
  for (int a = 0; a < 3; ++a) {
    more.box.low[a] = kRound * std::floor(more.box.low[a] / kRound);
    more.box.high[a] = kRound * std::ceil(more.box.high[a] / kRound);
  }
  const Costs& costs = backend_.info().tuning.of<FieldTuning>().costs;
  const double direct = direct_cost(problem, costs) +
                        more.points * static_cast<double>(problem.atoms.size()) * costs.point_pair;
  std::optional<CostedPlan> plan = plan_fast(problem, kVacuumGrade, backend_.info(), more);
  if (plan && plan->cost - kPaidOnce * costs.fast_setup >= direct) plan.reset();
  sum_.load(problem, plan);
}

void Vacuum::in_pieces(const Targets& targets,
                       const std::function<void(Range, const Array<float>&)>& take) {
  sum_.turn_to(targets);
  // A piece is held twice, which on the CPU is the user's memory.
  const std::size_t most = backend_.opencl() == nullptr ? std::size_t{1} << 20 : SIZE_MAX;
  for (Range piece; piece.first < targets.count(); piece.first += piece.count) {
    tick_(0);
    piece.count = sum_.piece({piece.first, std::min(most, targets.count() - piece.first)});
    take(piece, sum_.evaluate(piece, tick_));
  }
}

void Vacuum::on_grid(const Grid& grid, Array<float>& values) {
  values.reset(with_slack(grid.count()));
  in_pieces({grid}, [&](Range piece, const Array<float>& some) {
    values.buffer().copy(some.buffer(), piece.count * sizeof(float), piece.first * sizeof(float));
  });
}

void Vacuum::at_points(const Array<Particle>& points, Array<float>& values) {
  if (points.size() > 0) sum_.evaluate(points, tick_, values);
}

void check_vacuum(const Atoms& atoms, const PairLaw& law, const Array<Particle>& points,
                  const Array<float>& values) {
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

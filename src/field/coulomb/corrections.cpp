#include "field/coulomb/corrections.hpp"

#include <numbers>

#include "base/threads.hpp"

namespace darkfield {
namespace {

void add_outer_product(const Vec3& a, double factor, Matrix3& sum) {
  for (int row = 0; row < 3; ++row) sum[row] = moved(sum[row], a, factor * a[row]);
}

}  // namespace

Corrections::Corrections(const PotentialProblem& problem)
    : problem_(problem),
      cell_(problem.cell),
      nearest_(problem.cell, problem.exclusions != nullptr ? problem.boundary : Boundary::open) {
  if (is_slab()) measure_slab();
}

void Corrections::measure_slab() {
  const Vec3 area = cross(cell_.edges[0], cell_.edges[1]);
  normal_ = moved({}, area, 1 / length_of(area));
  double low = Box::kInfinity, high = -Box::kInfinity;
  const auto include = [&](const Vec3& point) {
    low = std::min(low, dot(point, normal_));
    high = std::max(high, dot(point, normal_));
  };
  const Atoms& atoms = problem_.atoms;
  std::ranges::for_each(atoms.positions, include);
  std::ranges::for_each(problem_.targets.points, include);
  for (std::size_t corner = 0; problem_.targets.grid && corner < 8; ++corner) {
    Size3 index = unflatten(corner, {2, 2, 2});
    for (int a = 0; a < 3; ++a) index[a] *= problem_.targets.grid->size[a] - 1;
    include(problem_.targets.grid->point(index));
  }
  middle_ = (low + high) / 2;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const double height = dot(atoms.positions[i], normal_) - middle_;
    moments_ = moved(moments_, {1, height, height * height}, atoms.charges[i]);
  }

  // The longest wave in the plane fades to exp(-15) across the gap between copies.
  constexpr double kFading = 15, kSmearedWidths = 6;
  cell_.edges[2] = normal_;
  const Cell flat = cell_.reduced();
  double longest = 0;
  for (int a = 0; a < 3; ++a) {
    if (std::abs(dot(flat.edges[a], normal_)) < 0.5) longest = std::max(longest, flat.heights()[a]);
  }
  const double gap =
      kFading * longest / (2 * std::numbers::pi) + kSmearedWidths * problem_.law.smearing;
  cell_.edges[2] = moved({}, normal_, high - low + gap);
}

void Corrections::add(std::size_t target, ExactValue& value, Matrix3* virial) const {
  const Atoms& atoms = problem_.atoms;
  const PairLaw& law = problem_.law;
  const Vec3 point = problem_.targets.point(target);
  const double half_charge = virial != nullptr ? atoms.charges[target] / 2 : 0;
  if (problem_.exclusions != nullptr) {
    for (const std::uint32_t atom : problem_.exclusions->of(target)) {
      const Vec3 offset = nearest_(difference(point, atoms.positions[atom]));
      const ValueAndSlope pair = law.at(dot(offset, offset));
      value.potential -= atoms.charges[atom] * pair.value;
      value.electric = moved(value.electric, offset, -atoms.charges[atom] * pair.slope);
      if (virial != nullptr)
        add_outer_product(offset, -half_charge * atoms.charges[atom] * pair.slope, *virial);
    }
  }
  if (!is_slab()) return;
  const auto& [charge, dipole, spread] = moments_;
  const double height = dot(point, normal_) - middle_,
               factor = -2 * std::numbers::pi * law.scale / cell_.volume();
  const double sheets =
      factor * (charge * (height * height + dot(cell_.edges[2], cell_.edges[2]) / 6) -
                2 * dipole * height + spread);
  const double potential = sheets + factor * charge * law.smearing * law.smearing;
  value.potential += potential;
  value.electric = moved(value.electric, normal_, -2 * factor * (charge * height - dipole));
  if (virial == nullptr) return;
  for (int a = 0; a < 3; ++a) (*virial)[a][a] += half_charge * potential;
  add_outer_product(normal_, -2 * half_charge * sheets, *virial);
}

void Corrections::add(Range range, const SumOutputs& out, const Observer& observer) const {
  if (empty()) return;
  constexpr std::size_t kBlock = 512, kBlocksBetweenChecks = 256;
  for (std::size_t done = 0; done < range.count; done += kBlock * kBlocksBetweenChecks) {
    if (done > 0) observer.check_cancelled();
    std::vector<Matrix3> virials(
        std::min(ceil_div(range.count - done, kBlock), kBlocksBetweenChecks));
    parallel_for(virials.size(), [&](std::size_t block) {
      Matrix3 virial{};
      for (std::size_t i = done + block * kBlock;
           i < std::min(range.count, done + (block + 1) * kBlock); ++i) {
        ExactValue value = out.get(i);
        add(range.first + i, value, out.virial != nullptr ? &virial : nullptr);
        out.set(i, value);
      }
      virials[block] = virial;
    });
    for (const Matrix3& virial : virials) out.add_virial(virial);
  }
}

}  // namespace darkfield

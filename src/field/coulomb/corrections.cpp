#include "field/coulomb/corrections.hpp"

#include <numbers>

#include "base/threads.hpp"

namespace darkfield {

Corrections::Corrections(const PotentialProblem& problem)
    : problem_(problem),
      cell_(problem.cell),
      nearest_(problem.cell, problem.exclusions != nullptr ? problem.boundary : Boundary::open),
      is_plain_(problem.law == PairLaw{problem.law.scale}) {
  if (is_slab()) measure_slab();
}

void Corrections::measure_slab() {
  normal_ = Cell::slab(cell_.edges[0], cell_.edges[1]).edges[2];
  double low = Box::kInfinity, high = -Box::kInfinity;
  const auto include = [&](const Vec3& point) {
    low = std::min(low, dot(point, normal_));
    high = std::max(high, dot(point, normal_));
  };
  const Atoms& atoms = problem_.atoms;
  std::ranges::for_each(atoms.positions, include);
  std::ranges::for_each(problem_.targets.points, include);
  if (problem_.targets.grid) std::ranges::for_each(problem_.targets.grid->corners(), include);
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

void Corrections::subtract_excluded(std::size_t target, const Vec3& point, ExactValue& value,
                                    Matrix3* virial) const {
  const Atoms& atoms = problem_.atoms;
  const PairLaw law = problem_.law;
  const double ignored = law.ignored_squared();
  double potential = 0, x = 0, y = 0, z = 0, xx = 0, yy = 0, zz = 0, xy = 0, xz = 0, yz = 0;
  for (const std::uint32_t atom : problem_.exclusions->of(target)) {
    const Vec3 d = nearest_(difference(point, atoms.positions[atom]));
    const double r2 = dot(d, d);
    if (r2 < ignored) continue;
    const double inverse = is_plain_ ? 1 / std::sqrt(r2) : 0, plain = law.scale * inverse;
    const ValueAndSlope pair =
        is_plain_ ? ValueAndSlope{plain, plain * inverse * inverse} : law.at(r2);
    potential += atoms.charges[atom] * pair.value;
    const Vec3 field = moved({}, d, atoms.charges[atom] * pair.slope);
    x += field[0], y += field[1], z += field[2];
    xx += field[0] * d[0], yy += field[1] * d[1], zz += field[2] * d[2];
    xy += field[0] * d[1], xz += field[0] * d[2], yz += field[1] * d[2];
  }
  value.potential -= potential;
  value.electric = difference(value.electric, {x, y, z});
  if (virial == nullptr) return;
  const double share = -atoms.charges[target] / 2;
  auto& [first, second, third] = *virial;
  first = moved(first, {xx, xy, xz}, share);
  second = moved(second, {xy, yy, yz}, share);
  third = moved(third, {xz, yz, zz}, share);
}

void Corrections::add(std::size_t target, ExactValue& value, Matrix3* virial) const {
  const PairLaw& law = problem_.law;
  const Vec3 point = problem_.targets.point(target);
  if (problem_.exclusions != nullptr) subtract_excluded(target, point, value, virial);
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
  const double charge_here = problem_.atoms.charges[target];
  for (int a = 0; a < 3; ++a) {
    (*virial)[a] = moved((*virial)[a], normal_, -charge_here * sheets * normal_[a]);
    (*virial)[a][a] += charge_here * potential / 2;
  }
}

void Corrections::add(Range range, const SumOutputs& out, const Observer& observer) const {
  if (empty()) return;
  constexpr std::size_t kBlock = 512, kBlocksBetweenChecks = 512;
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

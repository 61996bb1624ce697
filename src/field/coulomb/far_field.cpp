#include "field/coulomb/far_field.hpp"

#include <cmath>

namespace darkfield {
namespace {

// The two-scale relation: a coarse B-spline as a binomial sum of fine ones, -order/2 to order/2.
std::vector<double> nesting_weights(int order) {
  std::vector<double> weights{std::ldexp(1.0, 1 - order)};
  for (int k = 0; k < order; ++k) weights.push_back(weights.back() * (order - k) / (k + 1));
  return weights;
}

// The longest distance between a source node and a target node, in mesh steps.
double longest_distance(const NodeRange& sources, const NodeRange& targets) {
  Vec3 sides;
  for (int a = 0; a < 3; ++a) {
    sides[a] = static_cast<double>(
        std::max(targets.last[a] - sources.first[a], sources.last[a] - targets.first[a]));
  }
  return length_of(sides);
}

// Below this size another level would save less than its launches cost.
bool is_small(const NodeRange& nodes) {
  return std::ranges::max(nodes.size()) <= 32;
}

}  // namespace

FarField::FarField(Backend& backend)
    : backend_(backend),
      mesh_bands_(backend, backend.info().tuning.of<FieldTuning>().band_rows),
      slab_bands_(backend, backend.info().tuning.of<FieldTuning>().band_rows),
      product_(backend) {}

void FarField::set_plan(const FastPlan& plan) {
  if (plan == plan_) return;
  plan_ = plan;
  const Grade& grade = kGrades[plan.grade];
  const std::vector<Gaussian> terms =
      gaussian_sum(plan.law, grade.narrowest / plan.spacing(), grade.per_octave,
                   longest_distance(plan.sources, plan.targets) * plan.spacing());
  const auto far = [&](double s2) {
    double sum = 0;
    for (const auto& [t, weight] : terms) sum += weight * std::exp(-t * t * s2);
    return sum;
  };
  near_ = fit_near_field(plan.law, far, plan.cutoff(), grade.degree);

  mesh_bands_.clear();
  add_level(0);
  for (std::size_t j = 0; j < terms.size(); ++j) {
    const Level& coarsest = levels_[depth_ - 1];
    if (j / grade.per_octave == depth_ &&
        !(is_small(coarsest.sources) && is_small(coarsest.targets))) {
      add_level(depth_);
    }
    const auto [t, weight] = terms[j];
    const double step = std::ldexp(plan.spacing(), static_cast<int>(depth_) - 1);
    add_gaussian(levels_[depth_ - 1], MeshGaussian(t * step, grade.order, grade.band_cut),
                 weight * std::exp(-std::pow(t * plan.law.softening, 2)));
  }
  // Something must write the coarsest potential, even if no Gaussian reaches the targets.
  if (Level& top = levels_[depth_ - 1]; top.gaussians.empty()) {
    Separable& zero = top.gaussians.emplace_back();
    for (int a = 0; a < 3; ++a) {
      zero[a] = mesh_bands_.add(
          top.targets.size()[a], top.sources.size()[a], [](auto) { return ColumnSpan(0, 0); },
          [](auto, auto) { return 0.0; });
    }
  }
  mesh_bands_.upload();
}

void FarField::add_level(std::size_t index) {
  if (index == levels_.size()) levels_.push_back({Array<float>(backend_), Array<float>(backend_)});
  depth_ = index + 1;
  Level& level = levels_[index];
  const int order = kGrades[plan_.grade].order;
  level.gaussians.clear();
  level.sources = index == 0 ? plan_.sources : levels_[index - 1].sources.coarser(order);
  level.targets = index == 0 ? plan_.targets : levels_[index - 1].targets.coarser(order);
  level.charge.reset(volume(level.sources.size()));
  level.potential.reset(volume(level.targets.size()));
  if (index == 0) return;

  const Level& fine = levels_[index - 1];
  const std::vector<double> nesting = nesting_weights(order);
  for (int a = 0; a < 3; ++a) {
    // Coarse node c takes nesting[k] of fine node 2 c + shift + k.
    std::int64_t shift = 2 * level.sources.first[a] - fine.sources.first[a] - order / 2;
    level.restriction[a] = mesh_bands_.add(
        level.sources.size()[a], fine.sources.size()[a],
        [&](auto c) { return ColumnSpan(2 * c + shift, 2 * c + shift + order); },
        [&](auto c, auto f) { return nesting[f - 2 * c - shift]; });
    shift = 2 * level.targets.first[a] - fine.targets.first[a] - order / 2;
    level.prolongation[a] = mesh_bands_.add(
        fine.targets.size()[a], level.targets.size()[a],
        [&](auto f) { return ColumnSpan((f - shift - order + 1) >> 1, (f - shift) >> 1); },
        [&](auto f, auto c) { return nesting[f - 2 * c - shift]; });
  }
}

void FarField::add_gaussian(Level& level, const MeshGaussian& kernel, double weight) {
  constexpr double kNegligible = 1e-24;  // screening or softening has wiped the term out
  if (weight < kNegligible) return;
  const double factor = std::cbrt(weight);
  const std::int64_t reach = kernel.reach();
  const Size3 rows = level.targets.size(), columns = level.sources.size();
  Separable matrices;
  for (int a = 0; a < 3; ++a) {
    // Entry (row, column) depends only on the distance row - column + shift.
    const std::int64_t shift = level.targets.first[a] - level.sources.first[a];
    const std::int64_t low = std::max(-reach, level.targets.first[a] - level.sources.last[a]);
    const std::int64_t high = std::min(reach, level.targets.last[a] - level.sources.first[a]);
    if (low > high) return;
    std::vector<double> values;
    for (std::int64_t d = low; d <= high; ++d) values.push_back(factor * kernel(d));
    matrices[a] = mesh_bands_.add(
        rows[a], columns[a],
        [&](auto row) { return ColumnSpan(row + shift - reach, row + shift + reach); },
        [&](auto row, auto column) { return values[row - column + shift - low]; });
  }
  level.gaussians.push_back(matrices);
}

void FarField::solve(const CellList& cells) {
  backend_.ops<PotentialOps>().spread(cells, plan_.lattice(plan_.sources),
                                      kGrades[plan_.grade].order, levels_[0].charge);
  for (std::size_t l = 1; l < depth_; ++l) {
    product_.apply(mesh_bands_, levels_[l].restriction, levels_[l - 1].charge, levels_[l].charge,
                   false);
  }
  for (std::size_t l = depth_; l-- > 0;) {
    Level& level = levels_[l];
    bool written = l + 1 < depth_;
    if (written) {
      const Level& coarse = levels_[l + 1];
      product_.apply(mesh_bands_, coarse.prolongation, coarse.potential, level.potential, false);
    }
    for (const Separable& gaussian : level.gaussians) {
      product_.apply(mesh_bands_, gaussian, level.charge, level.potential, written);
      written = true;
    }
  }
}

void FarField::evaluate(const Lattice& targets, Array<float>& out) {
  const int order = kGrades[plan_.grade].order;
  const Lattice mesh = plan_.lattice(plan_.targets);
  slab_bands_.clear();
  Separable matrices;
  std::vector<SplineWeights> rows;
  for (int a = 0; a < 3; ++a) {
    rows.resize(targets.size[a]);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i] = spline_weights(order, targets.position(a, i) - mesh.origin[a], plan_.step);
    }
    matrices[a] = slab_bands_.add(
        rows.size(), mesh.size[a],
        [&](auto i) { return ColumnSpan(rows[i].first, rows[i].first + order - 1); },
        [&](auto i, auto node) { return rows[i].weights[node - rows[i].first]; });
  }
  slab_bands_.upload();
  product_.apply(slab_bands_, matrices, levels_[0].potential, out, false);
}

void FarField::evaluate(const Array<Particle>& targets, Array<float>& out, Array<float>* electric) {
  backend_.ops<PotentialOps>().interpolate(levels_[0].potential, plan_.lattice(plan_.targets),
                                           kGrades[plan_.grade].order, targets, out, electric);
}

}  // namespace darkfield

#include "field/periodic/mesh_plan.hpp"

#include <numbers>

#include "field/tuning.hpp"

namespace darkfield {
namespace {

// From a tile's centre to its farthest corner.
double tile_radius(const Grid& grid) {
  double radius = 0;
  for (const Vec3& signs : {Vec3{1, 1, 1}, Vec3{-1, 1, 1}, Vec3{1, -1, 1}, Vec3{1, 1, -1}}) {
    Vec3 corner{};
    for (int a = 0; a < 3; ++a)
      corner = moved(corner, grid.step(a), signs[a] * double(kNearTile[a] - 1) / 2);
    radius = std::max(radius, length_of(corner));
  }
  return radius;
}

}  // namespace

Size3 MeshPlan::nodes() const {
  const std::size_t overhang = kMeshGrades[grade].width - 1;
  return {steps[0] + overhang, steps[1] + overhang, steps[2] + MeshWindow::kMostWidth - 1};
}

std::optional<MeshPlan> plan_mesh(const PotentialProblem& problem, const BinnedAtoms& atoms,
                                  std::size_t grade, const BackendInfo* backend) {
  const MeshGrade& setting = kMeshGrades.at(grade);
  constexpr Costs kTypical{.near_pair = 4,
                           .periodic_pair = 9,
                           .periodic_atom = 600,
                           .periodic_node = 50,
                           .transform = 0.4};
  const Costs& costs = backend != nullptr ? backend->tuning.of<FieldTuning>().costs : kTypical;
  const Cell& cell = atoms.cell.cell;
  const std::optional<Grid>& grid = problem.targets.grid;
  const auto count = double(atoms.size()), targets = double(problem.targets.count());
  const double spacing = 1 / std::cbrt(atoms.crowding);  // between atoms

  // A tile must see one image of each atom, and be small beside the cutoff.
  MeshPlan plan{grade, {}};
  double longest = atoms.cell.longest_cutoff, searched = 2 * spacing;
  if (const double radius = grid ? tile_radius(*grid) : 0;
      grid && radius < std::min(longest / 2, 6 * spacing)) {
    plan.by_tiles = true;
    longest -= radius;
    searched = 0.7 * radius;
  }
  const double density = grid ? count / cell.volume() : atoms.crowding;
  const double per_pair = (plan.by_tiles ? costs.near_pair : costs.periodic_pair) *
                          (problem.law.smeared() || problem.law.screened() ? 1.6 : 1);
  const std::size_t most_bytes =
      backend != nullptr ? std::min(backend->memory_bytes / 8, backend->max_buffer_bytes)
                         : SIZE_MAX;
  const double most_nodes = std::min(1e9, static_cast<double>(most_bytes) / 8);

  const auto fill = [&](const Reach& reach) {
    constexpr double kMostSteps = 8192;  // a transform's matrix has their square
    const Vec3 orders = reach.orders(cell);
    Vec3 steps;
    for (int a = 0; a < 3; ++a) steps[a] = std::ceil(setting.upsampling * 2 * orders[a]);
    if (std::ranges::max(steps) > kMostSteps) return Box::kInfinity;
    plan.reach = reach;
    std::ranges::copy(steps, plan.steps.begin());
    const auto nodes = static_cast<double>(volume(plan.nodes()));
    if (nodes > most_nodes) return Box::kInfinity;
    const double neighbours = reach.cutoff > 0 ? ball(reach.cutoff + searched) * density : 0;
    const double transform = costs.transform * 2 * (orders[0] + orders[1] + orders[2]);
    plan.target_cost =
        targets * (neighbours * per_pair + (plan.by_tiles ? transform / 2 : costs.periodic_atom));
    return plan.cost = plan.target_cost + count * costs.periodic_atom +
                       nodes * (1.2 * transform + costs.periodic_node);
  };
  // Below two spacings the error grows.
  const std::optional<Reach> reach =
      choose_reach(problem.law, cell, setting.shape, 2 * spacing, longest, fill);
  if (!reach) return std::nullopt;
  fill(*reach);
  return plan;
}

MeshWindow::MeshWindow(const MeshGrade& grade)
    : width_(grade.width), powers_(std::size_t{kDegree + 1} * kMostWidth) {
  const double shape = grade.window * std::numbers::pi * width_;
  const auto lowered = [&](int node, double x) {
    return kaiser_window(shape, (x + width_ - 1 - 2 * node) / width_) - 1;
  };
  for (int node = 0; node < width_; ++node) {
    const auto weight = [&](double x) {
      double total = 0;
      for (int other = 0; other < width_; ++other) total += lowered(other, x);
      return lowered(node, x) / total;
    };
    const std::vector<double> powers = fit_powers(weight, kDegree);
    for (int k = 0; k <= kDegree; ++k)
      powers_[k * kMostWidth + node] = static_cast<float>(powers[k]);
  }
}

double MeshWindow::spectrum(double frequency) const {
  double sum = 0;
  for (int node = 0; node < width_; ++node) {
    const auto wave = [&](double x) {
      double weight = 0;
      for (int k = kDegree; k >= 0; --k) weight = weight * x + powers_[k * kMostWidth + node];
      return weight * std::cos(frequency * (x + width_ - 1 - 2 * node) / 2);
    };
    sum += integral(wave, -1, 1) / 2;
  }
  return sum;
}

}  // namespace darkfield

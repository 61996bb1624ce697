#include "field/coulomb/error_sample.hpp"

#include <cmath>
#include <limits>

#include "base/random.hpp"
#include "base/threads.hpp"

namespace darkfield {
namespace {

// Importance sampling. A uniform sample can miss a small molecule in a large grid, or a few large
// charges among many small ones, and so most of the error. So boxes around atoms get extra draws.
struct SampledBox {
  Vec3 centre;
  Vec3 reach;               // half of each side
  std::size_t members = 0;  // the targets inside
  std::vector<std::size_t> drawn = {};

  // Branch-free: with scattered points, branches would make this several times slower.
  bool contains(const Vec3& point) const {
    const auto outside = [&](int a) { return std::abs(point[a] - centre[a]) - reach[a]; };
    return std::max(std::max(outside(0), outside(1)), outside(2)) <= 0;
  }
};

// Systematic sample of `count` atoms weighted by squared charge, or none if all are zero. It runs
// for every frame, so the prefix sum is over SIMD blocks, and only the blocks hit are scanned.
std::vector<std::size_t> atoms_by_squared_charge(std::span<const double> charges,
                                                 std::size_t count) {
  constexpr std::size_t kAtomsInBlock = 128;
  std::vector<double> starts{0};
  for (std::size_t first = 0; first < charges.size(); first += kAtomsInBlock) {
    const std::size_t end = std::min(first + kAtomsInBlock, charges.size());
    double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
    for (std::size_t i = first; i < end; ++i) sum += charges[i] * charges[i];
    starts.push_back(starts.back() + sum);
  }
  std::vector<std::size_t> atoms;
  for (std::size_t k = 0; k < count && starts.back() > 0; ++k) {
    const double wanted =
        (static_cast<double>(k) + 0.5) / static_cast<double>(count) * starts.back();
    const auto block = std::upper_bound(starts.begin(), starts.end() - 1, wanted) - 1;
    std::size_t atom = (block - starts.begin()) * kAtomsInBlock;
    double passed = *block;
    while (atom + 1 < charges.size() && (passed += charges[atom] * charges[atom]) <= wanted) ++atom;
    atoms.push_back(atom);
  }
  return atoms;
}

// An atom's share of the squared error is proportional to its squared charge, and so is its share
// of the boxes. Their sizes are log-uniform, since errors occur at every length scale.
std::vector<SampledBox> boxes_around_atoms(const PotentialProblem& problem, std::size_t count) {
  constexpr double kLeastReach = 2, kGoldenRatio = 0.6180339887;
  if (count == 0) return {};
  const Box all = problem.targets.box();
  const double longest = std::max({all.side(0), all.side(1), all.side(2)});
  const double range = std::max(longest / 4 / kLeastReach, 2.0);
  std::vector<SampledBox> boxes;
  for (const std::size_t atom : atoms_by_squared_charge(problem.atoms.charges, count)) {
    const double phase = std::fmod(static_cast<double>(boxes.size()) * kGoldenRatio, 1);
    const double reach = kLeastReach * std::pow(range, phase);
    Vec3 centre = problem.atoms.positions[atom];
    for (int a = 0; a < 3; ++a) centre[a] = std::clamp(centre[a], all.low[a], all.high[a]);
    boxes.push_back({centre, {reach, reach, reach}});
  }
  return boxes;
}

// Also moves the box's faces to lie halfway between grid points.
void draw_in_box(const Grid& grid, std::size_t draws, Random& random, SampledBox& part) {
  Size3 first, size;
  for (int a = 0; a < 3; ++a) {
    const auto nearest = [&](double at) {
      return std::clamp(std::round((at - grid.origin[a]) / grid.spacing[a]), 0.0,
                        static_cast<double>(grid.size[a] - 1));
    };
    const double low = nearest(part.centre[a] - part.reach[a]);
    const double high = nearest(part.centre[a] + part.reach[a]);
    first[a] = static_cast<std::size_t>(low);
    size[a] = static_cast<std::size_t>(high - low) + 1;
    part.centre[a] = grid.origin[a] + (low + high) / 2 * grid.spacing[a];
    part.reach[a] = (high - low + 1) / 2 * grid.spacing[a];
  }
  part.members = volume(size);
  while (part.drawn.size() < draws) {
    Size3 index;
    for (int a = 0; a < 3; ++a) index[a] = first[a] + random.below(size[a]);
    part.drawn.push_back(flatten(index, grid.size));
  }
}

void draw_in_box(std::span<const Vec3> points, std::size_t draws, Random& random,
                 SampledBox& part) {
  std::vector<std::size_t> inside;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (part.contains(points[i])) inside.push_back(i);
  }
  part.members = inside.size();
  while (!inside.empty() && part.drawn.size() < draws)
    part.drawn.push_back(inside[random.below(inside.size())]);
}

// Each weight is the inverse of its target's expected number of draws, so the sums are unbiased.
std::vector<ErrorSample::Drawn> draw_samples(const PotentialProblem& problem, std::size_t wanted) {
  const Targets& targets = problem.targets;
  const std::size_t count = targets.count();
  std::vector<ErrorSample::Drawn> samples;
  if (count <= wanted) {
    for (std::size_t i = 0; i < count; ++i) samples.push_back({i, 1});
    return samples;
  }
  // A box takes a pass over scattered points, which must cost little beside the sum itself.
  constexpr std::size_t kMostBoxes = 64, kPairsPerBox = 32768;
  const std::size_t affordable =
      targets.grid ? kMostBoxes : wanted * problem.atoms.size() / kPairsPerBox;
  std::vector<SampledBox> boxes =
      boxes_around_atoms(problem, std::min({wanted / 4, kMostBoxes, affordable}));
  const std::size_t per_box = ceil_div(wanted / 4, kMostBoxes);
  const auto draw = [&](std::size_t b) {
    Random random{count, wanted, b};
    if (targets.grid) return draw_in_box(*targets.grid, per_box, random, boxes[b]);
    draw_in_box(targets.points, per_box, random, boxes[b]);
  };
  if (targets.points.size() > kWorthThreads) {
    parallel_for(boxes.size(), draw);
  } else {
    for (std::size_t b = 0; b < boxes.size(); ++b) draw(b);
  }
  for (const SampledBox& part : boxes) {
    for (const std::size_t target : part.drawn) samples.push_back({target, 0});
  }

  Random random{count, wanted};
  const std::size_t even = wanted - samples.size();
  for (std::size_t i = 0; i < even; ++i) {
    const std::size_t first = i * count / even;
    samples.push_back({first + random.below((i + 1) * count / even - first), 0});
  }
  for (auto& [target, weight] : samples) {
    const Vec3 point = targets.point(target);
    double expected = static_cast<double>(even) / static_cast<double>(count);
    for (const SampledBox& part : boxes) {
      if (part.contains(point))
        expected += static_cast<double>(part.drawn.size()) / static_cast<double>(part.members);
    }
    weight = 1 / expected;
  }
  return samples;
}

}  // namespace

ErrorSample::ErrorSample(const PotentialProblem& problem, std::size_t wanted,
                         const Observer& observer)
    : drawn_(draw_samples(problem, wanted)), is_whole_(problem.targets.count() <= wanted) {
  points_.reserve(drawn_.size());
  for (const Drawn& sample : drawn_) points_.push_back(problem.targets.point(sample.target));
  exact_ = exact_sum(problem.atoms, problem.law, points_, observer);
}

SampledError ErrorSample::error(std::span<const float> values) const {
  std::vector<float> sampled;
  sampled.reserve(drawn_.size());
  for (const Drawn& sample : drawn_) sampled.push_back(values[sample.target]);
  return error_at_points(sampled);
}

SampledError ErrorSample::error_at_points(std::span<const float> values) const {
  const auto is_clear = [](const ExactValue& value) { return value.nearest_squared >= 1; };
  const bool use_all = 16 * std::size_t(std::ranges::count_if(exact_, is_clear)) < exact_.size();
  std::vector<std::pair<double, double>> terms;
  double error = 0, potential = 0, weight = 0;
  for (std::size_t i = 0; i < drawn_.size(); ++i) {
    const double value = values[i];
    if (!std::isfinite(value)) return {Box::kInfinity, drawn_.size()};
    if (!use_all && !is_clear(exact_[i])) continue;
    terms.emplace_back(drawn_[i].weight * std::pow(value - exact_[i].potential, 2),
                       drawn_[i].weight * std::pow(exact_[i].potential, 2));
    error += terms.back().first;
    potential += terms.back().second;
    weight += drawn_[i].weight;
  }
  constexpr double kLeastFloat = std::numeric_limits<float>::min();
  const double relative =
      std::sqrt(error / weight) / std::max(std::sqrt(potential / weight), kLeastFloat);
  double variance = 0;  // of the logarithm of error / potential
  if (!is_whole_ && error > 0 && potential > 0) {
    for (const auto& [above, below] : terms)
      variance += std::pow(above / error - below / potential, 2);
  }
  return {relative, terms.size(), std::sqrt(variance) / 2};
}

}  // namespace darkfield

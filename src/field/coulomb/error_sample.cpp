#include "field/coulomb/error_sample.hpp"

#include <cmath>
#include <limits>
#include <numeric>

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
std::vector<std::size_t> atoms_by_squared_charge(std::span<const double> charges, std::size_t count,
                                                 double* total = nullptr) {
  constexpr std::size_t kAtomsInBlock = 128;
  std::vector<double> starts(ceil_div(charges.size(), kAtomsInBlock) + 1);
#pragma omp parallel for if (charges.size() > kWorthThreads)
  for (std::size_t block = 1; block < starts.size(); ++block) {
    const std::size_t end = std::min(block * kAtomsInBlock, charges.size());
    double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
    for (std::size_t i = (block - 1) * kAtomsInBlock; i < end; ++i) sum += charges[i] * charges[i];
    starts[block] = sum;
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  if (total != nullptr) *total = starts.back();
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
// On a grid they are in its own axes, from its origin.
std::vector<SampledBox> boxes_around_atoms(const PotentialProblem& problem, std::size_t count) {
  constexpr double kLeastReach = 2, kGoldenRatio = 0.6180339887;
  if (count == 0) return {};
  const std::optional<Grid>& grid = problem.targets.grid;
  const Box all = grid ? Grid{{}, grid->spacing, grid->size}.box() : problem.targets.box();
  const double longest = std::max({all.side(0), all.side(1), all.side(2)});
  const double range = std::max(longest / 4 / kLeastReach, 2.0);
  const Vec3 middle = moved(all.low, difference(all.high, all.low), 0.5);
  const Vec3 in_space = grid ? moved(grid->origin, times(middle, grid->axes), 1) : middle;
  const Matrix3 to_axes = grid ? Cell{grid->axes}.reciprocal() : kIdentity;
  const NearestImage nearest(problem.cell, problem.boundary);
  std::vector<SampledBox> boxes;
  for (const std::size_t atom : atoms_by_squared_charge(problem.atoms.charges, count)) {
    const double phase = std::fmod(static_cast<double>(boxes.size()) * kGoldenRatio, 1);
    const double reach = kLeastReach * std::pow(range, phase);
    const Vec3 offset = nearest(difference(problem.atoms.positions[atom], in_space));
    Vec3 centre = moved(middle, times(to_axes, offset), 1);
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
      return std::clamp(std::round(at / grid.spacing[a]), 0.0,
                        static_cast<double>(grid.size[a] - 1));
    };
    const double low = nearest(part.centre[a] - part.reach[a]);
    const double high = nearest(part.centre[a] + part.reach[a]);
    first[a] = static_cast<std::size_t>(low);
    size[a] = static_cast<std::size_t>(high - low) + 1;
    part.centre[a] = (low + high) / 2 * grid.spacing[a];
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

// The extra draws. Returns how many of them a target can expect.
using Expectation = std::function<double(std::size_t)>;

Expectation draw_charged_atoms(const Atoms& atoms, std::size_t wanted,
                               std::vector<std::size_t>& drawn) {
  double total = 0;
  drawn = atoms_by_squared_charge(atoms.charges, wanted / 4, &total);
  const double share = drawn.empty() ? 0 : static_cast<double>(drawn.size()) / total;
  return [&atoms, share](std::size_t i) { return share * atoms.charges[i] * atoms.charges[i]; };
}

Expectation draw_round_atoms(const PotentialProblem& problem, std::size_t wanted,
                             std::vector<std::size_t>& drawn) {
  const Targets& targets = problem.targets;
  const std::size_t count = targets.count();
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
  for (const SampledBox& part : boxes)
    drawn.insert(drawn.end(), part.drawn.begin(), part.drawn.end());
  return [&targets, boxes = std::move(boxes)](std::size_t i) {
    const std::optional<Grid>& grid = targets.grid;
    const Vec3 point = grid ? Grid{{}, grid->spacing, grid->size}.point(i) : targets.points[i];
    double expected = 0;
    for (const SampledBox& part : boxes) {
      if (part.contains(point))
        expected += static_cast<double>(part.drawn.size()) / static_cast<double>(part.members);
    }
    return expected;
  };
}

// Weighted squares of an error and of the value that it is measured by.
class ErrorRatio {
 public:
  void add(double weight, double squared_error, double squared_value) {
    terms_.emplace_back(weight * squared_error, weight * squared_value);
    error_ += terms_.back().first;
    value_ += terms_.back().second;
    weight_ += weight;
  }

  SampledError result(bool is_whole) const {
    constexpr double kLeastFloat = std::numeric_limits<float>::min();
    if (terms_.empty()) return {};
    const double relative =
        std::sqrt(error_ / weight_) / std::max(std::sqrt(value_ / weight_), kLeastFloat);
    double variance = 0;  // of the logarithm of error / value
    if (!is_whole && error_ > 0 && value_ > 0) {
      for (const auto& [above, below] : terms_)
        variance += std::pow(above / error_ - below / value_, 2);
    }
    return {relative, terms_.size(), std::sqrt(variance) / 2};
  }

 private:
  std::vector<std::pair<double, double>> terms_;
  double error_ = 0, value_ = 0, weight_ = 0;
};

}  // namespace

// Each weight is the inverse of its target's expected number of draws, so the sums are unbiased.
ErrorSample::ErrorSample(PreparedSum& sum, std::size_t wanted, double accuracy,
                         const Observer& observer)
    : is_whole_(sum.problem().targets.count() <= wanted) {
  const PotentialProblem& problem = sum.problem();
  const std::size_t count = problem.targets.count();
  Expectation extra = [](std::size_t) { return 0.0; };
  if (!is_whole_) {
    extra = problem.on_atoms() ? draw_charged_atoms(problem.atoms, wanted, targets_)
                               : draw_round_atoms(problem, wanted, targets_);
  }
  Random random{count, wanted};
  const std::size_t even = std::min(count, wanted - targets_.size());
  for (std::size_t i = 0; i < even; ++i) {
    const std::size_t first = i * count / even;
    targets_.push_back(first + random.below((i + 1) * count / even - first));
  }
  for (const std::size_t target : targets_) {
    weights_.push_back(1 /
                       (static_cast<double>(even) / static_cast<double>(count) + extra(target)));
    if (sum.with_field())
      charges_.push_back(problem.on_atoms() ? problem.atoms.charges[target] : 1);
  }
  if (sum.in_cell())
    neighbour_field_ =
        sum.binned().sorted.largest_charge() * std::pow(sum.binned().crowding, 2.0 / 3);
  sum.begin_exact(targets_.size(), accuracy, observer);
  exact_ = sum.exact(targets_, observer);
}

SampledError ErrorSample::error(const SumOutputs& all) const {
  std::vector<ExactValue> sampled;
  sampled.reserve(targets_.size());
  for (const std::size_t target : targets_) sampled.push_back(all.get(target));
  return error(sampled);
}

SampledError ErrorSample::error(std::span<const ExactValue> sampled) const {
  const auto is_clear = [](const ExactValue& value) { return value.nearest_squared >= 1; };
  const bool use_all = 16 * std::size_t(std::ranges::count_if(exact_, is_clear)) < exact_.size();
  ErrorRatio potential, field;
  for (std::size_t i = 0; i < sampled.size(); ++i) {
    const ExactValue &value = sampled[i], &exact = exact_[i];
    if (!std::isfinite(value.potential + length_of(value.electric)))
      return {Box::kInfinity, sampled.size()};
    if (!use_all && !is_clear(exact)) continue;
    potential.add(weights_[i], std::pow(value.potential - exact.potential, 2),
                  std::pow(exact.potential, 2));
    if (charges_.empty()) continue;
    // A perfect crystal has no field, so an error is measured by one that is small beside the
    // potential, and beside a neighbour's field.
    constexpr double kFall = 30, kShareOfNeighbour = 0.1;  // Å, and a ratio
    const double least =
        std::min(std::abs(exact.potential) / (kFall + std::sqrt(exact.nearest_squared)),
                 kShareOfNeighbour * neighbour_field_);
    const double squared_charge = charges_[i] * charges_[i];
    field.add(weights_[i], squared_charge * distance_squared(value.electric, exact.electric),
              squared_charge * std::max(dot(exact.electric, exact.electric), least * least));
  }
  return std::ranges::max(potential.result(is_whole_), field.result(is_whole_), {},
                          &SampledError::relative);
}

}  // namespace darkfield

#include "contacts/solver/colouring.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "base/disjoint_sets.hpp"
#include "base/geometry.hpp"

namespace darkfield {
namespace {

constexpr std::uint32_t kNone = UINT32_MAX;

// Adjacency lists in CSR form. `list` is run twice, to count and then to fill, in a stable order.
class Lists {
 public:
  template <class List>
  Lists(std::size_t keys, const List& list) : starts_(keys + 2) {
    list([&](std::size_t key, std::size_t /*value*/) { ++starts_[key + 2]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    values_.resize(starts_.back());
    list([&](std::size_t key, std::size_t value) { values_[starts_[key + 1]++] = value; });
  }

  std::span<const std::uint32_t> operator[](std::size_t key) const {
    return {values_.data() + starts_[key], values_.data() + starts_[key + 1]};
  }

 private:
  std::vector<std::size_t> starts_;
  std::vector<std::uint32_t> values_;
};

void bundle_contacts(const ConstraintProblem& problem, Colouring& colouring) {
  colouring.rows.resize(problem.size());
  std::iota(colouring.rows.begin(), colouring.rows.end(), 0);
  for (std::uint32_t first = 0; first < problem.size(); first += 3) {
    colouring.bundles.push_back({first, 3});
  }
}

// Rows of one pair keep their order, so a contact's three stay together.
void bundle_pairs(const ConstraintProblem& problem, Colouring& colouring) {
  std::vector<Bundle> runs;
  for (std::uint32_t i = 0; i < problem.size(); ++i) {
    const auto [a, b] = problem.rows[i].body;
    const std::array pair{std::max(a, b), std::min(a, b)};
    if (runs.empty() || runs.back().part != pair) runs.push_back({i, 0, pair});
    ++runs.back().count;
  }
  std::ranges::stable_sort(runs, {}, &Bundle::part);
  std::vector<Bundle>& bundles = colouring.bundles;
  bundles.reserve(runs.size());
  colouring.rows.reserve(problem.size());
  for (const Bundle& run : runs) {
    for (std::uint32_t i = run.first; i < run.first + run.count; ++i) {
      if (bundles.empty() || bundles.back().part != run.part ||
          bundles.back().count == kBundleRows) {
        bundles.push_back({static_cast<std::uint32_t>(colouring.rows.size()), 0, run.part});
      }
      ++bundles.back().count;
      colouring.rows.push_back(i);
    }
  }
}

// Breadth-first distance in bundles from the world, which is entry 0; body b is entry b + 1.
std::vector<std::uint32_t> distances_to_world(const Colouring& colouring, const Lists& touching) {
  std::vector<std::uint32_t> distances(colouring.parts.size() + 1, kNone), queue{0};
  distances[0] = 0;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const std::uint32_t bundle : touching[queue[next]]) {
      for (const std::int32_t body : colouring.bundles[bundle].part) {
        if (distances[body + 1] != kNone) continue;
        distances[body + 1] = distances[queue[next]] + 1;
        queue.push_back(body + 1);
      }
    }
  }
  return distances;
}

// Mass splitting. A hub's load reaches the world through its supports, at a rate proportional to
// their share of its mass. They may be four contacts among thousands, so they get half of it.
void split_hubs(Colouring& colouring) {
  const std::size_t bodies = colouring.parts.size();
  const Lists touching(bodies + 1, [&](const auto& add) {
    for (std::size_t i = 0; i < colouring.bundles.size(); ++i) {
      for (const std::int32_t body : colouring.bundles[i].part) add(body + 1, i);
    }
  });
  std::vector<std::uint32_t> distances;
  for (std::int32_t body = 0; body < static_cast<std::int32_t>(bodies); ++body) {
    if (touching[body + 1].size() <= kHubBundles) continue;
    if (distances.empty()) distances = distances_to_world(colouring, touching);
    std::array<std::vector<std::int32_t*>, 2> kinds;  // loads, then supports
    for (const std::uint32_t bundle : touching[body + 1]) {
      auto& pair = colouring.bundles[bundle].part;
      const int side = pair[0] == body ? 0 : 1;
      const std::int32_t other = pair[1 - side];
      const std::size_t entry = other == kWorld ? 0 : colouring.parts[other].body + 1;
      kinds[distances[entry] < distances[body + 1] ? 1 : 0].push_back(&pair[side]);
    }
    const std::size_t first_part = colouring.parts.size();
    const double share = kinds[0].empty() || kinds[1].empty() ? 1 : 0.5;
    for (const std::vector<std::int32_t*>& ends : kinds) {
      const std::size_t first = colouring.parts.size(), parts = ceil_div(ends.size(), kPartBundles);
      if (parts == 0) continue;
      colouring.parts.resize(first + parts, {body, std::sqrt(share / static_cast<double>(parts))});
      for (std::size_t i = 0; i < ends.size(); ++i) *ends[i] = first + i * parts / ends.size();
    }
    colouring.hubs.push_back({static_cast<std::uint32_t>(first_part),
                              static_cast<std::uint32_t>(colouring.parts.size() - first_part)});
  }
}

// For each bundle, the earlier ones whose impulses it reads, or that read its.
Lists earlier_readers(const ConstraintProblem& problem, const Colouring& colouring) {
  std::vector<std::uint32_t> bundle_of(problem.has_cones() ? 0 : problem.size());
  for (std::size_t i = 0; i < colouring.bundles.size() && !problem.has_cones(); ++i) {
    const Bundle& bundle = colouring.bundles[i];
    for (std::size_t k = 0; k < bundle.count; ++k) bundle_of[colouring.rows[bundle.first + k]] = i;
  }
  return {colouring.bundles.size(), [&](const auto& add) {
            const auto link = [&](std::size_t a, std::size_t b) {
              if (a != b) add(std::max(a, b), std::min(a, b));
            };
            for (std::size_t i = 0; i < bundle_of.size(); ++i) {
              const std::int32_t normal = problem.rows[i].normal;
              if (normal != kNoRow) link(bundle_of[i], bundle_of[normal]);
            }
            const BlockMatrix& w = problem.w;
            for (std::size_t c = 0; c < colouring.bundles.size() && problem.has_matrix(); ++c) {
              for (std::size_t at = w.starts[c]; at < w.starts[c + 1]; ++at) link(c, w.columns[at]);
            }
          }};
}

// Greedy first-fit colouring; it also finds the islands.
void colour_bundles(Colouring& colouring, const Lists& readers) {
  std::vector<Bundle>& bundles = colouring.bundles;
  // A part's bundles are a linked list of ends, each twice its bundle plus its side.
  std::vector<std::uint32_t> last_end(colouring.parts.size(), kNone);
  std::vector<std::uint32_t> end_before(2 * bundles.size()), taken_for{kNone};
  DisjointSets islands(bundles.size());
  for (std::uint32_t i = 0; i < bundles.size(); ++i) {
    for (const std::uint32_t other : readers[i]) {
      taken_for[bundles[other].colour] = i;
      islands.join(i, other);
    }
    for (const int side : {0, 1}) {
      if (bundles[i].part[side] == kWorld) continue;
      std::uint32_t& last = last_end[bundles[i].part[side]];
      if (last != kNone) islands.join(i, last / 2);
      for (std::uint32_t end = last; end != kNone; end = end_before[end]) {
        taken_for[bundles[end / 2].colour] = i;
      }
      end_before[2 * i + side] = last;
      last = 2 * i + side;
    }
    while (taken_for[bundles[i].colour] == i) ++bundles[i].colour;
    if (bundles[i].colour + 1 == taken_for.size()) taken_for.push_back(kNone);
  }
  colouring.colours = taken_for.size() - 1;

  for (const Hub& hub : colouring.hubs) {
    for (std::size_t k = 1; k < hub.parts; ++k) {
      islands.join(last_end[hub.first_part] / 2, last_end[hub.first_part + k] / 2);
    }
  }
  for (std::uint32_t i = 0; i < bundles.size(); ++i) {
    const std::uint32_t first = islands.first(i);
    bundles[i].island = first == i ? colouring.islands++ : bundles[first].island;
  }
  for (Hub& hub : colouring.hubs) hub.island = bundles[last_end[hub.first_part] / 2].island;
}

}  // namespace

Colouring colour_rows(const ConstraintProblem& problem) {
  Colouring colouring;
  if (problem.has_matrix()) {
    bundle_contacts(problem, colouring);
  } else {
    colouring.parts.resize(problem.bodies.size());
    for (std::size_t i = 0; i < problem.bodies.size(); ++i) colouring.parts[i].body = i;
    bundle_pairs(problem, colouring);
    split_hubs(colouring);
  }
  colour_bundles(colouring, earlier_readers(problem, colouring));
  return colouring;
}

}  // namespace darkfield

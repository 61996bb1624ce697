// Conjugate gradients and their V-cycle on the CPU. Each is bound by memory, so a pass takes all of
// its stages through the planes together, each one plane behind the last, while those are in cache.
#include <numeric>

#include "device/cpu/simd_targets.hpp"
#include "field/pb/multigrid.hpp"

#ifndef DARKFIELD_MULTIGRID_PASS
#define DARKFIELD_MULTIGRID_PASS
namespace darkfield::pb {

enum class Stage { step, gather, first_red, red, black, restrict, prolong, dot, turn, apply };

struct Pass {
  Level level, coarse;
  float *gx, *gy, *gz, *mass, *r, *z, *p, *x;
  float factor;  // alpha or beta
  double* sums;  // for each plane
};

}  // namespace darkfield::pb
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/pb/multigrid_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "device/cpu/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::pb::HWY_NAMESPACE {

using namespace cpu::HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

// A vector of nodes of one colour in one row. Whole vectors are loaded, whatever lies past the row.
struct Nodes {
  std::size_t own, other;  // their slots, and the same ones of the other colour
  std::size_t above;       // the slots of the nodes above them
  std::size_t along, count;
};

template <class Body>
HWY_INLINE void along_row(const Level& level, int i, int j, int colour, const Body& body) {
  const int odd = (i + j + colour) & 1;
  const std::size_t count = (level.nz + 1 - odd) / 2, own = slot_of(level, i, j, odd);
  const std::size_t other = colour == 0 ? own + level.black : own - level.black;
  for (std::size_t n = 0; n < count; n += kLanes) {
    body(Nodes{own + n, other + n, other + n + odd, n, count - n});
  }
}

template <class Body>
HWY_INLINE void over_plane(const Level& level, int i, int colour, const Body& body) {
  for (int j = 0; j < level.ny; ++j) along_row(level, i, j, colour, body);
}

// The sum of term(g, the neighbour's slot) over the six edges.
template <class Term>
HWY_INLINE Vector over_edges(const Pass& pass, const Nodes& at, const Term& term) {
  const std::size_t row = pass.level.pitch, plane = (pass.level.ny + 2) * row;
  return (term(load(pass.gx + at.own), at.other + plane) +
          term(load(pass.gx + at.other - plane), at.other - plane)) +
         (term(load(pass.gy + at.own), at.other + row) +
          term(load(pass.gy + at.other - row), at.other - row)) +
         (term(load(pass.gz + at.own), at.above) +
          term(load(pass.gz + at.above - 1), at.above - 1));
}

// A u. Neighbours are subtracted first, so that float32 loses little.
HWY_INLINE Vector image_of(const Pass& pass, const float* u, const Nodes& at) {
  const Vector centre = load(u + at.own);
  return load(pass.mass + at.own) * centre +
         over_edges(pass, at, [&](Vector g, std::size_t n) { return g * (centre - load(u + n)); });
}

template <bool kFresh>
HWY_INLINE void relax(const Pass& pass, int i, int colour) {
  over_plane(pass.level, i, colour, [&](const Nodes& at) {
    Vector pull = load(pass.r + at.own);
    const Vector diagonal =
        load(pass.mass + at.own) + over_edges(pass, at, [&](Vector g, std::size_t n) {
          if constexpr (!kFresh) pull = hn::MulAdd(g, load(pass.z + n), pull);
          return g;
        });
    Part(at.count).store(pull / diagonal, pass.z + at.own);
  });
}

// The red nodes of a block of two rows lie in the same slot, which is the block's index. A block's
// two planes may be on different threads, so the odd one leaves its half in the coarse z, from
// where the gather stage adds it.
HWY_INLINE void restrict_plane(const Pass& pass, int i) {
  thread_local std::vector<float> sums;
  sums.resize(pass.coarse.nz + kLanes);
  float* const into = i % 2 == 0 ? pass.r : pass.z;
  for (int block = 0; block < pass.coarse.ny; ++block) {
    std::ranges::fill(sums, 0.0F);
    for (int j = 2 * block; j < std::min(2 * block + 2, pass.level.ny); ++j) {
      along_row(pass.level, i, j, 0, [&](const Nodes& at) {
        const Vector residual = load(pass.r + at.own) - image_of(pass, pass.z, at);
        Part(at.count).store(load(&sums[at.along]) + residual, &sums[at.along]);
      });
    }
    float* const rows[] = {into + slot_of(pass.coarse, i / 2, block, 0),
                           into + slot_of(pass.coarse, i / 2, block, 1)};
    for (int k = 0; k < pass.coarse.nz; ++k) rows[k & 1][k >> 1] = sums[k];
    for (int k = 0; k < pass.coarse.nz && i % 2 == 0 && i + 1 == pass.level.nx; ++k) {
      pass.z[slot_of(pass.coarse, i / 2, block, k)] = 0;
    }
  }
}

HWY_INLINE void prolong_plane(const Pass& pass, int i) {
  thread_local std::vector<float> blocks;
  blocks.resize(pass.coarse.nz + kLanes);
  for (int block = 0; block < pass.coarse.ny; ++block) {
    const float* const rows[] = {pass.z + slot_of(pass.coarse, i / 2, block, 0),
                                 pass.z + slot_of(pass.coarse, i / 2, block, 1)};
    for (int k = 0; k < pass.coarse.nz; ++k) blocks[k] = rows[k & 1][k >> 1];
    for (int j = 2 * block; j < std::min(2 * block + 2, pass.level.ny); ++j) {
      along_row(pass.level, i, j, 0, [&](const Nodes& at) {
        Part(at.count).store(load(pass.z + at.own) + load(&blocks[at.along]), pass.z + at.own);
      });
    }
  }
}

// into += factor * from, or into = from + factor * into, over both colours.
template <bool kScalesItself>
HWY_INLINE void combine(const Level& level, int i, float factor, const float* from, float* into) {
  for (int colour = 0; colour < 2; ++colour) {
    over_plane(level, i, colour, [&](const Nodes& at) {
      const Vector a = load(from + at.own), b = load(into + at.own);
      Part(at.count).store(
          kScalesItself ? hn::MulAdd(splat(factor), b, a) : hn::MulAdd(splat(factor), a, b),
          into + at.own);
    });
  }
}

template <class Term>
HWY_INLINE double sum_over_plane(const Level& level, int i, const Term& term) {
  Vector sum = splat(0);
  for (int j = 0; j < level.ny; ++j) {
    for (int colour = 0; colour < 2; ++colour) {
      along_row(level, i, j, colour, [&](const Nodes& at) {
        sum += hn::IfThenElseZero(hn::FirstN(Floats(), std::min(at.count, kLanes)), term(at));
      });
    }
  }
  return hn::GetLane(hn::SumOfLanes(Floats(), sum));
}

[[gnu::flatten]] void run_stage(Pass pass, Stage stage, int i) {
  const Level& level = pass.level;
  switch (stage) {
    case Stage::step:
      combine<false>(level, i, pass.factor, pass.p, pass.x);
      return combine<false>(level, i, -pass.factor, pass.z, pass.r);
    case Stage::gather:
      return combine<false>(level, i, 1, pass.z, pass.r);
    case Stage::first_red:
      return relax<true>(pass, i, 0);
    case Stage::red:
      return relax<false>(pass, i, 0);
    case Stage::black:
      return relax<false>(pass, i, 1);
    case Stage::restrict:
      return restrict_plane(pass, i);
    case Stage::prolong:
      return prolong_plane(pass, i);
    case Stage::turn:
      return combine<true>(level, i, pass.factor, pass.z, pass.p);
    case Stage::dot:
      pass.sums[i] = sum_over_plane(
          level, i, [&](const Nodes& at) { return load(pass.r + at.own) * load(pass.z + at.own); });
      return;
    case Stage::apply:
      pass.sums[i] = sum_over_plane(level, i, [&](const Nodes& at) {
        const Vector image = image_of(pass, pass.p, at);
        Part(at.count).store(image, pass.z + at.own);
        return image * load(pass.p + at.own);
      });
  }
}

}  // namespace darkfield::pb::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::pb {

HWY_EXPORT(run_stage);

// The stages of a step work on one plane, and need the step before on that plane and both beside
// it.
using Steps = std::vector<std::vector<Stage>>;

// A thread takes a slab as far as it can alone, which is one plane less at each end with each step.
// The wedges that are left between the slabs follow.
void sweep(const Pass& pass, const Steps& steps) {
  constexpr std::size_t kNodesPerThread = 8'000;
  const int planes = pass.level.nx, depth = static_cast<int>(steps.size());
  const std::size_t worth = count_of(ijk(planes, pass.level.ny, pass.level.nz)) / kNodesPerThread;
  const std::size_t slabs = std::clamp<std::size_t>(
      std::min<std::size_t>(worth, planes / (2 * depth - 2)), 1, thread_count());
  const auto take = [&](int step, int plane) {
    for (const Stage stage : steps[step]) HWY_DYNAMIC_DISPATCH(run_stage)(pass, stage, plane);
  };
  cpu::for_each_task(slabs, slabs, [&](std::size_t slab, std::size_t) {
    const cpu::Interval own = cpu::piece_of(planes, slab, slabs);
    const int first = static_cast<int>(own.first), end = static_cast<int>(own.end);
    for (int front = first; front < end + depth; ++front) {
      for (int step = 0; step < depth; ++step) {
        const int plane = front - step;
        if (plane >= (first == 0 ? 0 : first + step) &&
            plane < (end == planes ? end : end - step)) {
          take(step, plane);
        }
      }
    }
  });
  cpu::for_each_task(slabs - 1, slabs, [&](std::size_t slab, std::size_t) {
    const int seam = static_cast<int>(cpu::piece_of(planes, slab, slabs).end);
    for (int step = 1; step < depth; ++step) {
      for (int plane = seam - step; plane < seam + step; ++plane) take(step, plane);
    }
  });
}

class HostMultigrid final : public MultigridOps {
  double cycle(Hierarchy& g) override {
    descend(g, 0, 0);
    return total();
  }

  double iterate(Hierarchy& g, float beta, double product) override {
    sweep(pass_of(g, 0, beta), {{Stage::turn}, {Stage::apply}});
    descend(g, 0, static_cast<float>(product / total()));
    return total();
  }

  // The cycle from one level down, after a step of length `alpha`.
  void descend(Hierarchy& g, std::size_t index, float alpha) {
    const Pass pass = pass_of(g, index, alpha);
    const bool coarsest = index + 1 == g.levels.size();
    Steps down{{Stage::first_red}, {Stage::black}, {Stage::red}, {Stage::black}};
    Steps up{{Stage::black}, {Stage::red}, {Stage::black}, {Stage::red}};
    if (alpha != 0) down[0].insert(down[0].begin(), Stage::step);
    if (index > 0) down[0].insert(down[0].begin(), Stage::gather);
    if (index == 0) up.back().push_back(Stage::dot);
    if (!coarsest) {
      down.push_back({Stage::restrict});
      up.insert(up.begin(), {Stage::prolong});
    }
    sweep(pass, down);
    if (!coarsest) descend(g, index + 1, 0);
    sweep(pass, up);
  }

  Pass pass_of(Hierarchy& g, std::size_t index, float factor) {
    using cpu::host;
    sums_.resize(g.levels[0].nx);
    return {g.levels[index], g.levels[std::min(index + 1, g.levels.size() - 1)],
            host(g.gx),      host(g.gy),
            host(g.gz),      host(g.mass),
            host(g.r),       host(g.z),
            host(g.p),       host(g.x),
            factor,          sums_.data()};
  }

  double total() const { return std::accumulate(sums_.begin(), sums_.end(), 0.0); }

  std::vector<double> sums_;
};

std::unique_ptr<MultigridOps> MultigridOps::on_cpu(Backend& /*backend*/) {
  return std::make_unique<HostMultigrid>();
}

}  // namespace darkfield::pb
#endif

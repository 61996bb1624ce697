// The direct sum and the near field on a grid, register-tiled.
//
// A thread takes a block of 8 x 16 x 16 points and stages 256 atoms at a time as a structure of
// arrays, relative to its corner. The register tile is a column: a 4 x 4 sheet of y and z across
// the lanes, for each of 8 values of x. So dy² + dz² is shared by eight vectors, and dx² by the
// whole block, which leaves the arithmetic of the law itself. The near field first compacts, for
// each sheet, the atoms within its cutoff.
#include "base/threads.hpp"
#include "device/cpu/simd_targets.hpp"
#include "field/coulomb/potential_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/coulomb/grid_sums_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "field/pair_law-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

constexpr int kDepth = kSlabPlanes, kSheet = 4, kSide = 16, kStaged = 256;

struct Block {
  Block(const Lattice& targets, const Size3& corner, const PairLaw& law)
      : lattice(targets),
        first(corner),
        softening2(static_cast<float>(law.softening * law.softening)) {
    for (int a = 0; a < 3; ++a) {
      size[a] =
          std::min<int>(a == 0 ? kDepth : kSide, targets.size[a] - static_cast<int>(corner[a]));
      low[a] = targets.position(a, corner[a]);
      high[a] = targets.position(a, corner[a] + size[a] - 1);
      step[a] = to_float(targets.step[a]);
      for (int i = 0; i < kSide; ++i) offset[a][i] = static_cast<float>(std::min(i, size[a] - 1));
    }
  }

  // Stages an atom as the index of its nearest grid point plus a residual offset. Indices subtract
  // exactly, so short distances, where the law is steep, suffer no cancellation. Returns the least
  // of the atom's softened dx².
  HWY_INLINE float stage(const Particle& atom, float gain) {
    for (int a = 0; a < 3; ++a) {
      const Fixed from_corner = atom.position[a] - low[a];
      const float steps = to_float(from_corner) / step[a];
      const auto nearest = static_cast<Fixed>(steps + std::copysign(0.5F, steps));
      index[a][staged] = static_cast<float>(nearest);
      rest[a][staged] = to_float(from_corner - nearest * lattice.step[a]);
    }
    float least = std::numeric_limits<float>::infinity();
#pragma GCC unroll 8
    for (int i = 0; i < kDepth; ++i) {
      const float dx = (index[0][staged] - offset[0][i]) * step[0] + rest[0][staged];
      dx2[staged][i] = dx * dx + softening2;
      least = std::min(least, dx2[staged][i]);
    }
    least_dx2[staged] = least;
    charge[staged++] = atom.charge / gain;
    return least;
  }

  // dy² + dz² from a staged atom to the points whose indices are `y` and `z`.
  HWY_INLINE Vector across(int atom, Vector y, Vector z) const {
    const Vector dy = hn::MulAdd(splat(index[1][atom]) - y, splat(step[1]), splat(rest[1][atom]));
    const Vector dz = hn::MulAdd(splat(index[2][atom]) - z, splat(step[2]), splat(rest[2][atom]));
    return hn::MulAdd(dy, dy, dz * dz);
  }

  // One vector of a sheet: lanes `lane` onward of the sheet whose corner is (j, k).
  struct Column {
    int j, k, lane;
    int y_index(int i) const { return j + (lane + i) / kSheet; }
    int z_index(int i) const { return k + (lane + i) % kSheet; }
  };

  HWY_INLINE void start(const Column& column, Vector& at_y, Vector& at_z, Vector* sums) const {
    float ys[kLanes], zs[kLanes];
    for (int i = 0; i < int{kLanes}; ++i) {
      ys[i] = offset[1][column.y_index(i)];
      zs[i] = offset[2][column.z_index(i)];
    }
    at_y = load(ys);
    at_z = load(zs);
#pragma GCC unroll 8
    for (int i = 0; i < kDepth; ++i) sums[i] = splat(0);
  }

  // Kahan summation of the batches, so that the error does not grow with the number of atoms.
  HWY_INLINE void finish(const Column& column, const Vector* sums) {
#pragma GCC unroll 8
    for (int i = 0; i < kDepth; ++i) {
      float* at = &totals[i][column.j / kSheet][column.k / kSheet][column.lane];
      float* lost = &residues[i][column.j / kSheet][column.k / kSheet][column.lane];
      const Vector before = load(at), part = sums[i] + load(lost), after = before + part;
      store(part - (after - before), lost);
      store(after, at);
    }
  }

  void write(bool accumulate, float* out) const {
    for (int i = 0; i < size[0]; ++i) {
      for (int j = 0; j < size[1]; ++j) {
        float* row = out + flatten({first[0] + i, first[1] + j, first[2]}, lattice.sizes());
        for (int k = 0; k < size[2]; ++k) {
          const float value = totals[i][j / kSheet][k / kSheet][j % kSheet * kSheet + k % kSheet];
          row[k] = accumulate ? row[k] + value : value;
        }
      }
    }
  }

  const Lattice& lattice;
  Size3 first;
  float softening2;
  std::array<int, 3> size;
  Fixed3 low, high;
  float step[3], offset[3][kSide];

  int staged = 0;
  alignas(64) float dx2[kStaged][kDepth];
  alignas(64) float least_dx2[kStaged] = {}, index[3][kStaged] = {}, rest[3][kStaged] = {},
                    charge[kStaged];
  using Sheets = float[kDepth][kSide / kSheet][kSide / kSheet][kSheet * kSheet];
  alignas(64) Sheets totals = {}, residues = {};
};

template <class L>
struct DirectBlock {
  template <bool kMayTouch>
  static void sum_staged(Block& block, const L& law) {
    for (int j = 0; j < block.size[1]; j += kSheet) {
      for (int k = 0; k < block.size[2]; k += kSheet) {
        for (int lane = 0; lane < kSheet * kSheet; lane += kLanes) {
          Vector y, z, sums[kDepth];
          block.start({j, k, lane}, y, z, sums);
          for (int atom = 0; atom < block.staged; ++atom) {
            const Vector across = block.across(atom, y, z), charge = splat(block.charge[atom]);
#pragma GCC unroll 8
            for (int i = 0; i < kDepth; ++i) {
              const Vector s2 = across + splat(block.dx2[atom][i]);
              sums[i] = hn::MulAdd(charge, kMayTouch ? law(s2) : law.apart(s2), sums[i]);
            }
          }
          block.finish({j, k, lane}, sums);
        }
      }
    }
  }

  static void run(Block& block, std::span<const Particle> atoms, const PairLaw& pair_law) {
    const L law(pair_law);
    for (std::size_t first = 0; first < atoms.size(); first += kStaged) {
      block.staged = 0;
      float least = std::numeric_limits<float>::infinity();
      for (const Particle& atom :
           atoms.subspan(first, std::min<std::size_t>(kStaged, atoms.size() - first))) {
        least = std::min(least, block.stage(atom, L::kGain));
      }
      // Only an atom that lies in one of the block's planes can touch a point.
      least < 2 * kTouchingSquared ? sum_staged<true>(block, law) : sum_staged<false>(block, law);
    }
  }
};

template <class L>
struct NearBlock {
  // Lists the staged atoms within the cutoff of the sheet at (j, k).
  static int list_close(const Block& block, int j, int k, float cutoff2, float* list) {
    const auto gap = [&](int axis, int from, int atom) HWY_ATTR {
      const float* offset = block.offset[axis] + from;
      const Vector at = load(block.index[axis] + atom), rest = load(block.rest[axis] + atom),
                   step = splat(block.step[axis]);
      const Vector below = hn::MulAdd(at - splat(offset[0]), step, rest);
      const Vector above = hn::MulAdd(at - splat(offset[kSheet - 1]), step, rest);
      return hn::Max(hn::Max(hn::Neg(below), above), splat(0));
    };
    std::size_t count = 0;
    for (int atom = 0; atom < block.staged; atom += kLanes) {
      const Vector dy = gap(1, j, atom), dz = gap(2, k, atom);
      const Vector least = hn::MulAdd(dy, dy, hn::MulAdd(dz, dz, load(block.least_dx2 + atom)));
      const Vector index = hn::Iota(Floats(), 0) + splat(static_cast<float>(atom));
      const auto close = hn::And(least < splat(cutoff2), index < splat(block.staged));
      count += hn::CompressStore(index, close, Floats(), list + count);
    }
    return static_cast<int>(count);
  }

  static void sum_staged(Block& block, const Near<L>& near) {
    constexpr int kAtOnce = kLanes == 16 ? kDepth : kDepth / 2;  // limited by the registers
    float close[kStaged + kLanes];
    for (int j = 0; j < block.size[1]; j += kSheet) {
      for (int k = 0; k < block.size[2]; k += kSheet) {
        const int count = list_close(block, j, k, near.cutoff_squared(), close);
        for (int lane = 0; lane < kSheet * kSheet && count > 0; lane += kLanes) {
          Vector y, z, sums[kDepth];
          block.start({j, k, lane}, y, z, sums);
          for (int n = 0; n < count; ++n) {
            const auto atom = static_cast<int>(close[n]);
            const Vector across = block.across(atom, y, z);
#pragma GCC unroll 2
            for (int from = 0; from < kDepth; from += kAtOnce) {
              Vector s2[kAtOnce];
#pragma GCC unroll 8
              for (int i = 0; i < kAtOnce; ++i) s2[i] = across + splat(block.dx2[atom][from + i]);
              near.template add<kAtOnce>(s2, splat(block.charge[atom]), sums + from);
            }
          }
          block.finish({j, k, lane}, sums);
        }
      }
    }
    block.staged = 0;
  }

  static void run(Block& block, const Cells& cells, const NearField& field) {
    const Near<L> near(field);
    const Fixed reach = to_fixed(field.cutoff);
    Fixed3 low, high;
    for (int a = 0; a < 3; ++a) {
      low[a] = block.low[a] - reach;
      high[a] = block.high[a] + reach;
    }
    cells.for_each(low, high, [&](const Particle& atom) HWY_ATTR {
      float gap2 = 0;
      for (int a = 0; a < 3; ++a) {
        const Fixed at = atom.position[a];
        const float gap = to_float(at - std::clamp(at, block.low[a], block.high[a]));
        gap2 += gap * gap;
      }
      if (gap2 >= near.cutoff_squared()) return;
      block.stage(atom, L::kGain);
      if (block.staged == kStaged) sum_staged(block, near);
    });
    if (block.staged > 0) sum_staged(block, near);
  }
};

void direct_block(std::span<const Particle> atoms, const PairLaw& law, const Lattice& targets,
                  const Size3& corner, bool accumulate, float* out) {
  Block block(targets, corner, law);
  with_law<DirectBlock>(law, block, atoms, law);
  block.write(accumulate, out);
}

void near_block(const Cells& cells, const NearField& near, const Lattice& targets,
                const Size3& corner, float* out) {
  Block block(targets, corner, near.law);
  with_law<NearBlock>(near.law, block, cells, near);
  block.write(true, out);
}

// Independent chains, so that throughput is the limit and not latency.
float root_chains(std::size_t rounds) {
  Vector chains[kDepth];
  for (int i = 0; i < kDepth; ++i) chains[i] = splat(static_cast<float>(rounds + i));
  for (std::size_t round = 0; round < rounds; round += kDepth * kLanes) {
#pragma GCC unroll 8
    for (Vector& chain : chains) chain = hn::ApproximateReciprocalSqrt(chain);
  }
  for (int i = 1; i < kDepth; ++i) chains[0] = chains[0] + chains[i];
  return hn::GetLane(chains[0]);
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {
namespace {

void for_each_block(const Lattice& targets, const std::function<void(const Size3&)>& body) {
  constexpr Size3 kBlock{HWY_NAMESPACE::kDepth, HWY_NAMESPACE::kSide, HWY_NAMESPACE::kSide};
  Size3 blocks;
  for (int a = 0; a < 3; ++a) blocks[a] = ceil_div(targets.size[a], kBlock[a]);
  // Neighbours along z share cache lines, so threads take blocks that lie apart in y.
  const Size3 order{blocks[0], blocks[2], blocks[1]};
  parallel_for(volume(blocks), [&](std::size_t index) {
    const auto [x, z, y] = unflatten(index, order);
    body({x * kBlock[0], y * kBlock[1], z * kBlock[2]});
  });
}

}  // namespace

HWY_EXPORT(direct_block);
HWY_EXPORT(near_block);
HWY_EXPORT(root_chains);

void HostPotential::direct(const Array<Particle>& atoms, Range range, const PairLaw& law,
                           const Lattice& targets, Array<float>& out) {
  const auto sources = host_span(atoms).subspan(range.first, range.count);
  float* const values = host(out);
  for_each_block(targets, [&](const Size3& corner) {
    HWY_DYNAMIC_DISPATCH(direct_block)(sources, law, targets, corner, range.first > 0, values);
  });
}

void HostPotential::add_near(const CellList& cells, const NearField& near, const Lattice& targets,
                             Array<float>& out) {
  const Cells on_host(cells);
  float* const values = host(out);
  for_each_block(targets, [&](const Size3& corner) {
    HWY_DYNAMIC_DISPATCH(near_block)(on_host, near, targets, corner, values);
  });
}

double HostPotential::take_roots() {
  constexpr std::size_t kEach = std::size_t{1} << 27;
  const std::size_t tasks = 8 * thread_count();
  parallel_for(tasks, [&](std::size_t) { HWY_DYNAMIC_DISPATCH(root_chains)(kEach); });
  return static_cast<double>(tasks * kEach);
}

}  // namespace darkfield::cpu
#endif

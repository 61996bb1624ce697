// Particle-mesh Ewald on the CPU.
//
// Spreading and interpolation put a window's nodes along c across the lanes. The near field takes a
// cluster of targets, or a tile of a grid, across the lanes: it first lists the atoms within the
// cutoff of their bounding box, and then broadcasts each of those.
#include <complex>
#include <numbers>

#include "base/threads.hpp"
#include "device/cpu/host_buffer.hpp"
#include "device/cpu/simd_targets.hpp"
#include "field/periodic/ewald_ops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/periodic/ewald_cpu.cpp"
#include <hwy/foreach_target.h>
// Highway needs these after foreach_target.h.
#include "field/pair_law-inl.hpp"
#include "field/periodic/mesh_window-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

using Words = hn::RebindToUnsigned<Floats>;
using Word = hn::Vec<Words>;

HWY_INLINE Word word(std::uint32_t value) {
  return hn::Set(Words(), value);
}

// Turns differences of fractions into offsets along the local axes.
HWY_INLINE void to_offsets(const Bins& bins, const Word* apart, Vector* d) {
  Vector f[3];
#pragma GCC unroll 3
  for (int a = 0; a < 3; ++a)
    f[a] = hn::ConvertTo(Floats(), hn::BitCast(hn::RebindToSigned<Floats>(), apart[a]));
  const auto edge = [&](int a, int b) HWY_ATTR { return splat(bins.edges[a][b] * kFractionUnit); };
  d[0] = f[0] * edge(0, 0);
  d[1] = hn::MulAdd(f[0], edge(0, 1), f[1] * edge(1, 1));
  d[2] = hn::MulAdd(f[0], edge(0, 2), hn::MulAdd(f[1], edge(1, 2), f[2] * edge(2, 2)));
}

HWY_INLINE Vector squared_length(const Vector* d) {
  return hn::MulAdd(d[0], d[0], hn::MulAdd(d[1], d[1], d[2] * d[2]));
}

HWY_INLINE void load_sites(const Site* sites, Word* at, Word& charge) {
  hn::LoadInterleaved4(Words(), sites->at.data(), at[0], at[1], at[2], charge);
}

// The atoms near a box, a batch at a time.
class Neighbours {
 public:
  static constexpr std::size_t kMost = 512;

  explicit Neighbours(const Sources& sources)
      : bins(sources.bins), sites(host(sources.sites)), starts_(host(sources.starts)) {}

  // Calls `use` with the size of each batch. With kOffsets a batch is in `offsets` from the centre
  // and in `charges`, and otherwise in `indices`. Unless `is_small`, so that one image of each
  // atom is the nearest to all of the box, none is left out.
  template <bool kOffsets, class Use>
  HWY_INLINE void list(const Fractions& centre, const Float3& half_sides, float cutoff,
                       bool is_small, const Use& use) {
    const Vector limit = splat(is_small ? cutoff * cutoff : HUGE_VALF);
    std::size_t count = 0;
    bins.for_each_run(
        starts_, centre, half_sides, cutoff, [&](std::uint32_t first, std::uint32_t end) HWY_ATTR {
          for (std::uint32_t i = first; i < end; i += kLanes) {
            Word apart[3], charge;
            load_sites(sites + i, apart, charge);
            Vector d[3], gap[3];
#pragma GCC unroll 3
            for (int a = 0; a < 3; ++a) apart[a] = apart[a] - word(centre[a]);
            to_offsets(bins, apart, d);
#pragma GCC unroll 3
            for (int a = 0; a < 3; ++a)
              gap[a] = hn::Max(hn::Abs(d[a]) - splat(half_sides[a]), splat(0));
            const auto close = hn::And(hn::FirstN(Floats(), std::min<std::size_t>(end - i, kLanes)),
                                       squared_length(gap) < limit);
            if constexpr (kOffsets) {
#pragma GCC unroll 3
              for (int a = 0; a < 3; ++a) store(hn::Compress(d[a], close), offsets[a] + count);
              store(hn::Compress(hn::BitCast(Floats(), charge), close), charges + count);
            } else {
              hn::StoreU(
                  hn::Compress(hn::Iota(Words(), 0) + word(i), hn::RebindMask(Words(), close)),
                  Words(), indices + count);
            }
            count += hn::CountTrue(Floats(), close);
            if (count >= kMost) use(std::exchange(count, 0));
          }
        });
    use(count);
  }

  const Bins bins;
  const Site* const sites;
  std::uint32_t indices[kMost + kLanes];
  float offsets[3][kMost + kLanes], charges[kMost + kLanes];

 private:
  const std::uint32_t* starts_;
};

// As many of the next targets as fit in a vector and lie close together.
struct Cluster {
  Cluster(const Bins& bins, const Site* targets, std::size_t most, float cutoff) {
    load_sites(targets, at, charge);
    Word apart[3];
    for (int a = 0; a < 3; ++a) apart[a] = at[a] - word(targets->at[a]);
    Vector d[3];
    to_offsets(bins, apart, d);
    const float span = std::max(2 * cutoff, 2.5F * bins.edges[0][0] / float(bins.size[0]));
    const intptr_t stray = hn::FindFirstTrue(Floats(), squared_length(d) > splat(span * span));
    count = std::min({most, kLanes, stray < 0 ? kLanes : static_cast<std::size_t>(stray)});
    Float3 middle;
    for (int a = 0; a < 3; ++a) {
      const Vector own = hn::IfThenElseZero(hn::FirstN(Floats(), count), d[a]);
      const float low = hn::GetLane(hn::MinOfLanes(Floats(), own));
      const float high = hn::GetLane(hn::MaxOfLanes(Floats(), own));
      middle[a] = (low + high) / 2;
      half_sides[a] = (high - low) / 2;
    }
    for (int a = 0; a < 3; ++a) {
      const auto& row = bins.reciprocal[a];
      centre[a] = targets->at[a] +
                  to_fixed_fraction(row[0] * middle[0] + row[1] * middle[1] + row[2] * middle[2]);
      is_small &= bins.reach(a, half_sides, cutoff) < 0.5F;
    }
  }

  Word at[3], charge;
  std::size_t count;
  Fractions centre;
  Float3 half_sides;
  bool is_small = true;
};

// For each target, the field along the local axes and then the potential.
using Results = float (*)[4];

template <class L>
struct NearSites {
  template <bool kField>
  static void add(const Sources& sources, const NearField& field, std::span<const Site> targets,
                  Results results, float* virial) {
    const Near<L> near(field);
    const Vector ignored2 = splat(static_cast<float>(field.law.ignored_squared()));
    const auto cutoff = static_cast<float>(field.cutoff);
    Neighbours neighbours(sources);
    for (std::size_t first = 0; first < targets.size();) {
      const Cluster cluster(neighbours.bins, &targets[first], targets.size() - first, cutoff);
      Vector totals[10];
      for (Vector& total : totals) total = splat(0);
      const auto add_batch = [&](std::size_t count) HWY_ATTR {
        Vector sums[10];
#pragma GCC unroll 10
        for (Vector& sum : sums) sum = splat(0);
        for (std::size_t n = 0; n < count; ++n) {
          const Site& atom = neighbours.sites[neighbours.indices[n]];
          const Word apart[3] = {cluster.at[0] - word(atom.at[0]), cluster.at[1] - word(atom.at[1]),
                                 cluster.at[2] - word(atom.at[2])};
          Vector d[3], slope;
          to_offsets(neighbours.bins, apart, d);
          const Vector r2 = squared_length(d), charge = splat(atom.charge);
          sums[0] =
              hn::MulAdd(charge, near.at(r2, r2 < ignored2, kField ? &slope : nullptr), sums[0]);
          if constexpr (kField) add_field_and_virial<true>(charge * slope, d, sums + 1);
        }
#pragma GCC unroll 10
        for (int n = 0; n < 10; ++n)
          totals[n] = hn::MulAdd(sums[n], splat(1 / L::kGain), totals[n]);
      };
      neighbours.list<false>(cluster.centre, cluster.half_sides, cutoff, cluster.is_small,
                             add_batch);

      for (int n = 0; n < (kField ? 4 : 1); ++n) {
        float lanes[kLanes];
        store(totals[n], lanes);
        for (std::size_t i = 0; i < cluster.count; ++i) results[first + i][(n + 3) % 4] += lanes[i];
      }
      for (int n = 4; kField && n < 10; ++n) {
        const Vector own = hn::IfThenElseZero(hn::FirstN(Floats(), cluster.count),
                                              totals[n] * hn::BitCast(Floats(), cluster.charge));
        virial[n - 4] += hn::GetLane(hn::SumOfLanes(Floats(), own));
      }
      first += cluster.count;
    }
  }

  static void run(const Sources& sources, const NearField& field, std::span<const Site> targets,
                  Results results, float* virial) {
    (virial != nullptr ? add<true> : add<false>)(sources, field, targets, results, virial);
  }
};

constexpr std::size_t kTileSide = 4, kTilePoints = kTileSide * kTileSide * kTileSide;

// Adds to the tiles along c from `corner` on.
template <class L>
struct NearTiles {
  static void run(const Sources& sources, const NearField& field, const CellLattice& lattice,
                  Size3 corner, float* values) {
    constexpr std::size_t kAtOnce = 4;
    const Near<L> near(field);
    const Size3 size = lattice.sizes(), shape{kTileSide, kTileSide, kTileSide};
    float points[3][kTilePoints] = {};
    Float3 half_sides{};
    for (std::size_t i = 0; i < kTilePoints; ++i) {
      for (int a = 0; a < 3; ++a) {
        for (int b = 0; b < 3; ++b)
          points[a][i] += (float(unflatten(i, shape)[b]) - 1.5F) * lattice.local_steps[b][a];
        half_sides[a] = std::max(half_sides[a], points[a][i]);
      }
    }
    Neighbours neighbours(sources);
    for (; corner[2] < size[2]; corner[2] += kTileSide) {
      float totals[kTilePoints] = {};
      const auto add_batch = [&](std::size_t count) HWY_ATTR {
        for (std::size_t first = 0; first < kTilePoints; first += kAtOnce * kLanes) {
          Vector sums[kAtOnce], r2[kAtOnce];
#pragma GCC unroll 4
          for (Vector& sum : sums) sum = splat(0);
          for (std::size_t n = 0; n < count; ++n) {
#pragma GCC unroll 4
            for (std::size_t i = 0; i < kAtOnce; ++i) {
              Vector d[3];
#pragma GCC unroll 3
              for (int a = 0; a < 3; ++a)
                d[a] = load(points[a] + first + i * kLanes) - splat(neighbours.offsets[a][n]);
              r2[i] = squared_length(d);
            }
            near.template add<kAtOnce>(r2, splat(neighbours.charges[n]), sums);
          }
#pragma GCC unroll 4
          for (std::size_t i = 0; i < kAtOnce; ++i)
            store(load(totals + first + i * kLanes) + sums[i], totals + first + i * kLanes);
        }
      };
      const Fractions centre =
          lattice.at_halves({2 * corner[0] + 3, 2 * corner[1] + 3, 2 * corner[2] + 3});
      neighbours.list<true>(centre, half_sides, static_cast<float>(field.cutoff), true, add_batch);
      for (std::size_t i = 0; i < std::min(kTileSide, size[0] - corner[0]); ++i) {
        for (std::size_t j = 0; j < std::min(kTileSide, size[1] - corner[1]); ++j) {
          float* row = values + flatten({corner[0] + i, corner[1] + j, corner[2]}, size);
          for (std::size_t k = 0; k < std::min(kTileSide, size[2] - corner[2]); ++k)
            row[k] += totals[flatten({i, j, k}, shape)] / L::kGain;
        }
      }
    }
  }
};

constexpr std::size_t kSitesAtOnce = 256;

// `virial` and `electric` are both null, or neither.
void evaluate_sites(const Sources& sources, const EwaldMesh& mesh, const NearField* near,
                    std::span<const Site> targets, const std::uint32_t* order, float* values,
                    float* electric, float* virial) {
  const Bins& bins = sources.bins;
  const HostMesh on_host(mesh);
  float results[kSitesAtOnce][4] = {};
  for (std::size_t i = 0; i < targets.size(); ++i) {
    Float3 gradient{};
    results[i][3] = electric != nullptr ? on_host.at<true>(targets[i].at, gradient)
                                        : on_host.at<false>(targets[i].at, gradient);
    for (int a = 0; a < 3; ++a) {
      for (int b = 0; b < 3; ++b) results[i][b] -= gradient[a] * bins.reciprocal[a][b];
    }
  }
  if (virial != nullptr) std::fill_n(virial, 6, 0.0F);
  if (near != nullptr) with_law<NearSites>(near->law, sources, *near, targets, &results[0], virial);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto& [x, y, z, value] = results[i];
    values[order[i]] = value;
    for (int a = 0; electric != nullptr && a < 3; ++a)
      electric[3 * std::size_t{order[i]} + a] =
          x * bins.axes[0][a] + y * bins.axes[1][a] + z * bins.axes[2][a];
  }
}

void evaluate_tiles(const Sources& sources, const EwaldMesh* mesh, const NearField* near,
                    const CellLattice& lattice, const Size3& corner, float* values) {
  if (mesh != nullptr) {
    const HostMesh on_host(*mesh);
    const Size3 size = lattice.sizes();
    Float3 unused;
    for (std::size_t i = corner[0]; i < std::min(corner[0] + kTileSide, size[0]); ++i) {
      for (std::size_t j = corner[1]; j < std::min(corner[1] + kTileSide, size[1]); ++j) {
        for (std::size_t k = 0; k < size[2]; ++k)
          values[flatten({i, j, k}, size)] =
              on_host.at<false>(lattice.at_halves({2 * i, 2 * j, 2 * k}), unused);
      }
    }
  }
  if (near != nullptr) with_law<NearTiles>(near->law, sources, *near, lattice, corner, values);
}

// Fills some planes of the mesh. Each node adds its atoms in their sorted order.
void spread_planes(const Sources& sources, const EwaldMesh& mesh, std::size_t first,
                   std::size_t end) {
  const HostMesh on_host(mesh);
  const std::size_t plane = mesh.nodes[1] * mesh.nodes[2], slices = sources.bins.size[0];
  std::fill_n(host(mesh.values) + first * plane, (end - first) * plane, 0.0F);
  const std::size_t lowest = first - std::min<std::size_t>(first, mesh.width - 1);
  const auto start = [&](std::size_t slice) {
    return host(sources.starts)[std::min(slice, slices) * (sources.bins.count() / slices)];
  };
  const Site* const sites = host(sources.sites);
  const std::size_t stop = start(ceil_div(end * slices, mesh.steps[0]));
  for (std::size_t i = start(lowest * slices / mesh.steps[0]); i < stop; ++i)
    on_host.spread(sites[i], first, end);
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {
namespace {

HWY_EXPORT(spread_planes);
HWY_EXPORT(evaluate_sites);
HWY_EXPORT(evaluate_tiles);

class HostEwald final : public EwaldOps {
  void spread(const Sources& sources, EwaldMesh& mesh) override {
    const std::size_t planes = mesh.nodes[0];
    const std::size_t parts =
        std::min<std::size_t>(thread_count() * (planes > 100 ? 2 : 1), planes);
    parallel_for(parts, [&](std::size_t part) {
      HWY_DYNAMIC_DISPATCH(spread_planes)
      (sources, mesh, part * planes / parts, (part + 1) * planes / parts);
    });
  }

  void weigh(const Influence& influence, Array<float>& modes, Array<float>& virials) override {
    virials.reset(6);
    std::ranges::copy(apply_influence(influence, host(modes)), host(virials));
  }

  void shift_phases(const PhaseShift& shift, Array<float>& modes) override {
    const std::size_t plane = std::size_t{shift.rows} * shift.points, half = shift.orders * plane;
    parallel_for(std::size_t{shift.outer} * shift.orders, [&](std::size_t task) {
      const std::uint64_t order = task % shift.orders;
      const auto turn = [&](std::uint64_t fine) {
        return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(order * fine) * 0x1p-64);
      };
      std::vector<std::complex<float>> along(shift.points);
      std::complex<double> phase = 1;
      for (const std::complex<double> step = turn(shift.per_point); auto& own : along)
        own = std::exchange(phase, phase * step);
      float* cosines = host(modes) + task / shift.orders * 2 * half + order * plane;
      for (std::size_t row = 0; row < shift.rows; ++row, cosines += shift.points) {
        const auto first = std::complex<float>(turn(row * shift.per_row));
#pragma omp simd
        for (std::size_t i = 0; i < shift.points; ++i) {
          const float c = first.real() * along[i].real() - first.imag() * along[i].imag();
          const float s = first.real() * along[i].imag() + first.imag() * along[i].real();
          const float even = cosines[i], odd = cosines[half + i];
          cosines[i] = even * c - odd * s;
          cosines[half + i] = even * s + odd * c;
        }
      }
    });
  }

  void at_sites(const Sources& sources, const EwaldMesh& mesh, const NearField* near,
                const ExcludedAtoms* /*excluded*/, const SiteList& targets, Range range,
                Array<float>& values, Array<float>* electric, Array<float>& virials) override {
    using HWY_NAMESPACE::kSitesAtOnce;
    const std::size_t batches = ceil_div(range.count, kSitesAtOnce);
    virials.reset(6 * batches);
    parallel_for(batches, [&](std::size_t batch) {
      const std::size_t done = batch * kSitesAtOnce, first = range.first + done;
      HWY_DYNAMIC_DISPATCH(evaluate_sites)
      (sources, mesh, near,
       {host(targets.sites) + first, std::min(kSitesAtOnce, range.count - done)},
       host(targets.order) + first, host(values), electric != nullptr ? host(*electric) : nullptr,
       electric != nullptr ? host(virials) + 6 * batch : nullptr);
    });
  }

  void on_lattice(const Sources& sources, const EwaldMesh* mesh, const NearField* near,
                  const CellLattice& lattice, Array<float>& values) override {
    using HWY_NAMESPACE::kTileSide;
    const std::size_t across = ceil_div(lattice.size[1], kTileSide);
    parallel_for(ceil_div(lattice.size[0], kTileSide) * across, [&](std::size_t row) {
      HWY_DYNAMIC_DISPATCH(evaluate_tiles)
      (sources, mesh, near, lattice, {row / across * kTileSide, row % across * kTileSide, 0},
       host(values));
    });
  }
};

}  // namespace
}  // namespace darkfield::cpu

std::unique_ptr<darkfield::EwaldOps> darkfield::EwaldOps::on_cpu(Backend& /*backend*/) {
  return std::make_unique<cpu::HostEwald>();
}
#endif

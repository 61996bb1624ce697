#include "field/periodic/exact_kernels.hpp"

#include <numbers>

#include "device/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/periodic/exact_kernels.cpp"
#include <hwy/foreach_target.h>
// Highway needs this after foreach_target.h.
#include "field/exact_law-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace darkfield::cpu::HWY_NAMESPACE {

// For each edge and order, a row of cosines and then one of sines, each of `width` points.
class Phases {
 public:
  Phases(const Size3& orders, std::size_t width)
      : orders_(orders), width_(width), rows_(2 * (orders[0] + orders[1] + orders[2]) * width) {}

  const double* row(int edge, std::size_t order) const { return &rows_[offset(edge, order)]; }

  // Fills the lanes from `point` on, by the angle-addition recurrence.
  HWY_INLINE void fill(int edge, std::size_t point, Exact fraction, Exact amplitude) {
    const Exact angle = fraction * exact(2 * std::numbers::pi);
    const Exact cosine = hn::Cos(Doubles(), angle), sine = hn::Sin(Doubles(), angle);
    Exact real = amplitude, imaginary = exact(0);
    double* to = &rows_[offset(edge, 0) + point];
    for (std::size_t order = 0; order < orders_[edge]; ++order, to += 2 * width_) {
      hn::Store(real, Doubles(), to);
      hn::Store(imaginary, Doubles(), to + width_);
      const Exact next = hn::MulSub(real, cosine, imaginary * sine);
      imaginary = hn::MulAdd(real, sine, imaginary * cosine);
      real = next;
    }
  }

 private:
  std::size_t offset(int edge, std::size_t order) const {
    return 2 * (order + (edge > 0 ? orders_[0] : 0) + (edge > 1 ? orders_[1] : 0)) * width_;
  }

  Size3 orders_;
  std::size_t width_;
  HostArray<double> rows_;
};

// Where the cosines of l start, for a cosine or sine of h (bit 1 of `part`) and of k (bit 0).
HWY_INLINE std::size_t row_of_modes(const Size3& orders, std::size_t h, std::size_t k, int part) {
  return ((h + (part >> 1) * orders[0]) * 2 * orders[1] + k + (part & 1) * orders[1]) * 2 *
         orders[2];
}

// Lanes are atoms. For each h and k, four products are reused for every l.
void charge_modes(const BinnedAtoms& atoms, Range range, const ExactEwald::Waves& waves,
                  double* modes) {
  const Size3& orders = waves.orders;
  Phases phases(orders, kWaveBlock);
  alignas(64) double products[4][kWaveBlock];
  for (std::size_t first = range.first; first < range.first + range.count; first += kWaveBlock) {
    const std::size_t count = std::min(kWaveBlock, range.first + range.count - first);
    for (std::size_t i = 0; i < count; i += kExactLanes) {
      for (int a = 0; a < 3; ++a) {
        phases.fill(a, i, load(&atoms.exact[a][first + i]),
                    a == 0 ? load(&atoms.exact[3][first + i]) : exact(1));
      }
    }
    for (std::size_t hk = 0; hk < waves.lengths.size(); ++hk) {
      if (waves.lengths[hk] == 0) continue;
      const std::size_t h = hk / orders[1], k = hk % orders[1];
      const double *x = phases.row(0, h), *y = phases.row(1, k);
      for (std::size_t i = 0; i < count; i += kExactLanes) {
#pragma GCC unroll 4
        for (int n = 0; n < 4; ++n) {
          hn::Store(load(x + (n >> 1) * kWaveBlock + i) * load(y + (n & 1) * kWaveBlock + i),
                    Doubles(), products[n] + i);
        }
      }
      for (std::size_t l = 0; l < waves.lengths[hk]; ++l) {
        const double* z = phases.row(2, l);
        Exact sums[8];
#pragma GCC unroll 8
        for (Exact& sum : sums) sum = exact(0);
        for (std::size_t i = 0; i < count; i += kExactLanes) {
          const Exact cosine = load(z + i), sine = load(z + kWaveBlock + i);
#pragma GCC unroll 4
          for (int n = 0; n < 4; ++n) {
            const Exact product = load(products[n] + i);
            sums[n] = hn::MulAdd(product, cosine, sums[n]);
            sums[4 + n] = hn::MulAdd(product, sine, sums[4 + n]);
          }
        }
#pragma GCC unroll 8
        for (int n = 0; n < 8; ++n)
          modes[row_of_modes(orders, h, k, n & 3) + (n >> 2) * orders[2] + l] += sum_of(sums[n]);
      }
    }
  }
}

// Lanes are points. `sums` gets the derivative by each edge's phase angle, and then the potential.
void sum_waves(const ExactEwald::Waves& waves, const Phases& phases, Exact* sums) {
  const Size3& orders = waves.orders;
  for (int n = 0; n < 4; ++n) sums[n] = exact(0);
  for (std::size_t hk = 0; hk < waves.lengths.size(); ++hk) {
    const std::size_t h = hk / orders[1], k = hk % orders[1];
    const double *x = phases.row(0, h), *y = phases.row(1, k);
    for (int n = 0; n < 4 && waves.lengths[hk] > 0; ++n) {
      const double* modes = &waves.modes[row_of_modes(orders, h, k, n)];
      Exact line = exact(0), slope = exact(0);
      for (std::size_t l = 0; l < waves.lengths[hk]; ++l) {
        const Exact cosine = load(phases.row(2, l)), sine = load(phases.row(2, l) + kExactLanes);
        const Exact even = exact(modes[l]), odd = exact(modes[orders[2] + l]);
        line = line + hn::MulAdd(even, cosine, odd * sine);
        slope = hn::MulAdd(exact(double(l)), hn::MulSub(odd, cosine, even * sine), slope);
      }
      const int i = n >> 1, j = n & 1;
      const Exact along_a = load(x + i * kExactLanes), along_b = load(y + j * kExactLanes);
      const Exact slope_a = load(x + (1 - i) * kExactLanes) * exact((2 * i - 1) * double(h));
      const Exact slope_b = load(y + (1 - j) * kExactLanes) * exact((2 * j - 1) * double(k));
      sums[0] = hn::MulAdd(slope_a * along_b, line, sums[0]);
      sums[1] = hn::MulAdd(along_a * slope_b, line, sums[1]);
      sums[2] = hn::MulAdd(along_a * along_b, slope, sums[2]);
      sums[3] = hn::MulAdd(along_a * along_b, line, sums[3]);
    }
  }
}

// Lanes are atoms. kSums is 1 for the potential, 4 with the field, and 10 with the strain too.
template <int kSums>
void add_neighbours(const BinnedAtoms& atoms, const NearField& near, const Vec3& fractions,
                    ExactValue& value, Symmetric* strain) {
  const ExactLaw law(near.law);
  const Matrix3& edges = atoms.cell.local.edges;
  const double cutoff2 = near.cutoff * near.cutoff, to_x = 2 / cutoff2;
  Exact sums[10], nearest = exact(cutoff2);
  for (Exact& sum : sums) sum = exact(0);
  const auto add_run = [&](std::size_t first, std::size_t end) HWY_ATTR {
    for (std::size_t i = first; i < end; i += kExactLanes) {
      Exact apart[3];
#pragma GCC unroll 3
      for (int a = 0; a < 3; ++a) {
        apart[a] = exact(fractions[a]) - load(&atoms.exact[a][i]);
        apart[a] = apart[a] - hn::Round(apart[a]);
      }
      const Exact d[3] = {
          apart[0] * exact(edges[0][0]),
          hn::MulAdd(apart[0], exact(edges[0][1]), apart[1] * exact(edges[1][1])),
          hn::MulAdd(apart[0], exact(edges[0][2]),
                     hn::MulAdd(apart[1], exact(edges[1][2]), apart[2] * exact(edges[2][2])))};
      const Exact r2 =
          hn::Min(hn::MulAdd(d[0], d[0], hn::MulAdd(d[1], d[1], d[2] * d[2])), exact(cutoff2));
      const auto inside =
          hn::And(hn::FirstN(Doubles(), std::min(end - i, kExactLanes)), r2 < exact(cutoff2));
      const Exact charge = hn::IfThenElseZero(inside, load(&atoms.exact[3][i]));
      nearest = hn::Min(nearest, r2);
      Exact steep, smooth;
      const Exact pair = law.at(r2, kSums > 1 ? &steep : nullptr) +
                         horner_at(hn::MulAdd(r2, exact(to_x), exact(-1)), near.coefficients.data(),
                                   near.degree, kSums > 1 ? &smooth : nullptr);
      sums[0] = hn::MulAdd(charge, pair, sums[0]);
      if constexpr (kSums > 1)
        add_field_and_strain<(kSums > 4)>(charge * hn::MulAdd(smooth, exact(-2 * to_x), steep), d,
                                          sums + 1);
    }
  };
  const Fractions centre{to_fixed_fraction(fractions[0]), to_fixed_fraction(fractions[1]),
                         to_fixed_fraction(fractions[2])};
  atoms.bins.for_each_run(atoms.sorted.starts().data(), centre, {}, float(near.cutoff), add_run);

  value.potential += sum_of(sums[0]);
  value.nearest_squared = hn::GetLane(hn::MinOfLanes(Doubles(), nearest));
  const Vec3 local{sum_of(sums[1]), sum_of(sums[2]), sum_of(sums[3])};
  value.electric = moved(value.electric, times(local, atoms.cell.axes), 1);
  for (int n = 4; n < kSums; ++n) (*strain)[n - 4] = sum_of(sums[n]);
}

void ewald_at(const BinnedAtoms& atoms, const Splitting& splitting, const ExactEwald::Waves& waves,
              std::span<const Vec3> points, bool with_field, ExactValue* values,
              Symmetric* strains) {
  const auto add_near = strains != nullptr ? add_neighbours<10>
                        : with_field       ? add_neighbours<4>
                                           : add_neighbours<1>;
  Phases phases(waves.orders, kExactLanes);
  for (std::size_t first = 0; first < points.size(); first += kExactLanes) {
    const std::size_t count = std::min(kExactLanes, points.size() - first);
    double fractions[3][kExactLanes] = {}, lanes[4][kExactLanes];
    for (std::size_t i = 0; i < count; ++i) {
      const Vec3 at = times(atoms.cell.reciprocal, points[first + i]);
      for (int a = 0; a < 3; ++a) fractions[a][i] = wrapped_fraction(at[a]);
    }
    for (int a = 0; a < 3; ++a) phases.fill(a, 0, load(fractions[a]), exact(1));
    Exact sums[4];
    sum_waves(waves, phases, sums);
    for (int n = 0; n < 4; ++n) hn::StoreU(sums[n], Doubles(), lanes[n]);
    for (std::size_t i = 0; i < count; ++i) {
      const Vec3 gradient =
          times(Vec3{lanes[0][i], lanes[1][i], lanes[2][i]}, atoms.cell.reciprocal);
      values[first + i] = {lanes[3][i], 0, moved({}, gradient, -2 * std::numbers::pi)};
      if (!splitting.has_near_field()) continue;
      add_near(atoms, splitting.near, {fractions[0][i], fractions[1][i], fractions[2][i]},
               values[first + i], strains != nullptr ? &strains[first + i] : nullptr);
    }
  }
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(charge_modes);
HWY_EXPORT(ewald_at);

void add_charge_modes(const BinnedAtoms& atoms, Range range, const ExactEwald::Waves& waves,
                      double* modes) {
  HWY_DYNAMIC_DISPATCH(charge_modes)(atoms, range, waves, modes);
}

void exact_ewald_at(const BinnedAtoms& atoms, const Splitting& splitting,
                    const ExactEwald::Waves& waves, std::span<const Vec3> points, bool with_field,
                    ExactValue* values, Symmetric* strains) {
  HWY_DYNAMIC_DISPATCH(ewald_at)(atoms, splitting, waves, points, with_field, values, strains);
}

}  // namespace darkfield::cpu
#endif

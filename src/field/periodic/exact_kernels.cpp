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

  // As `fill`, with the Chebyshev polynomials of x in turn as the rows.
  HWY_INLINE void fill_chebyshev(int edge, std::size_t point, Exact x, Exact amplitude) {
    Exact term = amplitude, lower = amplitude * x;
    double* to = &rows_[offset(edge, 0) + point];
    for (std::size_t n = 0; n < 2 * orders_[edge]; ++n, to += width_) {
      hn::Store(term, Doubles(), to);
      const Exact next = hn::MulSub(x + x, term, lower);
      lower = term;
      term = next;
    }
  }

  // Fills the lanes from `point` on, for fractions from -1/2 to 1/2.
  HWY_INLINE void fill(int edge, std::size_t point, Exact fraction) {
    // Both by their Taylor series at an eighth of the angle, and three doublings.
    static constexpr double kSine[] = {1,           -1 / 6.0,     1 / 120.0,
                                       -1 / 5040.0, 1 / 362880.0, -1 / 39916800.0};
    static constexpr double kCosine[] = {1,           -1 / 2.0,       1 / 24.0,       -1 / 720.0,
                                         1 / 40320.0, -1 / 3628800.0, 1 / 479001600.0};
    const Exact angle = fraction * exact(std::numbers::pi / 4);
    Exact sine = angle * horner_at(angle * angle, kSine, 5),
          cosine = horner_at(angle * angle, kCosine, 6);
#pragma GCC unroll 3
    for (int n = 0; n < 3; ++n) {
      const Exact twice = sine + sine;
      const Exact next = hn::NegMulAdd(twice, sine, exact(1));
      sine = twice * cosine;
      cosine = next;
    }
    Exact real = exact(1), imaginary = exact(0);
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

// Two rows at once, as their number is even.
void product_rows(std::span<const double> matrix, std::size_t inner, const double* in,
                  std::size_t length, double* out) {
  for (std::size_t row = 0; row < matrix.size(); row += 2 * inner, out += 2 * length) {
    for (std::size_t n = 0; n < length; n += kExactLanes) {
      Exact upper = load(out + n), lower = load(out + length + n);
      for (std::size_t i = 0; i < inner; ++i) {
        upper = hn::MulAdd(exact(matrix[row + i]), load(in + i * length + n), upper);
        lower = hn::MulAdd(exact(matrix[row + inner + i]), load(in + i * length + n), lower);
      }
      hn::StoreU(upper, Doubles(), out + n);
      hn::StoreU(lower, Doubles(), out + length + n);
    }
  }
}

constexpr std::size_t kBlock = 256;  // atoms whose rows stay in the first-level cache

// Lanes are atoms. For two terms along a and two along b, four products are reused for every l.
void add_moments(const Phases& rows, std::size_t count, const Size3& orders,
                 const ExactWaves& waves, double* moments) {
  const std::size_t padded_row = waves.padded_row();
  alignas(64) double products[4][kBlock];
  for (std::size_t i = 0; i < orders[0] * orders[1]; ++i) {
    const std::size_t h = i / orders[1], k = i % orders[1];
    if (2 * (h + k) >= waves.joint_terms) continue;
    const double *x = rows.row(0, h), *y = rows.row(1, k);
    for (std::size_t at = 0; at < count; at += kExactLanes) {
#pragma GCC unroll 4
      for (int n = 0; n < 4; ++n)
        hn::Store(load(x + (n >> 1) * kBlock + at) * load(y + (n & 1) * kBlock + at), Doubles(),
                  products[n] + at);
    }
    for (std::size_t l = 0; l < orders[2]; ++l) {
      const double* z = rows.row(2, l);
      Exact sums[8];
#pragma GCC unroll 8
      for (Exact& sum : sums) sum = exact(0);
      for (std::size_t at = 0; at < count; at += kExactLanes) {
        const Exact cosine = load(z + at), sine = load(z + kBlock + at);
#pragma GCC unroll 4
        for (int n = 0; n < 4; ++n) {
          const Exact product = load(products[n] + at);
          sums[n] = hn::MulAdd(product, cosine, sums[n]);
          sums[4 + n] = hn::MulAdd(product, sine, sums[4 + n]);
        }
      }
#pragma GCC unroll 8
      for (int n = 0; n < 8; ++n) {
        const std::size_t term = (2 * h + (n >> 1 & 1)) * 2 * orders[1] + 2 * k + (n & 1);
        moments[term * padded_row + (n >> 2) * orders[2] + l] += sum_of(sums[n]);
      }
    }
  }
}

void slice_modes(const BinnedAtoms& binned, const std::array<ColumnWaves, 2>& across,
                 const ExactWaves& waves, std::size_t slice, Range columns, ExactAtoms& sorted,
                 double* sums) {
  const Atoms& atoms = *binned.atoms;
  const Size3 orders{across[0].terms / 2, across[1].terms / 2, waves.orders[2]};
  const std::size_t row = waves.padded_row(), depth = binned.bins.size[2];
  Phases rows(orders, kBlock);
  HostArray<double> moments(across[0].terms * across[1].terms * row);
  for (std::size_t column = columns.first; column < columns.first + columns.count; ++column) {
    const std::uint32_t* starts =
        &binned.sorted.starts()[(slice * across[1].columns + column) * depth];
    if (starts[0] == starts[depth]) continue;
    std::ranges::fill(moments, 0);
    for (std::size_t first = starts[0]; first < starts[depth]; first += kBlock) {
      const std::size_t count = std::min(kBlock, starts[depth] - first);
      alignas(64) double block[4][kBlock];
      for (double* values : block)
        hn::Store(exact(0), Doubles(), values + (count - 1) / kExactLanes * kExactLanes);
      for (std::size_t n = 0; n < count; ++n) {
        const std::uint32_t i = binned.sorted.order()[first + n];
        for (int a = 0; a < 3; ++a) block[a][n] = atoms.positions[i][a];
        block[3][n] = binned.scale * atoms.charges[i];
      }
      for (std::size_t n = 0; n < count; n += kExactLanes) {
        const Exact x = load(block[0] + n), y = load(block[1] + n), z = load(block[2] + n);
        for (int a = 0; a < 3; ++a) {
          const Vec3& to = binned.cell.reciprocal[a];
          const Exact whole =
              hn::MulAdd(x, exact(to[0]), hn::MulAdd(y, exact(to[1]), z * exact(to[2])));
          const Exact fraction = whole - hn::Round(whole);
          hn::Store(fraction, Doubles(), block[a] + n);
          if (a == 2) {
            rows.fill(a, n, fraction);
            continue;
          }
          const auto all = static_cast<double>(across[a].columns);
          const Exact off =
              fraction - exact((static_cast<double>(a == 0 ? slice : column) + 0.5) / all);
          // Lanes past the column's end have no charge, but their polynomials must stay finite.
          const Exact within = hn::IfThenElseZero(
              hn::FirstN(Doubles(), std::min(count - n, kExactLanes)), off - hn::Round(off));
          rows.fill_chebyshev(a, n, within * exact(2 * all),
                              a == 0 ? load(block[3] + n) : exact(1));
        }
      }
      for (int a = 0; a < 4; ++a) std::copy_n(block[a], count, &sorted[a][first]);
      add_moments(rows, count, orders, waves, moments.data());
    }
    const std::vector<double> matrix = across[1].across(column);
    for (std::size_t term = 0; term < across[0].terms; ++term)
      product_rows(matrix, across[1].terms, &moments[term * across[1].terms * row], row,
                   sums + term * 2 * waves.orders[1] * row);
  }
}

// Lanes are points. `sums` gets the derivative by each edge's phase angle, and then the potential.
void sum_waves(const ExactWaves& waves, const Phases& phases, Exact* sums) {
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

// Lanes are atoms. kSums is 1 for the potential, 4 with the field, and 10 with the virial too.
template <int kSums>
void add_neighbours(const BinnedAtoms& atoms, const ExactAtoms& sorted, const NearField& near,
                    const Vec3& fractions, ExactValue& value, Symmetric* virial) {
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
        apart[a] = exact(fractions[a]) - load(&sorted[a][i]);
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
      const Exact charge = hn::IfThenElseZero(inside, load(&sorted[3][i]));
      nearest = hn::Min(nearest, r2);
      Exact steep, smooth;
      const Exact pair = law.at(r2, kSums > 1 ? &steep : nullptr) +
                         horner_at(hn::MulAdd(r2, exact(to_x), exact(-1)), near.coefficients.data(),
                                   near.degree, kSums > 1 ? &smooth : nullptr);
      sums[0] = hn::MulAdd(charge, pair, sums[0]);
      if constexpr (kSums > 1)
        add_field_and_virial<(kSums > 4)>(charge * hn::MulAdd(smooth, exact(-2 * to_x), steep), d,
                                          sums + 1);
    }
  };
  atoms.bins.for_each_run(atoms.sorted.starts().data(), to_fixed_fractions(fractions), {},
                          float(near.cutoff), add_run);

  value.potential += sum_of(sums[0]);
  value.nearest_squared = hn::GetLane(hn::MinOfLanes(Doubles(), nearest));
  const Vec3 local{sum_of(sums[1]), sum_of(sums[2]), sum_of(sums[3])};
  value.electric = moved(value.electric, times(local, atoms.cell.axes), 1);
  for (int n = 4; n < kSums; ++n) (*virial)[n - 4] = sum_of(sums[n]);
}

void ewald_at(const BinnedAtoms& atoms, const ExactAtoms& sorted, const Splitting& splitting,
              const ExactWaves& waves, std::span<const Vec3> points, bool with_field,
              ExactValue* values, Symmetric* virials) {
  const auto add_near = virials != nullptr ? add_neighbours<10>
                        : with_field       ? add_neighbours<4>
                                           : add_neighbours<1>;
  Phases phases(waves.orders, kExactLanes);
  for (std::size_t first = 0; first < points.size(); first += kExactLanes) {
    const std::size_t count = std::min(kExactLanes, points.size() - first);
    double fractions[3][kExactLanes] = {}, lanes[4][kExactLanes];
    for (std::size_t i = 0; i < count; ++i) {
      const Vec3 at = times(atoms.cell.reciprocal, points[first + i]);
      for (int a = 0; a < 3; ++a) fractions[a][i] = at[a] - std::nearbyint(at[a]);
    }
    for (int a = 0; a < 3; ++a) phases.fill(a, 0, load(fractions[a]));
    Exact sums[4];
    sum_waves(waves, phases, sums);
    for (int n = 0; n < 4; ++n) hn::StoreU(sums[n], Doubles(), lanes[n]);
    for (std::size_t i = 0; i < count; ++i) {
      const Vec3 gradient =
          times(Vec3{lanes[0][i], lanes[1][i], lanes[2][i]}, atoms.cell.reciprocal);
      values[first + i] = {lanes[3][i], 0, moved({}, gradient, -2 * std::numbers::pi)};
      if (!splitting.has_near_field()) continue;
      add_near(atoms, sorted, splitting.near, {fractions[0][i], fractions[1][i], fractions[2][i]},
               values[first + i], virials != nullptr ? &virials[first + i] : nullptr);
    }
  }
}

}  // namespace darkfield::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace darkfield::cpu {

HWY_EXPORT(product_rows);
HWY_EXPORT(slice_modes);
HWY_EXPORT(ewald_at);

ColumnWaves::ColumnWaves(std::size_t column_count, std::size_t order_count, std::size_t term_count)
    : columns(column_count), orders(order_count), terms(term_count) {
  for (std::size_t order = 0; order < orders; ++order) {
    const double reach =
        std::numbers::pi * static_cast<double>(order) / static_cast<double>(columns);
    // The cosine has the even terms, and the sine the odd.
    const std::vector<double> both =
        chebyshev_series([&](double x) { return std::cos(reach * x) + std::sin(reach * x); },
                         static_cast<int>(terms) - 1);
    for (std::size_t term = 0; term < terms; ++term)
      series.push_back(term % 2 == 0 ? std::complex(both[term], 0.0)
                                     : std::complex(0.0, both[term]));
  }
}

std::vector<double> ColumnWaves::across(std::size_t column) const {
  const std::complex<double> step =
      std::polar(1.0, 2 * std::numbers::pi * (static_cast<double>(column) + 0.5) /
                          static_cast<double>(columns));
  std::vector<double> matrix(2 * series.size());
  std::complex<double> middle = 1;
  for (std::size_t first = 0; first < series.size(); first += terms, middle *= step) {
    for (std::size_t i = first; i < first + terms; ++i) {
      const std::complex<double> wave = middle * series[i];
      matrix[i] = wave.real();
      matrix[series.size() + i] = wave.imag();
    }
  }
  return matrix;
}

void add_slice(const BinnedAtoms& atoms, const std::array<ColumnWaves, 2>& across,
               const ExactWaves& waves, std::size_t slice, Range columns, ExactAtoms& sorted,
               double* sums) {
  HWY_DYNAMIC_DISPATCH(slice_modes)(atoms, across, waves, slice, columns, sorted, sums);
}

void add_product(std::span<const double> matrix, std::size_t inner, const double* in,
                 std::size_t length, double* out) {
  HWY_DYNAMIC_DISPATCH(product_rows)(matrix, inner, in, length, out);
}

void exact_ewald_at(const BinnedAtoms& atoms, const ExactAtoms& sorted, const Splitting& splitting,
                    const ExactWaves& waves, std::span<const Vec3> points, bool with_field,
                    ExactValue* values, Symmetric* virials) {
  HWY_DYNAMIC_DISPATCH(ewald_at)
  (atoms, sorted, splitting, waves, points, with_field, values, virials);
}

}  // namespace darkfield::cpu
#endif

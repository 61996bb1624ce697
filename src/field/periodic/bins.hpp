// Points of a periodic cell in fixed-point fractions, sorted into bins, for both backends.
// kernels/field/bins.cl repeats these layouts and the search.
//
// A fraction is a 32-bit count of 2^-32 edges. The difference of two, as a signed number, wraps by
// itself to the one image that can lie within half the cell's least height. No cutoff is longer.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "base/atoms.hpp"
#include "base/cell.hpp"
#include "field/counting_sort.hpp"

namespace darkfield {

using Fractions = std::array<std::uint32_t, 3>;
using Float3 = std::array<float, 3>;
inline constexpr float kFractionUnit = 0x1p-32F;

// Adding 1.5 x 2^20 rounds to a multiple of 2^-32, which the last bits then count.
inline std::uint32_t to_fixed_fraction(double fraction) {
  const double small = std::abs(fraction) < 0x1p18 ? fraction : std::fmod(fraction, 1);
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(small + 0x1.8p20));
}

inline Fractions to_fixed_fractions(const Vec3& at) {
  return {to_fixed_fraction(at[0]), to_fixed_fraction(at[1]), to_fixed_fraction(at[2])};
}

// An atom, its charge multiplied by the pair law's scale, or a scattered target.
struct Site {
  Fractions at;
  float charge;
};

// A cell, and the local axes that the sums work in: Z along its edge c, and Y in the plane of b
// and c.
struct LocalCell {
  LocalCell() = default;
  explicit LocalCell(const Cell& given);

  Cell cell{};
  Matrix3 reciprocal{};  // of `cell`
  Matrix3 axes{};        // X, Y and Z
  Cell local{};          // upper triangular
  double longest_cutoff = 0;
};

// Bins divide each edge evenly, and are numbered with c fastest, which makes a column one run.
struct Bins {
  using Rows = std::array<std::array<float, 4>, 3>;  // each with its length last

  Bins() = default;
  Bins(const LocalCell& cell, std::size_t atoms);

  Rows edges{}, reciprocal{};  // in local axes
  Rows axes{};
  std::array<std::int32_t, 4> size{};

  std::size_t count() const { return std::size_t(size[0]) * size[1] * size[2]; }
  std::uint32_t bin_of(const Fractions& at) const {
    std::uint32_t bin = 0;
    for (int a = 0; a < 3; ++a) bin = bin * size[a] + (std::uint64_t{at[a]} * size[a] >> 32);
    return bin;
  }

  // The fraction of an edge that is within `cutoff` of a box, from the box's centre.
  float reach(int edge, const Float3& half_sides, float cutoff) const {
    const auto& [x, y, z, length] = reciprocal[edge];
    return cutoff * length + std::abs(x) * half_sides[0] + std::abs(y) * half_sides[1] +
           std::abs(z) * half_sides[2];
  }

  // Calls visit(first, end) with runs of the sorted atoms. They hold every atom within `cutoff` of
  // a box along the local axes, and none twice.
  template <class Visit>
  void for_each_run(const std::uint32_t* starts, const Fractions& centre, const Float3& half_sides,
                    float cutoff, const Visit& visit) const {
    Float3 middle, width;
    std::array<int, 3> first, count;
    const auto cover = [&](int a, float at, float reach_in_bins) {
      // Adding the size keeps what matters positive, so that truncation rounds down.
      first[a] = static_cast<int>(at - reach_in_bins + float(size[a]) * 4) - size[a] * 4;
      count[a] =
          static_cast<int>(at + reach_in_bins + float(size[a]) * 4) - size[a] * 4 + 1 - first[a];
    };
    for (int a = 0; a < 3; ++a) {
      width[a] = 1 / float(size[a]);
      middle[a] = float(centre[a]) * kFractionUnit * float(size[a]);
      cover(a, middle[a], std::min(reach(a, half_sides, cutoff), 1.0F) * float(size[a]));
    }
    // Where the search laps the cell, a column stands for two of its images, so none is culled.
    const bool culls = count[0] <= size[0] && count[1] <= size[1];
    const auto wrap = [&](int a, int bin) { return (bin + 4 * size[a]) % size[a]; };
    const Float3 slack{
        half_sides[0] + edges[0][0] * width[0] / 2,
        half_sides[1] + (std::abs(edges[0][1]) * width[0] + edges[1][1] * width[1]) / 2,
        half_sides[2] + (std::abs(edges[0][2]) * width[0] + std::abs(edges[1][2]) * width[1]) / 2};
    const float bins_per_z = float(size[2]) / edges[2][2];
    for (int i = first[0]; i < first[0] + std::min(count[0], size[0]); ++i) {
      const float a = (float(i) + 0.5F - middle[0]) * width[0];
      const float gap_x = std::max(std::abs(a * edges[0][0]) - slack[0], 0.0F);
      for (int j = first[1]; j < first[1] + std::min(count[1], size[1]); ++j) {
        if (culls) {
          const float b = (float(j) + 0.5F - middle[1]) * width[1];
          const float gap_y =
              std::max(std::abs(a * edges[0][1] + b * edges[1][1]) - slack[1], 0.0F);
          const float left = cutoff * cutoff - gap_x * gap_x - gap_y * gap_y;
          if (left <= 0) continue;
          const float turns = (a * edges[0][2] + b * edges[1][2]) / edges[2][2];
          cover(2, middle[2] - (turns - float(static_cast<int>(turns))) * float(size[2]),
                std::min((std::sqrt(left) + slack[2]) * bins_per_z, float(size[2])));
        }
        const std::uint32_t* column =
            starts + (std::size_t(wrap(0, i)) * size[1] + wrap(1, j)) * size[2];
        const int from = wrap(2, first[2]), to = from + std::min(count[2], size[2]);
        visit(column[from], column[std::min(to, size[2])]);
        if (to > size[2]) visit(column[0], column[to - size[2]]);
      }
    }
  }
};

class SortedSites {
 public:
  // `charges` may be empty.
  void sort(const LocalCell& cell, const Bins& bins, std::span<const Vec3> positions,
            std::span<const double> charges, double scale);

  // Followed by kPadding sites with no charge, so that a vector may be loaded at any site.
  static constexpr std::size_t kPadding = 16;
  const HostArray<Site>& sites() const { return sites_; }
  const HostArray<std::uint32_t>& order() const { return sort_.order(); }
  const HostArray<std::uint32_t>& starts() const { return sort_.starts(); }
  // Of the charges times the scale.
  double total_charge() const { return total_charge_; }
  double largest_charge() const { return largest_charge_; }

 private:
  double total_charge_ = 0, largest_charge_ = 0;
  CountingSort sort_;
  HostArray<Site> sites_;
};

// One frame's atoms, which every backend's sum and the float64 sum share.
struct BinnedAtoms {
  // `given` must last as long as this is used.
  void load(const Cell& given_cell, const Atoms& given, double law_scale);
  std::size_t size() const { return atoms->size(); }

  const Atoms* atoms = nullptr;
  double scale = 1;
  LocalCell cell;
  Bins bins;
  SortedSites sorted;
  double crowding = 0;  // atoms per Å³ round a typical atom
};

}  // namespace darkfield

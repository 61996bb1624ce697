#include "io/maps/mrc_header.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <limits>

#include "base/readable.hpp"
#include "io/maps/map_formats.hpp"

namespace darkfield {
namespace {

constexpr std::array<std::int32_t, 3> kAxesInOrder{1, 2, 3};
constexpr double kLargestWord = std::numeric_limits<std::int32_t>::max();

bool has_three_axes(const MrcHeader& header) {
  return std::is_permutation(header.axes.begin(), header.axes.end(), kAxesInOrder.begin());
}

void swap_numbers(MrcHeader& header) {
  auto* bytes = reinterpret_cast<char*>(&header);
  for (std::size_t at = 0; at < offsetof(MrcHeader, labels); at += 4) {
    std::reverse(bytes + at, bytes + at + 4);
  }
}

// The shortest decimal that, times `count`, rounds to `total`.
double shortest_share(float total, double count) {
  const double share = total / count;
  for (int digits = 1; digits <= std::numeric_limits<float>::max_digits10; ++digits) {
    const double candidate = round_to_digits(share, digits);
    if (static_cast<float>(candidate * count) == total) return candidate;
  }
  return share;
}

std::int32_t start_in_voxels(const Path& name, const Grid& grid, int axis) {
  constexpr double kTolerance = 1e-4;
  const double voxels = dot(index_matrix(grid)[axis], grid.origin);
  if (std::abs(voxels - std::round(voxels)) > kTolerance || std::abs(voxels) > kLargestWord) {
    fail(
        "{}: a {} file must start a whole number of voxels from zero, and this grid starts at "
        "{:.10g} along {}; name the file .mrc",
        name.string(), format_extension(name), voxels, "xyz"[axis]);
  }
  return static_cast<std::int32_t>(std::lround(voxels));
}

}  // namespace

MrcHeader make_mrc_header(const Path& name, const Grid& grid) {
  // Viewers read only NSTART, in voxels, from a .ccp4 file, and ORIGIN, in Å, from a .mrc file. A
  // .map file gets both: ChimeraX reads it as CCP4, and others as MRC.
  const bool has_start = starts_on_lattice(name), has_origin = format_extension(name) != ".ccp4";
  if (!has_standard_orientation(grid.axes)) {
    fail(
        "{}: an MRC file holds only a grid whose first axis is x and whose second lies in the xy "
        "plane; name the file .cube",
        name.string());
  }
  const Vec3 degrees = Cell{grid.axes}.degrees();
  MrcHeader header{};
  for (int a = 0; a < 3; ++a) {
    const auto side = static_cast<double>(grid.size[a]);
    if (side > kLargestWord) {
      fail("{}: a grid of {} points is too large for the MRC format; use .npy", name.string(),
           readable_size(grid.size));
    }
    header.size[a] = header.intervals[a] = static_cast<std::int32_t>(grid.size[a]);
    if (has_origin) header.origin[a] = static_cast<float>(grid.origin[a]);
    if (has_start) header.start[a] = start_in_voxels(name, grid, a);
    // ChimeraX ignores a start that is more than ten cells from zero.
    if (const std::int32_t least = std::abs(header.start[a]) / 10;
        static_cast<std::size_t>(least) >= std::ranges::max(grid.size)) {
      header.intervals[a] = least + 1;
    }
    header.angles[a] = static_cast<float>(degrees[a]);
    header.cell[a] = static_cast<float>(grid.spacing[a] * header.intervals[a]);
    if (!std::isnormal(header.cell[a])) {
      fail("{}: the spacing {:g} does not fit the MRC format's single precision; use .dx",
           name.string(), grid.spacing[a]);
    }
  }
  header.mode = 2;
  header.axes = kAxesInOrder;
  header.space_group = 1;
  header.version = 20140;
  header.magic = {'M', 'A', 'P', ' '};
  constexpr std::uint8_t kStamp = std::endian::native == std::endian::little ? 0x44 : 0x11;
  header.machine_stamp = {kStamp, kStamp, 0, 0};
  return header;
}

// Old files have no magic and a wrong or empty machine stamp, but the axes tell the byte order.
MrcHeader read_mrc_header(InputFile& file, bool& swapped) {
  MrcHeader header{};
  file.read_exactly(&header, sizeof header, "the MRC header");
  swapped = !has_three_axes(header);
  if (swapped) swap_numbers(header);
  if (!has_three_axes(header)) {
    fail("{}: not an MRC or CCP4 map: MAPC, MAPR and MAPS are not 1, 2 and 3 in any order",
         file.name());
  }
  return header;
}

Grid mrc_grid(const std::string& name, const MrcHeader& header) {
  // Some programs leave the angles at zero, which stands for 90.
  Vec3 degrees;
  for (int a = 0; a < 3; ++a)
    degrees[a] = std::abs(header.angles[a] - 90) < 1e-3F ? 90 : header.angles[a];
  const Cell axes = Cell::from_degrees({1, 1, 1}, degrees);
  if (!axes.is_solid())
    fail("{}: no cell has the angles {:g}, {:g} and {:g}", name, degrees[0], degrees[1],
         degrees[2]);
  // In CCP4's older header, the first spare word says that a matrix follows.
  if (header.extra[0] == 1 && header.version == 0) {
    fail("{}: the header has a skew matrix, which programs read in different ways", name);
  }
  const bool has_origin = header.origin != std::array<float, 3>{};
  Matrix3 steps;
  Size3 size;
  Vec3 start;
  for (int i = 0; i < 3; ++i) {
    const int a = header.axes[i] - 1;
    size[a] = checked_side(name, header.size[i]);
    if (header.intervals[a] < 1) {
      fail("{}: the cell has {} intervals along {}, so the spacing is unknown", name,
           header.intervals[a], "xyz"[a]);
    }
    steps[a] = moved({}, axes.edges[a], shortest_share(header.cell[a], header.intervals[a]));
    if (header.cell[a] < 0) fail("{}: the cell's length along {} is negative", name, "xyz"[a]);
    start[a] = header.start[i];
  }
  Grid grid = checked_grid(name, {}, steps, size);
  start = times(start, steps);
  for (int a = 0; a < 3; ++a) {
    grid.origin[a] =
        has_origin ? shortest_share(header.origin[a], 1) : round_to_digits(start[a], 15);
  }
  return grid;
}

}  // namespace darkfield

// The values of MRC2014 and CCP4 maps, transposed to and from z-fastest order.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/readable.hpp"
#include "base/threads.hpp"
#include "io/maps/map_formats.hpp"
#include "io/maps/mrc_header.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kTile = 16;  // floats in a cache line

// The strides of a file's axes in the map. Each triple is in the order column, row, section.
struct MrcLayout {
  Size3 size;
  Size3 stride;  // in the map

  MrcLayout(const MrcHeader& header, const Grid& grid) {
    const Size3 by_axis{grid.size[1] * grid.size[2], grid.size[2], 1};
    for (int i = 0; i < 3; ++i) {
      size[i] = grid.size[header.axes[i] - 1];
      stride[i] = by_axis[header.axes[i] - 1];
    }
  }

  // The extent of one I/O block: contiguous in the file and, if that takes at most 64 MiB, deep
  // enough to use whole cache lines of the map.
  Size3 block() const {
    constexpr std::size_t kMost = std::size_t{1} << 24, kWorthwhile = std::size_t{1} << 20;
    const std::size_t columns = std::min(size[0], kMost);
    const std::size_t rows = std::min(size[1], kMost / columns);
    const std::size_t deep = round_up(ceil_div(kWorthwhile, columns * rows), kTile);
    return {columns, rows, std::min({size[2], deep, kMost / (columns * rows)})};
  }

  // Calls `visit(index in the map, extent)` for each block, in the order of the file.
  template <class Visit>
  void for_each_block(const Visit& visit) const {
    const Size3 most = block();
    for (std::size_t s = 0; s < size[2]; s += most[2]) {
      for (std::size_t r = 0; r < size[1]; r += most[1]) {
        for (std::size_t c = 0; c < size[0]; c += most[0]) {
          visit(c * stride[0] + r * stride[1] + s * stride[2],
                Size3{std::min(most[0], size[0] - c), std::min(most[1], size[1] - r),
                      std::min(most[2], size[2] - s)});
        }
      }
    }
  }
};

Size3 file_strides(const Size3& extent) {
  return {1, extent[0], extent[0] * extent[1]};
}

// Calls `visit(column, section)` over a tile, along the shorter of the two strides first.
template <class Visit>
void walk_tile(std::size_t columns, std::size_t sections, const Size3& stride, const Visit& visit) {
  if (stride[0] < stride[2]) {
    for (std::size_t s = 0; s < sections; ++s) {
      for (std::size_t c = 0; c < columns; ++c) visit(c, s);
    }
  } else {
    for (std::size_t c = 0; c < columns; ++c) {
      for (std::size_t s = 0; s < sections; ++s) visit(c, s);
    }
  }
}

// A cache-blocked transpose, on every thread. Staging through a small tile touches each cache line
// once on both sides, even where power-of-two strides cause conflict misses.
template <class From>
void transpose(const From* from, const Size3& from_stride, float* to, const Size3& to_stride,
               const Size3& extent) {
  const Size3 tiles{ceil_div(extent[2], kTile), ceil_div(extent[1], kTile),
                    ceil_div(extent[0], kTile)};
  parallel_for(volume(tiles), [&](std::size_t number) {
    const Size3 index = unflatten(number, tiles);
    const std::size_t c0 = index[2] * kTile, r0 = index[1] * kTile, s0 = index[0] * kTile;
    const std::size_t columns = std::min(kTile, extent[0] - c0);
    const std::size_t sections = std::min(kTile, extent[2] - s0);
    std::array<std::array<float, kTile>, kTile> tile;
    for (std::size_t r = r0; r < std::min(r0 + kTile, extent[1]); ++r) {
      const auto offset = [&](const Size3& stride, std::size_t c, std::size_t s) {
        return (c0 + c) * stride[0] + r * stride[1] + (s0 + s) * stride[2];
      };
      walk_tile(columns, sections, from_stride, [&](std::size_t c, std::size_t s) {
        tile[c][s] = static_cast<float>(from[offset(from_stride, c, s)]);
      });
      walk_tile(columns, sections, to_stride,
                [&](std::size_t c, std::size_t s) { to[offset(to_stride, c, s)] = tile[c][s]; });
    }
  });
}

// Pieces of a fixed size are summed in order, so the header does not depend on the thread count.
void set_statistics(MrcHeader& header, std::span<const float> values) {
  struct Sums {
    float least = std::numeric_limits<float>::max();
    float greatest = std::numeric_limits<float>::lowest();
    double sum = 0, squares = 0;
  };
  constexpr std::size_t kPerPiece = 65536;
  const double shift = values[0];  // keeps the variance of a nearly constant map exact
  std::vector<Sums> pieces(ceil_div(values.size(), kPerPiece));
  parallel_for(pieces.size(), [&](std::size_t piece) {
    const std::size_t first = piece * kPerPiece;
    Sums sums;
    for (const float value : values.subspan(first, std::min(kPerPiece, values.size() - first))) {
      sums.least = std::min(sums.least, value);
      sums.greatest = std::max(sums.greatest, value);
      sums.sum += value - shift;
      sums.squares += (value - shift) * (value - shift);
    }
    pieces[piece] = sums;
  });
  Sums all;
  for (const Sums& piece : pieces) {
    all = {std::min(all.least, piece.least), std::max(all.greatest, piece.greatest),
           all.sum + piece.sum, all.squares + piece.squares};
  }
  const auto count = static_cast<double>(values.size());
  const double mean = all.sum / count;
  header.least = all.least;
  header.greatest = all.greatest;
  header.mean = static_cast<float>(shift + mean);
  header.deviation =
      static_cast<float>(std::sqrt(std::max(all.squares / count - mean * mean, 0.0)));
}

struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = bits >> 10 & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    if (exponent == 31) return std::numeric_limits<float>::infinity();
    const float size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 != 0 ? -size : size;
  }
};

template <class Stored>
void read_values(InputFile& file, const MrcLayout& layout, bool swapped, float* values) {
  HostArray<Stored> block(volume(layout.block()));
  layout.for_each_block([&](std::size_t first, const Size3& extent) {
    const std::size_t bytes = volume(extent) * sizeof(Stored);
    if (file.read(block.data(), bytes) < bytes) {
      fail("{}: too few values: the file is cut off", file.name());
    }
    auto* raw = reinterpret_cast<char*>(block.data());
    for (std::size_t at = 0; swapped && at < bytes; at += sizeof(Stored)) {
      std::reverse(raw + at, raw + at + sizeof(Stored));
    }
    transpose(block.data(), file_strides(extent), values + first, layout.stride, extent);
  });
}

struct ValueType {
  std::size_t bytes;
  void (*read)(InputFile&, const MrcLayout&, bool, float*);
};

template <class Stored>
constexpr ValueType kStoredAs{sizeof(Stored), read_values<Stored>};

ValueType value_type(const std::string& name, const MrcHeader& header) {
  // IMOD's bytes are unsigned unless its first flag is set.
  constexpr std::int32_t kImod = 1146047817;
  const bool unsigned_bytes = header.imod_stamp == kImod && (header.imod_flags & 1) == 0;
  if (header.mode == 0) return unsigned_bytes ? kStoredAs<std::uint8_t> : kStoredAs<std::int8_t>;
  if (header.mode == 1) return kStoredAs<std::int16_t>;
  if (header.mode == 2) return kStoredAs<float>;
  if (header.mode == 6) return kStoredAs<std::uint16_t>;
  if (header.mode == 12) return kStoredAs<Half>;
  fail("{}: MRC mode {} cannot be read; modes 0, 1, 2, 6 and 12 can", name, header.mode);
}

void skip_extended_header(InputFile& file, std::int32_t bytes) {
  if (bytes < 0) fail("{}: the extended header has a length of {}", file.name(), bytes);
  std::array<char, 4096> ignored;
  for (std::size_t left = bytes; left > 0;) {
    const std::size_t got = file.read(ignored.data(), std::min(left, ignored.size()));
    if (got == 0) fail("{}: the file ends in the extended header of {} bytes", file.name(), bytes);
    left -= got;
  }
}

}  // namespace

void write_mrc(OutputFile& file, const Path& name, const MapView& map) {
  MrcHeader header = make_mrc_header(name, map.grid);
  set_statistics(header, map.values);
  std::vector<std::string> comments = period_comments(map.period);
  comments.insert(comments.begin(), map_comment(map));
  for (const std::string& comment : comments) {
    auto& label = header.labels.at(header.label_count++);
    label.fill(' ');
    comment.copy(label.data(), label.size());
  }
  file.write_array(std::span<const MrcHeader>(&header, 1));

  const MrcLayout layout(header, map.grid);
  HostArray<float> block(volume(layout.block()));
  layout.for_each_block([&](std::size_t first, const Size3& extent) {
    transpose(&map.values[first], layout.stride, block.data(), file_strides(extent), extent);
    file.write_array(std::span<const float>(block.data(), volume(extent)));
  });
}

StoredMap read_mrc(const Path& path, MapPart part) {
  InputFile file(path);
  bool swapped = false;
  const MrcHeader header = read_mrc_header(file, swapped);
  const ValueType type = value_type(file.name(), header);
  StoredMap map;
  map.grid = mrc_grid(file.name(), header);
  check_claimed_grid(file.name(), map.grid, path, static_cast<double>(type.bytes));
  for (const auto& label : header.labels)
    read_map_comment({label.data(), strnlen(label.data(), label.size())}, map);
  if (part == MapPart::header) return map;

  skip_extended_header(file, header.extended_bytes);
  allocate_values(map, path);
  file.expect(map.grid.count() * type.bytes);
  type.read(file, MrcLayout(header, map.grid), swapped, map.values.data());
  if (char more = 0; file.read(&more, 1) > 0) {
    fail("{}: too many values: the file goes on after the header's {} points", file.name(),
         readable_size(map.grid.size));
  }
  const float* bad = std::find_if(map.values.begin(), map.values.end(),
                                  [](float value) { return !std::isfinite(value); });
  if (bad != map.values.end()) {
    const auto [i, j, k] = unflatten(bad - map.values.begin(), map.grid.size);
    fail("{}: the value at point ({}, {}, {}) is not a finite number", file.name(), i, j, k);
  }
  return map;
}

}  // namespace darkfield

// OpenDX maps.
#include <algorithm>
#include <optional>

#include "base/readable.hpp"
#include "base/text.hpp"
#include "io/maps/map_formats.hpp"
#include "io/text/number_text.hpp"

namespace darkfield {
namespace {

using Words = std::vector<std::string_view>;

struct Header {
  Grid grid;  // its origin and size
  Matrix3 steps{};
  bool has_counts = false;
  bool has_origin = false;
  bool by_volmap = false;
  int deltas = 0;
  std::optional<std::int64_t> items;
};

bool has(const Words& words, std::string_view key) {
  return std::ranges::find(words, key) != words.end();
}

// The words that follow `key`, of which there may be none.
std::span<const std::string_view> after(const Words& words, std::string_view key) {
  const auto at = std::ranges::find(words, key);
  return {at == words.end() ? at : at + 1, words.end()};
}

Vec3 read_vector(const LineReader& reader, const Words& words) {
  if (words.size() != 4) reader.fail("expected three numbers after {}", quote(words[0]));
  const std::string what = fmt::format("a part of the {}", words[0]);
  return {reader.real(words[1], what), reader.real(words[2], what), reader.real(words[3], what)};
}

void read_counts(const LineReader& reader, const Words& words, Header& header) {
  const auto counts = after(words, "counts");
  if (counts.size() != 3) reader.fail("expected three numbers after 'counts'");
  Size3 size{};
  for (int a = 0; a < 3; ++a) {
    size[a] = checked_side(reader.place().text(), reader.integer(counts[a], "a count"));
  }
  if (header.has_counts && size != header.grid.size) {
    reader.fail("the counts {} differ from the earlier {}", readable_size(size),
                readable_size(header.grid.size));
  }
  header.grid.size = size;
  header.has_counts = true;
}

void read_array(const LineReader& reader, const Words& words, Header& header) {
  for (const char* encoding : {"binary", "ieee", "msb", "lsb"}) {
    if (has(words, encoding)) reader.fail("the values are binary; only text OpenDX can be read");
  }
  if (const auto shape = after(words, "shape"); !shape.empty() && shape[0] != "1") {
    reader.fail("the array holds vectors; a map has one value a point, on a regular grid");
  }
  if (const auto items = after(words, "items"); !items.empty()) {
    header.items = reader.integer(items[0], "the number of items");
  }
}

// Reads up to and including "data follows".
Header read_header(LineReader& reader, StoredMap& map) {
  Header header;
  Words words;
  for (std::string_view line; reader.next(line);) {
    const std::size_t comment = std::min(line.find('#'), line.size());
    read_map_comment(line.substr(comment), map);
    header.by_volmap |= line.find("VMD volmap", comment) != std::string_view::npos;
    const std::string text = lower(line.substr(0, comment));
    split_words(text, words);
    if (words.empty() || words[0] == "attribute") continue;
    if (words[0] == "origin") {
      header.grid.origin = read_vector(reader, words);
      header.has_origin = true;
    } else if (words[0] == "delta") {
      if (header.deltas == 3) reader.fail("a fourth 'delta' line; a map has three axes");
      header.steps.at(header.deltas++) = read_vector(reader, words);
    } else if (words[0] != "object" && words[0] != "data") {
      reader.fail("expected an OpenDX header line (object, origin or delta), found {}",
                  quote(trim(line)));
    } else if (has(words, "gridpositions") || has(words, "gridconnections")) {
      read_counts(reader, words, header);
    } else {
      read_array(reader, words, header);
      if (words.back() == "follows") return header;
    }
  }
  reader.fail("the file ends before 'data follows'");
}

}  // namespace

// VMD, PyMOL, APBS and GridDataFormats all load this form: comments only at the top, no blank
// lines, an unquoted "type double", three values a line, and APBS's trailer.
void write_dx(OutputFile& file, const MapView& map) {
  const Vec3& origin = map.grid.origin;
  const Size3& size = map.grid.size;
  const std::string counts = fmt::format("counts {} {} {}\n", size[0], size[1], size[2]);
  file.write("# " + map_comment(map) + "\n");
  for (const std::string& comment : period_comments(map.period)) file.write("# " + comment + "\n");
  file.write("object 1 class gridpositions " + counts);
  file.write(fmt::format("origin {} {} {}\n", origin[0], origin[1], origin[2]));
  for (const auto& [x, y, z] : steps_of(map.grid))
    file.write(fmt::format("delta {} {} {}\n", x, y, z));
  file.write("object 2 class gridconnections " + counts);
  file.write(fmt::format("object 3 class array type double rank 0 items {} data follows\n",
                         map.values.size()));
  write_numbers(file, map.values, 3, map.values.size());
  file.write(
      "attribute \"dep\" string \"positions\"\n"
      "object \"regular positions regular connections\" class field\n"
      "component \"positions\" value 1\n"
      "component \"connections\" value 2\n"
      "component \"data\" value 3\n");
}

StoredMap read_dx(const Path& path, MapPart part) {
  LineReader reader(path);
  StoredMap map;
  const Header header = read_header(reader, map);
  if (!header.has_counts) reader.fail("no 'gridpositions counts' before the values");
  if (!header.has_origin) reader.fail("no 'origin' before the values");
  if (header.deltas < 3) reader.fail("{} of 3 'delta' lines before the values", header.deltas);
  map.grid =
      checked_grid(reader.place().text(), header.grid.origin, header.steps, header.grid.size);
  check_claimed_grid(reader.place().text(), map.grid, path, kLeastNumberBytes);
  if (header.items && static_cast<std::size_t>(*header.items) != map.grid.count()) {
    reader.fail("the array has {} items, but a grid of {} has {}", *header.items,
                readable_size(map.grid.size), counted(map.grid.count(), "point"));
  }
  // VMD says what the map holds in the name of the field, after the values.
  if (part == MapPart::header && !header.by_volmap) return map;

  std::string_view line;
  if (part == MapPart::whole) {
    allocate_values(map, path);
    line = read_numbers(reader, map.values);
  } else {
    constexpr std::size_t kVolmapNumberBytes = 16;
    reader.expect(kVolmapNumberBytes * map.grid.count());
  }
  do {
    if (line.empty() || is_digit(line.back())) continue;
    read_map_comment(line, map);
    // volmap's Coulomb maps state an origin half a voxel above the point of their first value.
    if (header.by_volmap && line.find("\"Potential (kT/e at ") != std::string_view::npos) {
      for (int a = 0; a < 3; ++a)
        map.grid.origin[a] = header.grid.origin[a] - map.grid.spacing[a] / 2;
    }
    if (lower(trim(line)).ends_with("data follows")) {
      reader.fail("a second array of values; put each map in a file of its own");
    }
  } while (reader.next(line));
  return map;
}

}  // namespace darkfield

// Text tables of positions, with charges, potentials or elements. XYZ files are among them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "base/geometry.hpp"
#include "io/text/table_header.hpp"

namespace darkfield {

// The kind of table that the caller expects, which decides the columns if there is no header.
enum class TableOf {
  points,      // x y z
  charges,     // x y z, or x y z q
  potentials,  // x y z, V x y z, or V
  geometry,    // an XYZ file's element x y z
};

inline constexpr std::string_view kSecondFrame =
    "a second frame starts here; keep one, or write the frames as an .xyz file";

// An array is empty if the table has no column for it.
struct Table {
  Headings columns;
  bool named = false;      // whether a header names the columns
  std::int64_t count = 0;  // the lone number that starts a frame of an XYZ file
  StatedUnits units;
  Place length_place;  // where the unit of length is stated

  std::vector<Vec3> positions;
  std::vector<double> values;  // charges or potentials
  std::vector<std::uint8_t> elements;

  bool has(Heading column) const { return std::ranges::count(columns, column) > 0; }
  std::size_t rows() const { return std::max(positions.size(), values.size()); }
};

// Infers the header, columns and units of a table. Any input that is ambiguous is an Error.
class TableReader {
 public:
  TableReader(LineReader& reader, TableOf wanted) : reader_(reader), wanted_(wanted) {}

  // The next frame, which has no rows at the end of the file. Only an XYZ file has several.
  Table read(std::size_t most_rows = std::numeric_limits<std::size_t>::max());
  // Enough rows to know the columns: the first may turn out to be a title with numbers in it.
  Table peek() { return read(2); }
  // Whether `read` stopped at the count of another frame.
  bool has_more() const { return next_count_ > 0; }

 private:
  bool next_line();
  void note_units(std::string_view text, bool from_header);
  bool take_header(std::string_view text, bool in_comment);
  void take_title();
  bool is_row() const;
  std::int64_t frame_count() const;
  bool is_row_after_count() const;
  bool find_rows();
  void assume_columns();
  void place_columns();
  void take_row();
  bool take_rows(std::size_t most_rows);
  void check_rows() const;

  LineReader& reader_;
  TableOf wanted_;
  TableRow row_;
  std::string joined_;
  std::string_view line_, comment_;
  std::int64_t next_count_ = 0;
  DecimalMarks marks_;

  // The parser's state, reset for each frame.
  struct Frame {
    Table table = {};
    std::vector<std::pair<std::string, Place>> titles = {};
    bool header_in_comment = false;
    bool length_from_header = false;
    char separator = 0;                  // the header's separator
    std::array<std::size_t, 5> at = {};  // the columns of x, y, z, the value and the label
    bool describes_elements = true;      // a column has matched masses or atomic numbers so far
    std::uint8_t heaviest = 0;
    Place first_row = {};
    std::string frame = {};       // the first row's, if a column numbers frames
    bool counts_columns = false;  // the first row is 0 1 2 3
    bool numbers_rows = true;     // only the first cell is a whole number, in every row so far
  } now_;
};

// Throws an Error at `place` for a unit of length other than Å.
void require_angstroms(const StatedUnits& units, const Place& place);

double read_potential(const LineReader& reader, std::string_view word);

}  // namespace darkfield

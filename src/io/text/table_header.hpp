// Interprets the text above a table's rows: column names and units.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/text/table_row.hpp"

namespace darkfield {

enum class Heading { x, y, z, charge, potential, element, file, target, frame, other };
using Headings = std::vector<Heading>;

// The one rule for headings: a known name in any case, with nothing beside it but units and words
// such as "coord" or "partial". So "X (Å)" and "pos_x" are x, and "force_x" is not.
Heading column_named(std::string_view heading);
// column_named for each cell. In a blank-separated header, a lone unit is not a column.
Headings columns_named(const TableRow& row);
// From the Properties= of an extended XYZ file's title, or none.
Headings extended_xyz_columns(const LineReader& reader, std::string_view title);

// Whether a comment numbers a frame, as in "frame 2" or "step=100".
bool numbers_frame(std::string_view comment);

// Whether a title or comment describes columns other than `assumed`. `is_last` marks the line right
// above the rows, where a header would be.
bool contradicts(std::string_view line, const Headings& assumed, bool is_last);

struct StatedUnits {
  std::string length;          // as written, or empty
  double angstroms = 0;        // Å per that unit
  std::string unknown_length;  // what else stands in brackets after x
  std::string other_charge;    // a unit other than e
  std::string potential;  // a name from kPotentialUnits, one that cannot be converted, or empty
};
// The units stated in text such as "x (bohr)" or "potential in eV". The unit of a quantity, as in
// "5 nm", is ignored.
StatedUnits units_in(std::string_view text);

}  // namespace darkfield

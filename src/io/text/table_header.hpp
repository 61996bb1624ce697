// What the words above a table's rows say: the names of its columns, and its units.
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
// The same for each cell. A unit that blanks have set apart is no column.
Headings columns_named(const TableRow& row);
// From the Properties= of an extended XYZ file's title, or none.
Headings extended_xyz_columns(const LineReader& reader, std::string_view title);

// As "frame 2" or "step=100".
bool numbers_frame(std::string_view comment);

// Whether a line that is no header speaks of other columns than `assumed`. `is_last` is for the
// line right above the rows, where a header would stand.
bool contradicts(std::string_view line, const Headings& assumed, bool is_last);

struct StatedUnits {
  std::string length;          // as written, or empty
  double angstroms = 0;        // in that unit
  std::string unknown_length;  // what else stands in brackets after x
  std::string other_charge;    // a unit other than e
  std::string potential;  // a name from kPotentialUnits, one that cannot be converted, or empty
};
// The units in such as "x (bohr)" or "potential in eV". That of a number, as in "5 nm", is none.
StatedUnits units_in(std::string_view text);

}  // namespace darkfield

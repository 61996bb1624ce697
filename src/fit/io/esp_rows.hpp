// What the formats of potentials at points share, and how each is told from the others.
#pragma once

#include <functional>

#include "fit/io/esp_files.hpp"
#include "io/text/table_row.hpp"

namespace darkfield {

// Passes blank lines and comments.
bool next_esp_row(LineReader& reader, TableRow& row, std::string_view& line, Cells& words);

// From the first three of `words`, in Bohr, to Å.
Vec3 read_nucleus(const LineReader& reader, Cells words);

// Calls `take` on each of the rows that a header claims; it returns whether the row is a `noun`.
// Nothing is reserved on the header's word.
void read_claimed_rows(LineReader& reader, std::int64_t count, std::string_view noun,
                       const std::function<bool(Cells)>& take);
// Rows of V x y z in atomic units.
void read_esp_points(LineReader& reader, std::int64_t count, EspBlock& block);

bool starts_gaussian_esp(std::string_view line);
// `line` is the first that is no comment, and `reader` stands after it.
bool starts_espot(LineReader& reader, std::string_view line);

}  // namespace darkfield

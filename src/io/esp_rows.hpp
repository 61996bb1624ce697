// What the formats of potentials at points share, and how each is told from the others.
#pragma once

#include <functional>
#include <span>

#include "io/esp_files.hpp"
#include "io/number_row.hpp"

namespace darkfield {

using EspNumbers = std::span<const std::string_view>;

// Passes blank lines and comments.
bool next_esp_row(LineReader& reader, NumberRow& row, std::string_view& line, EspNumbers& words);

double read_potential(const LineReader& reader, std::string_view word);
// From the first three of `words`, in Bohr, to Å.
Vec3 read_nucleus(const LineReader& reader, EspNumbers words);

// Calls `take` on each of the rows that a header claims; it returns whether the row is a `noun`.
// Nothing is reserved on the header's word.
void read_claimed_rows(LineReader& reader, std::int64_t count, std::string_view noun,
                       const std::function<bool(EspNumbers)>& take);
// Rows of V x y z in atomic units.
void read_esp_points(LineReader& reader, std::int64_t count, EspBlock& block);

bool starts_gaussian_esp(std::string_view line);
// `line` is the first that is no comment, and `reader` stands after it.
bool starts_espot(LineReader& reader, std::string_view line);
// Reads from the start of the file.
EspFile esp_table_kind(LineReader& reader);

}  // namespace darkfield

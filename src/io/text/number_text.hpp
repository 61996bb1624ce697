// Reading and writing long runs of floats as text, such as a map's values.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "base/input_file.hpp"
#include "base/output_file.hpp"

namespace darkfield {

inline constexpr double kLeastNumberBytes = 2;  // a digit and a separator

// Writes each value as the shortest text that reads back to the same bits, `per_line` to a line.
// A new line also starts after every `per_record` values. Formats on every thread.
void write_numbers(OutputFile& file, std::span<const float> values, std::size_t per_line,
                   std::size_t per_record);

// Takes the first number off `text`, or returns "" if only blanks are left. A sign ends a number
// that it touches, as in Fortran's "1.5E-05-2.5E-05".
std::string_view take_number(std::string_view& text);

// Fills `values` from the next lines, however they are spread over them. Blank lines and those
// that start with # are passed over. Returns the first line after the values, which must start
// with a letter, or "" at the end of the file. Too few or too many values are an Error.
std::string_view read_numbers(LineReader& reader, std::span<float> values);

}  // namespace darkfield

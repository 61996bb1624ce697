// Parsing and range checks for the fields that text files of atoms share.
#pragma once

#include <string_view>
#include <vector>

#include "base/atoms.hpp"
#include "base/input_file.hpp"

namespace darkfield {

// Each throws an Error at the reader's current line if the value is past the limits.
void check_position(const LineReader& reader, const Vec3& position);
void check_charge(const LineReader& reader, double charge);
void check_atom_count(const LineReader& reader, std::size_t count);

// As LineReader::real, and faster on the plain decimals that make up most of these files.
double read_decimal(const LineReader& reader, std::string_view word, std::string_view what);

// These parse a field and apply the checks above.
Vec3 read_position(const LineReader& reader, std::string_view x, std::string_view y,
                   std::string_view z);
double read_charge(const LineReader& reader, std::string_view word);

// Reads "17", "17B", "A1011" or "A-3": a chain may touch the number, an insertion code follow it.
bool read_residue(std::string_view word, AtomLabel& label);

// Columns `first` to `last` of a line, counted from 1, trimmed.
std::string_view columns(std::string_view line, std::size_t first, std::size_t last);

// Splits a line of Fortran numbers, which touch where one fills its field of `width`.
void split_numbers(std::string_view line, std::size_t width, std::vector<std::string_view>& words);

}  // namespace darkfield

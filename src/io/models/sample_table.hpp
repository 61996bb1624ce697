// A CSV of files and their targets, as spreadsheets save it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/input_file.hpp"

namespace darkfield {

struct SampleRow {
  Path file;
  std::vector<std::string> targets;
  Place place;
};

// By the extension: .csv or .tsv.
bool is_sample_table(const Path& path);

// Title rows are skipped. A header may name the column of files, and those of targets; without one
// the files come first and the rest are targets. A file that is not there is an Error.
std::vector<SampleRow> read_sample_table(const Path& path);

// As parse_real, but also accepts a decimal comma and a typographic minus.
std::optional<double> parse_cell(std::string cell);

}  // namespace darkfield

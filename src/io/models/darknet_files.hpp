// Darknet's small text files: .names, .data, and label files, which have a line for each box.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/input_file.hpp"

namespace darkfield {

// One name a line. As in darknet, a blank line between names is a class, unless the file has just
// `classes` names without such lines. A file with no name is an Error.
std::vector<std::string> read_names(const Path& path, std::size_t classes = 0);

// A path in a .data file. It may be stale, so it is looked for only when it is needed.
struct MentionedFile {
  std::string path;
  Place place;
  Path folder;

  // One that cannot be found is an Error.
  Path find() const;
};

struct DataFile {
  std::optional<std::size_t> classes;
  std::optional<std::size_t> top;
  std::optional<MentionedFile> names, labels, train, valid;
};

// Other keys are ignored.
DataFile read_data_file(const Path& path);

// "class centre_x centre_y width height\n" in fractions of the image, for the part of `pixel_box`
// (left, top, width, height) inside it. Empty if no part is: trainers refuse a box without area.
std::string label_line(std::size_t class_index, const std::array<double, 4>& pixel_box,
                       std::size_t width, std::size_t height);

}  // namespace darkfield

#include "io/models/darknet_files.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "base/written_path.hpp"

namespace darkfield {
namespace {

std::size_t read_count(const LineReader& reader, std::string_view key, std::string_view value) {
  const std::int64_t count = reader.integer(value, key);
  if (count < 1) reader.fail("{} is {}, and must be at least 1", key, count);
  return count;
}

}  // namespace

Path MentionedFile::find() const {
  // Darknet's own files lie in cfg/ and give paths from the folder above it.
  const std::array<Path, 3> folders{folder, Path(), folder / ".."};
  if (auto found = find_written_path(path, folders)) return *found;
  Path beside = folder / portable_path(path).filename();
  std::error_code ignored;
  if (std::filesystem::is_regular_file(beside, ignored)) return beside;
  place.fail("cannot find {} from this file's folder or the working directory", quote(path));
}

std::vector<std::string> read_names(const Path& path, std::size_t classes) {
  LineReader reader(path);
  std::vector<std::string> names;
  for (std::string_view line; reader.next(line);) {
    if (names.size() == limits::kClassNames)
      reader.fail("more than {}", counted(limits::kClassNames, "name"));
    names.emplace_back(trim(line));
  }
  while (!names.empty() && names.back().empty()) names.pop_back();
  if (names.empty()) fail("{}: the file has no names; write one a line", reader.name());
  const std::size_t blank = std::ranges::count(names, "");
  if (names.size() != classes && (classes == 0 || names.size() - blank == classes))
    std::erase(names, "");
  return names;
}

DataFile read_data_file(const Path& path) {
  LineReader reader(path);
  DataFile data;
  bool any_key = false;
  for (std::string_view line; reader.next(line);) {
    line = without_comment(line, "#");
    if (line.empty() || line.starts_with(';')) continue;
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) reader.fail("expected KEY = VALUE, not {}", quote(line));
    const std::string key = lower(trim(line.substr(0, equals)));
    const std::string_view value = trim(line.substr(equals + 1));
    any_key = true;
    // As in darknet, the first of a repeated key counts.
    if (key == "classes" && !data.classes) data.classes = read_count(reader, key, value);
    if (key == "top" && !data.top) data.top = read_count(reader, key, value);
    if (value.empty()) continue;
    for (const auto& [name, file] : {std::pair{"names", &data.names},
                                     {"labels", &data.labels},
                                     {"train", &data.train},
                                     {"valid", &data.valid}}) {
      if (key == name && !*file) *file = {std::string(value), reader.place(), path.parent_path()};
    }
  }
  if (!any_key) fail("{}: the file has no keys, such as 'classes' and 'names'", reader.name());
  return data;
}

std::string label_line(std::size_t class_index, const std::array<double, 4>& pixel_box,
                       std::size_t width, std::size_t height) {
  constexpr double kLastDigit = 1e-6;
  const auto fraction = [](double pixels, std::size_t side) {
    return std::clamp(pixels / static_cast<double>(side), 0.0, 1.0);
  };
  const auto [x, y, box_width, box_height] = pixel_box;
  const double left = fraction(x, width), right = fraction(x + box_width, width);
  const double top = fraction(y, height), bottom = fraction(y + box_height, height);
  const bool has_area = right - left >= kLastDigit && bottom - top >= kLastDigit;
  if (!has_area) return "";
  return fmt::format("{} {:.6f} {:.6f} {:.6f} {:.6f}\n", class_index, (left + right) / 2,
                     (top + bottom) / 2, right - left, bottom - top);
}

}  // namespace darkfield

#include "base/written_path.hpp"

#include <algorithm>

namespace darkfield {

Path portable_path(std::string_view written) {
  if (written.size() > 2 && written.front() == '"' && written.back() == '"') {
    written = written.substr(1, written.size() - 2);
  }
  std::string path(written);
  std::replace(path.begin(), path.end(), '\\', '/');
  return path;
}

std::optional<Path> find_written_path(std::string_view written, std::span<const Path> folders) {
  for (const Path& form : {Path(written), portable_path(written)}) {
    for (const Path& folder : folders) {
      if (Path path = folder / form; path_exists(path)) return path;
    }
  }
  return std::nullopt;
}

}  // namespace darkfield

#include "support/files.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "base/output_file.hpp"

namespace darkfield::test {

Path Scratch::write(std::string_view name, std::string_view bytes) const {
  OutputFile file(*this / name);
  file.write(bytes);
  file.commit();
  if (const char* keep = std::getenv("DARKFIELD_TEST_KEEP");
      keep != nullptr && bytes.size() < 1 << 16)
    std::ofstream(Path(keep) / std::to_string(std::hash<std::string_view>()(bytes))) << bytes;
  return *this / name;
}

std::vector<std::string> Scratch::listing() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(*this / "")) {
    names.push_back(entry.path().filename().string());
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string read_bytes(const Path& path) {
  InputFile file(path);
  std::string bytes, piece(1 << 16, '\0');
  while (const std::size_t got = file.read(piece.data(), piece.size())) bytes.append(piece, 0, got);
  return bytes;
}

Path real_data(std::string_view relative) {
  const char* folder = std::getenv("DARKFIELD_TEST_DATA");
  return Path(folder != nullptr ? folder : "../shared/data") / relative;
}

}  // namespace darkfield::test

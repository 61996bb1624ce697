#include "io/esp_files.hpp"

#include "io/esp_rows.hpp"

namespace darkfield {

EspFile esp_file_kind(const Path& path) {
  LineReader reader(path);
  NumberRow row;
  std::string_view line;
  if (EspNumbers words; !next_esp_row(reader, row, line, words)) return EspFile::none;
  if (starts_gaussian_esp(line)) return EspFile::gaussian;
  if (starts_espot(reader, line)) return EspFile::espot;
  reader = LineReader(path);
  return esp_table_kind(reader);
}

}  // namespace darkfield

#include "fit/io/esp_files.hpp"

#include "base/units.hpp"
#include "fit/io/esp_rows.hpp"
#include "io/text/table.hpp"

namespace darkfield {

EspFile esp_file_kind(const Path& path) {
  LineReader reader(path);
  TableRow row;
  std::string_view line;
  if (Cells words; !next_esp_row(reader, row, line, words)) return EspFile::none;
  if (starts_gaussian_esp(line)) return EspFile::gaussian;
  if (starts_espot(reader, line)) return EspFile::espot;
  reader = LineReader(path);
  const Table table = TableReader(reader, TableOf::potentials).peek();
  if (table.rows() == 0 || (!table.named && table.has(Heading::element))) return EspFile::none;
  if (!table.has(Heading::x)) return EspFile::values;
  if (!table.has(Heading::potential))
    return table.columns.size() > 3 && table.has(Heading::charge) ? EspFile::none : EspFile::points;
  return table.count > 0 && !table.named ? EspFile::counted : EspFile::table;
}

EspBlock read_esp_table(LineReader& reader) {
  Table table = TableReader(reader, TableOf::potentials).read();
  if (table.rows() == 0)
    reader.fail("expected rows of V x y z, or a header that names those columns");
  EspBlock block;
  block.points = std::move(table.positions);
  block.values = std::move(table.values);
  block.units = table.units.potential;
  block.length_stated = !table.units.length.empty();
  const double usual = table.columns[0] == Heading::potential ? kBohr : 1;
  block.length_unit = block.length_stated ? table.units.angstroms : usual;
  return block;
}

}  // namespace darkfield

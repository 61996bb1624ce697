// NAMD's binary coordinates, and the .xsc file that has their cell.
#include <cstdint>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/binary_file.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

// The count of atoms, then three doubles for each. Only the file's size tells the byte order.
Coordinates open_namd_coor(const Path& path, Observer& /*observer*/) {
  BinaryFile file(path);
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    const std::size_t atoms = load<std::uint32_t>(file.read(0, 4), order);
    if (atoms == 0 || atoms > limits::kAtoms || file.size() != 4 + atoms * sizeof(Vec3)) continue;
    const char* bytes = file.read(4, atoms * sizeof(Vec3));
    Frame frame;
    frame.positions.resize(atoms);
    for (std::size_t i = 0; i < 3 * atoms; ++i)
      frame.positions[i / 3][i % 3] = load<double>(bytes + 8 * i, order);
    check_frame(file.name(), 0, frame);
    return single_frame(std::move(frame));
  }
  fail("{}: not NAMD's binary coordinates, or cut off: its size does not fit its count of atoms",
       file.name());
}

// One row: the step, the edges a, b and c, and the cell's centre. A comment names the columns, and
// leaves out the edges that do not repeat.
StatedCell read_xsc(const Path& path) {
  LineReader reader(path);
  std::string names = "step a_x a_y a_z b_x b_y b_z c_x c_y c_z o_x o_y o_z";
  std::vector<std::string_view> words, headings;
  std::optional<StatedCell> stated;
  for (std::string_view line; reader.next(line);) {
    line = trim(line);
    if (line.starts_with("#$LABELS")) names = line.substr(8);
    if (line.empty() || line[0] == '#') continue;
    if (stated) reader.fail("a second cell; give the .xsc file of one step");
    split_words(line, words);
    split_words(names, headings);
    if (words.size() < headings.size())
      reader.fail("expected the step, the cell's three edges and its centre");
    std::array<Vec3, 4> rows{};
    for (std::size_t i = 0; i < headings.size(); ++i) {
      const std::string_view name = headings[i];
      const std::size_t row = std::string_view("abco").find(name[0]);
      if (name.size() == 3 && row < rows.size() && name[2] >= 'x' && name[2] <= 'z')
        rows[row][name[2] - 'x'] = reader.real(words[i], name);
    }
    const Cell cell{{rows[0], rows[1], rows[2]}};
    stated = declared_cell(reader.place().text(), cell,
                           difference(rows[3], times(Vec3{0.5, 0.5, 0.5}, cell.edges)),
                           {rows[0] != Vec3{}, rows[1] != Vec3{}, rows[2] != Vec3{}});
    if (stated->kind == CellKind::periodic) stated->kind = CellKind::simulation;
  }
  if (!stated) fail("{}: the file has no row with a cell", reader.name());
  return *stated;
}

}  // namespace darkfield

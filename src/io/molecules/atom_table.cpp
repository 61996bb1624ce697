// Tables of x, y, z and perhaps a charge, as text or as a .npy array.
#include <cmath>

#include "base/limits.hpp"
#include "io/molecules/readers.hpp"
#include "io/npy.hpp"
#include "io/text/table.hpp"

namespace darkfield {
namespace {

Table read_one_frame(LineReader& reader, TableOf wanted) {
  TableReader tables(reader, wanted);
  Table table = tables.read();
  if (table.rows() == 0)
    fail("{}: no rows of numbers; expected x, y, z and perhaps q", reader.name());
  if (tables.has_more()) reader.fail("{}", kSecondFrame);
  require_angstroms(table.units, table.length_place);
  return table;
}

// If all charges are 1 e or more they belong to ions, and so are multiples of 0.5.
bool are_masses_or_radii(const std::vector<double>& values) {
  return values.size() > 1 && std::ranges::min(values) >= 1 &&
         std::ranges::any_of(values, [](double value) { return std::fmod(value, 0.5) != 0; });
}

}  // namespace

bool text_table_has_charges(LineReader& reader) {
  const Table table = TableReader(reader, TableOf::charges).peek();
  return table.rows() == 0 || table.has(Heading::charge);
}

Atoms read_text_table(LineReader& reader) {
  Table table = read_one_frame(reader, TableOf::charges);
  if (!table.named && are_masses_or_radii(table.values)) {
    fail(
        "{}: the last column looks like masses or radii; if it holds charges, name it q in a "
        "header",
        reader.name());
  }
  return {std::move(table.positions), std::move(table.values), {}, {}};
}

std::vector<Vec3> read_text_points(LineReader& reader) {
  return read_one_frame(reader, TableOf::points).positions;
}

std::vector<Vec3> read_npy_points(const Path& path) {
  Atoms atoms = read_npy_table(path);
  if (!atoms.charges.empty()) {
    fail("{}: the array has four columns, and points have shape (N, 3); save only x, y and z",
         path.string());
  }
  return std::move(atoms.positions);
}

Atoms read_npy_table(const Path& path) {
  const std::vector<std::size_t> shape = read_npy_shape(path);
  if (shape.size() != 2 || (shape[1] != 3 && shape[1] != 4) || shape[0] == 0 ||
      shape[0] > limits::kAtoms) {
    fail(
        "{}: expected an array of shape (N, 4) for x, y, z, q or (N, 3) for x, y, z, with N from 1 "
        "to {}",
        path.string(), limits::kAtoms);
  }
  const NpyArray array = read_npy(path);
  Atoms atoms;
  for (std::size_t at = 0; at < array.values.size(); at += shape[1]) {
    const double* row = &array.values[at];
    for (std::size_t i = 0; i < shape[1]; ++i) {
      const double limit = i < 3 ? limits::kCoordinate : limits::kCharge;
      if (std::abs(row[i]) <= limit) continue;
      fail("{}: element [{}, {}] is {:g}, which is not within {:g} of zero", path.string(),
           at / shape[1], i, row[i], limit);
    }
    atoms.positions.push_back({row[0], row[1], row[2]});
    if (shape[1] == 4) atoms.charges.push_back(row[3]);
  }
  return atoms;
}

}  // namespace darkfield

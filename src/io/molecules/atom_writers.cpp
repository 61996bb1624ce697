#include "io/molecules/atom_writers.hpp"

#include <iterator>

#include "base/elements.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

AtomLabel label_of(const Atoms& atoms, std::size_t i) {
  AtomLabel label;
  label.residue = static_cast<std::int32_t>(i + 1);
  if (!atoms.labels.empty()) label = atoms.labels[i];
  if (label.atomic_number == 0) label.atomic_number = guess_element(label);
  return label;
}

// At most `width` characters, each one column wide and none a blank.
std::string field(const ShortName& name, std::size_t width, std::string_view if_empty = "") {
  std::string text(name.view().empty() ? if_empty : name.view().substr(0, width));
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c <= ' ' || c > '~'; }, '_');
  return text;
}

char insertion_code(const AtomLabel& label) {
  return is_letter(label.insertion_code) ? label.insertion_code : ' ';
}

void append_pdb_atom(const Atoms& atoms, std::size_t i, std::string& text) {
  const Vec3& position = atoms.positions[i];
  for (const double value : position) {
    if (value > -999.9995 && value < 9999.9995) continue;
    fail(
        "atom {} has the coordinate {:.3f}, but a PDB file holds only -999.999 to 9999.999; write "
        "a .pqr file",
        i + 1, value);
  }
  const AtomLabel label = label_of(atoms, i);
  const std::string element = upper(element_symbol(label.atomic_number));
  std::string name = field(label.name, 4, "X");
  // By PDB convention, the element symbol within an atom name ends in column 14.
  if (name.size() < 4 && element.size() < 2 && !is_digit(name[0])) name.insert(name.begin(), ' ');
  const int residue = label.residue % (label.residue < 0 ? 1000 : 10000);
  fmt::format_to(
      std::back_inserter(text),
      "{:<6}{:>5} {:<4} {:<4}{:1}{:>4}{}   {:8.3f}{:8.3f}{:8.3f}  1.00  0.00      {:<4}{:>2}  \n",
      label.hetero ? "HETATM" : "ATOM", (i + 1) % 100000, name,
      fmt::format("{:>3}", field(label.residue_name, 4, "UNK")), field(label.chain, 1), residue,
      insertion_code(label), position[0], position[1], position[2], field(label.segment, 4),
      element);
}

void append_pqr_atom(const Atoms& atoms, std::size_t i, std::string& text) {
  const AtomLabel label = label_of(atoms, i);
  const Vec3& position = atoms.positions[i];
  // APBS would take a chain with a digit in it for the residue number.
  std::string chain = field(label.chain, 4);
  if (!std::all_of(chain.begin(), chain.end(), is_letter)) chain.clear();
  fmt::format_to(std::back_inserter(text),
                 "{:<6} {:>5} {:<4} {:<4} {:1} {:>4}{} {:9.4f} {:9.4f} {:9.4f} {:9.6f} {:6.4f}\n",
                 label.hetero ? "HETATM" : "ATOM", i + 1, field(label.name, 4, "X"),
                 field(label.residue_name, 4, "UNK"), chain, label.residue, insertion_code(label),
                 position[0], position[1], position[2], atoms.charges[i],
                 atoms.radii.empty() ? vdw_radius(label.atomic_number) : atoms.radii[i]);
}

// In nm. Both numbers wrap after 99,999, as in GROMACS's own files.
void append_gro_atom(const Atoms& atoms, std::size_t i, std::string& text) {
  const Vec3 position = moved({}, atoms.positions[i], 0.1);
  for (const double value : position) {
    if (value > -999.9995 && value < 9999.9995) continue;
    fail("atom {} has the coordinate {:.3f} nm, which a GRO file cannot hold; write a .pqr file",
         i + 1, value);
  }
  const AtomLabel label = label_of(atoms, i);
  fmt::format_to(std::back_inserter(text), "{:5}{:<5}{:>5}{:5}{:8.3f}{:8.3f}{:8.3f}\n",
                 label.residue % (label.residue < 0 ? 10000 : 100000),
                 field(label.residue_name, 5, "UNK"), field(label.name, 5, "X"), (i + 1) % 100000,
                 position[0], position[1], position[2]);
}

std::string gro_box(const Cell& cell) {
  const auto& [a, b, c] = cell.edges;
  std::vector<double> numbers{a[0], b[1], c[2]};
  if (b[0] != 0 || c[0] != 0 || c[1] != 0)
    numbers.insert(numbers.end(), {0, 0, b[0], 0, c[0], c[1]});
  std::string line;
  for (const double number : numbers) line += fmt::format(" {:9.5f}", number / 10 + 0.0);
  return line + "\n";
}

// Turns the atoms with the cell, whose c is reversed if it is left-handed, and returns that.
Cell turn_to_standard(Cell cell, std::vector<Vec3>& positions) {
  auto& [a, b, c] = cell.edges;
  const Vec3 normal = cross(a, b);
  Matrix3 turn{a, cross(normal, a), normal};
  for (Vec3& row : turn) row = moved({}, row, 1 / length_of(row));
  if (dot(c, normal) < 0) c = moved({}, c, -1);
  for (Vec3& edge : cell.edges) edge = times(turn, edge);
  for (Vec3& position : positions) position = times(turn, position);
  return cell;
}

void write_atoms(OutputFile& file, const Atoms& atoms,
                 void (*append)(const Atoms&, std::size_t, std::string&)) {
  constexpr std::size_t kPerPiece = 4096;
  file.write_pieces(ceil_div(atoms.size(), kPerPiece), [&](std::size_t piece, std::string& text) {
    const std::size_t stop = std::min(atoms.size(), (piece + 1) * kPerPiece);
    for (std::size_t i = piece * kPerPiece; i < stop; ++i) append(atoms, i, text);
  });
}

}  // namespace

void write_pdb(OutputFile& file, const Atoms& atoms) {
  write_atoms(file, atoms, append_pdb_atom);
  file.write("END\n");
}

void write_pqr(OutputFile& file, const Atoms& atoms) {
  write_atoms(file, atoms, append_pqr_atom);
  file.write("END\n");
}

void write_system(OutputFile& file, const Path& name, Atoms atoms,
                  const std::optional<Cell>& cell) {
  const Cell standard = cell ? turn_to_standard(*cell, atoms.positions) : Cell{};
  const std::string extension = format_extension(name);
  if (extension == ".gro") {
    file.write(fmt::format("Written by Darkfield\n{:5}\n", atoms.size()));
    write_atoms(file, atoms, append_gro_atom);
    return file.write(gro_box(standard));
  }
  if (cell) {
    const auto [a, b, c] = standard.lengths();
    const auto [alpha, beta, gamma] = standard.degrees();
    file.write(fmt::format("CRYST1{:9.3f}{:9.3f}{:9.3f}{:7.2f}{:7.2f}{:7.2f} P 1           1\n", a,
                           b, c, alpha, beta, gamma));
  }
  (extension == ".pdb" ? write_pdb : write_pqr)(file, atoms);
}

}  // namespace darkfield

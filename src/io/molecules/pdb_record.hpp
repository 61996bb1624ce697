// ATOM and HETATM records, which PDB, PQR, PDBQT and antechamber files share.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/input_file.hpp"
#include "io/molecules/topology.hpp"

namespace darkfield {

inline constexpr std::size_t kAltLocAt = 16;  // the index of the alternate location's letter

bool is_atom_line(std::string_view line);

// Realigns `line` to the PDB's columns: undoes the shift that a serial of more than five digits
// causes in some files, and expands tabs into `spaced`. Throws an Error if that is impossible.
std::string_view aligned_atom_line(const LineReader& reader, std::string_view line,
                                   std::string& spaced);

// These take an aligned line. The label has only the fields before the coordinates.
Vec3 read_pdb_position(const LineReader& reader, std::string_view line);
AtomLabel read_pdb_label(std::string_view line);

// Iterates over a file's atom records. Any other line that may be an atom is an Error.
class AtomLines {
 public:
  explicit AtomLines(LineReader& reader) : reader_(reader) {}

  // Gives the next atom record, without any END or TER that `cat` left before it on its line.
  bool next(std::string_view& line);

  // after_end covers the records that the last `next` skipped; the others cover all records so far.
  bool after_end() const { return after_end_; }  // END, ENDMDL, MODEL, or a ligand's TORSDOF
  bool in_model() const { return in_model_; }
  StatedCell cell() const;                              // of the latest CRYST1
  std::optional<double> time() const { return time_; }  // of the latest TITLE

 private:
  bool take_records(std::string_view& line);

  LineReader& reader_;
  bool after_end_ = false;
  bool in_model_ = false;
  std::string cell_line_;
  Place cell_place_;
  bool is_experimental_ = false;
  std::optional<double> time_;
};

// Whether the text has as many numbers as an atom's line.
bool may_hold_atom(std::string_view text);

// Calls `add_atom` for each atom's line, with the part that it belongs to.
std::vector<FilePart> read_parts(LineReader& reader, Observer& observer,
                                 const std::function<void(std::string_view, FilePart&)>& add_atom);

}  // namespace darkfield

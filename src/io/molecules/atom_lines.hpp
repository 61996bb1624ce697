// The ATOM and HETATM lines of a PDB, PQR or PDBQT file, and the records between them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/input_file.hpp"
#include "io/molecules/file_parts.hpp"

namespace darkfield {

// Throws an Error at any other line that may be an atom.
class AtomLines {
 public:
  explicit AtomLines(LineReader& reader) : reader_(reader) {}

  // `line` is the next atom's, less an END or TER that `cat` left before it.
  bool next(std::string_view& line);

  // These tell of the records that the last call passed, and of those before.
  bool after_end() const { return after_end_; }  // END, ENDMDL, MODEL, or a ligand's TORSDOF
  bool in_model() const { return in_model_; }
  const std::string& cell_line() const { return cell_line_; }  // the latest CRYST1

 private:
  bool take_records(std::string_view& line);

  LineReader& reader_;
  bool after_end_ = false;
  bool in_model_ = false;
  std::string cell_line_;
};

// Whether the text has as many numbers as an atom's line.
bool may_hold_atom(std::string_view text);

// Calls `add_atom` for each atom's line, with the part that it belongs to.
std::vector<FilePart> read_parts(LineReader& reader, Observer& observer,
                                 const std::function<void(std::string_view, FilePart&)>& add_atom);

}  // namespace darkfield

// The control files and starting charges of Amber's resp program.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/input_file.hpp"

namespace darkfield {

// One stage. A "molecule" is one geometry of the file of potentials. Indices count from 0.
struct RespControl {
  struct Atom {
    std::size_t molecule = 0;
    std::size_t index = 0;
    bool operator==(const Atom&) const = default;
  };
  struct Centre {
    std::uint8_t element = 0;
    bool frozen = false;
    std::optional<Atom> follows;  // ivary: constrained equal to that atom
    long line = 0;                // of the file, where that is stated
  };
  struct Molecule {
    double weight = 1;
    std::optional<double> total_charge;
    long line = 0;
    std::vector<Centre> centres;
  };
  struct Sum {
    std::vector<Atom> atoms;
    double charge = 0;
    long line = 0;
  };
  enum class Restraint { harmonic, hyperbolic, no_fit };  // irstrnt
  enum class Start { zero, given, averaged };             // iqopt

  std::string file;
  double strength = 0.0005;
  Restraint restraint = Restraint::hyperbolic;
  bool hydrogens_free = true;
  Start start = Start::zero;
  std::vector<Molecule> molecules;
  std::vector<Sum> sums;

  const Centre& centre(const Atom& atom) const {
    return molecules[atom.molecule].centres[atom.index];
  }
};

// Recognises a control file by its extension, or by its &cntrl namelist.
bool is_resp_control(const Path& path);
RespControl read_resp_control(LineReader& reader);

// Starting charges, recognised by name: an extension such as .qin or .charge, or a name that starts
// with qin or qout and has no other format's extension.
bool is_charge_list(const Path& path);

struct ChargeList {
  std::vector<std::optional<double>> charges;
  bool by_atom = false;  // from respgen's lines of "CHARGE value atom", which may leave some out
};
// Reads CHARGE lines, a plain list with a charge for each atom, or PyRESP's .chg.
ChargeList read_charge_list(LineReader& reader);

}  // namespace darkfield

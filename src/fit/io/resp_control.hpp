// The control files of Amber's resp program.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/input_file.hpp"
#include "fit/io/charge_list.hpp"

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
    std::optional<Atom> follows;  // has the charge of that atom
    long line = 0;                // that says so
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

// By its extension, or by its &cntrl.
bool is_resp_control(const Path& path);
RespControl read_resp_control(LineReader& reader);

}  // namespace darkfield

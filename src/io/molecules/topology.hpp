// The contents of a file with charges, and the choice of one molecule from it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "base/covalent.hpp"
#include "base/observer.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

struct Topology : Atoms {
  std::vector<Bond> bonds = {};         // empty where the file lists none
  std::vector<Frame> later_poses = {};  // only if frames were asked for
  bool has_masses = false;          // if so, element 0 is a bead or virtual site, whatever its name
  bool are_bonds_inferred = false;  // from `positions`, without regard to any cell
  StatedCell stated = {};
  std::optional<Vec3> angles = TopologyHints().angles;  // for boxes that have only lengths
  std::vector<std::uint32_t> output_group = {};  // a tpr's atoms for XTC files, unless that is all
  // These two are LAMMPS's, whose `charges` may be empty.
  std::vector<std::int64_t> ids = {};
  std::optional<Scales> scales = {};

  std::size_t count() const { return std::max(charges.size(), labels.size()); }
};

// Some of a topology's atoms, which a file of coordinates may hold in place of all.
struct AtomSubset {
  std::string name;                  // for messages, as in "the protein"
  std::vector<std::uint32_t> atoms;  // in increasing order
  bool is_asked_for = false;  // by select=; it then outranks the others, and needs no warning
};

// The keys of [atoms] that affect how its files are read.
struct MoleculeChoice {
  bool has_keys = false;  // false where a file is read for points, a fit or a network
  std::optional<std::size_t> index = {};  // molecule=N
  bool all = false;                       // molecule=all
  bool frames = false;                    // whether frames= is given
  bool check_order = true;
  bool replaces_cell = false;  // cell= is given, or no cell is used
  bool among_files = false;    // if so, `index` does not apply to a file of one molecule
  // Called only if a file has fewer atoms than the topology, whose positions may be empty.
  std::function<std::vector<AtomSubset>(const Atoms&, std::span<const Bond>)> subsets = {};
};

// The atoms between two records such as MODEL, END or @<TRIPOS>MOLECULE.
struct FilePart : Topology {
  long line = 0;               // where it starts
  bool declared = false;       // whether a record opens it as a model or molecule
  std::string locations = {};  // each atom's alternate location, if the format has that column
};

// The atoms of all the parts, in the first one's cell.
Topology joined_parts(std::vector<FilePart>& parts);

// Takes the first of several poses of one molecule, and concatenates parts that only END separates.
// A library of molecules, or duplicated atoms, are an Error unless `choice` resolves them.
Topology choose_molecule(const std::string& file, std::vector<FilePart> parts,
                         const MoleculeChoice& choice, Observer& observer);

}  // namespace darkfield

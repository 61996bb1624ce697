// Dispatches molecule files by format, and combines a topology with its coordinates.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/atoms.hpp"
#include "base/input_file.hpp"
#include "base/observer.hpp"
#include "io/molecules/topology.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

enum class MoleculeFile {
  none,
  topology,      // has charges, as PQR, PSF and tpr files do
  structure,     // has coordinates, as PDB and gro files do
  trajectory,    // has frames that outrank a structure's
  charge_table,  // x y z q
  point_table,   // x y z
  cell,          // NAMD's .xsc
};

// By extension and content, and for tables by their columns. A table that cannot be read counts as
// a `charge_table`, and a format that we lack as its like, so that reading it gives the reason.
MoleculeFile molecule_file_kind(const Path& path);

// The topology of which the frames hold only a part.
struct WholeTopology {
  Atoms atoms;  // may lack positions
  std::vector<Bond> bonds;
  AtomSubset held;
};

struct Molecule {
  Atoms atoms;                              // at the first frame; has radii if it has labels
  std::unique_ptr<Trajectory> trajectory;   // never null
  std::vector<Bond> bonds = {};             // empty if they are to be found from `atoms`
  std::optional<WholeTopology> whole = {};  // if set, the members above have only its `held` atoms
  bool are_bonds_inferred = false;          // without regard to any cell
};

// One of `files` gives the charges, or several PQR, PDBQT and MOL2 files do. The frames are those
// of the trajectories, in the order given; without any, of the structures and point tables; without
// any, of the files with charges.
Molecule open_molecule(std::span<const Path> files, Observer& observer,
                       const MoleculeChoice& choice = {});

// The first frame of any file that has coordinates, with whatever else it has.
Topology read_structure(const Path& path, Observer& observer);

// The same as target points, keeping every alternate location of a PDB or mmCIF file.
std::vector<Vec3> read_points(const Path& path, Observer& observer);

}  // namespace darkfield

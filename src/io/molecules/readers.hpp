// The readers of molecule files, each in the source named after its format.
#pragma once

#include <vector>

#include "base/input_file.hpp"
#include "io/molecules/gromacs_system.hpp"
#include "io/molecules/topology.hpp"
#include "io/trajectories/trajectory.hpp"

namespace darkfield {

// PQR: PDB-like atom lines that end in x, y, z, charge and radius. Fields are separated by
// whitespace, or are in fixed columns and may touch.
Topology read_pqr(LineReader& reader, Observer& observer, const MoleculeChoice& choice = {});
// PDBQT: AutoDock's PDB with charges and atom types.
Topology read_pdbqt(LineReader& reader, Observer& observer, const MoleculeChoice& choice = {});

// These three formats have charges, labels and bonds, but no positions.
// PSF: the topology of CHARMM, NAMD and X-PLOR, in plain, EXT or NAMD form.
Topology read_psf(LineReader& reader);
// Amber's topology, including the CHAMBER form. Residues are numbered from 1.
Topology read_prmtop(LineReader& reader);
// GROMACS's top or itp, with the files that it includes. An itp of one molecule gives one copy.
GromacsSystem read_top_system(const Path& path, Observer& observer);

// These two have positions and a cell as well.
Topology read_tpr(const Path& path);
// Atoms are sorted by id, and image flags are applied. `charges` is empty for a style without any.
Topology read_lammps_data(LineReader& reader);

// These two have coordinates and labels, but no charges. Atoms keep the file's order, and each
// model is a frame.
// PDB frames are read on demand. Without MODEL records, a frame starts where the first atom recurs
// after END.
Coordinates open_pdb(const Path& path, Observer& observer);
// PDBx/mmCIF frames are all loaded. The auth_* names and numbers, a PDB file's, outrank label_*.
Coordinates open_mmcif(const Path& path, Observer& observer);

// Tables of x, y, z and perhaps q, in atom_table.cpp. Without q, `charges` is empty.
Atoms read_text_table(LineReader& reader);
Atoms read_npy_table(const Path& path);
// The same tables as target points. A fourth column that no header names is an Error.
std::vector<Vec3> read_text_points(LineReader& reader);
std::vector<Vec3> read_npy_points(const Path& path);
// Reads only the first rows. True of a file with none, so that a full read reports the fault.
bool text_table_has_charges(LineReader& reader);

// Tripos MOL2. `charges` is empty if the file says NO_CHARGES or has no column for them.
Topology read_mol2(LineReader& reader, Observer& observer, const MoleculeChoice& choice = {});
// Every molecule of the file, with its name.
std::vector<std::pair<std::string, Atoms>> read_mol2_library(LineReader& reader);

}  // namespace darkfield

// The readers of src/io, and what must hold of whatever they accept.
#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "fit/io/charge_writers.hpp"
#include "fit/io/esp_files.hpp"
#include "fit/io/geometry_files.hpp"
#include "fit/io/resp_control.hpp"
#include "fuzz/target.hpp"
#include "io/binary_file.hpp"
#include "io/images/image_file.hpp"
#include "io/images/image_header.hpp"
#include "io/maps/map_formats.hpp"
#include "io/models/checkpoint.hpp"
#include "io/models/darknet_files.hpp"
#include "io/models/idx.hpp"
#include "io/models/sample_table.hpp"
#include "io/models/weights_file.hpp"
#include "io/molecules/gromacs_system.hpp"
#include "io/molecules/molecule_files.hpp"
#include "io/molecules/readers.hpp"
#include "io/npy.hpp"
#include "io/trajectories/trajectory.hpp"
#include "molecule/boundary.hpp"
#include "molecule/selection.hpp"

namespace darkfield::fuzz {
namespace {

void attempt_lines(std::string_view bytes, const std::function<void(LineReader&)>& parse) {
  attempt([&] {
    LineReader reader(bytes, "input");
    parse(reader);
  });
}

void check(std::span<const Vec3> positions) {
  for (const Vec3& position : positions) {
    for (const double x : position) require(std::abs(x) <= limits::kCoordinate, "x is in range");
  }
}

void check(const Atoms& atoms) {
  check(atoms.positions);
  for (const double q : atoms.charges) require(std::abs(q) <= limits::kCharge, "q is in range");
  for (const float r : atoms.radii) require(std::isfinite(r), "a radius is finite");
  const std::size_t count = std::max(atoms.positions.size(), atoms.charges.size());
  require(count > 0, "there are atoms");
  for (const std::size_t size :
       {atoms.positions.size(), atoms.charges.size(), atoms.radii.size(), atoms.labels.size()})
    require(size == 0 || size == count, "the arrays of atoms are as long as each other");
}

void check(const Topology& topology) {
  check(static_cast<const Atoms&>(topology));
  for (const auto& [a, b] : topology.bonds)
    require(std::max(a, b) < topology.count(), "a bond joins atoms");
  require(!topology.stated.cell || topology.stated.cell->is_solid(), "a cell has a volume");
}

void check(const Coordinates& file) {
  const std::size_t frames = file.trajectory->frames();
  require(frames > 0 && file.atoms > 0, "there are frames and atoms");
  Frame frame;
  for (const std::size_t index : {frames - 1, std::size_t{0}, frames / 2}) {
    file.trajectory->read(index, frame);
    require(frame.positions.size() == file.atoms, "a frame has every atom");
    check(frame.positions);
    require(!frame.cell || frame.cell->is_solid(), "a cell has a volume");
    require(frame.charges.empty() || frame.charges.size() == file.atoms, "each atom has a charge");
    for (const double q : frame.charges) require(std::abs(q) <= limits::kCharge, "q is in range");
  }
}

void check(const StoredMap& map) {
  require(map.values.size() == map.grid.count(), "a map has a value for each point");
  check(std::span(&map.grid.origin, 1));
  for (const double step : map.grid.spacing)
    require(step > 0 && std::isfinite(step), "a spacing is positive");
}

void check(const EspBlock& block) {
  for (const double value : block.values) require(std::isfinite(value), "a potential is finite");
  require(
      block.points.empty() || block.values.empty() || block.points.size() == block.values.size(),
      "each point has a potential");
}

template <class Array>
void check_shape(const Array& array) {
  double count = 1;
  for (const std::size_t side : array.shape) count *= static_cast<double>(side);
  require(array.values.empty() || count == static_cast<double>(array.values.size()),
          "an array fills its shape");
}

void pdb_family(std::string_view bytes) {
  attempt_lines(bytes, [](LineReader& lines) { check(read_pqr(lines, quiet)); });
  attempt_lines(bytes, [](LineReader& lines) { check(read_pdbqt(lines, quiet)); });
  attempt([&] { check(open_pdb(as_file("a.pdb", bytes), quiet)); });
}

void mol2_and_mmcif(std::string_view bytes) {
  attempt_lines(bytes, [&](LineReader& lines) {
    const Atoms atoms = read_mol2(lines, quiet);
    check(atoms);
    LineReader again(bytes, "input");
    recharged_mol2(again, std::vector<double>(atoms.positions.size(), 0.5), atoms.positions);
  });
  attempt_lines(bytes, [](LineReader& lines) {
    for (const auto& molecule : read_mol2_library(lines)) check(molecule.second);
  });
  // The CIF parser's large buffer makes each call slow, so only inputs with a data block reach it.
  if (lower(bytes).find("data_") == std::string::npos) return;
  attempt([&] { check(open_mmcif(as_file("a.cif", bytes), quiet)); });
}

void topologies(std::string_view bytes) {
  attempt_lines(bytes, [](LineReader& lines) { check(read_psf(lines)); });
  attempt_lines(bytes, [](LineReader& lines) { check(read_prmtop(lines)); });
  attempt([&] { check(open_inpcrd(as_file("a.inpcrd", bytes), quiet)); });
}

// A topology, then after a form feed its coordinates, through the checks and selections of [atoms].
void molecules(std::string_view bytes) {
  const std::size_t cut = std::min(bytes.find('\f'), bytes.size());
  for (const char* name : {"a.pqr", "a.mol2", "a.psf"}) {
    std::vector<Path> files{as_file(name, bytes.substr(0, cut))};
    if (cut < bytes.size()) files.push_back(as_file("a.pdb", bytes.substr(cut + 1)));
    for (const MoleculeChoice& choice : {MoleculeChoice{.has_keys = true},
                                         {.has_keys = true, .index = 1},
                                         {.has_keys = true, .all = true},
                                         {.has_keys = true, .frames = true}}) {
      attempt([&] {
        Molecule molecule = open_molecule(files, quiet, choice);
        check(molecule.atoms);
        const Periodicity lattice(Cell::from_degrees({9, 11, 14}, {70, 80, 100}),
                                  Boundary::periodic);
        const Structure structure(molecule.atoms, molecule.bonds, lattice);
        for (const char* expression : {"(protein or nucleic) and not hydrogen", "not water",
                                       "lipid or ions or same residue as within 3 of index 0"}) {
          const std::vector<bool> selected = Selection(expression, structure).atoms();
          unite_charges(molecule.atoms.charges, united_atoms(structure, selected));
          fills_cell(structure, indices_of(selected));
        }
      });
    }
  }
}

void trajectories(std::string_view bytes) {
  const Path file = as_file("a.dcd", bytes);
  attempt([&] { check(open_dcd(file, quiet)); });
  attempt([&] { check(open_xtc(file, quiet)); });
  attempt([&] { check(open_trr(file, quiet)); });
  attempt([&] { check(open_netcdf(file, quiet)); });
  attempt([&] { check(open_namd_coor(file, quiet)); });
}

void gromacs_files(std::string_view bytes) {
  const Path file = as_file("a.top", bytes);
  attempt([&] { check(read_tpr(file)); });
  attempt([&] { check(open_gro(file, quiet)); });
  attempt([&] {
    // A few bytes may rightly ask for millions of molecules.
    GromacsSystem system = read_top_system(file, quiet);
    if (system.atoms() < 1e4) check(expand_system("a.top", std::move(system)));
  });
}

void lammps_files(std::string_view bytes) {
  attempt_lines(bytes, [](LineReader& lines) { check(read_lammps_data(lines)); });
  attempt([&] { check(open_lammps_dump(as_file("a.dump", bytes), quiet)); });
  // A data file, then after a form feed its dump.
  const std::size_t cut = bytes.find('\f');
  if (cut == std::string_view::npos) return;
  const std::array files{as_file("a.data", bytes.substr(0, cut)),
                         as_file("a.dump", bytes.substr(cut + 1))};
  attempt([&] {
    Molecule molecule = open_molecule(files, quiet);
    check(molecule.atoms);
    check(Coordinates{molecule.atoms.size(), std::move(molecule.trajectory), {}});
  });
}

void text_frames(std::string_view bytes) {
  const Path file = as_file("a.crd", bytes);
  attempt([&] { check(open_charmm_crd(file, quiet)); });
  attempt([&] { check(open_xyz(file, quiet)); });
  attempt([&] { read_xsc(file); });
  for (const std::size_t atoms : {1, 4, 150})
    attempt([&] { check(open_mdcrd(file, quiet, {.atoms = atoms})); });
  molecule_file_kind(file);
  molecule_file_kind(as_file("a.xyz", bytes));
}

void tables(std::string_view bytes) {
  attempt_lines(bytes, [](LineReader& lines) { check(read_text_table(lines)); });
  attempt_lines(bytes, [](LineReader& lines) { check(read_text_points(lines)); });
  attempt_lines(bytes, [](LineReader& lines) { check(read_esp_table(lines)); });
  attempt_lines(bytes, text_table_has_charges);
}

void lists(std::string_view bytes) {
  static const std::array kNamed{as_file("a.mol2", ""), as_file("a.png", ""), as_file("a", "")};
  const Path file = as_file("a.txt", bytes);
  attempt([&] { read_sample_table(file); });
  attempt([&] { list_images(std::span(&file, 1)); });
  attempt([&] { read_names(file, bytes.size() % 4); });
  attempt([&] { read_data_file(file); });
}

void maps(std::string_view bytes) {
  const Path file = as_file("a.map", bytes);
  for (const auto read : {read_dx, read_cube, read_mrc})
    attempt([&] { check(read(file, MapPart::whole)); });
}

void arrays(std::string_view bytes) {
  const Path file = as_file("a.npy", bytes);
  attempt([&] {
    const NpyArray array = read_npy(file);
    check_shape(array);
    std::vector<float> values(array.values.size());
    NpyReader(file).read(values);
    check(read_npy_table(file));
  });
  attempt([&] { check_shape(read_idx(file)); });
  attempt([&] { read_checkpoint(file); });
  attempt([&] {
    const WeightsFile weights(file);
    std::vector<float> values((weights.file_bytes() - weights.header_bytes()) / sizeof(float));
    weights.read(0, values);
  });
}

void potentials(std::string_view bytes) {
  for (const auto read : {read_gaussian_esp, read_espot}) {
    attempt_lines(bytes, [&](LineReader& lines) {
      for (EspBlock block; read(lines, block);) check(block);
    });
  }
  const auto take = [](const Atoms& atoms) { check(atoms); };
  attempt([&] { read_geometries(as_file("a.ac", bytes), quiet, take); });
  attempt([&] { read_geometries(as_file("a.xyz", bytes), quiet, take); });
  attempt([] { esp_file_kind("a.xyz"); });
}

void resp_files(std::string_view bytes) {
  attempt_lines(bytes, [](LineReader& lines) {
    const RespControl control = read_resp_control(lines);
    const auto check_atom = [&](const RespControl::Atom& atom) {
      require(atom.molecule < control.molecules.size() &&
                  atom.index < control.molecules[atom.molecule].centres.size(),
              "a control file names atoms that it has");
    };
    for (const RespControl::Sum& sum : control.sums) std::ranges::for_each(sum.atoms, check_atom);
    for (const RespControl::Molecule& molecule : control.molecules) {
      for (const RespControl::Centre& centre : molecule.centres) {
        if (centre.follows) check_atom(*centre.follows);
      }
    }
  });
  attempt_lines(bytes, read_charge_list);
}

// Only the headers: decoding pixels is stb_image's job.
void images(std::string_view bytes) {
  describe_contents(bytes);
  const int orientation = exif_orientation(bytes);
  require(orientation >= 1 && orientation <= 8, "an orientation is from 1 to 8");
  attempt([&] {
    const ImageHeader header = inspect_image(bytes, "input");
    require(header.width > 0 && header.height > 0 &&
                header.width <= limits::kImagePixels / header.height,
            "an image is within the limit");
  });
}

const Register file_targets({{"pdb", pdb_family},
                             {"mol2-cif", mol2_and_mmcif},
                             {"tables", tables},
                             {"topologies", topologies},
                             {"lists", lists},
                             {"trajectories", trajectories},
                             {"gromacs", gromacs_files},
                             {"lammps", lammps_files},
                             {"frames", text_frames},
                             {"maps", maps},
                             {"arrays", arrays},
                             {"esp", potentials},
                             {"resp", resp_files},
                             {"images", images},
                             {"molecules", molecules}});

}  // namespace
}  // namespace darkfield::fuzz

#include "base/elements.hpp"
#include "io/molecules/atom_writers.hpp"
#include "io/molecules/readers.hpp"
#include "support/molecules.hpp"

namespace darkfield::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using Topology = MoleculeTest;

constexpr std::string_view kPsf =
    "PSF EXT\n\n 1 !NTITLE\n REMARKS two atoms\n\n 2 !NATOM\n"
    " 1 PROA 1H THR CA CT1 0.900000E-01 12.0110 0\n"
    " 2      -7 CAL CAL 22 2.000000 40.0800 0\n\n 0 !NBOND\n";

std::string prmtop(std::string_view title, int atoms) {
  return fmt::format(
      "%VERSION\n%FLAG {}\n%FORMAT(20a4)\n\n%FLAG POINTERS\n%FORMAT(10I8)\n{:8}\n"
      "%FLAG ATOM_NAME\n%FORMAT(20a4)\nHD11Cl- \n"
      "%FLAG CHARGE\n%COMMENT scaled\n%FORMAT(5E15.8)\n 9.11115000E+00-1.82223000E+01\n"
      "%FLAG RESIDUE_LABEL\n%FORMAT(20a4)\nLEU Cl-\n%FLAG RESIDUE_POINTER\n%FORMAT(10I8)\n 1 2\n",
      title, atoms);
}

TEST_F(Topology, PdbqtTakesTheFirstPose) {
  const std::string pose =
      "MODEL 1\nROOT\n"
      "ATOM      1  C   UNL A 117      31.770  31.020-129.720  0.00  0.00foot+0.007 A \n"
      "HETATM    2  N   UNL A 117       1.000   2.000   3.000  0.00  0.00    -0.507 NA\nENDMDL\n";
  const Atoms atoms = atoms_of("a.pdbqt", pose + pose);
  EXPECT_THAT(atoms.charges, ElementsAre(0.007, -0.507));
  EXPECT_EQ(atoms.positions[0], (Vec3{31.77, 31.02, -129.72}));
  EXPECT_EQ(atoms.labels[0].atomic_number, 6);
  EXPECT_EQ(atoms.labels[1].atomic_number, 7);
  EXPECT_TRUE(atoms.labels[1].hetero);
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("2 models or poses")));
  EXPECT_ERROR(atoms_of("b.pdbqt", pdb_line("N", "A   1", 1)), "b.pdbqt:1: the line is too short");
}

TEST_F(Topology, Mol2) {
  const auto file = [](int count, std::string_view kind, std::string_view atoms) {
    return fmt::format("# c\n@<TRIPOS>MOLECULE\n7\n{} 0\nSMALL\n{}\n\n@<TRIPOS>ATOM\n{}", count,
                       kind, atoms);
  };
  const std::string_view rows =
      "1 X 1 2 3 ca 1 ALA17 0.25\n2\tX\t4\t5\t6\tCl\t2\tLIG\t-1 BACKBONE\n";
  const Atoms atoms = atoms_of("a.MOL2.gz", file(2, "USER_CHARGES", rows) + file(2, "bcc", rows));
  EXPECT_THAT(atoms.charges, ElementsAre(0.25, -1));
  EXPECT_EQ(atoms.labels[0].residue_name.view(), "ALA");
  EXPECT_EQ(atoms.labels[0].residue, 17);
  EXPECT_EQ(atoms.labels[0].atomic_number, 6);
  EXPECT_THAT(atoms.radii, ElementsAre(1.7F, 1.75F));
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("2 models or poses")));
  EXPECT_ERROR(atoms_of("b.mol2", file(2, "NO_CHARGES", rows)), "pdb2pqr");
  EXPECT_EQ(read_points(scratch / "b.mol2", warnings).at(1), (Vec3{4, 5, 6}));
  EXPECT_ERROR(atoms_of("b.mol2", file(1, "bcc", "1 C 1 2 3 C.3\n")), "no partial charges");
  EXPECT_ERROR(atoms_of("b.mol2", file(3, "bcc", rows)), "claims 3 atoms");
}

TEST_F(Topology, PsfTakesCoordinatesAndChainsFromAPdb) {
  const Path psf = scratch.write("a.psf", kPsf);
  const Path pdb = scratch.write("a.pdb", pdb_line("CA", "B   1", 5) + pdb_line("CA", "C   2", 6));
  const Atoms atoms = open({pdb, psf}).atoms;
  EXPECT_THAT(atoms.charges, ElementsAre(0.09, 2));
  EXPECT_EQ(atoms.positions[1], (Vec3{6, 2, 3}));
  EXPECT_EQ(atoms.labels[0].segment.view(), "PROA");
  EXPECT_EQ(atoms.labels[0].insertion_code, 'H');
  EXPECT_EQ(atoms.labels[1].segment.view(), "");
  EXPECT_EQ(atoms.labels[1].chain.view(), "C");
  EXPECT_EQ(atoms.labels[1].residue, -7);
  EXPECT_EQ(atoms.labels[1].atomic_number, 20);
  EXPECT_ERROR(atoms_of("b.psf", "PSF\n 99000000 !NATOM\n"), "claims 99000000 atoms");
}

TEST_F(Topology, PrmtopWithARestart) {
  const std::string coordinates =
      "\n    2  0.1E+01\n   1.0000000-100.0000000-200.0000000   4.0000000   5.0000000   "
      "6.0000000\n";
  const std::string velocities = "0.1 0.1 0.1 0.1 0.1 0.1\n", box = "30 40 50 90 90 90\n";
  const Path top = scratch.write("a.parm7", prmtop("TITLE", 2));
  for (const std::string& rest : {std::string(), velocities, box, velocities + box}) {
    Molecule molecule = open({top, scratch.write("a.rst7", coordinates + rest)});
    EXPECT_THAT(molecule.atoms.charges, ElementsAre(DoubleNear(0.5, 1e-9), DoubleNear(-1, 1e-9)));
    EXPECT_EQ(molecule.atoms.positions[0], (Vec3{1, -100, -200}));
    EXPECT_EQ(molecule.atoms.labels[1].atomic_number, 17);
    EXPECT_EQ(molecule.atoms.labels[1].residue, 2);
    EXPECT_EQ(frame_of(molecule, 0).cell.value_or(Cell{}).lengths(),
              (rest.ends_with(box) ? Vec3{30, 40, 50} : Vec3{}));
  }
  const Path chamber = scratch.write("c.prmtop", prmtop("CTITLE", 2));
  EXPECT_NEAR(open({chamber, scratch / "a.rst7"}).atoms.charges[1], -18.2223 / 18.22283184, 1e-8);
  EXPECT_ERROR(open({top, scratch.write("n.rst", "CDF\x02")}), "cut off");
  EXPECT_ERROR(open({top, scratch.write("s.crd", "t\n2\n1 2 3\n")}), "claims 2 atoms");
  EXPECT_ERROR(atoms_of("b.top", prmtop("TITLE", 99000000)), "but CHARGE has 2");
  EXPECT_ERROR(atoms_of("g.top", "[ atoms ]\n"), "GROMACS");
}

TEST_F(Topology, FilesThatDoNotMakeAMolecule) {
  const Path psf = scratch.write("a.psf", kPsf);
  const Path pdb = scratch.write("a.pdb", pdb_line("N", "A   1", 1));
  EXPECT_ERROR(open({pdb}), "pdb2pqr");
  EXPECT_ERROR(open({psf}), "add a PDB file");
  EXPECT_ERROR(read_points(psf, warnings), "no coordinates");
  EXPECT_ERROR(open({psf, pdb}), psf.string() + " has 2 atoms, but " + pdb.string() + " has 1");
  EXPECT_ERROR(open({psf, charges(2)}), "points.file=");
  EXPECT_ERROR(open({"a.abc"}), ".pqr .pdbqt");
  EXPECT_ERROR(open({scratch / "absent.pdb"}), "cannot open");
  EXPECT_EQ(molecule_file_kind("A.PSF.gz"), MoleculeFile::topology);
  EXPECT_EQ(molecule_file_kind("a.ent"), MoleculeFile::structure);
  EXPECT_EQ(molecule_file_kind("a.xtc"), MoleculeFile::trajectory);
  EXPECT_EQ(molecule_file_kind("a.dx"), MoleculeFile::none);
}

TEST_F(Topology, RealFiles) {
  SKIP_WITHOUT(real_data("molecules"));
  const std::vector<std::tuple<std::string, std::size_t, double>> cases{
      {"tyrosol.pdbqt", 12, -0.002},       {"zinc_856218.mol2", 45, -0.9998},
      {"caffeine_2mols.mol2", 24, 0.0001}, {"Molecule_comments_header.mol2", 9, 0},
      {"sodium_ion.mol2", 1, 1},           {"watdyn.psf", 15, 0},
      {"namd_cgenff.psf", 130, 3},         {"nosegid.psf", 98, 1},
      {"1a2c_ins_code.psf", 571, -3},      {"parmed_ala2_solv.parm7", 3026, 0},
      {"parmed_fad.prmtop", 84, -2.75}};
  for (const auto& [name, count, charge] : cases) {
    const Path path = real_data("molecules") / name;
    LineReader reader(path);
    const Atoms atoms = name.ends_with("psf")        ? Atoms(read_psf(reader))
                        : name.starts_with("parmed") ? Atoms(read_prmtop(reader))
                                                     : open({path}).atoms;
    EXPECT_EQ(atoms.size(), count) << name;
    EXPECT_NEAR(atoms.total_charge(), charge, 1e-5) << name;
  }
}

TEST(Elements, AreGuessedFromNames) {
  const std::vector<std::tuple<const char*, const char*, const char*>> cases{
      {"CA", "ALA", "C"},  {"CA", "CA", "Ca"},   {"1HG2", "THR", "H"}, {"HG", "HG", "Hg"},
      {"NE2", "HIS", "N"}, {"Na+", "Na+", "Na"}, {"SOD", "SOD", "Na"}, {"CL1", "LIG", "Cl"},
      {"FE", "HEM", "Fe"}, {"NA", "HEM", "N"},   {"BR2", "LIG", "Br"}, {"OH2", "TIP3", "O"},
      {"EPW", "WAT", ""},  {"", "", ""}};
  for (const auto& [name, residue, symbol] : cases) {
    EXPECT_EQ(element_symbol(guess_element({ShortName(name), ShortName(residue), {}, {}})), symbol)
        << name;
  }
  EXPECT_EQ(element_from_mass(14.01), 7);
  EXPECT_EQ(element_from_mass(14.027), 0) << "a united CH2";
  EXPECT_EQ(element_from_mass(11.991), 0) << "a nitrogen that gave mass to its hydrogen";
}

class Writers : public MoleculeTest {
 protected:
  std::string written(std::string_view name, const Atoms& atoms) {
    OutputFile file(scratch / name);
    (name.ends_with("pdb") ? write_pdb : write_pqr)(file, atoms);
    file.commit();
    return read_bytes(scratch / name);
  }
};

TEST_F(Writers, PdbColumns) {
  Atoms atoms;
  add_atom(atoms, "CA", "ALA", 12345, "A", {-999.999, 9999.999, 0});
  add_atom(atoms, "CA", "CA", -3, "");
  atoms.labels[1].hetero = true;
  EXPECT_EQ(written("a.pdb", atoms),
            "ATOM      1  CA  ALA A2345    -999.9999999.999   0.000  1.00  0.00           C  \n"
            "HETATM    2 CA    CA    -3       0.000   0.000   0.000  1.00  0.00          CA  \n"
            "END\n");
  atoms.positions[1][2] = -1000;
  EXPECT_ERROR(written("b.pdb", atoms), "atom 2 has the coordinate -1000.000");
}

TEST_F(Writers, ManyAtomsWithoutLabelsReadBack) {
  Atoms atoms;
  for (int i = 0; i < 100'010; ++i) {
    atoms.positions.push_back({i % 1000 - 999.5, -100.25, 1000});
    atoms.charges.push_back(i % 3 - 1.125);
  }
  written("a.pqr", atoms);
  EXPECT_EQ(written("a.pdb", atoms).size(), 81 * atoms.size() + 4);
  const Atoms read = open({scratch / "a.pqr"}).atoms;
  EXPECT_EQ(read.positions, atoms.positions);
  EXPECT_EQ(read.charges, atoms.charges);
  EXPECT_EQ(read.labels.back().residue, 100'010);
  EXPECT_EQ(read_points(scratch / "a.pdb", warnings), atoms.positions);
}

}  // namespace
}  // namespace darkfield::test

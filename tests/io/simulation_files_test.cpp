// What the files of simulation programs say beyond positions: bonds, labels, cells, times, charges.
#include <cstdlib>
#include <utility>

#include "support/molecules.hpp"

namespace darkfield::test::simulation {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pointwise;
using testing::UnorderedElementsAreArray;

std::string sample(const char* name) {
  return read_bytes(Path("tests/io/samples") / name);
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

std::string labels_of(const Atoms& atoms) {
  std::string text;
  for (const AtomLabel& label : atoms.labels) {
    text += fmt::format("{}/{}/{}{}/{}/{} ", label.segment.view(), label.chain.view(),
                        label.residue_name.view(), label.residue, label.name.view(),
                        label.atomic_number);
  }
  return text;
}

auto near(const Vec3& expected) {
  return Pointwise(DoubleNear(1e-4), expected);
}

class SimulationFiles : public MoleculeTest {
 protected:
  Molecule open_text(std::string_view name, std::string_view text) {
    return open({scratch.write(name, text)});
  }
  Frame first_frame(const std::vector<Path>& files) {
    Molecule molecule = open(files);
    return frame_of(molecule, 0);
  }
  Path tpr() { return scratch.write("a.tpr", sample("mixture.tpr")); }
  Path gro() { return scratch.write("a.gro", sample("mixture.gro")); }

  // The sample's gro file with only `atoms`, twice over.
  Path some_of_gro(std::initializer_list<int> atoms) {
    const std::string whole = sample("mixture.gro");
    std::string text = fmt::format("t\n{}\n", atoms.size());
    for (const int atom : atoms) text += whole.substr(14 + 45 * atom, 45);
    return scratch.write("some.gro", text + "3 3 3\n" + text + "3 3 3\n");
  }
};

TEST_F(SimulationFiles, TprAndTopAgree) {
  // Of the harmonic restraints, only the short one is a bond.
  const std::vector<Bond> bonds{{0, 1}, {0, 2}, {2, 3},  {4, 5},  {4, 6},
                                {7, 4}, {8, 9}, {8, 10}, {11, 8}, {1, 12}};
  const Path top = scratch.write("a.top", sample("mixture.top"));
  for (const auto& files :
       {std::vector{tpr()}, {scratch.write("a.tpr.gz", sample("mixture.tpr"))}, {top, gro()}}) {
    Molecule molecule = open(files);
    EXPECT_THAT(molecule.atoms.charges,
                ElementsAre(0.5, -0.5, -0.3, 0.3, 0, 0.52, 0.52, -1.04, 0, 0.52, 0.52, -1.04, 1));
    EXPECT_THAT(molecule.bonds, UnorderedElementsAreArray(bonds));
    EXPECT_THAT(labels_of(molecule.atoms), HasSubstr("Protein/B/ALA26/H/1 SOL//SOL27/OW/8 "));
    EXPECT_THAT(labels_of(molecule.atoms), HasSubstr("SOL//SOL28/MW/0 K//K29/K/19 "));
    EXPECT_THAT(molecule.atoms.positions[12], near({15, 18.63, 15}));
    EXPECT_THAT(frame_of(molecule, 0).cell.value().edges[1], near({5, 32, 0}));
  }
  EXPECT_EQ(first_frame({tpr()}).cell_kind, CellKind::slab);
  EXPECT_EQ(first_frame({tpr(), gro()}).cell_kind, CellKind::slab);
  EXPECT_EQ(first_frame({top, gro()}).cell_kind, CellKind::simulation);
  EXPECT_THAT(warnings.messages, IsEmpty());
}

TEST_F(SimulationFiles, TprOfEveryVersion) {
  const Path folder = real_data("periodic/gromacs");
  SKIP_WITHOUT(folder);
  const Molecule newest = open({folder / "gmx_v2026_s.tpr"});
  EXPECT_NEAR(newest.atoms.total_charge(), 9.2, 1e-9);
  const std::vector<Vec3> positions = read_points(folder / "top/init_conf.gro", warnings);
  for (const char* version : {"v5.1_s", "v2018_d", "v2020_s", "v2023_d", "v2026_s"}) {
    const Molecule molecule = open({folder / fmt::format("gmx_{}.tpr", version)});
    EXPECT_EQ(labels_of(molecule.atoms), labels_of(newest.atoms)) << version;
    EXPECT_EQ(molecule.atoms.charges, newest.atoms.charges) << version;
    EXPECT_EQ(molecule.bonds, newest.bonds) << version;
    for (std::size_t i = 0; i < positions.size(); ++i)
      ASSERT_THAT(molecule.atoms.positions.at(i), near(positions[i])) << version;
  }
  // MDAnalysis finds 25,533 bonds, and leaves out the 11,084 of the waters' fourth sites.
  EXPECT_EQ(open({folder / "adk_oplsaa.tpr"}).bonds.size(), 25'533U + 11'084);
}

TEST_F(SimulationFiles, TprThatCannotBeRead) {
  std::string bytes = sample("mixture.tpr");
  for (const std::size_t size : {0, 30, 500, 2000})
    EXPECT_ERROR(open_text("a.tpr", bytes.substr(0, size)), "cut off");
  bytes.at(bytes.find('\x7F')) = '\x8C';
  EXPECT_ERROR(open_text("a.tpr", bytes), "tpr version 140, from GROMACS '2022.5");
  EXPECT_ERROR(open_text("a.tpr", sample("mixture.top")), "not a tpr file");
}

TEST_F(SimulationFiles, TopIsPreprocessed) {
  std::filesystem::create_directories(scratch / "library/my.ff");
  scratch.write("library/my.ff/forcefield.itp", "* banner\n#define _FF\n#include \"types.itp\"\n");
  scratch.write("library/my.ff/types.itp",
                "[ atomtypes ]\nA B 11 22.99 0.75 A 0 0\nC 35.45 -1 A 0 0\n");
  const std::string text =
      "#include \"my.ff/forcefield.itp\"\n#define Q -0.25\n#define GONE\n#undef GONE\n"
      "[moleculetype]\nPair 1\n[ atoms ] ; two\n#ifdef _FF\n#ifndef GONE\n1 A 7 R X 1\n#else\n"
      "#include \"absent.itp\"\n#endif\n#endif\n2 C 7 R \\\n Y 1 Q\n[ molecules ]\nPAIR 1\nPair "
      "0\n";
  const Path top = scratch.write("a.top", text), points = scratch.write("a.txt", "0 0 0\n3 0 0\n");
  EXPECT_ERROR(open({top, points}), "'my.ff/forcefield.itp' was not found, so set GMXLIB");
  setenv("GMXLIB", (scratch / "library").c_str(), 1);
  const Atoms atoms = open({top, points}).atoms;
  EXPECT_THAT(atoms.charges, ElementsAre(0.75, -0.25));
  EXPECT_EQ(labels_of(atoms), "Pair//R1/X/11 Pair//R1/Y/17 ");
  for (const auto& fault : std::vector<std::array<const char*, 3>>{
           {"#undef GONE", "", "cannot find 'absent.itp'"},
           {"#endif\n#endif", "#endif", "has no #endif"},
           {"my.ff/forcefield.itp", "b.top", "does a file include itself?"},
           {"PAIR 1", "Other 1", "b.top:18: no [ moleculetype ] is called 'Other'"},
           {"2 C", "3 C", "expected atom 2"},
           {"Y 1 Q", "Y Q 35.45", "expected a charge group"},
           {"[ molecules ]", "[ bonds ]\n1 3\n[ molecules ]", "names atom 3, but there are 2"}}) {
    EXPECT_ERROR(open({scratch.write("b.top", replaced(text, fault[0], fault[1])), points}),
                 fault[2]);
  }
  unsetenv("GMXLIB");
  EXPECT_ERROR(open({scratch.write("c.top", sample("mixture.top"))}), "add a gro file");
}

TEST_F(SimulationFiles, GroOfAnyPrecisionAndManyFrames) {
  const std::string text =
      "run t=   2.50000 step= 1\n 2\n99999SOL     OW99999-100.12345-200.00000   0.30000  0.100000\n"
      "    0SOL     OW    0   0.40000   0.50000   0.60000  0.100000\n 3 4 5\n"
      "\n2\n    1SOL     OW    1   0.100   0.200   0.300\n    2SOL     OW    2   0.400   0.500   "
      "0.700\n"
      "3 4 5 0 0 1 0 1.5 2";
  Molecule molecule = open({charges(2), scratch.write("a.gro", text)});
  ASSERT_EQ(molecule.trajectory->frames(), 2U);
  EXPECT_EQ(molecule.atoms.labels[1].residue, 100'000);
  EXPECT_THAT(frame_of(molecule, 1).cell.value().edges[2], near({15, 20, 50}));
  EXPECT_THAT(frame_of(molecule, 1).positions[1], near({4, 5, 7}));
  EXPECT_THAT(frame_of(molecule, 0).positions[0], near({-1001.2345, -2000, 3}));
  EXPECT_EQ(frame_of(molecule, 0).time, 2.5);
  EXPECT_THAT(warnings.messages, IsEmpty());
  for (const std::size_t cut : {4, 20, 40}) {
    const Path path = scratch.write("a.gro", text.substr(0, text.size() - cut));
    EXPECT_EQ(open({charges(2), path}).trajectory->frames(), 1U);
    EXPECT_THAT(std::exchange(warnings.messages, {}), ElementsAre(HasSubstr("cut off")));
  }
  EXPECT_ERROR(open({charges(2), scratch.write("a.gro", replaced(text, " 2\n", " 1\n"))}),
               "a.gro:4: expected the box");
  EXPECT_ERROR(open({charges(2), scratch.write("a.gro", replaced(text, " 3 4 5", "3 4 0"))}),
               "a.gro:5: the cell is impossible");
}

TEST_F(SimulationFiles, FramesOfSomeAtoms) {
  Molecule molecule = open({tpr(), some_of_gro({0, 1, 2, 3, 12})});
  EXPECT_THAT(molecule.atoms.charges, ElementsAre(0.5, -0.5, -0.3, 0.3, 1));
  EXPECT_THAT(molecule.bonds, testing::Contains(Bond{1, 4}));
  EXPECT_THAT(molecule.whole.value().held.atoms, ElementsAre(0, 1, 2, 3, 12));
  EXPECT_THAT(frame_of(molecule, 1).positions.at(4), near({15, 18.63, 15}));
  EXPECT_THAT(std::exchange(warnings.messages, {}), ElementsAre(HasSubstr("5 of the 13 atoms")));

  std::vector<AtomSubset> sets{{"the protein", {0, 1, 2, 3}}, {"one water", {4, 5, 6, 7}}};
  const MoleculeChoice choice{.subsets = [&](const Atoms&, std::span<const Bond>) { return sets; }};
  const std::vector files{tpr(), some_of_gro({8, 9, 10, 11})};
  EXPECT_EQ(open_molecule(files, warnings, choice).whole.value().held.name, "one water");
  sets.push_back({"another", {8, 9, 10, 11}});
  EXPECT_ERROR(open_molecule(files, warnings, choice), "may be one water or another");
  sets.back().is_asked_for = true;
  EXPECT_EQ(open_molecule(files, warnings, choice).atoms.labels[0].residue, 28);
  sets.resize(1);
  EXPECT_ERROR(open_molecule(files, warnings, choice), "in the same order");
  EXPECT_ERROR(open({tpr(), some_of_gro({0, 1})}), "has 13 atoms, but");
}

// 150 ions on a cubic lattice of 3 Å, in a box of 15 by 15 by 18 Å.
class AmberLattice : public SimulationFiles {
 protected:
  Path prmtop(int kind, const char* box) {
    std::string text = "%FLAG POINTERS\n%FORMAT(10I8)\n150";
    for (int i = 1; i < 27; ++i) text += " 0";
    text += fmt::format(" {}\n%FLAG BOX_DIMENSIONS\n%FORMAT(5E16.8)\n{}\n", kind, box);
    std::string names = "%FLAG ATOM_NAME\n%FORMAT(20a4)\n",
                values = "%FLAG CHARGE\n%FORMAT(5E16.8)\n";
    for (int i = 0; i < 150; ++i) {
      names += "K\n";
      values += "18.2223\n";
    }
    return scratch.write("a.top", text + names + values);
  }
  Path mdcrd(const std::string& box, std::size_t atoms = 150) {
    std::string frame;
    for (std::size_t i = 0; i < 3 * atoms; ++i) {
      frame += fmt::format("{:8.3f}",
                           3.0 * static_cast<double>(unflatten(i / 3, {5, 5, 6})[i % 3]) - 120);
      if (i % 10 == 9 || i + 1 == 3 * atoms) frame += '\n';
    }
    return scratch.write("a.crd", "title\n" + frame + box + frame + box);
  }
};

TEST_F(AmberLattice, MdcrdTakesItsAnglesFromTheTopology) {
  const std::string box = "  31.000  32.000  33.000\n";
  Molecule molecule = open({prmtop(2, "109.471219 30 30 30"), mdcrd(box)});
  ASSERT_EQ(molecule.trajectory->frames(), 2U);
  const Frame frame = frame_of(molecule, 1);
  EXPECT_EQ(frame.positions[149], (Vec3{-108, -108, -105}));
  EXPECT_THAT(frame.cell.value().lengths(), near({31, 32, 33}));
  EXPECT_THAT(frame.cell.value().degrees(), near({109.4712, 109.4712, 109.4712}));
  EXPECT_ERROR(open({prmtop(3, "60 30 30 30"), mdcrd(box)}), "add a restart file");
  EXPECT_THAT(first_frame({prmtop(3, "60 30 30 30"), mdcrd("31.0 32.0 33.0 60.0 60.0 90.0\n")})
                  .cell.value()
                  .degrees(),
              near({60, 60, 90}));
  EXPECT_ERROR(open({prmtop(1, "90 30 30 30"), mdcrd(box, 101)}),
               "in frames of the topology's 150 atoms");
  const MoleculeChoice choice{.subsets = [](const Atoms&, std::span<const Bond>) {
    return std::vector<AtomSubset>{{"two", {0, 1}}, {"four", {0, 1, 2, 3}}};
  }};
  EXPECT_EQ(
      open_molecule(std::vector{scratch / "a.top", mdcrd(box, 4)}, warnings, choice).atoms.size(),
      4U);
}

TEST_F(AmberLattice, TheTopologysBoxIsBorrowedIfTheAtomsFit) {
  EXPECT_THAT(first_frame({prmtop(1, "90 15 15 18"), mdcrd("")}).cell.value().lengths(),
              near({15, 15, 18}));
  EXPECT_FALSE(first_frame({prmtop(1, "90 12.3 15 18"), mdcrd("")}).cell);
  EXPECT_FALSE(first_frame({prmtop(0, "90 15 15 18"), mdcrd("")}).cell);
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("using that of"), HasSubstr("do not fit")));
}

TEST_F(SimulationFiles, CharmmCardsAndNamdCoordinates) {
  const std::string standard =
      "* title\n*\n    2\n    1    1 TIP3 OH2 -100.00000-200.00000   3.00000 WAT  52A    0.00000\n"
      "    2    2 SOD  SOD    4.00000   5.00000   6.00000      7      0.00000\n";
  const std::string extended = fmt::format(
      "* title\n*\n         2  EXT\n{:10}{:10}  TIP3      OH2     {:20.10f}{:20.10f}{:20.10f}  WAT "
      "      52A\n2 2 SOD SOD 4.0 5.0 6.0\n",
      1, 1, -100.0, -200.0, 3.0);
  for (const std::string& text : {standard, extended}) {
    const Atoms atoms = open({charges(2), scratch.write("a.crd", text)}).atoms;
    EXPECT_THAT(atoms.positions, ElementsAre(Vec3{-100, -200, 3}, Vec3{4, 5, 6}));
    EXPECT_THAT(labels_of(atoms), HasSubstr("WAT//TIP352/OH2/8 "));
  }
  EXPECT_ERROR(open({charges(2), scratch.write("a.crd", replaced(standard, "    2\n", "3\n"))}),
               "claims 3 atoms");

  const Path coor = scratch.write("a.coor", pdb_line("N", "A   1", 1));
  EXPECT_FALSE(first_frame({charges(1), coor}).cell);
  const Path xsc = scratch.write("b.xsc", "# NAMD\n100 30 0 0 5 40 0 0 0 50 1 2 3 0 0 0\n");
  EXPECT_THAT(first_frame({charges(1), coor, xsc}).corner, near({-16.5, -18, -22}));
  scratch.write("a.xsc",
                "#$LABELS step a_x a_y a_z b_x b_y b_z o_x o_y o_z\n0 30 0 0 0 40 0 0 0 0\n");
  EXPECT_EQ(first_frame({charges(1), coor}).cell_kind, CellKind::slab);
}

std::string lammps_data(std::string_view atoms, std::string_view title = "title") {
  return fmt::format(
      "{}\n\n2 atoms\n2 atom types # a comment\n\n-1 9 xlo xhi\n0 20 ylo yhi\n0 30 zlo zhi\n2 0 0 "
      "xy xz yz\n\n"
      "Masses\n\n1 15.9994\n2 14.027 # CH2\n\nPair Coeffs # lj/cut\n\n1 1 1\n2 1 1\n\nAtoms{}",
      title, atoms);
}

std::string lammps_frame(std::string_view box, std::string_view atoms, int count = 2) {
  return fmt::format(
      "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{}\nITEM: BOX BOUNDS {}\nITEM: ATOMS {}", count,
      box, atoms);
}

constexpr std::string_view kTiltedBox = "xy xz yz pp pp pp\n-4 11 2\n0 21 -3\n0 30 1";

TEST_F(SimulationFiles, LammpsDataInEveryStyle) {
  for (const char* atoms :
       {" # full\n\n9 4 2 -1 4 5 6 0 0 0\n3 4 1 0.5 -1 -18 3 0 1 0\n",
        "\n\n9 4 2 -1 4 5 6\n3 4 1 0.5 1 2 3\n", " # charge/kk\n\n9 2 -1 4 5 6\n3 1 0.5 1 2 3\n",
        "\n\n9 2 -1 4 5 6 0 0 0\n3 1 0.5 11 2 3 -1 0 0\n"}) {
    Molecule molecule = open_text("data.salt", lammps_data(atoms));
    EXPECT_THAT(molecule.atoms.charges, ElementsAre(0.5, -1));
    EXPECT_THAT(molecule.atoms.positions, ElementsAre(Vec3{1, 2, 3}, Vec3{4, 5, 6}));
    EXPECT_THAT(labels_of(molecule.atoms), testing::MatchesRegex(".*/1/8 .*/2/6 "));
    EXPECT_EQ(frame_of(molecule, 0).cell.value().edges[1], (Vec3{2, 20, 0}));
    EXPECT_EQ(frame_of(molecule, 0).corner, (Vec3{-1, 0, 0}));
  }
  const std::string full = lammps_data(" # full\n\n9 4 2 -1 4 5 6\n3 4 1 0.5 1 2 3\n");
  EXPECT_THAT(
      open_text("a.data", replaced(full, "2 atoms", "2 atoms\n1 bonds") + "\nBonds\n\n1 1 9 3\n")
          .bonds,
      ElementsAre(Bond{1, 0}));
  EXPECT_EQ(open_text("a.data", replaced(full, "title", "units = nano")).atoms.positions[0],
            (Vec3{10, 20, 30}));
  const std::string general =
      replaced(full, "-1 9 xlo xhi\n0 20 ylo yhi\n0 30 zlo zhi\n2 0 0 xy xz yz",
               "9 1 2 avec\n1 8 0 bvec\n0 3 7 cvec\n1 1 1 abc origin");
  EXPECT_EQ(first_frame({scratch.write("a.lmp", general)}).cell.value().edges[0], (Vec3{9, 1, 2}));
  EXPECT_ERROR(open_text("a.data", replaced(full, "title", "units = lj")), "the units are 'lj'");
  EXPECT_ERROR(open_text("a.data", replaced(full, "0 30 zlo", "0 0.0005e0 zlo")), "impossible");
  EXPECT_ERROR(
      open_text("a.data", replaced(replaced(full, "0 30 z", "0 0.1 z"), "0 20 y", "0 0.1 y")),
      "do not seem to be in Å");
  const std::string reduced = replaced(replaced(full, "0 30 z", "0 0.5 z"), "0 20 y", "0 0.5 y");
  EXPECT_ERROR(open_text("a.data", reduced), "0.8 atoms in each Å³");
  EXPECT_EQ(open_text("a.data", replaced(reduced, "title", "units = real")).atoms.size(), 2);
  EXPECT_ERROR(open_text("a.data", replaced(full, "# full", "# dipole")),
               "style dipole is not read");
  EXPECT_ERROR(open_text("a.data", replaced(full, "9 4", "3 4")), "two atoms have the id 3");
  EXPECT_ERROR(open_text("a.data", replaced(full, "2 atoms", "3 atoms")), "claims 3 atoms");
  EXPECT_ERROR(open_text("a.data", lammps_data("\n\n1 1 1 0 0 0\n2 2 2 3 0 0\n")),
               "may be a charge or a type");
  EXPECT_ERROR(open_text("a.data", lammps_data("\n\n1 1 1 0 0 0\n2 7 2 3 0 0\n")),
               "no partial charges");
  EXPECT_EQ(molecule_file_kind(scratch.write("a.data", "classes = 2\n")), MoleculeFile::none);
}

TEST_F(SimulationFiles, LammpsDumps) {
  const std::string text =
      "ITEM: UNITS\nreal\nITEM: TIME\n500\n" +
      lammps_frame(kTiltedBox, "q id xs ys zs\n-1 9 0.5 0.5 0.5\n0.5 3 0 0 0\n") +
      lammps_frame("pp pp fs\n0 10\n0 20\n0 30",
                   "id x y z ix q\n3 1 2 3 2 0.25\n9 4 5 6 0 -0.75\n");
  const Path dump = scratch.write("a.lammpstrj", text);
  const Path data = scratch.write("a.data", lammps_data(" # atomic\n\n3 1 0 0 0\n9 2 3 0 0\n"));
  for (const auto& files : {std::vector{dump}, {data, dump}}) {
    Molecule molecule = open(files);
    EXPECT_THAT(molecule.atoms.charges, ElementsAre(0.5, -1));
    const Frame second = frame_of(molecule, 1), first = frame_of(molecule, 0);
    EXPECT_EQ(first.cell.value().edges, (Matrix3{{{10, 0, 0}, {2, 20, 0}, {-3, 1, 30}}}));
    EXPECT_THAT(first.positions, ElementsAre(Vec3{-1, 0, 0}, Vec3{3.5, 10.5, 15}));
    EXPECT_EQ(first.time, 0.5);
    EXPECT_EQ(first.cell_kind, CellKind::periodic);
    EXPECT_EQ(second.cell_kind, CellKind::slab);
    EXPECT_EQ(second.positions[0], (Vec3{21, 2, 3}));
    EXPECT_THAT(second.charges, ElementsAre(0.25, -0.75));
  }
  EXPECT_THAT(warnings.messages, IsEmpty());
  const Path nano =
      scratch.write("b.data", lammps_data("\n\n3 1 0.5 0 0 0\n9 2 -1 3 0 0\n", "units = nano"));
  const Atoms group =
      open({nano, scratch.write("b.dump", lammps_frame(kTiltedBox, "id xu yu zu\n9 1 2 3\n", 1))})
          .atoms;
  EXPECT_THAT(group.charges, ElementsAre(-1));
  EXPECT_THAT(group.positions, ElementsAre(Vec3{10, 20, 30}));
  const Path unnamed = scratch.write("d.dump", lammps_frame(kTiltedBox, "x y z\n1 2 3\n4 5 6\n"));
  EXPECT_ERROR(open({nano, unnamed}), "d.dump:9: the dump has no id column");
  EXPECT_THAT(
      open_molecule(std::vector{nano, unnamed}, warnings, {.check_order = false}).atoms.positions,
      ElementsAre(Vec3{10, 20, 30}, Vec3{40, 50, 60}));
  Molecule other_atoms = open_text("c.dump", replaced(text, "9 4 5", "8 4 5"));
  EXPECT_ERROR(frame_of(other_atoms, 1), "the id 8 is not in frame 0");
  EXPECT_ERROR(open_text("c.dump", lammps_frame(kTiltedBox, "id x y z\n1 0 0 0\n", 1)),
               "no partial charges");
}

TEST_F(SimulationFiles, XyzWithCellsAndFrames) {
  const auto frame = [](std::string_view keys, double q) {
    return fmt::format(
        "2\n{} Properties=species:S:1:initial_charges:R:1:pos:R:3:charges:R:1\nNa 0 1 2 3 {}\nCl 0 "
        "4 5 6 -1\n",
        keys, q);
  };
  const std::string lattice = "note=\"not pbc=F\" Lattice=\"9 0 0 1 8 0 0 0 7\"";
  Molecule molecule = open_text(
      "a.xyz", frame(lattice, 1) + frame(lattice + " pbc=\"F F F\"", 0.5) + "\n" +
                   frame("pbc=[True, True, False] lattice=[[9,0,0], [0,8,0], [0,0,0]]", 2) +
                   frame(lattice + " pbc=\"T F T\"", 1));
  EXPECT_EQ(labels_of(molecule.atoms), "//UNK1/Na/11 //UNK2/Cl/17 ");
  EXPECT_EQ(frame_of(molecule, 0).cell.value().edges[1], (Vec3{1, 8, 0}));
  EXPECT_THAT(frame_of(molecule, 1).charges, ElementsAre(0.5, -1));
  std::vector<CellKind> kinds;
  for (std::size_t i = 0; i < molecule.trajectory->frames(); ++i)
    kinds.push_back(frame_of(molecule, i).cell_kind);
  EXPECT_THAT(kinds,
              ElementsAre(CellKind::periodic, CellKind::open, CellKind::slab, CellKind::other));
  EXPECT_TRUE(frame_of(molecule, 2).cell.value().is_solid());

  molecule =
      open({charges(1), scratch.write("b.xyz", "1\n\n1 1 2 3\n1\n i = 1, time = 0.5\n1 4 5 6")});
  EXPECT_THAT(frame_of(molecule, 1).positions, ElementsAre(Vec3{4, 5, 6}));
  EXPECT_THAT(warnings.messages, IsEmpty());
  EXPECT_ERROR(open_text("a.xyz", frame("Lattice=\"9 0 0 9 0 0 0 0 7\"", 1)),
               "a.xyz:2: the cell is impossible");
  EXPECT_ERROR(open_text("a.xyz", frame(lattice, 1) + "1\n\nNa 0 0 0\n"),
               "frame 1 has 1 atom, but frame 0 has 2");
  EXPECT_ERROR(open_text("a.xyz", "1\nin bohr\nH 0 0 0 1\n1\n\nH 0 0 0 1\n"), "must be in Å");
}

TEST_F(SimulationFiles, CrystalsAreToldFromBoxes) {
  const std::string cell = "CRYST1   30.000   40.000   50.000  90.00  90.00  90.00";
  const std::string atom = "ATOM 1 NA NA 1 0.0 0.0 0.0 1.000 1.5\n";
  const auto kind_of = [&](const std::string& lines) {
    return first_frame({scratch.write("a.pqr", lines + "\n" + atom)}).cell_kind;
  };
  for (const char* rest : {"", " P 1           1", " P 1", "               1", " P 1 1"})
    EXPECT_EQ(kind_of(cell + rest), CellKind::simulation) << rest;
  for (const char* rest :
       {" P 21 21 21    4", " P 1 21 1", " P 1           2", " P 1\nEXPDTA    X-RAY"})
    EXPECT_EQ(kind_of(cell + rest), CellKind::crystal) << rest;
  EXPECT_ERROR(kind_of("CRYST1 30 40 50 20 20 170"), "a.pqr:1: the cell is impossible");
  EXPECT_FALSE(first_frame({scratch.write("a.pqr", "CRYST1 1 1 1 90 90 90 P 1\n" + atom)}).cell);

  const Path models = scratch.write(
      "a.pqr", "MODEL\nCRYST1 9 9 9 90 90 90\n" + atom + "MODEL\n" + cell + "\n" + atom);
  Molecule molecule = open_molecule({&models, 1}, warnings, {.frames = true});
  EXPECT_EQ(frame_of(molecule, 0).cell.value().lengths(), (Vec3{9, 9, 9}));
  EXPECT_EQ(frame_of(molecule, 1).cell.value().lengths(), (Vec3{30, 40, 50}));
  const std::string cif =
      "data_x\n_cell.length_a 30\n_cell.length_b 50\n_cell.length_c "
      "70\n_symmetry.space_group_name_H-M 'P 1'\n"
      "loop_\n_atom_site.Cartn_x\n_atom_site.Cartn_y\n_atom_site.Cartn_z\n0 0 0\n";
  EXPECT_EQ(first_frame({charges(1), scratch.write("a.cif", cif)}).cell_kind, CellKind::simulation);
  EXPECT_EQ(
      first_frame({charges(1), scratch.write("a.cif", replaced(cif, "P 1", "C 2"))}).cell_kind,
      CellKind::crystal);
}

TEST_F(SimulationFiles, AProteinAndItsLigandAreJoined) {
  const Path protein = scratch.write("protein.pqr", "ATOM 1 N ALA 1 0.0 0.0 0.0 -0.500 1.25\n");
  const auto ligand = [&](std::initializer_list<double> places) {
    std::string text;
    for (const double x : places)
      text +=
          fmt::format("@<TRIPOS>MOLECULE\nion\n1 0\n@<TRIPOS>ATOM\n1 CL {} 0 0 Cl 1 LIG -1\n", x);
    return scratch.write("ligand.mol2", text);
  };
  const Atoms atoms = open({protein, ligand({4})}).atoms;
  EXPECT_THAT(atoms.charges, ElementsAre(-0.5, -1));
  EXPECT_THAT(atoms.radii, ElementsAre(1.25F, 1.75F));
  EXPECT_EQ(labels_of(atoms), "protein//ALA1/N/7 ligand//LIG1/CL/17 ");
  EXPECT_ERROR(open({protein, ligand({0.5})}), "their atoms overlap");
  const std::vector files{protein, ligand({4, 5})};
  EXPECT_EQ(open_molecule(files, warnings, {.index = 1}).atoms.positions[1][0], 5);
  Molecule poses = open_molecule(files, warnings, {.frames = true});
  EXPECT_THAT(frame_of(poses, 1).positions, ElementsAre(Vec3{}, Vec3{5, 0, 0}));
}

TEST_F(SimulationFiles, ReopenedTrajectoriesGiveTheSameFrames) {
  const Path folder = real_data("periodic");
  SKIP_WITHOUT(folder);
  for (const auto& names : {std::array{"membrane/ua.tpr", "membrane/ua.xtc"},
                            {"amber/tz2.truncoct.parm7.gz", "amber/tz2.truncoct.nc"},
                            {"charmm/tip125_tric_C36.psf", "charmm/tip125_tric_C36.dcd"}}) {
    Molecule molecule = open({folder / names[0], folder / names[1], folder / names[1]});
    const std::unique_ptr<Trajectory> other = molecule.trajectory->reopen();
    ASSERT_NE(other, nullptr);
    Frame frame;
    other->read(other->frames() / 2 + 3, frame);
    EXPECT_EQ(frame.positions, frame_of(molecule, 3).positions);
    EXPECT_EQ(frame.cell, frame_of(molecule, 3).cell);
    EXPECT_EQ(frame.time.value(), frame_of(molecule, 3).time);
  }
  EXPECT_THAT(warnings.messages, IsEmpty());
}

}  // namespace
}  // namespace darkfield::test::simulation

#include <bit>
#include <cmath>

#include "io/molecules/readers.hpp"
#include "support/molecules.hpp"

namespace darkfield::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CoordinateFiles : public MoleculeTest {
 protected:
  std::vector<Vec3> points(std::string_view name, std::string_view bytes) {
    return read_points(scratch.write(name, bytes), warnings);
  }
};

template <class T>
std::string bytes_of(const std::vector<T>& values, bool big) {
  std::string bytes;
  for (const T value : values) {
    auto piece = std::bit_cast<std::array<char, sizeof(T)>>(value);
    if (big != (std::endian::native == std::endian::big)) std::reverse(piece.begin(), piece.end());
    bytes.append(piece.data(), piece.size());
  }
  return bytes;
}

// Three atoms, where atom i of frame f is at (start + f, i, -i). The second may be fixed.
struct Dcd {
  bool big = false, long_markers = false, charmm = true, fixed = false;
  std::vector<double> cell;
  float start = 0;
  int claimed_atoms = 3;
  int version = 24;

  std::string record(const std::string& data) const {
    const std::string marker = long_markers ? bytes_of<std::uint64_t>({data.size()}, big)
                                            : bytes_of<int>({static_cast<int>(data.size())}, big);
    return marker + data + marker;
  }

  std::string bytes(int frames) const {
    std::vector<int> control(20);
    control[0] = 999;
    control[8] = fixed ? 1 : 0;
    control[10] = !charmm || !cell.empty() ? 1 : 0;
    control[19] = charmm ? version : 0;
    std::string file = record("CORD" + bytes_of(control, big)) +
                       record(bytes_of<int>({1}, big) + std::string(80, ' ')) +
                       record(bytes_of<int>({claimed_atoms}, big));
    if (fixed) file += record(bytes_of<int>({1, 3}, big));
    for (int f = 0; f < frames; ++f) {
      if (!cell.empty()) file += record(bytes_of(cell, big));
      const float x = start + static_cast<float>(f);
      for (std::vector<float> axis : {std::vector<float>{x, x, x}, {0, 1, 2}, {0, -1, -2}}) {
        if (fixed && f > 0) axis.erase(axis.begin() + 1);
        file += record(bytes_of(axis, big));
      }
    }
    return file;
  }
};

TEST_F(CoordinateFiles, EveryFormOfDcd) {
  for (int form = 0; form < 32; ++form) {
    SCOPED_TRACE(form);
    Dcd dcd{(form & 1) != 0, (form & 2) != 0, (form & 4) != 0, (form & 8) != 0, {}};
    if (dcd.charmm) dcd.cell = {30, 90, 40, 90, 90, 50};
    Molecule molecule =
        open({scratch.write(form < 16 ? "a.dcd" : "a.dcd.gz", dcd.bytes(5)), charges(3)});
    ASSERT_EQ(molecule.trajectory->frames(), 5);
    for (const int index : {1, 4, 0}) {
      const Frame frame = frame_of(molecule, index);
      const double x = index;
      EXPECT_THAT(frame.positions,
                  ElementsAre(Vec3{x, 0, 0}, Vec3{dcd.fixed ? 0 : x, 1, -1}, Vec3{x, 2, -2}));
      EXPECT_EQ(frame.cell.value_or(Cell{}).lengths(), (dcd.charmm ? Vec3{30, 40, 50} : Vec3{}));
    }
  }
  EXPECT_THAT(warnings.messages, ElementsAre());
}

TEST_F(CoordinateFiles, DcdTitleOfTheWrongLength) {
  std::string bytes = Dcd().bytes(2);
  bytes[92] = 4;
  EXPECT_EQ(points("a.dcd", bytes).at(2), (Vec3{0, 2, -2}));
}

TEST_F(CoordinateFiles, SkewedCellsKeepTheirAngles) {
  // Its lengths are 30, 50 and 70, and the cosines of α, β and γ are 3.6 / 7, 2 / 7 and 0.6.
  const Cell skewed{{Vec3{30, 0, 0}, Vec3{30, 40, 0}, Vec3{20, 30, 60}}};
  const auto expect = [&](const char* name, const std::string& bytes, const Cell& expected) {
    Molecule molecule = open({scratch.write(name, bytes), charges(3)});
    const Cell cell = frame_of(molecule, 0).cell.value();
    for (int a = 0; a < 3; ++a)
      EXPECT_LT(distance_squared(cell.edges[a], expected.edges[a]), 1e-4) << name << a;
  };
  Dcd dcd;
  dcd.cell = {30, 53.13, 50, 73.40, 59.05, 70};
  expect("degrees.dcd", dcd.bytes(1), skewed);
  dcd.cell = {30, 0.6, 50, 2 / 7.0, 3.6 / 7, 70};
  expect("cosines.dcd", dcd.bytes(1), skewed);
  dcd.cell = {24, -7, 24, 0, 0, 50};
  expect("matrix.dcd", dcd.bytes(1), {{Vec3{24, -7, 0}, Vec3{-7, 24, 0}, Vec3{0, 0, 50}}});
  dcd.version = 36;
  dcd.cell = {24, -0.5, 24, 0, 0, 50};
  expect("slight.dcd", dcd.bytes(1), {{Vec3{24, -0.5, 0}, Vec3{-0.5, 24, 0}, Vec3{0, 0, 50}}});
  dcd.cell = {140, 31.5, 140, 31.5, 31.5, 140};
  expect("large.dcd", dcd.bytes(1),
         {{Vec3{140, 31.5, 31.5}, Vec3{31.5, 140, 31.5}, Vec3{31.5, 31.5, 140}}});
  expect("a.pdb",
         "CRYST1   30.000   50.000   70.000  59.05  73.40  53.13 P 1\n" +
             pdb_line("N", "A   1", 0) + pdb_line("CA", "A   1", 1) + pdb_line("C", "A   1", 2),
         skewed);
  expect("a.rst7", "\n3\n0.0 0.0 0.0 1.0 0.0 0.0\n2.0 0.0 0.0\n30 50 70 59.05 73.40 53.13\n",
         skewed);
  expect(
      "a.cif",
      "data_x\n_cell.length_a 30\n_cell.length_b 50\n_cell.length_c 70\n_cell.angle_alpha 59.05\n"
      "_cell.angle_beta 73.40\n_cell.angle_gamma 53.13\n_cell.angle_gamma_esd 1\nloop_\n"
      "_atom_site.label_atom_id\n_atom_site.Cartn_x\n_atom_site.Cartn_y\n_atom_site.Cartn_z\n"
      "N 0 0 0\nCA 1 0 0\nC 2 0 0\n",
      skewed);
}

TEST_F(CoordinateFiles, TrajectoriesJoinAndACutOneWarnsOnce) {
  Dcd dcd;
  const Path first = scratch.write("b.dcd", dcd.bytes(2));
  dcd.start = 10;
  const std::string whole = dcd.bytes(3);
  Molecule molecule =
      open({first, charges(3), scratch.write("a.dcd", whole.substr(0, whole.size() - 1))});
  ASSERT_EQ(molecule.trajectory->frames(), 4);
  EXPECT_EQ(frame_of(molecule, 1).positions[0][0], 1);
  EXPECT_EQ(frame_of(molecule, 3).positions[0][0], 11);
  EXPECT_EQ(frame_of(molecule, 0).positions, molecule.atoms.positions);
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("2 whole frames")));
}

TEST_F(CoordinateFiles, BadDcd) {
  Dcd dcd;
  dcd.start = 1e7;
  Molecule molecule = open({scratch.write("a.dcd", dcd.bytes(2)), charges(3)});
  EXPECT_ERROR(frame_of(molecule, 1), "a.dcd: frame 1: atom 1");
  dcd.start = NAN;
  EXPECT_ERROR(points("b.dcd", dcd.bytes(1)), "frame 0");
  dcd.claimed_atoms = 150'000'000;
  EXPECT_ERROR(points("b.dcd", dcd.bytes(1)), "claims 150,000,000");
  EXPECT_ERROR(points("b.dcd", std::string(99, 'x')), "not a DCD");
}

// Ten atoms in a box of 8 × 4 × 4 integers: 8 bits each, and a flag for "no steps". Atom i is the
// number 16 (i mod 8) + 4 + 2, so it lies at low + (i mod 8, 1, 2).
std::string xtc_frame(int low, int atoms = 10) {
  std::string packed(12, '\0');
  for (int bit = 0; bit < 90; ++bit) {
    const int code = (16 * (bit / 9 % 8) + 6) << 1;
    packed[bit / 8] =
        static_cast<char>(packed[bit / 8] | (code >> (8 - bit % 9) & 1) << (7 - bit % 8));
  }
  return bytes_of<int>({1995, atoms, 0, 0}, true) +
         bytes_of<float>({3, 0, 0, 0, 4, 0, 0, 3, 4}, true) + bytes_of<int>({atoms}, true) +
         bytes_of<float>({10}, true) + bytes_of<int>({low, 0, 0, low + 7, 3, 3, 9, 12}, true) +
         packed;
}

TEST_F(CoordinateFiles, PackedXtc) {
  const std::string file =
      xtc_frame(0) + xtc_frame(5) + xtc_frame(-20) + xtc_frame(0).substr(0, 95);
  Molecule molecule = open({scratch.write("a.xtc", file), charges(10)});
  ASSERT_EQ(molecule.trajectory->frames(), 3);
  const Frame frame = frame_of(molecule, 2);
  for (int i = 0; i < 10; ++i) EXPECT_EQ(frame.positions[i], (Vec3{i % 8 - 20.0, 1, 2}));
  EXPECT_NEAR(frame.cell.value().edges[2][1], 30, 1e-4);
  EXPECT_EQ(frame_of(molecule, 0).positions[7], (Vec3{7, 1, 2}));
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("3 whole frames")));
  EXPECT_ERROR(points("b.xtc", xtc_frame(0, 12)), "frame 0 is damaged");
  EXPECT_ERROR(points("b.xtc", xtc_frame(0, 99'000'000)), "only 12 bytes");
}

TEST_F(CoordinateFiles, PdbKeepsFileOrder) {
  std::string text;
  double x = 0;
  for (const char* residue : {"A   1", "B   1", "A   1", "A   1B", "A12345", "AA001"})
    text += pdb_line("CA", residue, x++);
  text += "ATOM  100000  N   ALA A   7       6.000   2.000   3.000  1.00  0.00";
  const Atoms atoms = open({scratch.write("a.pdb", text), charges(7)}).atoms;
  std::vector<int> residues;
  for (std::size_t i = 0; i < 7; ++i) {
    EXPECT_EQ(atoms.positions[i], (Vec3{static_cast<double>(i), 2, 3}));
    residues.push_back(atoms.labels[i].residue);
  }
  EXPECT_THAT(residues, ElementsAre(1, 1, 1, 1, 12345, 10001, 7));
  EXPECT_EQ(atoms.labels[3].insertion_code, 'B');
}

TEST_F(CoordinateFiles, PdbModels) {
  for (const char* end : {"ENDMDL\nMODEL 2\n", "END\n"}) {
    std::string text;
    for (int f = 0; f < 4; ++f) {
      text += fmt::format("{}CRYST1{:9.3f}   40.000   50.000\n", f > 0 ? end : "", 30.0 + f);
      text += pdb_line("N", "A   1", f) + pdb_line("CA", "A   1", -f);
    }
    warnings.messages.clear();
    Molecule molecule =
        open({scratch.write("a.pdb.gz", text.substr(0, text.size() - 20)), charges(2)});
    ASSERT_EQ(molecule.trajectory->frames(), 3);
    EXPECT_EQ(frame_of(molecule, 2).positions[1], (Vec3{-2, 2, 3}));
    EXPECT_EQ(frame_of(molecule, 0).cell.value().lengths(), (Vec3{30, 40, 50}));
    EXPECT_EQ(frame_of(molecule, 1).cell.value().lengths(), (Vec3{31, 40, 50}));
    EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("3 whole frames")));
    EXPECT_ERROR(points("b.pdb", text + pdb_line("C", "A   1", 0)), "frame 3 has 3 atoms");
  }
}

TEST_F(CoordinateFiles, PdbKeepsTheOrderOfManyInterleavedResidues) {
  std::string text;
  for (int i = 0; i < 3000; ++i) text += pdb_line("CA", fmt::format("A{:4}", i % 7), i);
  const Atoms atoms = open({scratch.write("a.pdb", text), charges(3000)}).atoms;
  for (int i = 0; i < 3000; ++i) {
    ASSERT_EQ(atoms.positions[i][0], i);
    ASSERT_EQ(atoms.labels[i].residue, i % 7);
  }
}

TEST_F(CoordinateFiles, PdbDialects) {
  const Path path = scratch.write(
      "a.pdb",
      "\xEF\xBB\xBF"
      "ATOM      1  OH2 TIP3Wa000      +1.000   1.5D1   3.000  1.00  0.00      WT1   1x\r"
      "ATOM      2 CA   ALA     2       1.000   2.000   3.000\r\n"
      "HETATM    3 ZN   ALA     2       1.000   2.000   3.000  1.00  0.00          ZN2+\n");
  const Coordinates file = open_pdb(path, warnings);
  EXPECT_EQ(file.labels[0].residue_name.view(), "TIP3");
  EXPECT_EQ(file.labels[0].chain.view(), "W");
  EXPECT_EQ(file.labels[0].segment.view(), "WT1");
  EXPECT_EQ(file.labels[0].residue, 1'223'056);
  EXPECT_EQ(file.labels[1].atomic_number, 0);
  EXPECT_FALSE(file.labels[1].hetero);
  EXPECT_EQ(file.labels[2].atomic_number, 30);
  EXPECT_TRUE(file.labels[2].hetero);
  EXPECT_EQ(read_points(path, warnings).at(0), (Vec3{1, 15, 3}));
}

const std::string kCifHead =
    "data_x\rloop_\r\n_atom_site.label_atom_id\n_atom_site.pdbx_PDB_model_num\n"
    "_atom_site.Cartn_x\n_atom_site.Cartn_y\n_atom_site.Cartn_z\n";

TEST_F(CoordinateFiles, BadCoordinatesNameTheirLine) {
  for (const char* bad : {"nan", "inf", "1.2x", "*******", "?", "1e999"}) {
    const std::string good = pdb_line("N", "A   1", 1);
    const std::string pdb = good + std::string(good).replace(38, 8, fmt::format("{:>8}", bad));
    EXPECT_ERROR(points("a.pdb", pdb + good), "a.pdb:2: y is");
    const std::string cif = kCifHead + fmt::format("N 1 1 {} 3\nN 1 1 2 3\n", bad);
    EXPECT_ERROR(points("a.cif", cif), "a.cif:8: in frame 0, y is");
  }
}

TEST_F(CoordinateFiles, MmcifSyntax) {
  const auto cif = [&](const std::string& text) { return points("a.cif.gz", text); };
  const std::string whole = kCifHead + "N 1 1 2 3\n";
  EXPECT_THAT(cif("\xEF\xBB\xBF" + whole + "_a.b\n;cut"), ElementsAre(Vec3{1, 2, 3}));
  EXPECT_ERROR(cif(whole + "'N 1 1 2 3\nN 1 1 2 3\n"), "a.cif.gz:9: this is not valid CIF");
  EXPECT_ERROR(cif("_a.b 1\n"), "a.cif.gz:1: this is not valid CIF");
  EXPECT_ERROR(cif(""), "no atoms");
  EXPECT_ERROR(cif(whole + "N 1 1"), "before its first frame is whole");
  for (const char* cut : {"\"O5", "N 3 1 2 -"}) {
    warnings.messages.clear();
    const Path path = scratch.write("b.cif", whole + "N 2 1 2 3\n" + cut);
    EXPECT_EQ(open({path, charges(1)}).trajectory->frames(), 2);
    EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("2 whole frames")));
  }
}

TEST_F(CoordinateFiles, MmcifKeepsFileOrder) {
  std::string text = "data_x\n_cell.length_a 30\n_cell.length_b 40\n_cell.length_c 50\nloop_\n";
  for (const char* tag : {"label_atom_id", "type_symbol", "label_asym_id", "auth_asym_id",
                          "label_seq_id", "Cartn_x", "Cartn_y", "Cartn_z", "pdbx_PDB_model_num"}) {
    text += fmt::format("_atom_site.{}\n", tag);
  }
  for (const int model : {1, 2}) {
    text += fmt::format(
        "\"O5'\" O X A 1 1 0 {0} {0}\nCA CA Y B . 2 0 {0} {0}\nN N X A 1 3 0 {0} {0}\n", model);
  }
  Molecule molecule = open({scratch.write("a.cif", text), charges(3)});
  EXPECT_THAT(frame_of(molecule, 1).positions,
              ElementsAre(Vec3{1, 0, 2}, Vec3{2, 0, 2}, Vec3{3, 0, 2}));
  EXPECT_EQ(frame_of(molecule, 0).cell.value().lengths(), (Vec3{30, 40, 50}));
  EXPECT_EQ(molecule.atoms.labels[0].name.view(), "O5'");
  EXPECT_EQ(molecule.atoms.labels[1].chain.view(), "B");
  EXPECT_EQ(molecule.atoms.labels[1].atomic_number, 20);
  EXPECT_EQ(open({scratch.write("b.cif", text + "N N"), charges(3)}).trajectory->frames(), 2);
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("2 whole frames")));
  EXPECT_ERROR(points("b.cif", text + "N N\nloop_"), "lacks some");
  EXPECT_ERROR(points("b.cif", text + "N N X A 1 1 3 0 3 3\n"),
               "b.cif:21: a row of _atom_site here does not have 9 values");
  const Path lone =
      scratch.write("b.cif",
                    "data_x _a.b\n;\n_atom_site.Cartn_x 9\n;\n_a.c 'it's _x' # note\n"
                    "_atom_site.Cartn_x 1.5(2) _atom_site.Cartn_y 2\n_ATOM_SITE.CARTN_Z\n3\n");
  EXPECT_THAT(read_points(lone, warnings), ElementsAre(Vec3{1.5, 2, 3}));
  EXPECT_ERROR(points("b.cif", "data_x\n_a.b 1\n"), "no atoms");
}

TEST_F(CoordinateFiles, RealTrajectories) {
  const Path folder = real_data("molecules");
  SKIP_WITHOUT(folder);
  const Molecule water = open({folder / "watdyn.dcd", folder / "watdyn.psf"});
  EXPECT_EQ(water.trajectory->frames(), 10);
  EXPECT_LT(distance_squared(water.atoms.positions[0], {16.980782, -1.5411103, 23.938549}), 1e-11);
  Molecule both = open({folder / "test.dcd", folder / "test.xtc", charges(5)});
  ASSERT_EQ(both.trajectory->frames(), 10);
  for (std::size_t f = 0; f < 5; ++f) {
    EXPECT_LT(distance_squared(frame_of(both, f).positions[4], frame_of(both, f + 5).positions[4]),
              1e-8);
  }
}

TEST_F(CoordinateFiles, EveryFormOfATextTable) {
  for (const char* text : {
           "1.5 2 -3 0.25\n4 5 6 -1",
           "# note\n\n 1.5\t2\t\t-3\t0.25 # first\r\n4 5 6 -1\r\n",
           "Charges, run 7\nX,Y,Z,Charge\n1.5,2,-3,0.25\n,,,\n4, 5, 6, -1,\n",
           "q;z (Å);name;x (Å);y (Å)\n0,25;-3;C 1;1,5;2\n-1;6;;4;5\n",
           "\"x\",\"y\",\"z\",\"q\"\n\"1,5\",2,-3,\"0,25\"\n4,5,6,-1\n",
           "1,5\t2\t-3\t0,25\n4\t5\t6\t-1\n",
           ",x,y,z,q\n0,1.5,2,-3,0.25\n1,4,5,6,-1\n",
           "# q x y z\n0.25 1.5 2 -3\n-1 4 5 6\n",
           "2\nsalt\nNa 1.5 2 -3 0.25\nCl 4 5 6 -1\n",
       }) {
    SCOPED_TRACE(text);
    const Atoms atoms = atoms_of("a.csv", text);
    EXPECT_THAT(atoms.positions, ElementsAre(Vec3{1.5, 2, -3}, Vec3{4, 5, 6}));
    EXPECT_THAT(atoms.charges, ElementsAre(0.25, -1));
  }
}

TEST_F(CoordinateFiles, TableKindsAndFaults) {
  EXPECT_EQ(molecule_file_kind(scratch.write("a.xyz", "1 2 3\n")), MoleculeFile::point_table);
  EXPECT_EQ(molecule_file_kind(scratch.write("a.csv", "id,x,y,z\n1,2,3,4\n")),
            MoleculeFile::point_table);
  EXPECT_EQ(molecule_file_kind(scratch.write("a.txt", "1 2\n")), MoleculeFile::charge_table);
  EXPECT_ERROR(open({scratch / "a.txt"}), "a.txt:1: the row has 2 values");
  EXPECT_ERROR(open({scratch / "a.xyz"}), "fourth column");
  EXPECT_ERROR(atoms_of("a.txt", "1 2.x 3 4\n1 2 3 4\n"), "a.txt:1: y is '2.x'");
  EXPECT_ERROR(atoms_of("a.txt", "1 2 3 4\n1 2 3\n"), "a.txt:2: the row has 3 values");
  EXPECT_ERROR(atoms_of("a.csv", "x,y,z,q\n#DIV/0!,2,3,4\n1,2,3,4\n"), "x is '#DIV/0!'");
  EXPECT_ERROR(atoms_of("a.csv", "x (nm),y (nm),z (nm),q\n1,2,3,4\n"), "must be in Å");
}

TEST_F(CoordinateFiles, NpyTables) {
  const auto npy = [&](std::string_view type, bool fortran, std::string_view shape,
                       const std::string& data) {
    const std::string header =
        fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type,
                    fortran ? "True" : "False", shape);
    return scratch.write(
        "a.npy", std::string("\x93NUMPY\x01\x00", 8) +
                     bytes_of<std::uint16_t>({static_cast<std::uint16_t>(header.size())}, false) +
                     header + data);
  };
  const auto check = [&](const Path& path) {
    const Atoms atoms = open({path}).atoms;
    EXPECT_THAT(atoms.positions, ElementsAre(Vec3{1, 2, 3}, Vec3{5, 6, 7}));
    EXPECT_THAT(atoms.charges, ElementsAre(4, -8));
  };
  check(npy("<f4", false, "(2, 4)", bytes_of<float>({1, 2, 3, 4, 5, 6, 7, -8}, false)));
  check(npy(">f8", true, "(2, 4)", bytes_of<double>({1, 5, 2, 6, 3, 7, 4, -8}, true)));
  check(npy(">i2", false, "(2, 4)", bytes_of<std::int16_t>({1, 2, 3, 4, 5, 6, 7, -8}, true)));
  EXPECT_EQ(molecule_file_kind(npy("<f4", false, "(2, 3)", "")), MoleculeFile::point_table);
  EXPECT_EQ(molecule_file_kind(npy("<f4", false, "(4, 4, 4)", "")), MoleculeFile::none);
  EXPECT_ERROR(open({npy("<f8", false, "(99000000, 4)", "")}), "more than the file holds");
  EXPECT_ERROR(open({npy("<c8", false, "(1, 4)", "")}), "type is '<c8'");
  EXPECT_ERROR(open({npy("<f4", false, "(1, 4)", bytes_of<float>({1, NAN, 3, 4}, false))}),
               "[0, 1] is nan");
}

}  // namespace
}  // namespace darkfield::test

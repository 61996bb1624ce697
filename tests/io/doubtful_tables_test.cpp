// Tables that could be read in two ways: each gives the right atoms or a refusal.
#include "fit/io/esp_files.hpp"
#include "io/models/sample_table.hpp"
#include "support/molecules.hpp"

namespace darkfield::test {
namespace {

using testing::ElementsAre;

using DoubtfulTables = MoleculeTest;

const std::string kPairRows = "0 0 0 1\n1 0 0 -1\n";

std::string pair_under(const std::string& title) {
  return title + "\n" + kPairRows;
}

TEST_F(DoubtfulTables, ProseAboveTheRowsChangesNothing) {
  for (const std::string title : {"# a pair of ions",
                                  "# charges of two ions",
                                  "# x, y, z in Angstrom; q in e",
                                  "# charge = 0 e",
                                  "# cutoff 1.2 nm, made at 3 pm",
                                  "# Au cluster",
                                  "# charge distribution",
                                  "# converted from nm to Angstrom",
                                  "# energy in au",
                                  "Charges of the seventh run",
                                  "# centre of mass frame",
                                  "# 1 2 3 4",
                                  "#5 0 0 1",
                                  "! note",
                                  "x/Å y/Å z/Å q/e",
                                  "# converted from nm\nx (Å) y (Å) z (Å) q",
                                  "2\n10 10 10",
                                  "# bohr to angstrom conversion applied",
                                  "x y z q_au",
                                  "Run 1 of 3 at 300 K\nx y z q",
                                  "Box 30 30 30\n# x y z q"}) {
    const Atoms atoms = atoms_of("a.txt", pair_under(title));
    EXPECT_THAT(atoms.positions, ElementsAre(Vec3{}, Vec3{1, 0, 0})) << title;
    EXPECT_THAT(atoms.charges, ElementsAre(1, -1)) << title;
  }
  EXPECT_THAT(warnings.messages, testing::IsEmpty());
}

TEST_F(DoubtfulTables, NamesPickTheColumns) {
  for (const char* text :
       {"# q rx ry rz\n0.5 1 2 3\n", "# columns: charge x y z\n0.5 1 2 3\n",
        "# point charges (q, x, y, z)\n0.5 1 2 3\n",
        "force_x,pos_x,pos_y,pos_z,formal_charge,partial charge\n9,1,2,3,9,0.5\n",
        "\tx\ty\tz\tq\n0\t1\t2\t3\t0.5\n", "x,y,z,q,note\n#4,5,6,1,old\n1,2,3,0.5,a; b; c; d\n",
        "1\nProperties=species:S:1:pos:R:3:masses:R:1:initial_charges:R:1\nO 1 2 3 16 0.5\n",
        "1\n\n8 1 2 3 0.5\n"}) {
    const Atoms atoms = atoms_of("a.xyz", text);
    EXPECT_THAT(atoms.positions, ElementsAre(Vec3{1, 2, 3})) << text;
    EXPECT_THAT(atoms.charges, ElementsAre(0.5)) << text;
  }
}

TEST_F(DoubtfulTables, OtherQuantitiesAreNoCharges) {
  for (const char* text : {"# x y z mass\n1 2 3 16\n", "x,y,z,radius\n1,2,3,1\n",
                           "1\nProperties=species:S:1:pos:R:3:masses:R:1\nO 1 2 3 16\n",
                           "1\nwith forces\nO 1 2 3 0.1 0.2 0.3\n"}) {
    const Path path = scratch.write("a.xyz", text);
    EXPECT_ERROR(open({path}), "no partial charges");
    EXPECT_THAT(read_points(path, warnings), ElementsAre(Vec3{1, 2, 3})) << text;
  }
  EXPECT_ERROR(atoms_of("a.xyz", "O 0 0 0 16\nH 1 0 0 1\n"), "atomic number or mass");
  EXPECT_ERROR(atoms_of("a.xyz", "O 8.0 0 0 0\nH 1.0 1 0 0.5\n"), "atomic number or mass");
  EXPECT_ERROR(atoms_of("a.xyz", "0 0 0 1.52\n1 0 0 1.2\n"), "masses or radii");
  EXPECT_THAT(atoms_of("a.xyz", "x y z q\n0 0 0 1.25\n1 0 0 1.75\n").charges,
              ElementsAre(1.25, 1.75));
}

TEST_F(DoubtfulTables, ColumnsThatAreDescribedButNotNamedAreRefused) {
  for (const std::string title :
       {"a,b,c,d", "id,X1,X2,X3", "# q a b c", "# charge posx posy posz", "# charge,position",
        "# order is q x y z here", "# x y z mass of each atom", "# positions and masses",
        "chg east north up", "# first column is the charge", "# format: qxyz", "Na n/a n/a 1"}) {
    EXPECT_ERROR(atoms_of("a.txt", pair_under(title)),
                 fmt::format("a.txt:1: '{}' seems to", title));
  }
}

TEST_F(DoubtfulTables, OtherUnitsOfLengthAreRefused) {
  for (const std::string title :
       {"# coordinates in nm", "Lengths in nanometres", "# Bohr", "# atomic units",
        "# positions [a.u.]", "x/pm y/pm z/pm q", "# Author: me; coordinates in a.u.",
        "# frame 12 (nm)", "# x y z q (a.u.)", "# length unit 1 nm", "# from Angstrom to nm",
        "x (m),y (m),z (m),q"}) {
    EXPECT_ERROR(atoms_of("a.txt", pair_under(title)), "must be in Å");
  }
  for (const std::string title : {"x (mm),y (mm),z (mm),q", "x [frac] y z q"})
    EXPECT_ERROR(atoms_of("a.txt", pair_under(title)), "is no known unit of length");
  EXPECT_ERROR(atoms_of("a.csv", "x,y,z,q\nÅ,Å,Å,C\n1,0,0,1\n"), "a.csv:2: charges must be in e");
  EXPECT_ERROR(atoms_of("a.txt", kPairRows + "# all in nm\n"), "a.txt:3: this line has 'nm'");
  EXPECT_ERROR(atoms_of("a.csv", "x;y;z;q\nnm;nm;nm;e\n1;0;0;1\n"), "a.csv:2: this line has 'nm'");
}

TEST_F(DoubtfulTables, OtherUnitsOfChargeAreRefused) {
  for (const std::string header :
       {"x y z q(C)", "# x y z q (C)", "x y z charge [nC]", "x y z q (mC)", "x y z q (Amber units)",
        "# charges in coulombs"})
    EXPECT_ERROR(atoms_of("a.txt", pair_under(header)), "a.txt:1: charges must be in e");
  for (const std::string title : {"x y z q(e)", "x y z charge(RESP)", "# here q(C) is -0.3"}) {
    EXPECT_EQ(atoms_of("a.txt", pair_under(title)).charges, atoms_of("b.txt", kPairRows).charges);
  }
}

TEST_F(DoubtfulTables, RowsThatMayBeNoAtomsAreRefused) {
  for (const auto& refusal : std::initializer_list<std::pair<const char*, const char*>>{
           {"0,1,2,3\n1,0,0,1\n", "a.csv:1: this row may be data, or pandas's"},
           {",0,1,2,3\n0,1,0,0,1\n", "a.csv:1: this row may be data"},
           {"0 1 2 3\n1.0 0.0 0.0 1.0\n", "a.csv:1: this row may be data"},
           {"0,0.5,0.0,0.0\n1,1.5,0.0,1.0\n", "a.csv:1: the first column may be an index"},
           {"n;x;y;z;q\n#1;1;0;0;1\nC;3;3;3;1\n", "a.csv:2: #1 may be a row's name"},
           {"n;x;y;z;q\nA;1;2;3;1\nB;3;2;0;1\nSumme;4;4;3;2\n", "a.csv:4: the last row"},
           {"1,0.0,0.0,0.0\n-1,3.5,0.5,1.5\n", "a.csv:1: the first column may be"},
           {"1,0,0,1\n0,2,0,1\n0,0,3,1\n1,1,1,-1\n2,3,4,2\n", "a.csv:5: the last row"},
           {"x;y;z;q\n1;0;0;1\n#NV;0;0;1\n", "a.csv:3: x is '#NV'"},
           {"x,y,z,q,frame\n0,0,0,1,0\n0,0,0,1,1\n", "a.csv:3: a second frame"},
           {"# frame 0\n0,0,0,1\n# frame 1\n0,0,0,1\n", "a.csv:3: a second frame"},
           {"# step=0\n0,0,0,1\n# step=9\n0,0,0,1\n", "a.csv:3: a second frame"},
           {"x,y,z,q,frame_id\n0,0,0,1,0\n0,0,0,1,1\n", "a.csv:3: a second frame"},
           {"# x y z q\n0 0 0 1\n# x y z q\n0 0 1 1\n", "a.csv:3: this header follows rows"},
           {"id,name,x,y,z,q\n1,C,1,0,0,1\n,Total,0,0,0,1\n", "a.csv:3: the row is called"},
           {"3,4,5,6\n0.5,0.0,0.0,1.0\n", "a.csv:1: this row may be data"},
           {"n/a,0,0,1\n1.5,0,0,1\n", "a.csv:1: the first value is no number"},
           {"2\n1 5 0 0\n-1 6 0 0\n", "the header claims 2 atoms, but has 1"},
           {"1\n\nO 0 0 0 1\n1\n\nO 0 0 1 1\n", "a.csv:4: a second frame"}}) {
    EXPECT_ERROR(atoms_of("a.csv", refusal.first), refusal.second);
  }
  EXPECT_EQ(atoms_of("a.csv", "n,x,y,z,q\nC1,0,0,0,1\nC2,2,0,0,1\nC3,1,0,0,1\n").size(), 3U);
}

TEST_F(DoubtfulTables, ACountNeedsNoTitle) {
  for (const char* text : {"2\n0 0 0\n1 2 3\n", "2\nO 0 0 0\nH 1 2 3\n"}) {
    EXPECT_THAT(read_points(scratch.write("a.xyz", text), warnings),
                ElementsAre(Vec3{}, Vec3{1, 2, 3}));
  }
}

TEST_F(DoubtfulTables, AnIndexIsNoTarget) {
  scratch.write("a.mol2", "");
  const auto rows = read_sample_table(scratch.write("a.csv", ",file,dG\n0,a.mol2,-2.5\n"));
  EXPECT_THAT(rows.at(0).targets, ElementsAre("-2.5"));
}

TEST_F(DoubtfulTables, ATitleMayHaveNumbers) {
  EXPECT_THAT(atoms_of("a.csv", "Run;2024;12;25\n\nx;y;z;q\n1;0;0;0,5\n").charges,
              ElementsAre(0.5));
  EXPECT_THAT(warnings.messages, testing::IsEmpty());
}

TEST_F(DoubtfulTables, JoinedFilesMayEachHaveAByteOrderMark) {
  const std::string one =
      "\xEF\xBB\xBF"
      "ATOM 1 N ALA 1 0 0 0 0.25 1.5\n";
  EXPECT_THAT(atoms_of("a.pqr", one + one).charges, ElementsAre(0.25, 0.25));
}

TEST_F(DoubtfulTables, ASampleMayStartWithAHash) {
  scratch.write("#1.mol2", "");
  EXPECT_EQ(read_sample_table(scratch.write("a.csv", "# note\n#1.mol2,1\n#2.mol2,2\n")).size(), 1U);
  EXPECT_ERROR(read_sample_table(scratch.write("a.csv", "#1.mol2,1\n#N/A,2\n")),
               "a.csv:2: cannot find");
}

TEST_F(DoubtfulTables, PotentialsTakeARowOfUnits) {
  LineReader reader("V;x;y;z\neV;bohr;bohr;bohr\n1;2;3;4\n", "a.csv");
  const EspBlock block = read_esp_table(reader);
  EXPECT_EQ(block.units, "V");
  EXPECT_NEAR(block.length_unit, 0.529177, 1e-6);
}

}  // namespace
}  // namespace darkfield::test

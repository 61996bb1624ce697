// Tables that could be read in two ways: each gives the right atoms, a warning or a refusal.
#include "io/esp_files.hpp"
#include "io/sample_table.hpp"
#include "support/molecules.hpp"

namespace darkfield::test {
namespace {

using testing::ElementsAre, testing::HasSubstr;

class DoubtfulTables : public MoleculeTest {
 protected:
  void expect_warning(std::string_view text, std::size_t atoms, const char* cause) {
    warnings.messages.clear();
    EXPECT_EQ(atoms_of("a.csv", text).size(), atoms) << text;
    EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr(cause))) << text;
  }
};

TEST_F(DoubtfulTables, AreReadWithAWarning) {
  expect_warning("a,b,c,d\n1,0,0,1\n", 1, "a.csv:2: the header above does not name x, y and z");
  expect_warning("0,1,2,3\n1,0,0,1\n", 2, "a.csv:1: this row is taken as data");
  expect_warning("Coordinates in nm\nx;y;z;q\n1;0;0;1\n", 1, "a.csv:1: the title speaks of");
  expect_warning("n;x;y;z;q\n#1;1;0;0;1\n#2;2;0;0;1\nC;3;3;3;1\n", 1, "a.csv:2: rows that start");
  expect_warning("n;x;y;z;q\nA;1;2;3;1\nB;3;2;0;1\nSumme;4;4;3;2\n", 3, "a.csv:4: the last row");
  expect_warning("n;x;y;z;q\nA;1;2;3;1\nB;3;2;0;1\nMoyenne;2;2;1,5;1\n", 3, "sums or means");
}

TEST_F(DoubtfulTables, AreRefusedWithTheCause) {
  EXPECT_ERROR(atoms_of("a.csv", "q,rx,ry,rz\n1,0,0,0\n"), "the header above has 'q'");
  EXPECT_ERROR(atoms_of("a.csv", "id,X1,X2,X3\n1,0,0,0\n"), "the header above has 'X1'");
  EXPECT_ERROR(atoms_of("a.csv", "x;y;z;q\nnm;nm;nm;e\n1;0;0;1\n"), "a.csv:2: the row of units");
  EXPECT_ERROR(atoms_of("a.csv", "x;y;z;q\n1;0;0;1\n#NV;0;0;1\n"), "a.csv:3: x is '#NV'");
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

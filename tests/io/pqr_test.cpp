#include <iterator>
#include <sstream>

#include "io/molecules/readers.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

Atoms load(LineReader reader) {
  Observer quiet;
  return read_pqr(reader, quiet);
}

Atoms parse(std::string_view text) {
  return load({text, "t.pqr"});
}

TEST(Pqr, ReadsEveryFormOfOneAtom) {
  for (const char* line : {
           "ATOM      1  N   MET     1    -101.234-102.345   3.000 -0.3000 1.8500",
           "ATOM      1  N   MET A1011    -101.234-102.345   3.000 -0.3000 1.8500",
           "HETATM10662  N   MET A  17B   -101.234-102.345   3.000 -0.3000 1.8500           N",
           "ATOM 1 N MET 1 -101.234 -102.345 3 -0.3 1.85",
           "  ATOM\t1\tN\tMET\t2\t-4\t-1.01234e2\t-102.345\t+3.0\t-.3\t1.85  ",
       }) {
    const Atoms atoms = parse(line);
    EXPECT_EQ(atoms.positions.at(0), (Vec3{-101.234, -102.345, 3})) << line;
    EXPECT_EQ(atoms.charges.at(0), -0.3) << line;
    EXPECT_EQ(atoms.radii.at(0), 1.85F) << line;
    EXPECT_EQ(atoms.labels.at(0).name.view(), "N") << line;
    EXPECT_EQ(atoms.labels.at(0).residue_name.view(), "MET") << line;
  }
}

TEST(Pqr, SplitsPositiveNumbersThatFillTheirColumns) {
  const Atoms atoms =
      parse("ATOM      1  N   MET     1    1001.2341002.3459003.456-10.300011.8500");
  EXPECT_EQ(atoms.positions.at(0), (Vec3{1001.234, 1002.345, 9003.456}));
  EXPECT_EQ(atoms.charges.at(0), -10.3);
}

TEST(Pqr, SplitsNumbersThatPdb2pqrCutToTheirColumns) {
  const Atoms atoms =
      parse("ATOM      1  N   MET     1    -1001.231002.34510003.45 -0.3000 1.8500");
  EXPECT_EQ(atoms.positions.at(0), (Vec3{-1001.23, 1002.345, 10003.45}));
}

TEST(Pqr, SplitsANameFromAFourLetterResidue) {
  const Atoms atoms = parse(
      "ATOM      1  HB2NALA     1       1.000   2.000   3.000  0.1000 1.0000\n"
      "ATOM      2 HD11CLEU B   2       1.000   2.000   3.000  0.1000 1.0000\n");
  EXPECT_EQ(atoms.labels.at(0).name.view(), "HB2");
  EXPECT_EQ(atoms.labels.at(0).residue_name.view(), "NALA");
  EXPECT_EQ(atoms.labels.at(1).name.view(), "HD11");
  EXPECT_EQ(atoms.labels.at(1).residue_name.view(), "CLEU");
  EXPECT_EQ(atoms.labels.at(1).chain.view(), "B");
}

TEST(Pqr, EveryApbsExampleAgreesWithASplitOnBlanks) {
  SKIP_WITHOUT("/usr/share/apbs");
  std::size_t files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("/usr/share/apbs")) {
    if (format_extension(entry.path()) != ".pqr") continue;
    std::vector<double> charges;
    std::istringstream text(read_bytes(entry.path()));
    for (std::string line; std::getline(text, line);) {
      if (!line.starts_with("ATOM") && !line.starts_with("HETATM")) continue;
      std::istringstream fields(line);
      const std::vector<std::string> words(std::istream_iterator<std::string>(fields), {});
      charges.push_back(std::stod(words.at(words.size() - 2)));
    }
    EXPECT_EQ(load(LineReader(entry.path())).charges, charges) << entry.path();
    ++files;
  }
  EXPECT_GE(files, 73);
}

TEST(Pqr, ReadsChainResidueAndInsertionCode) {
  const AtomLabel label = parse("ATOM 1 CA ALA B1011C 1.0 2.0 3.0 0.1 1.0").labels.at(0);
  EXPECT_EQ(label.chain.view(), "B");
  EXPECT_EQ(label.residue, 1011);
  EXPECT_EQ(label.insertion_code, 'C');
}

TEST(Pqr, RemarksAreNotAtoms) {
  EXPECT_EQ(parse("REMARK ATOM 1 is odd\nATOMS follow\nATOM 1 N A 1 0 0 0 1 1\nTER\nEND").size(),
            1);
}

TEST(Pqr, ALineThatLooksLikeAnAtomMustBeOne) {
  EXPECT_ERROR(parse("\nATOM 1 N MET 1 1.0 2.x 3.0 0.1 1.0"), "t.pqr:2: y is '2.x'");
  EXPECT_ERROR(parse("ATOM 1 N MET 1 1.0 2.0 3.0 nan 1.0"), "the charge is 'nan'");
  EXPECT_ERROR(parse("ATOM 1 N MET 1 1.0 2.0 3.0 0.1 NaN"), "the radius is 'NaN'");
  EXPECT_ERROR(parse("ATOM 1 N MET 1 1.0 2.0 3.0 0.1 1e39"), "t.pqr:1: the radius 1e+39 is larger");
  EXPECT_ERROR(parse("ATOM 1 N MET 1 1.0.5 2.0 3.0 0.1 1.0"), "x is '1.0.5'");
  EXPECT_ERROR(parse("ATOM 1 N MET 1 1e30 2.0 3.0 0.1 1.0"), "from zero");
  EXPECT_ERROR(parse("ATOM 1 N MET 1 1.0 2.0 3.0 0.1 1.0 7.0"), "too many numbers");
  for (const char* start : {"ATOM 1 N MET 1", "ATOM 1 N MET A 1", "ATOM 1 O TIP3 1", "ATOM"}) {
    for (const char* numbers : {" 1.000 2.000 3.000 0.100", " 1.0 2.0 3.0 0.1", " 1.0 2.0", ""}) {
      EXPECT_ERROR(parse(std::string(start) + numbers), "t.pqr:1: ") << start << numbers;
    }
  }
  EXPECT_ERROR(parse("ATOM 1 N MET 2 1 1.000 2.000 3.000 0.100"), "too few fields");
  EXPECT_ERROR(parse(""), "no atoms");
}

TEST(Pqr, RealFiles) {
  SKIP_WITHOUT(real_data("molecules"));
  const auto real = [](const char* name) {
    return load(LineReader(real_data("molecules") / name));
  };
  const Atoms fixed = real("1AFS_fixedcol.pqr"), merged = real("1ajj_merged_generated.pqr");
  EXPECT_EQ(fixed.size(), 10524);
  EXPECT_NEAR(fixed.total_charge(), 2, 1e-6);
  EXPECT_EQ(merged.size(), 513);
  EXPECT_EQ(merged.positions, real("1ajj_whitespace_generated.pqr").positions);
  EXPECT_NEAR(real("adk_open.pqr").total_charge(), -4, 1e-6);
}

}  // namespace
}  // namespace darkfield::test

// User-supplied text is escaped, so that it never becomes syntax in what Darkfield writes.
#include "base/text.hpp"
#include "config/options.hpp"
#include "device/user_kernel.hpp"
#include "fit/io/charge_writers.hpp"
#include "io/molecules/readers.hpp"
#include "io/text/table_row.hpp"
#include "nn/data/class_names.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

Section section_of(const std::string& lines) {
  Observer observer;
  LineReader reader("[net]\n" + lines, "t.cfg");
  return read_cfg(reader, {}, observer).at(0);
}

TEST(UsersText, ACfgGivesBackTheValuesWrittenToIt) {
  for (const std::vector<std::string>& values :
       std::vector<std::vector<std::string>>{{"run #1/a.pqr"},
                                             {"a ;b"},
                                             {"#a"},
                                             {" a "},
                                             {"\"a\""},
                                             {"5\" \xE9=[x]"},
                                             {"a,b", "c"}}) {
    EXPECT_EQ(section_of("key=" + written_value(values)).entries.at(0).values, values);
  }
  EXPECT_EQ(written_value({"a b.psf", "c.dcd"}), "a b.psf,c.dcd");
  EXPECT_EQ(written_value({"a\n[net]"}), "a [net]");
}

TEST(UsersText, QuotesInACfgCountOnlyRoundAWholeValue) {
  const auto value = [](const std::string& text) {
    return join(section_of("key = " + text).entries.at(0).values, "|");
  };
  EXPECT_EQ(value("\"a #1\" , \"b\" # \"note\""), "a #1|b");
  EXPECT_EQ(value("name H5\" H2\" # note"), "name H5\" H2\"");
  EXPECT_EQ(value("\"a\" or b"), "\"a\" or b");
  EXPECT_EQ(value("\"a"), "\"a");
}

TEST(UsersText, ClassNamesSurviveACfg) {
  const std::vector<std::string> names{"\"a\"", " b c ", "d,e #f", "%2C\n\xE9", "=\"g\""};
  const OptionTable table{{"class_names"}, {"names", Option::Type::file}};
  const Options net(section_of("class_names=" + written_value({class_names_value(names)})), table);
  EXPECT_EQ(read_class_names(net, {}, names.size(), Purpose::training).names, names);
}

TEST(UsersText, AListIsNotMistakenForADecimal) {
  const OptionTable table{{"scales"}};
  EXPECT_THAT(Options(section_of("scales=0,1,0.05"), table).list("scales"),
              testing::ElementsAre(0, 1, 0.05));
  EXPECT_ERROR(Options(section_of("scales=0,05"), table).list("scales"), "with a point");
}

TEST(UsersText, ACsvCellIsNeitherSyntaxNorFormula) {
  EXPECT_EQ(csv_cell("C1'"), "C1'");
  EXPECT_EQ(csv_cell("a,\"b\"\n"), "\"a,\"\"b\"\"\n\"");
  EXPECT_EQ(csv_cell("a #1"), "\"a #1\"");
  EXPECT_EQ(csv_cell("=1+1"), "'=1+1");
  EXPECT_EQ(csv_cell(" @A1"), "' @A1");
  EXPECT_EQ(csv_cell("\r=1"), "\"'\r=1\"");
}

TEST(UsersText, NamesKeepToTheirFieldsInMol2) {
  const Atoms atoms{{{1, 2, 3}, {4, 5, 6}},
                    {0.5, -0.5},
                    {},
                    {{ShortName("C 1\n"), ShortName("@A B"), {}, {}}, {}}};
  Observer observer;
  LineReader reader(mol2_text("@<TRIPOS>ATOM", atoms, {{"C.3", "H"}, {}}), "a.mol2");
  const Atoms read = read_mol2(reader, observer);
  EXPECT_EQ(read.positions, atoms.positions);
  EXPECT_EQ(read.charges, atoms.charges);
  EXPECT_EQ(read.labels.at(0).name.view(), "C_1?");
}

TEST(UsersText, NewChargesLeaveASpacedMol2ItsNameAndCounts) {
  LineReader spaced(
      "@<TRIPOS>MOLECULE\n\nion\n\n1 0\n\nSMALL\n\nbcc\n@<TRIPOS>ATOM\n1 Na 0 0 0 Na\n", "a");
  const std::string text = recharged_mol2(spaced, std::array{1.0}, {});
  EXPECT_THAT(text, testing::HasSubstr("ion\n\n1 0\n\nSMALL\n\nUSER_CHARGES\n"));
  LineReader reader(text, "b");
  EXPECT_EQ(read_mol2_library(reader).at(0).first, "ion");
}

TEST(UsersText, AKernelsFolderAndNameReachTheCompilerAsOneWord) {
  const Scratch scratch;
  const Path folder = scratch / "my \"kernels\" -DX=1";
  std::filesystem::create_directory(folder);
  const std::string options = include_options(std::array{folder / "a.cl"});
  EXPECT_THAT(options, testing::MatchesRegex(" -I[a-z0-9/]+"));
  EXPECT_TRUE(std::filesystem::equivalent(options.substr(3), folder));
  EXPECT_EQ(marked_source("a\"\n\\.cl", "x"), "#line 1 \"a___.cl\"\nx\n");
}

TEST(UsersText, AMessageCutsBetweenLetters) {
  const std::string start(59, 'a');
  EXPECT_EQ(quote(start + "éé"), "'" + start + "...'");
  EXPECT_EQ(quote("a\n\x1B[0m"), "'a??[0m'");
}

}  // namespace
}  // namespace darkfield::test

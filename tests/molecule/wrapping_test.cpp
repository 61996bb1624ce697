#include "molecule/wrapping.hpp"

#include "molecule/selection.hpp"
#include "support/molecules.hpp"

namespace darkfield::test {
namespace {

using testing::HasSubstr;
using testing::Optional;

// Two chains of four residues of three atoms along x, 8 Å apart, and then a water.
Atoms dimer() {
  Atoms atoms;
  for (int i = 0; i < 24; ++i) {
    add_atom(atoms, std::array{"N", "CA", "C"}[i % 3], "GLY", i / 3, i < 12 ? "A" : "B",
             {1.4 * (i % 12), i < 12 ? 0.0 : 8.0, 0});
  }
  for (const char* name : {"O", "H1", "H2"}) add_atom(atoms, name, "HOH", 9, "");
  return atoms;
}

Atoms shifted(Atoms atoms, std::size_t begin, std::size_t end, double by = 50) {
  for (std::size_t i = begin; i < end; ++i) atoms.positions[i][1] += by;
  return atoms;
}

std::optional<std::string> first_frame(const Atoms& atoms, std::string_view selection = "all") {
  return SplitDetector(Structure(atoms, {}), select_atoms(selection, atoms))
      .inspect(atoms.positions);
}

TEST(Wrapping, SplitsInTheFirstFrame) {
  EXPECT_EQ(first_frame(dimer()), std::nullopt);
  EXPECT_THAT(first_frame(shifted(dimer(), 4, 5)),
              Optional(HasSubstr("atom 5 (CA of GLY 1) are 50.0 Å apart")));
  EXPECT_THAT(first_frame(shifted(dimer(), 6, 12)),
              Optional(HasSubstr("atom 6 (C of GLY 1) and atom 7")));
  EXPECT_THAT(first_frame(shifted(dimer(), 26, 27)), Optional(HasSubstr("H2 of HOH 9")));
  EXPECT_EQ(first_frame(shifted(dimer(), 4, 5), "chain B"), std::nullopt);
}

TEST(Wrapping, AChainThatJumps) {
  const Atoms atoms = dimer();
  const SplitDetector detector(Structure(atoms, {}), indices_below(atoms.size()));
  const auto jump = [&](const Atoms& later) {
    return detector.jump(detector.chain_distances(atoms.positions),
                         detector.chain_distances(later.positions));
  };
  EXPECT_EQ(jump(shifted(atoms, 0, 24)), std::nullopt);
  EXPECT_EQ(jump(shifted(atoms, 12, 24, 3)), std::nullopt);
  EXPECT_THAT(jump(shifted(atoms, 12, 24)), Optional(HasSubstr("from 8.0 to 58.0 Å")));
}

TEST(Wrapping, IonsGapsAndLongMoleculesAreWhole) {
  Atoms others;
  for (int i = 0; i < 30; ++i) {
    add_atom(others, fmt::format("C{}", i), "LIP", 1, "", {1.5 * (i < 15 ? i : 44 - i), 0, 0});
  }
  add_atom(others, "NA", "ION", 2, "");
  add_atom(others, "CL", "ION", 2, "", {45, 0, 0});
  EXPECT_EQ(first_frame(others), std::nullopt);
  EXPECT_EQ(first_frame(shifted(dimer(), 6, 12, 18)), std::nullopt);
}

TEST(Wrapping, NoApbsExampleIsSplit) {
  SKIP_WITHOUT("/usr/share/apbs");
  Observer quiet;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("/usr/share/apbs")) {
    if (entry.path().extension() != ".pqr") continue;
    const Atoms atoms = open_molecule(std::array{entry.path()}, quiet).atoms;
    EXPECT_EQ(first_frame(atoms), std::nullopt) << entry.path();
  }
}

}  // namespace
}  // namespace darkfield::test

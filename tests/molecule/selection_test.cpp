#include "molecule/selection.hpp"

#include "base/labels.hpp"
#include "molecule/residues.hpp"
#include "support/molecules.hpp"

namespace darkfield::test {
namespace {

Atoms sample() {
  Atoms atoms;
  add_atom(atoms, "CA", "NALA", -2, "A");
  add_atom(atoms, "HA", "NALA", -2, "A");
  add_atom(atoms, "CB", "HSD", 10, "B");
  add_atom(atoms, "O5'", "DA5", 20, "a");
  add_atom(atoms, "OH2", "TIP3", 30, "");
  add_atom(atoms, "CA", "CA", 31, "");
  const std::array<std::uint8_t, 6> elements{6, 1, 6, 8, 8, 20};
  for (std::size_t i = 0; i < 6; ++i) atoms.labels[i].atomic_number = elements[i];
  atoms.labels[2].insertion_code = 'A';
  atoms.labels[4].segment = ShortName("WATER");
  return atoms;
}

TEST(Selection, NamesThatMislead) {
  Atoms atoms = sample();
  EXPECT_ERROR(select_atoms("not segid WATTER", atoms), "did you mean 'WATER'");
  add_atom(atoms, "C1", "MET", 40, "C");
  atoms.labels.back().atomic_number = 6;
  atoms.positions.back() = {50, 0, 0};
  EXPECT_EQ(select_atoms("protein", atoms), (Indices{0, 1, 2}));
}

TEST(Selection, Language) {
  const std::vector<std::pair<const char*, Indices>> cases{
      {"all", {0, 1, 2, 3, 4, 5}},
      {"Protein AND NOT hydrogen", {0, 2}},
      {"nucleic or water", {3, 4}},
      {"backbone", {0, 3}},
      {"protein and not backbone", {2}},
      {"not segid WATEX", {0, 1, 2, 3, 4, 5}},
      {"chain A,B", {0, 1, 2}},
      {"chain a", {3}},
      {"chain ''", {4, 5}},
      {"segid WATER", {4}},
      {"segid IONS WATER", {4}},
      {"ions or index 1", {1, 5}},
      {"resname hsd CA", {2, 5}},
      {"resid -2 30:31", {0, 1, 4, 5}},
      {"resid -5--1 20-30", {0, 1, 3, 4}},
      {"resid 10 to 20", {2, 3}},
      {"resid 10A", {2}},
      {"resid 20A", {}},
      {"name C*", {0, 2, 5}},
      {"name O5' ?A", {0, 1, 3, 5}},
      {"element ca H", {1, 5}},
      {"water or protein and name CA", {0, 4}},
      {"not(water or protein)and name CA", {5}},
      {"chain Z", {}}};
  for (const auto& [expression, expected] : cases) {
    EXPECT_EQ(select_atoms(expression, sample()), expected) << expression;
  }
}

TEST(Selection, ErrorsNameTheWord) {
  const std::vector<std::pair<std::string, const char*>> cases{
      {"protien", "unknown word 'protien'; did you mean 'protein'?"},
      {"protein adn water", "did you mean 'and'?"},
      {"chain A resid 5", "expected 'and' or 'or' before 'resid'"},
      {"", "it is empty"},
      {"water or", "must follow 'or'"},
      {"(water", "not closed"},
      {"water)", "has no '('"},
      {"name", "at least one value"},
      {"resid x", "'x' is not a residue number"},
      {"resid 9:1", "backwards"},
      {"element Qq", "'Qq' is not the symbol"},
      {std::string(100'000, '('), "nests"}};
  for (const auto& bad : cases) EXPECT_ERROR(select_atoms(bad.first, sample()), bad.second);
  Atoms bare = sample();
  bare.labels.clear();
  EXPECT_EQ(select_atoms("all", bare).size(), 6);
  EXPECT_ERROR(select_atoms("water", bare), "needs the atoms' names");
}

TEST(Selection, SubsetKeepsWhatTheAtomsHave) {
  const Atoms part = subset(sample(), Indices{2, 4});
  EXPECT_THAT(part.charges, testing::ElementsAre(2, 4));
  EXPECT_EQ(part.positions.size(), 2);
  EXPECT_EQ(part.labels.at(1).name.view(), "OH2");
  EXPECT_TRUE(part.radii.empty());
}

TEST(Residues, Kinds) {
  const auto kind = [](const char* name) {
    const AtomLabel label{ShortName(name), ShortName(name), {}, {}};
    return is_protein(label) + 2 * is_nucleic(label) + 4 * is_water(label);
  };
  for (const char* name : {"GLY", "HID", "CYX", "CGLU", "NHIE", "ACE"})
    EXPECT_EQ(kind(name), 1) << name;
  for (const char* name : {"U", "DT3", "RA5", "GUA"}) EXPECT_EQ(kind(name), 2) << name;
  for (const char* name : {"HOH", "WAT", "SOL", "TIP3"}) EXPECT_EQ(kind(name), 4) << name;
  for (const char* name : {"CA", "CLA", "NA", "I", "POPC", ""}) EXPECT_EQ(kind(name), 0) << name;
}

}  // namespace
}  // namespace darkfield::test

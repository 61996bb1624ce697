#include "field/solvation/energies.hpp"

#include <gtest/gtest.h>

#include "base/citing.hpp"

namespace darkfield {
namespace {

TEST(Energies, OneRefinementRedoesOnlyTheCoarserSolves) {
  PbLattice lattice{.may_refine = true};
  std::vector<std::size_t> order;
  const std::size_t last = solve_on_one_lattice(lattice, 3, [&](std::size_t i) {
    order.push_back(i);
    return lattice.may_refine ? std::array{0.5, 0.25, 0.125}.at(i) : lattice.spacing;
  });
  EXPECT_EQ(order, (std::vector<std::size_t>{0, 1, 2, 0, 1}));
  EXPECT_EQ(last, 1U);
  EXPECT_EQ(lattice.spacing, 0.125);
}

TEST(Energies, MoreIterationsAreNotAdvisedIfNewtonGaveUp) {
  EXPECT_EQ(convergence_advice(false, 200), "raise max_iterations from 200");
  EXPECT_EQ(convergence_advice(true, 200).find("max_iterations"), std::string::npos);
}

template <class Kind>
std::string cited_message() {
  try {
    citing("a.in:3", [] { fail<Kind>("no"); });
  } catch (const Kind& error) {
    return error.what();
  }
  return "";
}

TEST(Citing, KeepsTheKindOfError) {
  EXPECT_EQ(cited_message<Error>(), "a.in:3: no");
  EXPECT_EQ(cited_message<UsageError>(), "a.in:3: no");
  EXPECT_EQ(cited_message<DeviceError>(), "no");
}

}  // namespace
}  // namespace darkfield

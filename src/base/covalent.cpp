#include "base/covalent.hpp"

#include <gemmi/elem.hpp>
#include <optional>

#include "base/point_grid.hpp"

namespace darkfield {
namespace {

constexpr double kBondSlack = 0.4;  // Å

// A subset of a molecule's atoms.
struct AtomList {
  std::vector<std::uint32_t> indices;
  std::vector<Vec3> positions;

  void add(std::uint32_t index, const Vec3& position) {
    indices.push_back(index);
    positions.push_back(position);
  }
};

// The index in `list` of the nearest atom within bonding distance. `grid` is built from `list`.
std::optional<std::uint32_t> partner_of_hydrogen(std::uint32_t hydrogen, const Vec3& position,
                                                 const AtomList& list, const PointGrid& grid,
                                                 std::span<const std::uint8_t> elements) {
  std::optional<std::uint32_t> partner;
  double least = Box::kInfinity;
  grid.visit_near(position, [&](std::uint32_t near, double squared) {
    const std::uint32_t other = list.indices[near];
    const double reach = usual_bond_length(1, elements[other]) + kBondSlack;
    if (other == hydrogen || squared >= least || squared > reach * reach) return;
    least = squared;
    partner = near;
  });
  return partner;
}

// Bonds those of the `lone` hydrogens that are mutual nearest neighbours, as in H2.
void pair_hydrogens(const AtomList& lone, std::span<const std::uint8_t> elements,
                    std::vector<Bond>& bonds) {
  const PointGrid grid(lone.positions, usual_bond_length(1, 1) + kBondSlack);
  const auto partner = [&](std::uint32_t i) {
    return partner_of_hydrogen(lone.indices[i], lone.positions[i], lone, grid, elements);
  };
  for (std::uint32_t i = 0; i < lone.indices.size(); ++i) {
    if (const auto j = partner(i); j && *j > i && partner(*j) == i)
      bonds.push_back({lone.indices[i], lone.indices[*j]});
  }
}

}  // namespace

bool is_nonmetal(std::uint8_t atomic_number) {
  constexpr std::uint64_t kBits = 1ULL << 1 | 0x1FULL << 5 | 0xFULL << 14 | 3ULL << 34 | 1ULL << 53;
  return atomic_number < 64 && (kBits >> atomic_number & 1) != 0;  // H, B-F, Si-Cl, Se, Br, I
}

double covalent_radius(std::uint8_t atomic_number) {
  return gemmi::Element(int{atomic_number}).covalent_r();
}

double usual_bond_length(std::uint8_t a, std::uint8_t b) {
  return covalent_radius(a) + covalent_radius(b);
}

std::vector<Bond> bonds_by_distance(std::span<const std::uint8_t> elements,
                                    std::span<const Vec3> positions) {
  constexpr int kMostBonds = 16;
  AtomList heavy, lone;
  double longest = 0;
  for (std::uint32_t i = 0; i < elements.size(); ++i) {
    if (elements[i] <= kHydrogen) continue;
    heavy.add(i, positions[i]);
    longest = std::max(
        {longest, usual_bond_length(elements[i], elements[i]), usual_bond_length(elements[i], 1)});
  }
  const PointGrid grid(heavy.positions, longest + kBondSlack);
  std::vector<Bond> bonds;
  for (std::uint32_t i = 0; i < elements.size(); ++i) {
    if (elements[i] == kHydrogen) {
      if (const auto partner = partner_of_hydrogen(i, positions[i], heavy, grid, elements)) {
        bonds.push_back({heavy.indices[*partner], i});
      } else {
        lone.add(i, positions[i]);
      }
    } else if (elements[i] != 0) {
      int count = 0;
      grid.visit_near(positions[i], [&](std::uint32_t near, double squared) {
        const std::uint32_t j = heavy.indices[near];
        const double reach = usual_bond_length(elements[i], elements[j]) + kBondSlack;
        if (j > i && squared <= reach * reach && ++count <= kMostBonds) bonds.push_back({i, j});
      });
    }
  }
  pair_hydrogens(lone, elements, bonds);
  return bonds;
}

}  // namespace darkfield

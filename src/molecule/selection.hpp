// Choosing atoms by an expression such as "protein and not hydrogen".
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/atoms.hpp"
#include "base/covalent.hpp"
#include "molecule/structure.hpp"

namespace darkfield {

// docs/selections.md describes the language. The structure must outlive a selection.
class Selection {
 public:
  using Mask = std::vector<bool>;
  // Whatever does not depend on positions is worked out as it is parsed, to a `fixed` mask.
  struct Term {
    enum class Type : std::uint8_t { fixed, all_of, any_of, negation, within, same_residue };
    Type type = Type::fixed;
    Mask mask = {};
    std::vector<Term> parts = {};
    double reach = 0;  // Å
  };

  // `numbers` has each atom's `index`, where that is not its place in the structure.
  Selection(std::string_view expression, const Structure& structure,
            std::span<const std::uint32_t> numbers = {});

  bool depends_on_positions() const { return root_.type != Term::Type::fixed; }
  // In the structure's own frame.
  Mask atoms() const { return atoms(structure_.positions(), structure_.lattice()); }
  // In any frame. After one call, several threads may call it at once.
  Mask atoms(std::span<const Vec3> positions, const Periodicity& lattice) const;
  // The atoms that some frame could select.
  Mask candidates() const;
  // The atoms that `within` measures from, in the structure's own frame.
  Mask centres() const;

  // The `fixed` term that equals one whose parts are all fixed, unless it is `within`.
  static Term simplified(Term term, const Structure& structure);

 private:
  const Structure& structure_;
  Term root_;
};

// The atoms that each of an expression's values matches by itself, in the order written: for
// "resid 7 and name O C*", those of "resid 7", of "name O" and of "name C*".
std::vector<Selection::Mask> masks_of_values(std::string_view expression,
                                             const Structure& structure,
                                             std::span<const std::uint32_t> numbers);

// Indices in increasing order, possibly none. Without `bonds`, they are found from the positions
// where a keyword needs them.
std::vector<std::uint32_t> select_atoms(std::string_view expression, const Atoms& atoms,
                                        std::span<const Bond> bonds = {});

// Pairs of an atom that is `kept` and a satellite of it that is not, whose charge it takes. A
// parent whose heavy neighbours are all left out keeps just its own.
std::vector<Bond> united_atoms(const Structure& structure, const std::vector<bool>& kept);
// Returns how many charges it moved.
std::size_t unite_charges(std::span<double> charges, std::span<const Bond> united);

}  // namespace darkfield

// What a file says of its periodic cell, and the checks that every reader makes of it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/cell.hpp"

namespace darkfield {

inline constexpr double kNanometre = 10;  // Å

enum class CellKind : std::uint8_t {
  simulation,  // a box that the atoms may or may not fill
  crystal,     // a unit cell with a space group, or of an experimental structure
  periodic,    // declared periodic along all three edges
  slab,        // declared periodic along a and b alone
  open,        // declared not periodic
  other,       // declared periodic along some other choice of edges
};

struct StatedCell {
  std::optional<Cell> cell = {};
  CellKind kind = CellKind::simulation;
  Vec3 corner = {};
};

// While one lives, the readers on its thread give no cell for one that is impossible or incomplete,
// as is right where the user replaces it.
class ReplacedCells {
 public:
  explicit ReplacedCells(bool are_replaced);
  ~ReplacedCells();
  ReplacedCells(const ReplacedCells&) = delete;
  ReplacedCells& operator=(const ReplacedCells&) = delete;

  static bool are_active();

 private:
  bool before_;
};

// Each throws an Error that starts with `where` if no cell can be so.

// Nothing for a placeholder, whose edges are all 0 or 1 Å.
std::optional<Cell> checked_cell(const std::string& where, const Cell& cell);
std::optional<Cell> checked_cell(const std::string& where, const Vec3& lengths,
                                 const Vec3& degrees);
// For formats that say which edges repeat. One that does not may be zero, and is then made up.
StatedCell declared_cell(const std::string& where, Cell cell, const Vec3& corner,
                         const std::array<bool, 3>& repeats);

// Of a PDB or mmCIF file. Simulation programs write P 1, or no space group.
CellKind kind_of_space_group(std::string_view group, bool is_experimental);

}  // namespace darkfield

#include "io/trajectories/stated_cell.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

thread_local bool are_cells_replaced = false;

bool is_placeholder_cell(const Vec3& lengths) {
  return std::ranges::all_of(lengths, [](double length) { return length >= 0 && length < 1.001; });
}

bool is_possible_cell(const Cell& cell) {
  constexpr double kShortestEdge = 1e-3;  // Å
  return cell.is_solid() && std::ranges::min(cell.lengths()) >= kShortestEdge &&
         std::ranges::max(cell.lengths()) <= limits::kCoordinate;
}

std::nullopt_t refuse_cell(const std::string& where, const Vec3& lengths, const Vec3& degrees) {
  if (are_cells_replaced) return std::nullopt;
  fail(
      "{}: the cell is impossible: it has edges of {:g}, {:g} and {:g} Å, at {:g}°, {:g}° and "
      "{:g}°; a job takes another with cell=a,b,c, or none with cell=none",
      where, lengths[0], lengths[1], lengths[2], degrees[0], degrees[1], degrees[2]);
}

// A unit vector at right angles to `a` and `b`, of which `b` may be zero.
Vec3 normal_to_edges(const Vec3& a, const Vec3& b) {
  Vec3 normal = cross(a, b);
  for (const Vec3& axis : kIdentity) {
    if (normal == Vec3{}) normal = cross(a, axis);
  }
  return moved({}, normal, 1 / length_of(normal));
}

}  // namespace

ReplacedCells::ReplacedCells(bool are_replaced)
    : before_(std::exchange(are_cells_replaced, are_replaced)) {}

ReplacedCells::~ReplacedCells() {
  are_cells_replaced = before_;
}

bool ReplacedCells::are_active() {
  return are_cells_replaced;
}

std::optional<Cell> checked_cell(const std::string& where, const Cell& cell) {
  if (is_placeholder_cell(cell.lengths())) return std::nullopt;
  if (!is_possible_cell(cell)) return refuse_cell(where, cell.lengths(), cell.degrees());
  return cell;
}

std::optional<Cell> checked_cell(const std::string& where, const Vec3& lengths,
                                 const Vec3& degrees) {
  if (is_placeholder_cell(lengths)) return std::nullopt;
  const Cell cell = Cell::from_degrees(lengths, degrees);
  if (!is_possible_cell(cell) || std::ranges::min(lengths) < 0 || std::ranges::min(degrees) < 0 ||
      std::ranges::max(degrees) >= 180) {
    return refuse_cell(where, lengths, degrees);
  }
  return cell;
}

StatedCell declared_cell(const std::string& where, Cell cell, const Vec3& corner,
                         const std::array<bool, 3>& repeats) {
  constexpr double kMadeUpEdge = 20;  // Å
  const auto count = std::ranges::count(repeats, true);
  if (count == 0 && !is_possible_cell(cell)) return {std::nullopt, CellKind::open};
  for (int a = 0; a < 3; ++a) {
    if (repeats[a] || cell.edges[a] != Vec3{}) continue;
    const Vec3 &b = cell.edges[(a + 1) % 3], &c = cell.edges[(a + 2) % 3];
    cell.edges[a] =
        moved({}, b == Vec3{} ? normal_to_edges(c, b) : normal_to_edges(b, c), kMadeUpEdge);
  }
  if (!is_possible_cell(cell)) return {refuse_cell(where, cell.lengths(), cell.degrees())};
  if (!(length_of(corner) <= limits::kCoordinate))
    fail("{}: the cell's corner is not within {:g} Å of zero", where, limits::kCoordinate);
  CellKind kind = CellKind::other;
  if (count == 0) kind = CellKind::open;
  if (count == 2 && !repeats[2]) kind = CellKind::slab;
  if (count == 3) kind = CellKind::periodic;
  return {cell, kind, corner};
}

CellKind kind_of_space_group(std::string_view group, bool is_experimental) {
  std::string symbol = upper(group);
  std::erase_if(symbol, is_blank);
  // The second 1 is Z, in a line whose blanks were squeezed.
  const bool is_trivial = symbol.empty() || is_among(symbol, "1 P1 P11");
  return is_trivial && !is_experimental ? CellKind::simulation : CellKind::crystal;
}

}  // namespace darkfield

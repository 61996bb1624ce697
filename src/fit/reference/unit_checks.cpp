#include "fit/reference/unit_checks.hpp"

#include <fmt/core.h>

#include <cmath>
#include <tuple>
#include <vector>

#include "base/elements.hpp"
#include "base/units.hpp"
#include "fit/bonds.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kSample = 300;

// Sorted distances from an even sample of `from`, times `scale`, to the nearest of `atoms` that is
// not at the same position.
std::vector<double> clearances(std::span<const Vec3> from, double scale,
                               std::span<const Vec3> atoms) {
  std::vector<double> distances;
  for (std::size_t i = 0; i < from.size(); i += ceil_div(from.size(), kSample)) {
    const Vec3 point{scale * from[i][0], scale * from[i][1], scale * from[i][2]};
    double least = Box::kInfinity;
    for (const Vec3& atom : atoms) {
      if (atom != point) least = std::min(least, distance_squared(atom, point));
    }
    distances.push_back(std::sqrt(least));
  }
  std::ranges::sort(distances);
  return distances;
}

// The usual schemes start 1.4 to 2.5 Å from the nearest atom, and stay within 3 to 4 Å.
struct Placement {
  explicit Placement(const std::vector<double>& sorted)
      : near(sorted[sorted.size() / 50]), typical(sorted[sorted.size() / 2]) {}

  bool inside() const { return near < 1; }
  bool far() const { return typical > 3.6; }
  bool usual() const { return near > 1.3 && !far(); }

  double near;
  double typical;
};

struct Surroundings {
  std::size_t bonds = 0;  // to elements up to fluorine
  double nearest = Box::kInfinity;
  std::size_t nearest_atom = 0;
};

// By distance alone, since find_bonds trusts the elements.
Surroundings surroundings_of(std::size_t atom, std::span<const std::uint8_t> elements,
                             std::span<const Vec3> atoms) {
  const double reach = elements[atom] == kHydrogen ? 1.45 : 1.6;
  Surroundings found;
  for (std::size_t j = 0; j < atoms.size(); ++j) {
    if (j == atom || elements[j] == 0) continue;
    const double distance = std::sqrt(distance_squared(atoms[j], atoms[atom]));
    found.bonds += distance < reach && elements[j] <= kFluorine;
    if (distance < found.nearest) found = {found.bonds, distance, j};
  }
  return found;
}

}  // namespace

std::string doubt_about_atoms(std::span<const std::uint8_t> elements, std::span<const Vec3> atoms,
                              bool read_in_bohr) {
  std::vector<Vec3> hydrogens, known;
  double radius = 0;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (elements[i] == 0) continue;
    known.push_back(atoms[i]);
    if (elements[i] == kHydrogen) hydrogens.push_back(atoms[i]);
    radius += covalent_radius(elements[i]);
  }
  // Sites of no element may lie anywhere. Only espot, which is in Bohr, may name no elements.
  if (!known.empty() || !read_in_bohr) atoms = known;
  if (atoms.size() < 2) return "";
  const std::vector<double> bonds = clearances(hydrogens.empty() ? atoms : hydrogens, 1, atoms);
  const double typical = bonds[(bonds.size() - 1) / 2];
  // Hydrogen's bonds are 0.73 to 1.65 Å long, and others under 1.45 times two covalent radii.
  const double longest = hydrogens.empty() ? 2.9 * radius / static_cast<double>(atoms.size()) : 1.7;
  if (read_in_bohr ? typical >= 0.72 : typical >= 0.3 && typical <= longest) return "";
  const char* unit = read_in_bohr ? "Bohr" : "Å";
  return fmt::format(
      "read in {}, the atoms are {:.2f} Å from their neighbours, so they seem to be in {}; convert "
      "them to {}, or set accept=any if they are meant so",
      unit, typical,
      read_in_bohr  ? "Å"
      : typical < 1 ? "nm"
                    : "Bohr",
      unit);
}

std::string doubt_about_elements(std::span<const std::uint8_t> elements,
                                 std::span<const Vec3> atoms) {
  constexpr double kAlone = 2, kShortestBridge = 1.05, kLongestToLight = 1.19;  // Å from a hydrogen
  for (std::size_t i = 0; i < atoms.size() && atoms.size() > 1; ++i) {
    const std::uint8_t element = elements[i];
    if (element != kHydrogen && element != kCarbon && element != kOxygen) continue;
    const auto [bonds, nearest, other] = surroundings_of(i, elements, atoms);
    const std::uint8_t partner = elements[other];
    if (element == kOxygen && bonds > 3)
      return fmt::format("atom {} is an oxygen with {} bonds", i + 1, bonds);
    if (element == kCarbon && bonds == 1 && partner == kOxygen &&
        surroundings_of(other, elements, atoms).bonds > 2)
      return fmt::format("atom {} is a carbon in the place of a carbonyl's oxygen", i + 1);
    // A hydrogen may bridge two atoms, as in diborane or a strong hydrogen bond.
    if (element != kHydrogen ||
        (bonds == 2 && nearest > kShortestBridge && partner != kCarbon && partner != kHydrogen))
      continue;
    if (bonds > 1 || nearest > kAlone)
      return fmt::format("atom {} is a hydrogen with {} bonds", i + 1, bonds);
    if (partner >= kCarbon && partner <= kFluorine && nearest > kLongestToLight)
      return fmt::format("atom {} is a hydrogen with a bond of {:.2f} Å", i + 1, nearest);
  }
  return "";
}

std::string doubt_about_points(std::span<const Vec3> atoms, std::span<const Vec3> points,
                               bool read_in_bohr, bool unit_stated) {
  const Placement as_read(clearances(points, 1, atoms));
  if (as_read.usual()) return "";
  const bool far = as_read.far() && !as_read.inside();
  const std::string seen = fmt::format(
      "{}read in {} its points {} {:.2f} Å {} the atoms",
      unit_stated ? "" : "the file states no unit of length, and ", read_in_bohr ? "Bohr" : "Å",
      far ? "lie about" : "come within", far ? as_read.typical : as_read.near, far ? "from" : "of");
  if (!unit_stated &&
      Placement(clearances(points, read_in_bohr ? 1 / kBohr : kBohr, atoms)).usual()) {
    return fmt::format("{}; they seem to be in {}", seen,
                       read_in_bohr ? "Å: set length_unit=angstrom" : "Bohr: set length_unit=bohr");
  }
  if (const Placement shrunk(clearances(points, kBohr, atoms));
      far && !(read_in_bohr && unit_stated) && shrunk.usual() && shrunk.near < 2) {
    return seen +
           ", as if Bohr had been taken for Å; check their unit, or set accept=any if they are "
           "meant so";
  }
  // Points that are only unusually near or far are judged by how well charges fit them.
  if (!as_read.inside()) return "";
  return seen + "; check that they go with this geometry" +
         (unit_stated ? "" : ", and the order of the columns, or set length_unit=");
}

std::string doubt_about_geometry(std::span<const std::uint8_t> elements,
                                 std::span<const Vec3> atoms, std::span<const Vec3> points) {
  constexpr std::string_view kAdvice = "give the geometry of this conformer and orientation";
  if (const std::optional<Vec3> centre = shell_centre_without_atom(atoms, points)) {
    return fmt::format(
        "points lie on a shell round ({:.2f}, {:.2f}, {:.2f}) Å, where no atom is; {}",
        (*centre)[0], (*centre)[1], (*centre)[2], kAdvice);
  }
  // Only isodensity surfaces come nearer than kUsual, and they are a fifth nearer to polar
  // hydrogens than to others.
  constexpr double kUsual = 1.4, kLeastShare = 0.85, kLeastShareIfNearer = 0.75;
  std::vector<std::pair<double, std::size_t>> hydrogens;
  double heavy = Box::kInfinity;
  std::size_t heavy_atom = 0;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    if (elements[i] == 0) continue;
    double least = Box::kInfinity;
    for (const Vec3& point : points) least = std::min(least, distance_squared(point, atoms[i]));
    if (elements[i] == kHydrogen) {
      hydrogens.emplace_back(std::sqrt(least), i);
    } else if (least < heavy * heavy) {
      std::tie(heavy, heavy_atom) = std::pair(std::sqrt(least), i);
    }
  }
  if (hydrogens.empty()) return "";
  std::ranges::sort(hydrogens);
  const double typical = hydrogens[hydrogens.size() / 2].first;
  const auto [least, atom] = std::min(hydrogens[0], std::pair(heavy, heavy_atom));
  if (least >= kUsual || least >= (typical < kUsual ? kLeastShareIfNearer : kLeastShare) * typical)
    return "";
  return fmt::format(
      "points come within {:.2f} Å of atom {}, but keep {:.2f} Å from most hydrogens; {}", least,
      atom + 1, typical, kAdvice);
}

}  // namespace darkfield

#include "molecule/boundary.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/labels.hpp"
#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "molecule/atoms_stage.hpp"
#include "molecule/gathering.hpp"
#include "molecule/given_cell.hpp"
#include "molecule/wrapping.hpp"

namespace darkfield {
namespace {

constexpr std::size_t kManyMolecules = 8;

double fraction_of(double value) {
  return value - std::floor(value);
}

Cell read_cell(const Options& options) {
  const Place& place = options.place("cell");
  std::string text = options.text("cell");
  std::ranges::replace(text, ',', ' ');
  std::vector<std::string_view> words;
  split_words(text, words);
  std::vector<double> numbers;
  for (const std::string_view word : words) {
    const std::optional<double> number = parse_real(word);
    if (!number || std::abs(*number) > limits::kCoordinate)
      place.fail("cell takes numbers of Å and degrees, not {}", quote(word));
    numbers.push_back(*number);
  }
  try {
    return cell_from_numbers(numbers);
  } catch (const Error& error) {
    place.fail("{}", error.what());
  }
}

// Biomolecules and water have 0.1 atoms in each Å³. Other atoms may be in reduced units.
bool is_too_small(const Cell& cell, std::span<const AtomLabel> labels) {
  const auto is_named = [](const AtomLabel& label) { return is_water(label) || is_protein(label); };
  return static_cast<double>(labels.size()) > 0.5 * cell.volume() &&
         std::ranges::any_of(labels, is_named);
}

// A file may keep a cell that its protein has outgrown, as when subunits were added.
bool is_stale(const Frame& frame, std::span<const AtomLabel> labels) {
  if (is_too_small(frame.cell.value(), labels)) return true;
  return frame.cell_kind == CellKind::simulation &&
         image_overlap(ResidueKind::protein, labels, frame.positions, *frame.cell).share > 0.01;
}

// The quick test for dense systems. It cuts the cell into voxels with room for a dozen atoms each,
// and asks whether nearly all are occupied or, if they are small beside the cell, all of one layer.
bool occupies(const Cell& cell, std::span<const Vec3> positions,
              std::span<const std::uint32_t> atoms) {
  const double side = std::cbrt(12 * cell.volume() / static_cast<double>(atoms.size()));
  const Vec3 counts = moved({}, cell.heights(), 1 / side);
  if (!(std::ranges::min(counts) >= 4)) return false;
  const Size3 size{std::size_t(counts[0]), std::size_t(counts[1]), std::size_t(counts[2])};
  const Matrix3 reciprocal = cell.reciprocal();
  std::vector<bool> is_occupied(volume(size));
  std::array<std::vector<std::size_t>, 3> in_layer;
  for (int a = 0; a < 3; ++a) in_layer[a].resize(size[a]);
  for (const std::uint32_t atom : atoms) {
    Size3 voxel;
    for (int a = 0; a < 3; ++a) {
      const double fraction = fraction_of(dot(reciprocal[a], positions[atom]));
      voxel[a] = std::size_t(fraction * static_cast<double>(size[a])) % size[a];
    }
    if (is_occupied[flatten(voxel, size)]) continue;
    is_occupied[flatten(voxel, size)] = true;
    for (int a = 0; a < 3; ++a) ++in_layer[a][voxel[a]];
  }
  for (int a = 0; a < 3; ++a) {
    const std::size_t across = std::min(size[(a + 1) % 3], size[(a + 2) % 3]);
    if (across >= 20 && 100 * std::ranges::max(in_layer[a]) >= 99 * volume(size) / size[a])
      return true;
  }
  return 100 * std::size_t(std::ranges::count(is_occupied, true)) >= 95 * volume(size);
}

// Some programs keep a crystal's space group on the box of water that they put round it.
bool is_solvated_box(const Frame& frame, std::span<const AtomLabel> labels) {
  const std::size_t hydrogens = std::ranges::count_if(labels, [](const AtomLabel& label) {
    return label.atomic_number == kHydrogen && is_water(label);
  });
  return 5 * hydrogens > 2 * labels.size() &&
         occupies(frame.cell.value(), frame.positions, indices_below(labels.size()));
}

// Whether the water among `atoms` only coats the other molecules, and leaves vacuum beyond.
bool is_water_a_shell(const Structure& structure, const Indices& atoms) {
  constexpr double kThickestShell = 12;  // Å
  constexpr std::size_t kProbes = 10;    // along each edge
  const std::span<const Vec3> positions = structure.positions();
  const Indices solute = those_of(atoms, [&](std::uint32_t i) { return !structure.is_solvent(i); });
  const Indices water =
      those_of(atoms, [&](std::uint32_t i) { return structure.kinds()[i] == ResidueKind::water; });
  if (solute.empty() || water.empty()) return false;
  const AtomTree of_solute(positions, solute, structure.lattice());
  const std::size_t far = std::ranges::count_if(
      water, [&](std::uint32_t i) { return !of_solute.has_near(positions[i], kThickestShell); });
  if (50 * far > water.size()) return false;
  const AtomTree of_all(positions, atoms, structure.lattice());
  const Size3 probes{kProbes, kProbes, kProbes};
  std::size_t empty = 0;
  for (std::size_t i = 0; i < volume(probes); ++i) {
    const auto [a, b, c] = unflatten(i, probes);
    const Vec3 fractions = moved({}, {double(a), double(b), double(c)}, 1.0 / kProbes);
    if (!of_all.has_near(structure.lattice().translation(fractions), structure.contact_reach() - 1))
      ++empty;
  }
  return 10 * empty > volume(probes);
}

// A few chains, or one molecule, that have most of the atoms make a solute even where it touches
// its own image, as it does in the tight box that some programs write by default. If there is one,
// this returns the molecules other than it and the ions.
std::optional<Indices> beside_one_solute(const Structure& structure, const Indices& some) {
  const Lists& molecules = structure.molecules().atoms;
  const auto atoms_in = [&](const Indices& list) {
    std::size_t count = 0;
    for (const std::uint32_t i : list) count += molecules[i].size();
    return count;
  };
  const Indices real = those_of(some, [&](std::uint32_t i) {
    return structure.kinds()[molecules[i][0]] != ResidueKind::ion;
  });
  if (real.empty()) return std::nullopt;
  const Indices small =
      those_of(real, [&](std::uint32_t i) { return !structure.is_polymer(molecules[i][0]); });
  if (real.size() - small.size() < kManyMolecules && 2 * atoms_in(small) < atoms_in(real))
    return small;
  // Ions that were taken out of water along with a molecule are only its counterions.
  const bool from_water = std::ranges::count(structure.kinds(), ResidueKind::water) > 0;
  const std::uint32_t largest =
      std::ranges::max(real, {}, [&](std::uint32_t i) { return molecules[i].size(); });
  const std::size_t size = molecules[largest].size();
  if (size <= 4 || 2 * size <= atoms_in(from_water ? real : some) ||
      std::ranges::min(structure.lattice().cell().heights()) <= 6)
    return std::nullopt;
  return those_of(real, [&](std::uint32_t i) { return i != largest; });
}

// Whether the atoms have no thin neck along `winding`, as a rod has none.
bool is_even_along(const Vec3& winding, std::span<const Vec3> positions, const Indices& atoms) {
  const std::size_t count = std::clamp<std::size_t>(std::size_t(length_of(winding) / 5), 1, 1000);
  std::vector<std::size_t> layers(count);
  for (const std::uint32_t atom : atoms) {
    const double fraction = fraction_of(dot(positions[atom], winding) / dot(winding, winding));
    ++layers[std::size_t(fraction * static_cast<double>(count)) % count];
  }
  return 2 * count * std::ranges::min(layers) >= atoms.size();
}

// Whether the atoms leave no gap of over half the cell along at least two of its edges.
bool is_spread(const Cell& cell, std::span<const Vec3> positions, const Indices& atoms) {
  int edges = 0;
  for (const Vec3& along : cell.reciprocal()) {
    std::vector<double> fractions;
    for (const std::uint32_t i : atoms) fractions.push_back(fraction_of(dot(along, positions[i])));
    std::ranges::sort(fractions);
    fractions.push_back(fractions[0] + 1);
    const auto is_gap = [](double a, double b) { return b - a > 0.501; };
    if (std::ranges::adjacent_find(fractions, is_gap) == fractions.end()) ++edges;
  }
  return edges >= 2;
}

}  // namespace

BoundaryRequest boundary_request(std::span<const Consumer> consumers) {
  BoundaryRequest request;
  const auto ask = [&](Boundary boundary, const Place& place) {
    if (request.boundary.value_or(boundary) != boundary) {
      place.fail("layers that share their atoms share a boundary, and another is set at {}",
                 request.place.text());
    }
    request.boundary = boundary;
    request.place = place;
  };
  for (const Consumer& layer : consumers) {
    if (layer.type.asks == AtomsValue::kAsksPeriodic) {
      request.needs_cell = layer.type.name;
      if (!request.boundary) request.place = layer.options.place();
    }
    if (layer.type.asks == AtomsValue::kAsksSolute) {
      request.needs_solute = layer.type.name;
      ask(Boundary::open, layer.options.place());
    }
    if (find_option(layer.type.options, "boundary") == nullptr) continue;
    for (const Boundary boundary : {Boundary::open, Boundary::periodic, Boundary::slab}) {
      if (layer.options.text("boundary") == name_of(boundary))
        ask(boundary, layer.options.place("boundary"));
    }
  }
  if (request.boundary == Boundary::open && !request.needs_cell.empty())
    request.place.fail("[{}] takes the same atoms, and cannot be open", request.needs_cell);
  return request;
}

FirstCell first_cell(const Options& options, const Frame& frame, std::span<const AtomLabel> labels,
                     const BoundaryRequest& request) {
  if (lower(trim(options.text("cell"))) == "none") return {};
  const bool wants_cell = request.boundary.value_or(Boundary::open) != Boundary::open;
  FirstCell first{frame.cell, frame.cell_kind};
  if (frame.cell && first.kind == CellKind::crystal && is_solvated_box(frame, labels))
    first.kind = CellKind::simulation;
  first.is_crystal = frame.cell && first.kind == CellKind::crystal;
  if (options.given("cell")) {
    first.cell = read_cell(options);
    first.is_given = true;
    if (first.kind != CellKind::slab) first.kind = CellKind::periodic;
    if (is_too_small(*first.cell, labels)) {
      options.place("cell").fail("{} cannot fit in {:.4g} Å³; give the cell in Å, not in nm",
                                 counted(labels.size(), "atom"), first.cell->volume());
    }
  } else if (first.cell && !wants_cell && is_stale(frame, labels)) {
    first.cell.reset();
    first.is_stale = true;
  }
  if (!first.cell) return first;
  if (wants_cell) {
    // The faces of a simulation's cell may have split the molecules of a slab too.
    const bool may_wrap = first.kind == CellKind::simulation || first.kind == CellKind::periodic;
    first.images = may_wrap ? Boundary::periodic : *request.boundary;
  } else if (first.kind == CellKind::slab) {
    first.images = Boundary::slab;
  } else if (first.kind == CellKind::simulation || first.kind == CellKind::periodic ||
             !request.needs_cell.empty()) {
    first.images = Boundary::periodic;
  }
  return first;
}

std::optional<std::string_view> fills_cell(const Structure& structure,
                                           std::span<const std::uint32_t> atoms) {
  const Periodicity& lattice = structure.lattice();
  if (lattice.is_open() || atoms.empty()) return std::nullopt;
  if (occupies(lattice.cell(), structure.positions(), atoms)) return "the atoms fill the cell";
  const Molecules& molecules = structure.molecules();
  Indices some = molecules.holding(atoms);
  if (std::ranges::any_of(some, [&](std::uint32_t i) { return molecules.is_periodic[i]; }))
    return "a molecule is bonded to its own image";
  if (is_water_a_shell(structure, molecules.atoms_of(some))) {
    std::erase_if(some, [&](std::uint32_t i) {
      return structure.kinds()[molecules.atoms[i][0]] == ResidueKind::water;
    });
  }
  const std::optional<Indices> beside = beside_one_solute(structure, some);
  if (beside && beside->size() < kManyMolecules) return std::nullopt;
  if (beside) some = *beside;

  std::vector<Vec3> positions(structure.positions().begin(), structure.positions().end());
  Unwrapper unwrapper(structure, positions, lattice);
  unwrapper.make_whole(some);
  const std::vector<Cluster> clusters = unwrapper.join_clusters(some, true);
  const Indices all = molecules.atoms_of(some);
  for (const Cluster& cluster : clusters) {
    if (cluster.windings.empty()) continue;
    // A micelle that is selected out of its water may graze its own image.
    if (cluster.windings.size() > 1 || atoms.size() == structure.size() ||
        is_even_along(cluster.windings[0], positions, molecules.atoms_of(cluster.molecules)))
      return "the atoms span the cell";
  }
  if (!beside && clusters.size() >= kManyMolecules && 3 * clusters[0].atoms < 2 * all.size() &&
      is_spread(lattice.cell(), positions, all))
    return "the molecules are spread through the cell";
  return std::nullopt;
}

BoundaryChoice choose_boundary(const BoundaryRequest& request, const FirstCell& first,
                               const Structure& structure, std::span<const std::uint32_t> atoms,
                               bool is_picked, const std::string& files) {
  const bool needs_cell = !request.needs_cell.empty();
  if (!first.cell && (needs_cell || request.boundary.value_or(Boundary::open) != Boundary::open)) {
    fail("{}: {}, and {} needs one; give it as cell=a,b,c in Å", files,
         first.is_stale ? "the atoms do not fit in the file's cell" : "there is no cell",
         request.boundary ? fmt::format("boundary={}", name_of(*request.boundary))
                          : fmt::format("[{}]", request.needs_cell));
  }
  if (!request.needs_solute.empty())
    return {Boundary::open, fmt::format("as [{}] always is", request.needs_solute)};
  if (request.boundary) return {*request.boundary, "as asked"};
  if (!first.cell) return {Boundary::open, "as there is no cell"};
  if (needs_cell && first.images == Boundary::slab) return {first.images, "as the file says"};
  if (needs_cell) return {first.images, fmt::format("as [{}] always is", request.needs_cell)};
  if (first.kind == CellKind::crystal) return {Boundary::open, "as the cell is a crystal's"};
  if (first.kind == CellKind::open) return {Boundary::open, "as the file says"};
  if (first.kind == CellKind::other) {
    fail(
        "{}: the cell repeats along other edges than a, b and c, or a and b; exchange its edges, "
        "or set boundary=periodic or boundary=open",
        files);
  }
  const bool is_declared = first.kind != CellKind::simulation;
  BoundaryChoice declared{first.images, first.is_given ? "as cell= says" : "as the file says"};
  if (is_declared && !is_picked) return declared;
  if (const auto how = fills_cell(structure, atoms))
    return {first.images, fmt::format("as {}", *how)};
  // Some atoms of a crystal of single atoms are no solute.
  if (is_declared && structure.bonds().empty()) return declared;
  return {Boundary::open, atoms.size() < structure.size()
                              ? "as a solute is selected out of the cell"
                              : "as the atoms do not fill the cell"};
}

}  // namespace darkfield

// Pairs a fit's potential files with their points and geometries.
#include <map>
#include <numeric>

#include "base/readable.hpp"
#include "fit/io/geometry_files.hpp"
#include "fit/reference/conformers.hpp"
#include "fit/reference/unit_checks.hpp"
#include "io/maps/map_files.hpp"

namespace darkfield {
namespace {

// The index in `others` of each file's partner: the one of the same name, or in the same folder, or
// else at the same place in the list. The lists are equally long.
std::vector<std::size_t> partners(const std::vector<Path>& files, const std::vector<Path>& others) {
  const auto name = [](const Path& path) {
    std::string stem = format_stem(path);
    for (const std::string_view part : {"_esp", "_grid"}) {
      if (const std::size_t at = stem.rfind(part); at != std::string::npos)
        stem.erase(at, part.size());
    }
    return (path.parent_path() / stem).lexically_normal();
  };
  const auto folder = [](const Path& path) { return path.lexically_normal().parent_path(); };
  std::vector<std::size_t> found;
  for (const auto key : {+name, +folder}) {
    std::vector<Path> keys(others.size());
    std::ranges::transform(others, keys.begin(), key);
    std::vector<bool> used(others.size());
    found.clear();
    for (const Path& file : files) {
      std::size_t i = 0;
      for (const Path wanted = key(file); i < keys.size() && (used[i] || keys[i] != wanted);) ++i;
      if (i == keys.size()) break;
      used[i] = true;
      found.push_back(i);
    }
    if (found.size() == files.size()) return found;
  }
  found.resize(files.size());
  std::iota(found.begin(), found.end(), 0);
  return found;
}

}  // namespace

ReferenceSources::ReferenceSources(ReferenceFiles files, Observer& observer)
    : files_(std::move(files)) {
  std::map<Path, Atoms> first_frames;
  for (const Path& file : files_.molecules) {
    read_geometries(file, observer, [&](const Atoms& atoms) {
      Geometry& geometry = geometries_.emplace_back(Geometry{file, atoms.positions, {}, {}});
      for (const AtomLabel& label : atoms.labels) {
        geometry.elements.push_back(label.atomic_number);
        geometry.names.push_back(label.name);
      }
      first_frames.try_emplace(file, atoms);
    });
    const Geometry& last = geometries_.back();
    if (format_extension(file) != ".xyz") continue;
    files_.refuse(file.string(), doubt_about_atoms(last.elements, last.positions, false));
  }
  find_sources();
  const std::optional<std::size_t> naming = naming_geometry();
  match_geometries(naming);
  if (geometries_.empty()) return;
  molecule_file_ = geometries_[naming.value_or(0)].file;
  molecule_ = std::move(first_frames[molecule_file_]);
}

void ReferenceSources::find_sources() {
  std::vector<Path> points, values;
  for (const Path& file : files_.potentials) {
    const EspFile kind = is_map_file(file) ? EspFile::none : esp_file_kind(file);
    if (kind == EspFile::none && !is_map_file(file)) {
      fail(
          "{}: not a potential: expected Gaussian's ESP file, Amber's espot, rows of V x y z, "
          "Psi4's grid files, or a map",
          file.string());
    }
    if (kind == EspFile::counted) {
      fail(
          "{}: a count and then rows of four numbers do not say which column is which; for ORCA's "
          "table, replace the count with the line 'x y z V (bohr)'",
          file.string());
    }
    if (kind == EspFile::values) values.push_back(file);
    if (kind == EspFile::points) {
      points.push_back(file);
    } else {
      sources_.push_back({file, kind});
    }
  }
  if (points.size() != values.size()) {
    const bool lacks_values = points.size() > values.size();
    fail("{}: the file has only {}; add the {} that goes with it",
         (lacks_values ? points : values).back().string(), lacks_values ? "points" : "values",
         lacks_values ? "grid_esp.dat" : "grid.dat");
  }
  const std::vector<std::size_t> order = partners(values, points);
  std::size_t next = 0;
  for (Source& source : sources_) {
    if (source.kind == EspFile::values) source.points = points[order[next++]];
  }
}

// With one geometry more than the potentials need, the one that names the atoms and may add sites:
// the only one that is not from an XYZ file, or else the only one with the most atoms.
std::optional<std::size_t> ReferenceSources::naming_geometry() const {
  const std::size_t given = geometries_.size();
  const std::size_t bare = sources_.size() - std::ranges::count_if(sources_, &Source::has_atoms);
  if (bare == 0 || given == bare || given == sources_.size() || (given != 2 && given != bare + 1))
    return std::nullopt;
  const auto is_named = [](const Geometry& one) { return format_extension(one.file) != ".xyz"; };
  if (std::ranges::count_if(geometries_, is_named) == 1)
    return std::ranges::find_if(geometries_, is_named) - geometries_.begin();
  const auto size = [](const Geometry& one) { return one.positions.size(); };
  const auto largest = std::ranges::max_element(geometries_, {}, size);
  if (std::ranges::count(geometries_, size(*largest), size) > 1 ||
      std::ranges::count(geometries_, largest->file, &Geometry::file) > 1) {
    return std::nullopt;
  }
  return largest - geometries_.begin();
}

// A single geometry serves every potential. Several are paired one to one with all the potentials,
// or with those that have no atoms.
void ReferenceSources::match_geometries(std::optional<std::size_t> naming) {
  std::vector<const Geometry*> given;
  for (std::size_t i = 0; i < geometries_.size(); ++i) {
    if (i != naming) given.push_back(&geometries_[i]);
  }
  std::vector<Source*> takers;
  for (Source& source : sources_) {
    if (!given.empty()) source.geometry = &geometries_[naming.value_or(0)];
    if (!source.has_atoms() || (!naming && given.size() == sources_.size()))
      takers.push_back(&source);
  }
  if (takers.empty()) return;
  if (given.empty())
    fail("{}: the file has no atoms; add the geometry, as an .xyz file", takers[0]->file.string());
  if (given.size() == 1) given.assign(takers.size(), &geometries_[naming == 0U ? 1 : 0]);
  if (given.size() != takers.size()) {
    fail("there are {} geometries for {} without atoms; give one for each", given.size(),
         counted(takers.size(), "potential"));
  }
  std::vector<Path> potentials(takers.size()), molecules(takers.size());
  for (std::size_t i = 0; i < takers.size(); ++i) {
    potentials[i] = takers[i]->file;
    molecules[i] = given[i]->file;
  }
  const std::vector<std::size_t> order = partners(potentials, molecules);
  for (std::size_t i = 0; i < takers.size(); ++i)
    (naming ? takers[i]->nuclei : takers[i]->geometry) = given[order[i]];
}

}  // namespace darkfield

// A fit's reference data: its files, how they pair up, and the conformers streamed from them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/atoms.hpp"
#include "base/geometry.hpp"
#include "base/observer.hpp"
#include "base/units.hpp"
#include "fit/io/esp_files.hpp"

namespace darkfield {

// Merz-Kollman shells round the atoms, on which a map is sampled.
struct Shells {
  std::vector<double> scales{1.4, 1.6, 1.8, 2.0};  // of the atoms' radii, increasing
  double density = 1;                              // points per Å² of each shell
  bool whole_map = false;                          // every point outside the first shell
};

struct ShellSample {
  std::vector<std::size_t> points;  // flat indices of the grid, in order
  double missing = 0;               // the share of the shells that is off the grid
};

// Spreads points evenly over each shell, and takes the grid point nearest to each, so that no value
// is interpolated. A restraint then weighs as much as with a quantum program's own points.
ShellSample sample_shells(const Grid& grid, std::span<const std::uint8_t> elements,
                          std::span<const Vec3> positions, const Shells& shells);

struct ReferenceFiles {
  std::vector<Path> potentials;
  std::vector<Path> molecules;
  bool sites_from_molecule = false;  // even if the potentials come with as many atoms

  // Defaults for what the files do not state.
  std::optional<double> length_unit;  // in Å
  PotentialUnit unit = kPotentialUnits.back();
  double temperature = 298.15;

  Shells shells;
  bool accepts_any = false;

  // Throws `doubt` about `source`, unless it is empty or anything is accepted.
  void refuse(std::string_view source, std::string_view doubt) const {
    if (!doubt.empty() && !accepts_any) fail("{}: {}", source, doubt);
  }
};

class ReferenceSources {
 public:
  struct Geometry {
    Path file;
    std::vector<Vec3> positions;
    std::vector<std::uint8_t> elements;
    std::vector<ShortName> names;
  };
  struct Source {
    Path file;
    EspFile kind;      // none for a map
    Path points = {};  // the grid.dat that goes with a file of values
    const Geometry* geometry = nullptr;
    const Geometry* nuclei = nullptr;  // if the file has none, and `geometry` only names them

    bool has_atoms() const {
      return kind == EspFile::gaussian || kind == EspFile::espot ||
             format_extension(file).starts_with(".cub");
    }
  };

  // Reads the molecule files, but only detects the formats of the potentials.
  ReferenceSources(ReferenceFiles files, Observer& observer);

  const ReferenceFiles& files() const { return files_; }
  const std::vector<Source>& sources() const { return sources_; }
  // The first frame of the file that names the atoms, or no atoms.
  const Atoms& molecule() const { return molecule_; }
  const Path& molecule_file() const { return molecule_file_; }

 private:
  void find_sources();
  std::optional<std::size_t> naming_geometry() const;
  void match_geometries(std::optional<std::size_t> naming);

  ReferenceFiles files_;
  Atoms molecule_;
  Path molecule_file_;
  std::vector<Geometry> geometries_;
  std::vector<Source> sources_;
};

struct Conformer {
  std::string name;  // of its file, for messages
  std::vector<Vec3> sites;
  std::vector<std::uint8_t> elements;  // 0 where unknown
  std::optional<double> total_charge;
  std::vector<Vec3> points;
  std::vector<double> values;     // in Hartree/e
  std::vector<Vec3> nuclei = {};  // that came with the potential, if any did
};

// The index of the nucleus that `site` lies on.
std::optional<std::size_t> nucleus_at(const Vec3& site, std::span<const Vec3> nuclei);

// Reads one conformer at a time. `take` may move from it.
void read_conformers(const ReferenceSources& reference, Observer& observer,
                     const std::function<void(Conformer&)>& take);

}  // namespace darkfield

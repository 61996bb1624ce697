// The files of a fit's reference potential, and which of them go together.
#pragma once

#include <optional>
#include <vector>

#include "base/atoms.hpp"
#include "base/observer.hpp"
#include "base/units.hpp"
#include "fit/io/esp_files.hpp"
#include "fit/reference/shells.hpp"

namespace darkfield {

struct ReferenceFiles {
  std::vector<Path> potentials;
  std::vector<Path> molecules;
  bool sites_from_molecule = false;  // even if the potentials come with as many atoms

  // For what the files do not state.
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
    EspFile kind;  // none for a map
    Path points = {};
    const Geometry* geometry = nullptr;
    const Geometry* nuclei = nullptr;  // if the file has none, and `geometry` only names them

    bool is_cube() const;
    bool has_atoms() const;
  };

  // Reads the molecules, and only looks into the potentials.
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

}  // namespace darkfield

// The radii that make a solute's surface: the files' own, or those of a standard set.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "molecule/atoms_stage.hpp"

namespace darkfield {

// `automatic` is the files' radii, and mbondi2 for atoms that have none there.
enum class RadiusSet { automatic, file, bondi, mbondi, mbondi2 };
std::vector<std::string> radius_set_names();

using ElementRadii = std::map<std::uint8_t, float>;
// From a list such as "Fe:1.3,Ca:1.7".
ElementRadii parse_element_radii(std::string_view text, const Place& place);

struct RadiiChoice {
  RadiusSet set = RadiusSet::automatic;
  ElementRadii elements = {};  // these outrank the set and the files
};

struct AssignedRadii {
  std::vector<float> values;  // Å, for each of the source's atoms
  std::string origin;         // "file", a set's name, or "file and mbondi2"
};

// For a summary, such as "the file's own".
std::string describe_radii(const std::string& origin, const RadiiChoice& choice);

// Throws an Error that names the first atom left without a radius.
AssignedRadii assign_radii(const AtomsValue& source, const RadiiChoice& choice = {});

}  // namespace darkfield

// The files of starting charges that Amber's resp program takes.
#pragma once

#include <optional>
#include <vector>

#include "base/input_file.hpp"

namespace darkfield {

// By its name: an extension such as .qin or .charge, or qin or qout with none of another format.
bool is_charge_list(const Path& path);

struct ChargeList {
  std::vector<std::optional<double>> charges;
  bool by_atom = false;  // from respgen's lines of "CHARGE value atom", which may leave some out
};
// Those lines, a charge for each atom in turn, or PyRESP's .chg.
ChargeList read_charge_list(LineReader& reader);

}  // namespace darkfield

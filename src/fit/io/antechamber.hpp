// The .ac files of Amber's antechamber.
#pragma once

#include "base/atoms.hpp"
#include "base/input_file.hpp"

namespace darkfield {

Atoms read_antechamber(LineReader& reader);

}  // namespace darkfield

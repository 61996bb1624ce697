// The grid that the keys of [grid] give for some atoms.
#pragma once

#include "base/atoms.hpp"
#include "config/options.hpp"

namespace darkfield {

Grid make_grid(const Options& options, const Atoms& atoms);

}  // namespace darkfield

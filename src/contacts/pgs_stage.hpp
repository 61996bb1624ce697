// The settings that the keys of [pgs] give.
#pragma once

#include "config/options.hpp"
#include "contacts/solver/pgs.hpp"

namespace darkfield {

PgsSettings read_pgs_settings(const Options& options, Observer& observer);

}  // namespace darkfield

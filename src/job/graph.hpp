// Which layers feed which.
#pragma once

#include <cstddef>
#include <vector>

#include "job/job.hpp"

namespace darkfield {

// Sets each layer's inputs. A wrong join is an Error that gives both lines.
void connect_layers(Job& job);

}  // namespace darkfield

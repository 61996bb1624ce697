// The program as a whole: every domain that it is built with.
#pragma once

#include "job/registry.hpp"

namespace darkfield {

const Registry& registry();

}  // namespace darkfield

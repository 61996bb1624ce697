// Whether this process is one of several that a launcher started, and joining the others.
#pragma once

#include <memory>
#include <string>

#include "cli/mpi.hpp"

namespace darkfield::cli {

// Both are empty for a process that runs on its own.
struct Launch {
  std::unique_ptr<World> world;
  std::string refusal;  // why the ranks cannot share a job, where there are several and no world
};

Launch join_launch();

}  // namespace darkfield::cli

// The ranks that a launcher such as mpirun started. A build without MPI has mpi_absent.cpp.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "device/ranks.hpp"

namespace darkfield::cli {

struct Outcome {
  int status = 0;
  std::optional<std::string> error = {};
};

class World : public Ranks {
 public:
  // Every rank's last call. Returns the outcome of the first rank that failed, or else `own`.
  virtual Outcome conclude(const Outcome& own) = 0;
};

// Initialises MPI. Null if this program was built without it.
std::unique_ptr<World> join_world();

// Both members are empty for a process that runs on its own.
struct Launch {
  std::unique_ptr<World> world;
  std::string refusal;  // why the ranks cannot share a job, where there are several and no world
};

// Joins the world only if the environment shows that a launcher may have started several ranks.
Launch join_launch();

}  // namespace darkfield::cli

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

// Null if this program was built without MPI.
std::unique_ptr<World> join_world();

}  // namespace darkfield::cli

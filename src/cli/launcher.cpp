// Detects an MPI launcher from its environment variables, and joins its ranks.
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/mpi.hpp"

namespace darkfield::cli {
namespace {

// The environment variables that a launcher sets for each process.
struct Launcher {
  const char* rank;
  const char* count;
  bool counts_one_machine = false;
};

// An MPI's own launcher comes before the scheduler's, whose variables its ranks inherit.
constexpr std::array<Launcher, 11> kLaunchers{{
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"MPIRUN_RANK", "MPIRUN_NPROCS"},
    {"PMI_RANK", "PMI_SIZE"},
    {"PMI_ID", "MPI_LOCALNRANKS", true},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"MP_CHILD", "MP_PROCS"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    {"PALS_RANKID", "PALS_LOCAL_SIZE", true},
    {"ALPS_APP_PE", "PMI_SIZE"},
}};
constexpr Launcher kSrun{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"};

std::optional<std::int64_t> variable_number(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? parse_integer(text) : std::nullopt;
}

// The variable that shows several ranks, as NAME=VALUE, or nothing.
std::string sign_of_several(const Launcher& launcher) {
  for (const auto& [name, alone] : {std::pair{launcher.count, 1}, {launcher.rank, 0}}) {
    if (const auto value = variable_number(name); value > alone)
      return fmt::format("{}={}", name, *value);
  }
  return "";
}

Launch refused(std::string_view sign, std::string_view cause, std::string_view remedy) {
  return {nullptr, fmt::format("this is one of several ranks ({}), and {}, so each would do the "
                               "whole job; {}, or set DARKFIELD_MPI=0 if the ranks have jobs of "
                               "their own",
                               sign, cause, remedy)};
}

// srun with no PMI, under which an MPI may abort as it starts. SLURM_NTASKS is no sign of srun,
// since a batch script has it too. The shell of `srun --pty` is the only task that gets commands.
Launch under_slurm_alone() {
  const std::string sign = sign_of_several(kSrun);
  const bool is_terminal =
      variable_number(kSrun.rank) == 0 && std::getenv("SLURM_PTY_PORT") != nullptr;
  if (sign.empty() || is_terminal) return {};
  return refused(sign, "srun gave them no way to reach each other",
                 "use srun --mpi=pmix with a build from make MPI=1, or srun -n 1");
}

}  // namespace

Launch join_launch() {
  if (variable_number("DARKFIELD_MPI") == 0) return {};
  std::string sign;
  bool may_be_first = false;  // rank 0 of a world whose size only MPI can tell
  for (const Launcher& launcher : kLaunchers) {
    if (!variable_number(launcher.rank)) continue;
    sign = sign_of_several(launcher);
    if (!sign.empty()) break;
    if (variable_number(launcher.count) && !launcher.counts_one_machine) return {};
    may_be_first = true;
  }
  if (sign.empty() && (!may_be_first || variable_number(kSrun.count))) return under_slurm_alone();

  std::unique_ptr<World> world = join_world();
  if (world && world->count() > 1) return {std::move(world), ""};
  if (sign.empty()) return {};
  if (!world)
    return refused(sign, "this program was built without MPI", "build it with make MPI=1");
  return refused(sign, "their launcher is not of the MPI that this program was built with",
                 "start it with that MPI's mpirun");
}

}  // namespace darkfield::cli

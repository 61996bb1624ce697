"""Ranks that cannot share a job refuse it, and a process that is alone runs."""

import pytest
from environments import ONE_MACHINE, WITH_MPI
from programs import execute
from reference import PROGRAM

BATCH = "SLURM_JOB_ID=5 SLURM_NTASKS=8 SLURM_PROCID=0"
SRUN = f"{BATCH} SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=8"
SEVERAL = [
    "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2",
    "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2",
    "PMI_RANK=0 PMI_SIZE=2",
    "PMI_ID=1 MPI_LOCALNRANKS=1",
    "MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=2",
    "PMIX_RANK=1",
    "PMIX_RANK=0 PALS_RANKID=0 PALS_LOCAL_SIZE=4",
    "FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2",
    "ALPS_APP_PE=3",
    SRUN,
    f"{SRUN} PMIX_RANK=0",
    f"{SRUN} PALS_RANKID=0",
    f"{SRUN} SLURM_PROCID=1 SLURM_PTY_PORT=1",
]
ALONE = [
    BATCH,
    f"{BATCH} SLURM_ARRAY_TASK_ID=3",
    f"{SRUN} SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0",
    f"{SRUN} SLURM_STEP_NUM_TASKS=1 PALS_RANKID=0",
    f"{SRUN} SLURM_PTY_PORT=1",
    f"{SRUN} SLURM_PROCID=1 PMI_RANK=0 PMI_SIZE=1",
    f"{SRUN} DARKFIELD_MPI=0",
    "PMI_RANK=1 PMI_SIZE=2 DARKFIELD_MPI=0",
]


@pytest.fixture
def launch(tmp_path, small_pqr):
    def run(program, variables, *words, status=0):
        if not program.exists():
            pytest.skip("MPI is absent")
        env = ONE_MACHINE | {"OMPI_MCA_ess_singleton_isolated": "1"}
        env |= dict(pair.split("=") for pair in variables.split())
        words = words or ["run", "potential", small_pqr, "spacing=2", "-nogpu", "-o", "m.npy"]
        return execute(program, *words, cwd=tmp_path, env=env, status=status)

    return run


@pytest.mark.parametrize("variables", SEVERAL)
def test_a_plain_build_refuses_on_every_rank(launch, tmp_path, variables):
    if "libmpi" in execute("ldd", PROGRAM).stdout:
        pytest.skip("this build has MPI")
    result = launch(PROGRAM, variables, status=2)
    assert list(tmp_path.iterdir()) == []
    assert "make MPI=1" in result.stderr and "DARKFIELD_MPI=0" in result.stderr


@pytest.mark.parametrize(
    ("variables", "cause"),
    [("PMI_RANK=0 PMI_SIZE=2", "launcher is not of the MPI"), (SRUN, "srun --mpi=pmix")],
)
def test_an_mpi_build_refuses_a_launcher_that_it_cannot_join(launch, tmp_path, variables, cause):
    result = launch(WITH_MPI, variables, status=2)
    assert list(tmp_path.iterdir()) == []
    assert cause in result.stderr and "DARKFIELD_MPI=0" in result.stderr


@pytest.mark.parametrize("program", [PROGRAM, WITH_MPI], ids=["plain", "mpi"])
@pytest.mark.parametrize("variables", ALONE)
def test_a_process_that_is_alone_does_the_job(launch, tmp_path, program, variables):
    assert launch(program, variables).stderr == "" and (tmp_path / "m.npy").exists()


def test_each_of_sruns_tasks_can_list_its_own_devices(launch):
    assert "native CPU" in launch(PROGRAM, f"{SRUN} SLURM_PROCID=1", "devices").stdout

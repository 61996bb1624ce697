"""How a trajectory's time falls with the number of MPI ranks."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np

from .common import ROOT, Floats, Json, Session, Unavailable, read_pqr, write_dcd

HELIX = ROOT / "data/helix.pqr"
COPIES = 3  # along each axis
SECONDS = 90  # the target time of the run on one rank
RANKS = (1, 2, 8)


def write_system(folder: Path, frames: int) -> None:
    """A block of helices as block.npy, and frames with Gaussian noise as run.dcd."""
    one, charges = read_pqr(HELIX)
    side = np.ptp(one, axis=0) + 2
    xyz: Floats = np.concatenate([one + side * at for at in np.ndindex(COPIES, COPIES, COPIES)])
    np.save(folder / "block.npy", np.column_stack([xyz, np.tile(charges, COPIES**3)]))
    random = np.random.default_rng(0)
    write_dcd(folder / "run.dcd", frames, lambda _: xyz + random.normal(0, 0.2, xyz.shape))


def run(session: Session, program: Path, ranks: int) -> tuple[float, Json]:
    """The time of the whole command, the launcher's included, and the report."""
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    command += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    command += ["--mca", "btl_vader_single_copy_mechanism", "none"]
    command += ["--mca", "oob_tcp_if_include", "lo", "-n", str(ranks), str(program)]
    command += ["run", "potential", "block.npy", "run.dcd", "spacing=1", "-nogpu", "--threads", "1"]
    command += ["--json", "-q", "-o", f"mean{ranks}.npy"]
    start = time.perf_counter()
    finished = subprocess.run(command, cwd=session.folder, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if "built without MPI" in finished.stderr:
        raise Unavailable("the program has no MPI; make build/darkfield-mpi")
    if finished.returncode != 0:
        raise RuntimeError(finished.stderr)
    return seconds, json.loads(finished.stdout)


def scaling(session: Session) -> None:
    """A trajectory's mean map on 1, 2 and 8 MPI ranks of one thread, as the cores allow."""
    if shutil.which("mpirun") is None:
        raise Unavailable("no mpirun")
    twin = session.program.with_name(session.program.name + "-mpi")
    program = twin if twin.exists() else session.program
    batch = max(RANKS)
    write_system(session.folder, batch)
    run(session, program, 2)  # so that a program without MPI is found out at once
    trial = run(session, program, 1)[1]
    frames = batch * max(1, round(SECONDS / trial["seconds"]["compute"]))
    write_system(session.folder, frames)
    work = f"{trial['atoms']:,} atoms, {frames} frames"
    times: dict[int, tuple[float, float]] = {}
    for ranks in RANKS:
        if ranks > len(os.sched_getaffinity(0)):
            print(f"ranks: {ranks} skipped: there are too few cores")
            continue
        seconds, report = run(session, program, ranks)
        times[ranks] = seconds, report["seconds"]["total"]
        one, many = (np.load(session.folder / f"mean{n}.npy") for n in (1, ranks))
        session.record(
            work,
            f"darkfield, {ranks} x 1 thread",
            seconds,
            speedup=times[1][0] / seconds,
            speedup_after_launch=times[1][1] / times[ranks][1],
            difference=float(np.linalg.norm(many - one) / np.linalg.norm(one)),
        )

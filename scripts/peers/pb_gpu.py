"""Poisson-Boltzmann on the GPU. It needs only numpy and achbp.pqr; the CPU checks its energies."""

import itertools
import time
import warnings
from typing import Any

import numpy as np

from .common import Session, median_seconds, write_dcd
from .forces import module
from .solutes import Solute

SUBUNITS = 5  # of achbp
COPIES = 4  # along each axis
FRAMES = 1000


def one_protein(session: Session, darkfield: Any, solute: Solute) -> None:
    """Each call has new positions, so it builds its surface, and reads its map back."""
    frames = itertools.cycle([solute._replace(xyz=solute.xyz + 0.01 * i) for i in range(3)])
    phi = darkfield.pb(*solute)
    start = time.perf_counter()
    on_cpu = darkfield.pb(*solute, gpu_index=-1)
    session.record(
        "achbp, map and energy", "darkfield, CPU, first call", time.perf_counter() - start
    )
    figures = {
        "points": "x".join(map(str, phi.shape)),
        "iterations": phi.solvation.iterations,
        "energy_off_cpu": abs(phi.solvation_energy / on_cpu.solvation_energy - 1),
        "map_off_cpu": float(np.linalg.norm(phi - on_cpu) / np.linalg.norm(on_cpu)),
    }
    seconds = median_seconds(lambda: darkfield.pb(*next(frames), out=phi), runs=11)
    session.record("achbp, map and energy", "darkfield", seconds, **figures)
    seconds = median_seconds(lambda: darkfield.solvation(*next(frames)), runs=11)
    session.record("achbp, energy", "darkfield", seconds)


def million(session: Session, darkfield: Any, solute: Solute) -> None:
    block = solute.tiled(COPIES)
    work = f"{len(block.q):,} atoms at 0.5 Å"
    phi = darkfield.pb(*block)
    figures = {
        "points": "x".join(map(str, phi.shape)),
        "iterations": phi.solvation.iterations,
        "energy": f"{phi.solvation_energy:.0f}",
    }
    seconds = median_seconds(lambda: darkfield.pb(*block, out=phi), runs=3)
    session.record(f"{work}, map", "darkfield", seconds, **figures)
    seconds = median_seconds(lambda: darkfield.solvation(*block), runs=3)
    session.record(f"{work}, energy", "darkfield", seconds)
    bandwidth(session, darkfield, block)


def bandwidth(session: Session, darkfield: Any, solute: Solute) -> None:
    """What the V-cycle's own kernels move in a second.

    A sweep of one colour, like a restriction, reads or writes ten floats for every two nodes. A
    level has eight of those, or seven if it is the finest. The wide lattice's time counts too.
    """
    solute.write(session.folder / "block.pqr")
    report = session.darkfield("run", "pb", "block.pqr", "-i", darkfield.gpu_index, "--profile")
    spent = {row["name"]: row["seconds"] for row in report["profile"] if row["kind"] == "kernel"}
    nodes, iterations = np.prod(report["solver_grid"]["size"]), report["iterations"]
    seconds = spent["pb_relax"] + spent["pb_restrict"] + spent["pb_small_cycle"]
    rate = float(20 * (7 + 8 / 7) * nodes * (iterations + 1) / seconds / 1e9)
    session.record("its V-cycles", "darkfield", seconds, gb_per_second=f"{rate:.0f}")


def trajectory(session: Session, darkfield: Any, solute: Solute) -> None:
    chain = solute.first(len(solute.q) // SUBUNITS)
    frames = [chain.frame(i) for i in range(FRAMES)]
    work = f"{FRAMES:,} frames of {len(chain.q):,} atoms"

    darkfield.solvation(*chain)
    start = time.perf_counter()
    energies = [darkfield.solvation(xyz, chain.q, chain.radii).energy for xyz in frames]
    seconds = time.perf_counter() - start
    on_cpu = darkfield.solvation(frames[-1], chain.q, chain.radii, gpu_index=-1).energy
    figures = {"frames_per_second": FRAMES / seconds, "off_cpu": abs(energies[-1] / on_cpu - 1)}
    session.record(work, "darkfield, Python", seconds, **figures)

    chain.write(session.folder / "chain.pqr")
    write_dcd(session.folder / "chain.dcd", FRAMES, frames.__getitem__)
    job = ["run", "pb", "chain.pqr", "chain.dcd", "-i", darkfield.gpu_index, "-o", "energies.csv"]
    start = time.perf_counter()
    mean = session.darkfield(*job)["solvation_energy"]
    seconds = time.perf_counter() - start
    figures = {
        "frames_per_second": FRAMES / seconds,
        "off_python": abs(mean / np.mean(energies) - 1),
    }
    session.record(work, "darkfield, whole command", seconds, **figures)


def on_gpu(session: Session) -> None:
    """Poisson-Boltzmann on the GPU: achbp, 1,000 frames of one subunit, and a million atoms."""
    session.gpu()
    darkfield, solute = module(session, 0), Solute.read(session.achbp)
    with warnings.catch_warnings():
        # After a fallback the time would be the CPU's.
        warnings.filterwarnings("error", ".*CPU", darkfield.DarkfieldWarning)
        for measure in one_protein, trajectory, million:
            measure(session, darkfield, solute)

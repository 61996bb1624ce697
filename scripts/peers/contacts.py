"""The constraint solver on the CPU, beside ODE and Siconos."""

import importlib.util
import statistics
from collections.abc import Callable
from functools import partial

import numpy as np

from .common import Session, Unavailable

FEW, MANY = 20, 100
TOLERANCE = 1e-8


def require_modules() -> None:
    """The other comparisons must run without h5py and scipy, so their users are imported late."""
    for name in "h5py", "scipy":
        if importlib.util.find_spec(name) is None:
            raise Unavailable(f"no python3-{name}")


def record_sweeps(
    session: Session, work: str, who: str, rows: int, step: Callable[[int], float]
) -> None:
    """The rate comes from the difference of a long and a short step, which cancels the set-up."""
    few, many = (min(step(sweeps) for _ in range(3)) for sweeps in (FEW, MANY))
    rate = rows * (MANY - FEW) / (many - few)
    session.record(f"{work}, a step of {FEW} sweeps", who, few, row_updates_per_second=rate)


def against_ode(session: Session) -> None:
    """Row updates a second on 10,000 boxes, beside ODE's dWorldQuickStep."""
    require_modules()
    from . import ode, rigid_scenes

    def our_step(sweeps: int) -> float:
        keys = "scene.rows", "tolerance=0", f"sweeps={sweeps}", "-nogpu"
        return float(session.darkfield("run", "contacts", *keys)["seconds"]["compute"])

    scenes = {"columns": rigid_scenes.columns(1000, 10), "wall": rigid_scenes.wall(100, 100)}
    for name, scene in scenes.items():
        rows = 3 * len(scene.contacts)
        world = ode.World(scene)
        record_sweeps(session, name, "ODE, 1 thread", rows, world.step)
        if session.threads > 1:
            world.use_threads(session.threads)
            record_sweeps(session, name, f"ODE, {session.threads} threads", rows, world.step)
        scene.write_rows(session.folder / "scene.rows")
        record_sweeps(session, name, "darkfield", rows, our_step)


def against_siconos(session: Session) -> None:
    """Time to 1e-8 on the FCLib files of --problems, beside Siconos's NSGS, which is given W."""
    require_modules()
    from . import fclib, siconos

    if not session.problems:
        raise Unavailable("no FCLib files; name their folder with --problems")
    ratios = []
    for path in session.problems:
        if (problem := fclib.read(path)) is None:
            continue
        local = problem.local()
        solve = partial(siconos.solve, local, session.folder, TOLERANCE)
        theirs = min((solve() for _ in range(3)), key=lambda answer: answer.seconds)
        command = "run", "contacts", path, f"tolerance={TOLERANCE}", "-nogpu", "-o", "u.npy"
        reports = [session.darkfield(*command) for _ in range(3)]
        ours, seconds = reports[0], min(report["seconds"]["compute"] for report in reports)
        apart = np.linalg.norm(np.load(session.folder / "u.npy") - theirs.u)
        work = path.stem[:34]
        session.record(work, "Siconos", theirs.seconds, sweeps=theirs.sweeps, error=theirs.error)
        figures = {"sweeps": ours["sweeps"], "error": ours["error"]}
        figures["u_apart"] = float(apart / np.linalg.norm(local.q))
        session.record(work, "darkfield", seconds, **figures)
        if theirs.sweeps < siconos.CAP and ours["converged"]:
            ratios.append(theirs.seconds / seconds)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"Siconos's time over ours, on the {len(ratios)} that both solve: {mean:.3g}")

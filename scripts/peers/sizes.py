"""Time against size, for plot_sizes.py: water, with 134 points at 0.5 Å for each atom."""

import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import pytorch, vmd
from .common import Session, Unavailable, median_seconds, read_pqr

MOLECULES_ACROSS = [7, 10, 15, 22, 32, 47, 70]
APART = 3.104  # Å between molecules
TOO_SLOW = 4  # seconds; a series ends after a run this long

Timer = Callable[[Path, int], float]


def write_water(path: Path, across: int) -> None:
    random = np.random.default_rng(across)
    oxygen = (np.indices((across,) * 3).reshape(3, -1).T + 0.5) * APART
    oxygen += random.uniform(-0.3, 0.3, oxygen.shape)
    turns = np.linalg.qr(random.normal(size=(len(oxygen), 3, 3)))[0]
    turns *= random.choice([-1, 1], (len(oxygen), 1, 1))
    shape = np.array([[0, 0, 0], [0.586, 0.757, 0], [0.586, -0.757, 0]])
    with path.open("w") as file:
        for n, (x, y, z) in enumerate((oxygen[:, None] + shape @ turns).reshape(-1, 3)):
            name, q = (("O ", -0.834), ("H1", 0.417), ("H2", 0.417))[n % 3]
            file.write(
                f"ATOM  {n % 99999:5}  {name}  WAT  {n // 3 % 9999:4}    "
                f"{x:8.3f}{y:8.3f}{z:8.3f} {q:7.4f} 1.0000\n"
            )


def measure(session: Session, timers: dict[str, Timer]) -> None:
    for across in MOLECULES_ACROSS:
        path, atoms = session.folder / "water.pqr", 3 * across**3
        side = round(5.12 * atoms ** (1 / 3))
        write_water(path, across)
        for who, timer in list(timers.items()):
            try:
                seconds = timer(path, side)
            except (Unavailable, subprocess.CalledProcessError) as reason:
                print(f"{who}: {reason}")
                del timers[who]
                continue
            session.record(f"water, {side}³", who, seconds, atoms=atoms, threads=session.threads)
            if seconds > TOO_SLOW:
                del timers[who]


def ours(session: Session, index: int, method: str, path: Path, side: int) -> float:
    keys = ["origin=0", f"size={side}", f"method={method}", "-i", index]
    times = [session.darkfield("run", "potential", path, *keys)["seconds"]["compute"]]
    while len(times) < 3 and times[0] < TOO_SLOW:
        times.append(session.darkfield("run", "potential", path, *keys)["seconds"]["compute"])
    return float(np.median(times))


def on_cpu(session: Session) -> None:
    """Time against size on the CPU, beside VMD."""

    def volmap(kind: str, path: Path, side: int) -> float:
        box = f"-minmax {{{{0 0 0}} {{{side / 2} {side / 2} {side / 2}}}}}"
        return vmd.volmap(session, kind, path, f"-res 0.5 {box} -mol top")

    timers: dict[str, Timer] = {
        f"CPU: darkfield {method}": partial(ours, session, -1, method)
        for method in ("fast", "direct")
    }
    timers |= {f"CPU: VMD {kind}": partial(volmap, kind) for kind in ("coulombmsm", "coulomb")}
    measure(session, timers)


def on_gpu(session: Session) -> None:
    """Time against size on the GPU, beside torch.compile."""

    def compiled(path: Path, side: int) -> float:
        axis = np.arange(0, side / 2, 0.5, np.float64)
        forms = pytorch.compiled_sums(*read_pqr(path), [axis] * 3)
        quick = (form for name, form in forms.items() if "default" in name)
        return min(median_seconds(partial(fetch, form), runs=1) for form in quick)

    def fetch(form: Callable[[], Any]) -> None:
        form().cpu()

    session.gpu()
    timers: dict[str, Timer] = {
        f"GPU: darkfield {method}": partial(ours, session, 0, method)
        for method in ("fast", "direct")
    }
    measure(session, timers | {"GPU: torch.compile": compiled})

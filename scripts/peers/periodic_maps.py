"""Periodic maps: a smeared one beside VMD's pmepot, the mean of a long trajectory, and growth."""

import math
import multiprocessing
import os
import re
import subprocess
from pathlib import Path

import numpy as np

from .common import Floats, Session, Unavailable, median_seconds
from .forces import module
from .vmd import KT_PER_E, launcher, read_dx
from .water import System, adk, water_box

EWALD_FACTOR, PMEPOT_KT_PER_E = 0.25, 557.007


def write_pqr(path: Path, system: System) -> None:
    names = np.resize(["OW", "HW1", "HW2"], len(system.charges))
    with path.open("w") as file:
        for i, (name, q) in enumerate(zip(names, system.charges, strict=True)):
            x, y, z = system.frames[0][i]
            label = f"ATOM  {(i + 1) % 100000:5} {name:<4} SOL  {(i // 3 + 1) % 10000:4}    "
            file.write(f"{label}{x:8.3f}{y:8.3f}{z:8.3f} {q:7.4f} 1.0000\n")


def against_pmepot(session: Session) -> None:
    """A smeared map of adk on 84³ points on the CPU, beside VMD's pmepot. It needs --adk."""
    system, size, repeats = adk(session.adk), 84, 40
    write_pqr(session.folder / "adk.pqr", system)
    cell = system.cells[0]
    edges = " ".join("{" + " ".join(map(str, edge)) + "}" for edge in [cell.sum(0) / 2, *cell])
    call = f"pmepot -cell {{{edges}}} -grid {{{size} {size} {size}}} -ewaldfactor {EWALD_FACTOR}"
    call += " -frames all -dxfile vmd.dx -loadmol none"
    # The difference of two runs leaves out pmepot's set-up, and its writing of the map.
    (session.folder / "pmepot.tcl").write_text(
        "package require pmepot\nmol new adk.pqr waitfor all\n"
        f'puts "TOOK [time {{{call}}} 3]"\n'
        + "animate dup top\n" * repeats
        + f'puts "TOOK [time {{{call}}} 3]"\nquit\n'
    )
    text = subprocess.check_output(
        [launcher(), "-dispdev", "text", "-e", "pmepot.tcl"],
        cwd=session.folder,
        env=os.environ | {"VMDFORCECPUCOUNT": str(session.threads), "VMDNOCUDA": "1"},
        stdin=subprocess.DEVNULL,
        text=True,
    )
    one, more = map(float, re.findall(r"TOOK ([\d.]+)", text))
    peer = 1e-6 * (more - one) / repeats

    darkfield = module(session, -1)
    keys = {"cell": cell, "smearing": 1 / (math.sqrt(2) * EWALD_FACTOR)}
    xyz, q = system.frames[0], system.charges
    indices = np.random.default_rng(0).integers(0, size, (500, 3))

    def error(values: Floats, origin: Floats) -> float:
        points = origin + indices / size @ cell
        exact = darkfield.potential(xyz, q, points=points, method="direct", **keys)
        return float(np.linalg.norm(values[tuple(indices.T)] - exact) / np.linalg.norm(exact))

    work = "adk, smeared, 84³, a frame"
    theirs = read_dx(session.folder / "vmd.dx")[1] * KT_PER_E / PMEPOT_KT_PER_E
    session.record(work, "VMD pmepot", peer, error=error(theirs, cell.sum(0) / 2 / size))
    ours = median_seconds(lambda: darkfield.potential(xyz, q, size=size, **keys), runs=21)
    values = darkfield.potential(xyz, q, size=size, **keys)
    figures = {"error": error(np.asarray(values), values.origin), "speedup": peer / ours}
    session.record(work, "darkfield", ours, **figures)


def long_trajectory(session: Session) -> None:
    """1,000 XTC frames of 98,304 atoms to a mean map on the GPU. OpenMM writes the XTC."""
    session.gpu()
    try:
        from openmm import Vec3, app, unit
    except ImportError:
        raise Unavailable("no OpenMM") from None
    system, frames = water_box(32, frames=10), 1000
    write_pqr(session.folder / "water.pqr", system)
    topology = app.Topology()
    residue = topology.addResidue("SOL", topology.addChain())
    for _ in system.charges:
        topology.addAtom("X", None, residue)
    topology.setPeriodicBoxVectors(system.cells[0] / 10)
    ten = app.XTCFile(str(session.folder / "ten.xtc"), topology, 1.0)
    for xyz, cell in zip(system.frames, system.cells, strict=True):
        edges = [Vec3(*edge) for edge in cell / 10] * unit.nanometer
        ten.writeModel(xyz / 10 * unit.nanometer, periodicBoxVectors=edges)
    (session.folder / "water.xtc").write_bytes((session.folder / "ten.xtc").read_bytes() * 100)

    for keys in ([], ["spacing=1"], ["spacing=1", "smearing=2.83"]):
        command = ["run", "potential", "water.pqr", "water.xtc", *keys, "-o", "mean.mrc"]
        seconds = median_seconds(lambda own=command: session.darkfield(*own), runs=3)  # type: ignore[misc]
        work = f"1,000 frames, {' '.join(keys) or 'defaults'}"
        session.record(work, "darkfield", seconds, frames_per_second=frames / seconds)


def time_one_size(session: Session, side: int, device: int) -> tuple[int, float, float]:
    """The atoms, the seconds of a repeated call, and the megabytes that the calls add at most."""
    darkfield, system = module(session, device), water_box(side, frames=1)
    darkfield.coulomb(system.frames[0][:999], system.charges[:999], system.cells[0], method="fast")
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    arguments = system.frames[0], system.charges, system.cells[0]
    seconds = median_seconds(lambda: darkfield.coulomb(*arguments), runs=3)
    return len(system.charges), seconds, megabytes("VmHWM") - before


def growth(session: Session) -> None:
    """The time and the host's memory for forces on water, up to ten million atoms."""
    try:
        device = 0 if session.gpu() else -1
    except Unavailable:
        device = -1
    for side in (32, 69, 150):
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            atoms, seconds, memory = fresh.apply(time_one_size, (session, side, device))
        who = f"darkfield, {'CPU' if device < 0 else 'GPU'}"
        session.record(f"{atoms:,} atoms of water", who, seconds, more_megabytes=memory)


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 976.6

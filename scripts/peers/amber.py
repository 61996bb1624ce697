"""Two-stage RESP beside AmberTools' resp, which must be on the PATH."""

import shutil
import subprocess
from pathlib import Path

import numpy as np

from .common import Floats, Session, Unavailable, median_seconds

BOHR = 0.529177210903
PER_UNIT = 4  # atoms in each CH(OH) of a chain


def chain(atoms: int, random: np.random.Generator) -> Floats:
    """A zigzag of CH(OH) units, in Å, a little different on each call."""
    unit = np.array([[0, 0.44, 0], [0, 1.07, 0.89], [0, 1.27, -1.17], [0, 2.2, -0.93]])
    units = [unit * [1, (-1) ** i, 1] + [1.26 * i, 0, 0] for i in range(atoms // PER_UNIT)]
    xyz: Floats = np.vstack(units) + random.normal(0, 0.02, (atoms, 3))
    return xyz


def espot(atoms: int, points: int, seed: int) -> str:
    """The potential of charges that lie a little off the atoms, at points 1.7 to 3 Å from those."""
    random = np.random.default_rng(seed)
    xyz = chain(atoms, random)
    trials = random.uniform(xyz.min(0) - 3, xyz.max(0) + 3, (5 * points, 3))
    nearest = np.min([np.linalg.norm(trials - atom, axis=1) for atom in xyz], axis=0)
    at = trials[(nearest > 1.7) & (nearest < 3)][:points]
    sources = xyz + random.normal(0, 0.05, xyz.shape)
    charges = np.tile([0.15, 0.05, -0.6, 0.4], atoms // PER_UNIT)
    values = BOHR / np.linalg.norm(at[:, None] - sources, axis=2) @ charges
    lines = [f"{atoms:5}{len(at):5}"]
    lines += [" " * 17 + "{:16.7E}{:16.7E}{:16.7E}".format(*atom) for atom in xyz / BOHR]
    rows = np.column_stack([values, at / BOHR]).tolist()
    lines += [" {:16.7E}{:16.7E}{:16.7E}{:16.7E}".format(*row) for row in rows]
    return "\n".join(lines) + "\n"


def control(atoms: int, conformers: int, stage: int) -> str:
    """The second stage freezes the hydroxyl groups."""
    keys = "iqopt = 1, qwt = 0.0005" if stage == 1 else "iqopt = 2, qwt = 0.001"
    held = 0 if stage == 1 else -99
    unit = f"    6    0\n    1    0\n    8{held:5}\n    1{held:5}\n"
    molecule = f"    1.0\nchain\n    0{atoms:5}\n{unit * (atoms // PER_UNIT)}\n"
    text = f"chain\n &cntrl\n nmol = {conformers}, {keys}\n &end\n{molecule * conformers}\n"
    for atom in range(1, atoms + 1) if conformers > 1 else []:
        pairs = [f"{m + 1:5}{atom:5}" for m in range(conformers)]
        text += f"{conformers:5}\n"
        text += "".join("".join(pairs[i : i + 8]) + "\n" for i in range(0, conformers, 8))
    return text + "\n"


def write_inputs(folder: Path, atoms: int, conformers: int, points: int) -> list[str]:
    with open(folder / "esp.dat", "w") as file:
        file.writelines(espot(atoms, points, seed) for seed in range(conformers))
    for stage in (1, 2):
        (folder / f"stage{stage}.in").write_text(control(atoms, conformers, stage))
    return ["train", "resp", "esp.dat", "stage1.in", "stage2.in", "-nogpu", "-o", "fit.mol2"]


def compare(session: Session, atoms: int, conformers: int, points: int) -> None:
    arguments = write_inputs(session.folder, atoms, conformers, points)

    def amber() -> None:
        for stage in (1, 2):
            files = ["-i", f"stage{stage}.in", "-q", f"q{stage - 1}", "-t", f"q{stage}"]
            subprocess.run(["resp", "-O", "-e", "esp.dat", *files], cwd=session.folder, check=True)

    work = f"{atoms} atoms, {conformers} x {points:,} points"
    runs = 15 if atoms < 100 else 3
    session.record(work, "AmberTools resp", median_seconds(amber, runs))
    theirs = np.array((session.folder / "q2").read_text().split()[:atoms], float)
    difference = np.abs(theirs - session.darkfield(*arguments)["charges"]).max()
    seconds = median_seconds(lambda: session.darkfield(*arguments), runs)
    session.record(work, "darkfield", seconds, largest_difference_e=float(difference))


def fits(session: Session) -> None:
    """Whole commands for both stages of RESP, beside AmberTools' resp."""
    if shutil.which("resp") is None:
        raise Unavailable("AmberTools' resp is not on the PATH")
    for size in [(8, 1, 400), (24, 1, 1000), (16, 2, 5000), (60, 5, 5000), (200, 2, 10_000)]:
        compare(session, *size)


def peak_memory(session: Session) -> None:
    """RESP of 200 atoms with 1 to 50 conformers of 10,000 points."""
    for conformers in (1, 5, 50):
        arguments = write_inputs(session.folder, 200, conformers, 10_000)
        seconds, peak = session.peak(*arguments)
        work = f"200 atoms, {conformers} x 10,000 points"
        session.record(work, "darkfield", seconds, peak_mb=peak)

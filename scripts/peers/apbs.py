"""Poisson-Boltzmann on the CPU, beside APBS. Both solve in the default medium of the job pb."""

import itertools
import re
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .common import APBS, BARNASE, ROOT, Floats, Json, Session, Unavailable
from .solutes import Solute
from .vmd import read_dx

SALINE = "sdie 78.54 ion charge 1 conc 0.15 radius 2 ion charge -1 conc 0.15 radius 2"
SPACINGS = (1.0, 0.7, 0.5, 0.35)
TURNS = 3
COLOURS = {"darkfield": "#1f5fbf", "APBS mol": "#c0392b", "APBS smol": "#e69138"}


def launcher() -> str:
    if (found := shutil.which("apbs")) is None:
        raise Unavailable("no APBS")
    return found


def calculation(solute: Solute, points: Floats, sides: Floats, surface: str, rest: str) -> str:
    """An ELEC block as pdb2pqr writes them, which focuses from 1.7 times the molecule's size."""
    coarse = np.maximum(1.7 * solute.box()[1], sides)
    dime, cglen, fglen = (" ".join(f"{n:g}" for n in row) for row in (points, coarse, sides))
    return (
        f"elec mg-auto dime {dime} cglen {cglen} fglen {fglen} cgcent mol 1 fgcent mol 1\n"
        f"mol 1 lpbe bcfl sdh pdie 2 srfm {surface} chgm spl2 sdens 10 srad 1.4 swin 0.3\n"
        f"temp 298.15 calcenergy total calcforce no {rest} end\n"
    )


def write_deck(session: Session, body: str) -> None:
    (session.folder / "apbs.in").write_text(f"read mol pqr solute.pqr end\n{body}quit\n")


def interpolated(path: Path, points: Floats) -> Floats:
    origin, values = read_dx(path)
    with path.open() as file:
        steps = np.array(re.findall(r"^delta (\S+) (\S+) (\S+)", file.read(4000), re.M), float)
    part, whole = np.modf((points - origin) / steps.diagonal())
    total = np.zeros(len(points))
    for corner in itertools.product((0, 1), repeat=3):
        weights = np.where(corner, part, 1 - part).prod(axis=1)
        total += weights * values[tuple((whole.astype(int) + corner).T)]
    return total


def whole_commands(session: Session) -> None:
    """achbp's map and energy on the CPU, beside APBS's map alone on 193x193x161 points."""
    apbs, solute = launcher(), Solute.read(session.achbp)
    shutil.copy(session.achbp, session.folder / "solute.pqr")
    points, sides = np.array([193, 193, 161]), solute.box()[1] + 20
    block = partial(calculation, solute, points, sides, rest=f"{SALINE} write pot dx apbs")
    write_deck(session, block("smol"))
    job = ["run", "pb", "solute.pqr", "-nogpu", "-o", "ours.dx"]
    report = session.darkfield(*job)
    # By turns, so that both meet the same load.
    runs = [(session.peak_of(apbs, "apbs.in"), session.peak(*job)) for _ in range(3)]
    (theirs, their_peak), (ours, our_peak) = np.median(runs, axis=0).tolist()

    surface = solute.accessible_points(20_000)
    our_values = interpolated(session.folder / "ours.dx", surface)

    def correlation() -> str:
        their_values = interpolated(next(session.folder.glob("apbs*.dx")), surface)
        return f"{np.corrcoef(our_values, their_values)[0, 1]:.5f}"

    # The timed deck has pdb2pqr's smoothed surface, smol. Ours is the sharp one, mol.
    with_smol = correlation()
    write_deck(session, block("mol"))
    session.run(apbs, "apbs.in")
    spacing = float((sides / (points - 1)).min())
    session.record(
        "achbp, map", "APBS", theirs, peak_mb=their_peak, points="193x193x161", spacing=spacing
    )
    session.record(
        "achbp, map and energy",
        "darkfield",
        ours,
        peak_mb=our_peak,
        points="x".join(map(str, report["grid"]["size"])),
        energy=f"{report['solvation_energy']:.0f}",
        speedup=theirs / ours,
        memory_share=our_peak / their_peak,
        correlation_with_smol=with_smol,
        correlation_with_mol=correlation(),
    )


def apbs_energy(session: Session, surface: str, solute: Solute, spacing: float) -> float:
    """In water less in the solute's own medium, on the least grid that leaves 4 Å all round."""
    points = 32 * np.ceil((solute.box()[1] + 8) / spacing / 32) + 1
    block = partial(calculation, solute, points, spacing * (points - 1), surface)
    write_deck(session, block(SALINE) + block("sdie 2") + "print elecEnergy 1 - 2 end\n")
    printed = session.run(launcher(), "apbs.in").stdout
    return float(re.findall(r"Global net ELEC energy = (\S+)", printed)[0])


def our_report(session: Session, *keys: str) -> Json:
    return session.darkfield("run", "pb", "solute.pqr", "-nogpu", *keys)


def our_energy(session: Session, _: Solute, spacing: float) -> float:
    return float(our_report(session, f"spacing={spacing}")["solvation_energy"])


def cases(session: Session) -> Iterator[tuple[str, Solute, float]]:
    """Each with its true energy: the sphere's is exact, and a protein's is extrapolated."""
    sys.path.insert(0, str(ROOT / "tests/support"))
    from kirkwood import scattered

    sphere = scattered()
    yield "Kirkwood's sphere", Solute(*sphere.atoms()), float(sphere.energy())
    for path in APBS / "bem/test_proteins/1ajj.pqr", BARNASE:
        solute = Solute.read(path)
        solute.write(session.folder / "solute.pqr")
        limit = our_report(session, "spacing=0.25", "extrapolate=1")["extrapolated"]
        print(f"{path.stem} tends to {limit['solvation_energy']:.1f} ± {limit['error']:.1f} kJ/mol")
        yield path.stem, solute, limit["solvation_energy"]


def error_against_time(session: Session) -> None:
    """Solvation energies by whole commands at four spacings, beside APBS. Draws pb_error.png."""
    launcher()
    solvers: dict[str, Callable[[Solute, float], float]] = {
        "darkfield": partial(our_energy, session),
        "APBS mol": partial(apbs_energy, session, "mol"),
        "APBS smol": partial(apbs_energy, session, "smol"),
    }
    first = len(session.rows)
    for name, solute, truth in cases(session):
        for spacing, (who, solve) in itertools.product(SPACINGS, solvers.items()):
            times, errors = [], []
            for turned in map(solute.turned, range(TURNS)):
                turned.write(session.folder / "solute.pqr")
                start = time.perf_counter()
                errors.append(100 * (solve(turned, spacing) / truth - 1))
                times.append(time.perf_counter() - start)
            session.record(
                name,
                who,
                statistics.median(times),
                spacing=spacing,
                error_percent=float(np.sqrt(np.mean(np.square(errors)))),
                scatter_percent=float(np.ptp(errors)),
            )
    draw(session.rows[first:], session.plots / "pb_error.png")


def draw(rows: list[Json], path: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise Unavailable("no matplotlib to draw the plot") from None
    names = list(dict.fromkeys(row["work"] for row in rows))
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    panels = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for name, axes in zip(names, panels, strict=True):
        for who, colour in COLOURS.items():
            own = [row for row in rows if (row["work"], row["who"]) == (name, who)]
            points = [(row["seconds"], row["error_percent"]) for row in own]
            axes.loglog(*zip(*points, strict=True), "o-", color=colour, label=who)
            for row, point in zip(own, points, strict=True):
                style = {"textcoords": "offset points", "fontsize": 7, "color": colour}
                axes.annotate(f"{row['spacing']:g} Å", point, (4, 3), **style)
        axes.set(title=name, xlabel="seconds for the whole command")
        axes.margins(0.2, 0.1)
        axes.grid(alpha=0.3)
    panels[0].set(ylabel=f"error of the energy in %, RMS of {TURNS} turns")
    panels[0].legend()
    figure.savefig(path, dpi=110)

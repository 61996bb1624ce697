"""Periodic systems for the comparisons: boxes of water, and adenylate kinase in solution."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .common import Floats, Unavailable

WATER = np.array([[0, 0, 0], [0.7570, 0.5859, 0], [-0.7570, 0.5859, 0]])
STEP = 3.104  # Å between molecules


@dataclass
class System:
    name: str
    frames: list[Floats]
    cells: list[Floats]  # edges by rows
    charges: Floats
    bonds: NDArray[np.int64]


def water_box(side: int, frames: int = 4) -> System:
    """side³ molecules near lattice points, turned anew in each frame of a changing cube."""
    from scipy.spatial.transform import Rotation

    random = np.random.default_rng(side)
    sites = np.indices((side,) * 3).reshape(3, -1).T + 0.5
    positions, cells = [], []
    for _ in range(frames):
        step = STEP * random.uniform(0.998, 1.002)
        turns = Rotation.from_quat(random.normal(size=(len(sites), 4))).as_matrix()
        centres = sites * step + random.uniform(-0.25, 0.25, sites.shape)
        positions.append((centres[:, None] + WATER @ turns).reshape(-1, 3))
        cells.append(np.eye(3) * side * step)
    oxygens = 3 * np.arange(len(sites))
    bonds = np.concatenate([np.c_[oxygens, oxygens + 1], np.c_[oxygens, oxygens + 2]])
    charges = np.tile([-0.834, 0.417, 0.417], len(sites))
    return System(f"{len(charges):,} atoms of water", positions, cells, charges, bonds)


def adk(folder: Path | None) -> System:
    """MDAnalysis's test system, 47,681 atoms in a dodecahedron, from adk_oplsaa.tpr and .xtc."""
    if folder is None:
        raise Unavailable("no --adk")
    try:
        import MDAnalysis
    except ImportError:
        raise Unavailable("no MDAnalysis") from None
    universe = MDAnalysis.Universe(folder / "adk_oplsaa.tpr", folder / "adk_oplsaa.xtc")
    steps = [(s.positions.astype(float), s.triclinic_dimensions) for s in universe.trajectory]
    waters = universe.select_atoms("resname SOL").indices.reshape(-1, 4)
    pairs = np.concatenate([universe.bonds.indices, *(waters[:, [0, k]] for k in (1, 2, 3))])
    bonds = np.unique(np.sort(pairs), axis=0).astype(np.int64)
    frames, cells = [xyz for xyz, _ in steps], [cell.astype(float) for _, cell in steps]
    return System("adk", frames, cells, universe.atoms.charges.astype(float), bonds)

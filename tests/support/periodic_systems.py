"""Small simulations with known charges, written as a PSF and a DCD whose cell changes."""

from dataclasses import dataclass

import numpy as np
from periodic_reference import SKEWED, WATER, waters, write_psf
from reference import write_dcd
from wrapped_systems import cell_sites, wrapped

# O comes before C, so a bond that is written "C O" runs against the file's order.
GLYCINE = (
    "GLY",
    {"N": -0.47, "HN": 0.31, "CA": 0.16, "O": -0.51, "C": 0.51},
    ["N HN", "N CA", "CA C", "C O"],
)
GLYCINE_XYZ = np.array([[0, 0, 0], [0, -1, 0], [1.2, 0.8, 0], [2.4, -1.1, 0.3], [2.5, 0.1, 0]])
LIPID = ("POPC", {"N": 0.6, "P": -0.6, "C2": 0}, [])
ION = ("POT", {"POT": 1}, [])


@dataclass
class Simulation:
    q: np.ndarray
    frames: np.ndarray  # as the DCD rounds them
    cells: np.ndarray
    residues: np.ndarray  # of each atom, from 1
    bonds: np.ndarray
    files = ("a.psf", "a.dcd")

    def neighbours(self, most=3):
        """Whether two atoms are at most so many bonds apart."""
        step = np.eye(len(self.q))
        step[tuple(self.bonds.T)] = step[tuple(self.bonds.T[::-1])] = 1
        return np.linalg.matrix_power(step, most) > 0

    def excluded(self, kind):
        """[target atom, source atom]"""
        if kind == "residue":
            return self.residues[:, None] == self.residues
        return self.neighbours({"none": 0, "bonded": 3, "molecule": 16}[kind])


def write_simulation(folder, residues, frames, cells):
    """Each atom is wrapped into its cell, so molecules are split."""
    q, bonds = write_psf(folder / "a.psf", residues)
    frames = np.array([wrapped(f, c) for f, c in zip(frames, cells, strict=True)])
    write_dcd(folder / "a.dcd", frames, cells)
    numbers = np.repeat(np.arange(len(residues)) + 1, [len(atoms) for _, atoms, _ in residues])
    return Simulation(q, frames.astype("f4").astype(float), np.array(cells), numbers, bonds)


def solvated_peptide(folder, frames=5, ions=1):
    """Three glycines, which drift through a face of the cell, then the ions and some water."""
    random = np.random.default_rng(2)
    peptide = np.vstack([GLYCINE_XYZ + np.array([3.7 * i + 7.5, 6, 7]) for i in range(3)])
    sites = cell_sites(SKEWED, (4, 3, 4))
    images = np.vstack([peptide, peptide - SKEWED[0]])
    sites = sites[np.linalg.norm(sites[:, None] - images, axis=2).min(axis=1) > 2.8]
    first = np.vstack([peptide, sites[:ions], waters(sites[ions:], random)])
    linked = (*GLYCINE[:2], [*GLYCINE[2], "-C N"])
    residues = [GLYCINE, linked, linked, *[ION] * ions, *[WATER] * (len(sites) - ions)]
    cells = [SKEWED * (1 + 0.01 * i * np.array([1, -0.5, 0.7])) for i in range(frames)]
    moved = [first + np.array([0.9 * i, 0, 0]) for i in range(frames)]
    moved += random.normal(0, 0.03, (frames, *first.shape))
    return write_simulation(folder, residues, moved, cells)


def bilayer(folder, half=9.0, height=60.0, frames=7, centre=55.0):
    """Lipids whose P lie `half` from a centre that drifts, in water. Returns the centres too."""
    random = np.random.default_rng(3)
    cell = np.array([[16, 0, 0], [5, 15, 0], [2, -3, height]])
    cells = [cell * [1 - 0.01 * i, 1 - 0.01 * i, 1 + 0.005 * i] for i in range(frames)]
    centres, lipids, count = centre + 4.0 * np.arange(frames), 16, 120
    sides = np.resize([1, -1], lipids)
    moved = []
    for middle in centres:
        depths = np.outer(sides, [half + 1, half, half - 3]).ravel()
        heads = np.repeat(random.uniform(0, 15, (lipids, 2)), 3, axis=0)
        heads = np.column_stack([heads, depths + random.normal(0, 0.2, 3 * lipids)])
        oxygens = random.uniform([0, 0, half + 2], [15, 15, height - half - 2], (count, 3))
        moved.append(np.vstack([heads, waters(oxygens, random)]) + np.array([0, 0, middle]))
    return write_simulation(folder, [LIPID] * lipids + [WATER] * count, moved, cells), centres

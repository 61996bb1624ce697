"""Molecules with radii for the Poisson-Boltzmann comparisons: turned, tiled and in motion."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from .common import Floats, Unavailable, read_spheres


class Solute(NamedTuple):
    xyz: Floats
    q: Floats
    radii: Floats

    @staticmethod
    def read(path: Path) -> "Solute":
        if not path.exists():
            raise Unavailable(f"no {path}")
        return Solute(*read_spheres(path))

    def write(self, path: Path) -> None:
        with path.open("w") as file:
            for i, (x, y, z, q, radius) in enumerate(np.column_stack(self).tolist()):
                label = f"ATOM  {i + 1:5} C    UNK  {i // 16 + 1:4}   "
                file.write(f"{label} {x:10.5f} {y:10.5f} {z:10.5f} {q:8.4f} {radius:7.4f}\n")

    def box(self) -> tuple[Floats, Floats]:
        """The centre and the sides of the box round the spheres."""
        low = (self.xyz - self.radii[:, None]).min(axis=0)
        high = (self.xyz + self.radii[:, None]).max(axis=0)
        return (low + high) / 2, high - low

    def first(self, count: int) -> "Solute":
        return Solute(*(values[:count] for values in self))

    def turned(self, seed: int) -> "Solute":
        turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
        return self._replace(xyz=self.xyz @ (turn * np.linalg.det(turn)))

    def tiled(self, copies: int) -> "Solute":
        """`copies` along each axis, whose boxes touch."""
        shifts = self.box()[1] * np.indices((copies,) * 3).reshape(3, -1).T
        xyz = (shifts[:, None] + self.xyz).reshape(-1, 3)
        return Solute(xyz, np.tile(self.q, len(shifts)), np.tile(self.radii, len(shifts)))

    def frame(self, number: int) -> Floats:
        """Bent by long waves of about 1 Å, and shaken by 0.05 Å, so that no surface repeats."""
        random = np.random.default_rng(number)
        phases = self.xyz @ random.normal(0, 0.05, (3, 4)) + random.uniform(0, 2 * np.pi, 4)
        bend: Floats = np.sin(phases) @ random.normal(0, 0.4, (4, 3))
        return self.xyz + bend + random.normal(0, 0.05, self.xyz.shape)

    def accessible_points(self, count: int, probe: float = 1.4) -> Floats:
        """Those of `count` random points on the atoms' grown spheres that no other one covers."""
        random = np.random.default_rng(0)
        atoms, ways = random.integers(len(self.q), size=count), random.normal(size=(count, 3))
        grown = self.radii + probe
        points = self.xyz[atoms] + ways * (grown[atoms] / np.linalg.norm(ways, axis=1))[:, None]
        free = [(((self.xyz - p) ** 2).sum(axis=1) > grown**2 - 1e-6).all() for p in points]
        return np.array(points[free])

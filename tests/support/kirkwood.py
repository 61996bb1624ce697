"""Charges in a dielectric sphere in salt water: Kirkwood's series, and Born's ion.

Lengths are in Å, energies in kJ/mol and potentials in kT/e. The equation is the linear one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

COULOMB = 1389.35457644  # e²/Å
GAS_CONSTANT = 8.314462618e-3  # kJ/mol/K
MOLAR = 6.02214076e-4  # ions in a cubic Å
ORDERS = np.arange(120)


@dataclass(frozen=True)
class Medium:
    """The fields are keys of [pb], with its defaults: `vars(medium)` gives them."""

    solute_dielectric: float = 2
    dielectric: float = 78.54
    ionic_strength: float = 0.15
    ion_radius: float = 2
    temperature: float = 298.15

    @property
    def kt(self):
        return GAS_CONSTANT * self.temperature

    @property
    def kappa(self):
        bjerrum = COULOMB / (self.dielectric * self.kt)
        return np.sqrt(8 * np.pi * bjerrum * MOLAR * self.ionic_strength)

    def arguments(self):
        return [f"{key}={value}" for key, value in vars(self).items()]


SALINE = Medium()


def born(charge, radius, medium=SALINE):
    """The solvation energy of one central charge, with Debye and Hückel's term for the salt."""
    cloud = medium.kappa / (1 + medium.kappa * (radius + medium.ion_radius))
    water = (1 / medium.solute_dielectric - 1 / medium.dielectric) / radius
    return -COULOMB * charge**2 / 2 * (water + cloud / medium.dielectric)


def bessel_ratios(x):
    """x k[n+1](x) / k[n](x) for each order n, along a new last axis. It is 2n + 1 at x = 0."""
    ratios = [1 + np.asarray(x, float)]
    for n in ORDERS[1:]:
        ratios.append(2 * n + 1 + x * x / ratios[-1])
    return np.stack(ratios, -1)


class Sphere:
    """`charges` has rows of x, y, z and q, measured from the sphere's `centre`."""

    def __init__(self, radius, charges, medium=SALINE, centre=(0, 0, 0)):
        rows = np.array(charges, float)
        self.radius, self.medium, self.centre = radius, medium, np.array(centre, float)
        self.offsets, self.q = rows[:, :3], rows[:, 3]

    def atoms(self):
        """xyz, q and radii: the sphere as an atom without charge, then the charges as points."""
        xyz = self.centre + np.vstack([np.zeros(3), self.offsets])
        return xyz, np.append(0, self.q), np.append(self.radius, np.zeros_like(self.q))

    def pqr(self):
        return "".join(
            f"ATOM  {i + 1:5} C    SPH     1 {x:11.6f} {y:11.6f} {z:11.6f} {q:9.5f} {radius:7.4f}\n"
            for i, ((x, y, z), q, radius) in enumerate(zip(*self.atoms(), strict=True))
        )

    def energy(self):
        """Against a uniform solute_dielectric without salt."""
        return self.shares().sum()

    def shares(self):
        """Of each of `atoms`: half its charge times the reaction potential there."""
        return np.append(0, self.q * self._series(self.offsets) / 2)

    def potential(self, points):
        """Anywhere. A point on a charge does not feel that charge's own Coulomb term."""
        at = np.reshape(points, (-1, 3)) - self.centre
        apart = np.linalg.norm(at[:, None] - self.offsets, axis=-1)
        direct = COULOMB / self.medium.solute_dielectric / np.where(apart < 1e-4, np.inf, apart)
        total = self._series(at) + (np.linalg.norm(at, axis=1) <= self.radius) * (direct @ self.q)
        return total.reshape(np.shape(points)[:-1]) / self.medium.kt

    def _series(self, at):
        """In kJ/mol/e: inside the sphere the reaction potential, and outside it the whole."""
        r = np.linalg.norm(at, axis=1)
        radial, total = self._radial(r), np.zeros(len(at))
        for offset, q in zip(self.offsets, self.q, strict=True):
            out = np.linalg.norm(offset)
            cosines = np.clip(at @ offset / np.maximum(r * out, 1e-30), -1, 1)
            total += q * (radial * legvander(cosines, ORDERS[-1])) @ (out / self.radius) ** ORDERS
        return COULOMB * total / (self.medium.solute_dielectric * self.radius)

    def _radial(self, r):
        """For each distance and order, the response to a source of (a/r)^(n+1).

        It is A (r/a)^n in the sphere, B (r/b)^n + C (a/r)^(n+1) in the shell without ions, and
        D k[n](κr) / k[n](κb) beyond. The rows below match potential and flux at a, then at b.
        """
        medium, n = self.medium, ORDERS
        a, b = self.radius, self.radius + medium.ion_radius
        inner, outer = medium.solute_dielectric, medium.dielectric
        at_b, shrink = bessel_ratios(medium.kappa * b), (a / b) ** n
        rows = [
            [-1, shrink, 1, 0, 1],
            [-inner * n, outer * n * shrink, -outer * (n + 1), 0, -inner * (n + 1)],
            [0, 1, shrink * a / b, -1, 0],
            [0, n, -(n + 1) * shrink * a / b, at_b - n, 0],
        ]
        system = np.array([[entry + 0.0 * n for entry in row] for row in rows]).transpose(2, 0, 1)
        A, B, C, D = np.linalg.solve(system[..., :4], system[..., 4:])[..., 0].T

        r = r[:, None]
        within, shell, beyond = np.minimum(r, a), np.clip(r, a, b), np.maximum(r, b)
        steps = bessel_ratios(medium.kappa * beyond[:, 0]) / at_b * b / beyond
        decay = np.exp(medium.kappa * (b - beyond)) * b / beyond * np.cumprod(steps, 1) / steps
        return np.select(
            [r <= a, r <= b],
            [A * (within / a) ** n, B * (shell / b) ** n + C * (a / shell) ** (n + 1)],
            D * decay,
        )


def scattered(count=6, radius=5.0, depth=1.5, seed=0, **more):
    """A sphere with charges of either sign in random directions, all at one depth."""
    random = np.random.default_rng(seed)
    directions = random.normal(size=(count, 3))
    offsets = (radius - depth) * directions / np.linalg.norm(directions, axis=1)[:, None]
    charges = np.resize([1, -1, 1, 0.5], count)
    return Sphere(radius, np.column_stack([offsets.round(3), charges]), **more)

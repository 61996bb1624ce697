"""The energies of a Poisson-Boltzmann solve. All are in kJ/mol."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Limit:
    """An energy extrapolated to zero spacing, and an estimate of its error."""

    energy: float
    error: float


@dataclass(frozen=True, eq=False)
class Binding:
    """The complex less its two parts. Each atom's `shares`, and the `limit`, are of the total."""

    solvation: float
    coulomb: float
    total: float
    shares: NDArray[np.float64] = field(repr=False)
    limit: Limit | None


@dataclass(frozen=True, eq=False)
class Solvation:
    """The polar solvation energy, against a uniform solute_dielectric without salt.

    It is the sum of the atoms' `shares` and of `salt_energy`, which is 0 for the linear equation.
    `spacing` is the solver's, in Å.
    """

    energy: float
    shares: NDArray[np.float64] = field(repr=False)
    salt_energy: float
    binding: Binding | None
    limit: Limit | None
    spacing: float
    iterations: int

"""A molecule in salt water, by the Poisson-Boltzmann equation."""

import math
from collections.abc import Sequence
from ctypes import c_void_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import Values, assignments, charged, floats, numbers, output, positions, typed
from ._calls import Handle
from ._energies import Binding, Limit, Solvation
from ._errors import UsageError
from ._kept import Kept
from ._library import Energies, Grid, c
from ._map import Map, filled

_kept = Kept("df_pb")


def _partner(binding: ArrayLike | None, atoms: int) -> NDArray[np.int64]:
    if binding is None:
        return np.empty(0, np.int64)
    if isinstance(binding, str):
        raise UsageError(
            "arrays have no names to select by: give binding as one partner's indices or mask, "
            'or call run("pb", file, binding=...)'
        )
    chosen = numbers("binding", binding)
    if chosen.dtype == bool and chosen.shape == (atoms,):
        chosen = np.flatnonzero(chosen)
    if chosen.size == 0:
        raise UsageError("binding has no atoms")
    if chosen.dtype.kind not in "iu" or chosen.ndim != 1:
        raise UsageError(
            f"binding must be a list of indices, or {atoms} booleans, "
            f"not {chosen.dtype} of shape {chosen.shape}"
        )
    return np.require(chosen, np.int64, ["C", "A"])


def _limit(pair: Sequence[float]) -> Limit | None:
    return None if math.isnan(pair[0]) else Limit(*pair)


class _Problem:
    """Checked arguments, and the handle that solves them."""

    def __init__(
        self,
        atoms: tuple[NDArray[Any], NDArray[Any]],
        radii: ArrayLike,
        binding: ArrayLike | None,
        keys: dict[str, object],
    ) -> None:
        if isinstance(radii, str):
            raise UsageError(
                'radii must be numbers; for a standard set, call run("pb", file, radii=...)'
            )
        self.arrays = *atoms, floats("radii", radii)
        self.count = len(atoms[1])
        if (shape := self.arrays[2].shape) != (self.count,):
            raise UsageError(f"radii must have shape ({self.count},), like q, not {shape}")
        self.partner = _partner(binding, self.count)
        self.handle: Handle = _kept.get(assignments(keys))

    def load(self, grid: Grid | None) -> None:
        def set_all(pb: c_void_p) -> int:
            arrays = (word for array in self.arrays for word in typed(array))
            return int(
                c.df_pb_set_partner(pb, self.partner.size, self.partner.ctypes.data)
                or c.df_pb_set_atoms(pb, self.count, *arrays, grid)
            )

        self.handle.call(set_all)

    def solve(self) -> Solvation:
        got, shares = Energies(), np.empty((2, self.count))
        binds = self.partner.size > 0
        outputs = got, shares[0].ctypes.data, shares[1].ctypes.data if binds else None
        _kept.compute(self.handle, c.df_pb_solve, *outputs)
        solvation, coulomb, total = got.binding
        binding = Binding(solvation, coulomb, total, shares[1], _limit(got.binding_limit))
        return Solvation(
            energy=got.energy,
            shares=shares[0],
            salt_energy=got.salt_energy,
            binding=binding if binds else None,
            limit=_limit(got.limit),
            spacing=got.spacing,
            iterations=got.iterations,
        )


def solvation(
    xyz: ArrayLike,
    q: ArrayLike,
    radii: ArrayLike,
    *,
    binding: ArrayLike | None = None,
    **keys: object,
) -> Solvation:
    """The energies that `pb` gives, without the cost of a map."""
    problem = _Problem(charged(xyz, q), radii, binding, keys)
    problem.load(None)
    return problem.solve()


def pb(
    xyz: ArrayLike,
    q: ArrayLike,
    radii: ArrayLike,
    *,
    points: ArrayLike | None = None,
    binding: ArrayLike | None = None,
    out: Values | None = None,
    **keys: object,
) -> Map:
    """The potential of a molecule in salt water, with its `solvation_energy` and `solvation`.

    `xyz` has shape (atoms, 3); it and `radii` are in Å, and the charges `q` in e. `keys` are those
    of [grid] and [pb], such as ionic_strength=0.05 or nonlinear=True. `binding` is one partner's
    atoms, as indices or a mask. With `points` of shape (..., 3), the result has shape (...) and no
    grid. It is written in `out`, if given. A solve that does not converge raises ConvergenceError.
    """
    problem = _Problem(charged(xyz, q), radii, binding, keys)
    place: dict[str, Any]
    if points is None:
        problem.load(grid := Grid())
        values, place = output(out, tuple(grid.size)), {"solvation": problem.solve()}
        _kept.compute(problem.handle, c.df_pb_on_grid, grid, values.ctypes.data)
        place |= {"origin": grid.origin[:], "spacing": grid.spacing[:], "axes": np.eye(3)}
    else:
        at = positions(points)
        problem.load(None)
        values, place = output(out, at.shape[:-1]), {"solvation": problem.solve()}
        _kept.compute(
            problem.handle, c.df_pb_at_points, values.size, *typed(at), values.ctypes.data
        )
    return filled(values, out, place)

"""The Coulomb potential on a grid or at points, and the energy and forces at the atoms."""

from ctypes import c_double, c_void_p
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import Values, assignments, charged, floats, output, positions, typed
from ._errors import UsageError
from ._kept import Kept
from ._library import BONDS, EXCLUDED, Grid, c
from ._map import Map, filled

_kept = Kept("df_potential")


def _cell(cell: ArrayLike | None) -> NDArray[np.float64]:
    if cell is None:
        return np.empty(0)
    edges = floats("cell", cell, np.float64)
    if edges.shape not in ((3,), (6,), (9,), (3, 3)):
        raise UsageError(f"cell must have shape (3,), (6,) or (3, 3), not {edges.shape}")
    return edges


def _pairs(name: str, pairs: ArrayLike | None) -> NDArray[np.int64]:
    indices = np.asarray(() if pairs is None else pairs)
    if indices.size and (indices.dtype.kind not in "iu" or indices.shape[1:] != (2,)):
        raise UsageError(f"{name} must be whole numbers of shape (pairs, 2)")
    return np.require(indices, np.int64, ["C", "A"])


def _load(
    handle: c_void_p,
    atoms: tuple[NDArray[Any], NDArray[Any]],
    cell: NDArray[np.float64],
    kind: int,
    pairs: NDArray[np.int64],
    grid: Grid | None,
) -> int:
    """Sets all that a handle keeps from its last use. Returns the first status that is not 0."""
    xyz, q = atoms
    return int(
        c.df_potential_set_cell(handle, cell.size, cell.ctypes.data)
        or c.df_potential_set_pairs(handle, kind, pairs.size // 2, pairs.ctypes.data)
        or c.df_potential_set_atoms(handle, len(q), *typed(xyz), *typed(q), grid)
    )


@overload
def potential(
    xyz: ArrayLike,
    q: ArrayLike,
    *,
    cell: ArrayLike | None = None,
    points: None = None,
    out: Values | None = None,
    **keys: object,
) -> Map: ...
@overload
def potential(
    xyz: ArrayLike,
    q: ArrayLike,
    *,
    cell: ArrayLike | None = None,
    points: ArrayLike,
    out: Values | None = None,
    **keys: object,
) -> Values: ...
def potential(
    xyz: ArrayLike,
    q: ArrayLike,
    *,
    cell: ArrayLike | None = None,
    points: ArrayLike | None = None,
    out: Values | None = None,
    **keys: object,
) -> Values:
    """The potential of charges `q`, in e, at positions `xyz`, of shape (atoms, 3) in Å.

    It is periodic in a `cell`: three lengths, those and three angles in degrees, or three edges as
    rows. `keys` are those of [grid] and [coulomb], such as spacing=0.5 or units="V". The result is
    a Map, or with `points` of shape (..., 3) an array of shape (...). It is written in `out`, if
    given.
    """
    atoms = charged(xyz, q)
    handle = _kept.get(assignments(keys))
    grid = Grid() if points is None else None
    handle.call(_load, atoms, _cell(cell), EXCLUDED, _pairs("", None), grid)

    if points is not None:
        points = positions(points)
        values = output(out, points.shape[:-1])
        if values.size:
            _kept.compute(
                handle, c.df_potential_at_points, values.size, *typed(points), values.ctypes.data
            )
        return values

    assert grid is not None
    values, axes = output(out, tuple(grid.size)), np.eye(3)
    if cell is not None:
        handle.call(c.df_potential_grid_axes, axes.ctypes.data)
    _kept.compute(handle, c.df_potential_on_grid, grid, values.ctypes.data)
    return filled(values, out, {"origin": grid.origin[:], "spacing": grid.spacing[:], "axes": axes})


@dataclass(frozen=True, eq=False)
class AtAtoms:
    """What the atoms feel. The energy and virial are in `units` times e; forces, that per Å."""

    energy: float
    potentials: Values
    forces: Values
    virial: NDArray[np.float64]


def coulomb(
    xyz: ArrayLike,
    q: ArrayLike,
    cell: ArrayLike | None = None,
    *,
    exclude: str | ArrayLike | None = None,
    bonds: ArrayLike | None = None,
    **keys: object,
) -> AtAtoms:
    """The energy, potentials, forces and virial of charges, open or in a `cell`, as in `potential`.

    `exclude` lists pairs of atoms to leave out, with shape (pairs, 2). Or it is "bonded" or
    "molecule", and `bonds` lists the bonded pairs. `keys` are those of [coulomb].
    """
    atoms = charged(xyz, q)
    if isinstance(exclude, str):
        keys["exclude"], exclude = exclude, None
    if exclude is not None and bonds is not None:
        raise UsageError('bonds are for exclude="bonded" or "molecule", not for a list of pairs')
    pairs = (
        (EXCLUDED, _pairs("exclude", exclude)) if bonds is None else (BONDS, _pairs("bonds", bonds))
    )
    edges, energy, virial = _cell(cell), c_double(), np.empty((3, 3))
    values, forces = np.empty(len(atoms[1]), np.float32), np.empty(atoms[0].shape, np.float32)

    def load_and_sum(handle: c_void_p) -> int:
        outputs = values.ctypes.data, forces.ctypes.data, energy, virial.ctypes.data
        return _load(handle, atoms, edges, *pairs, None) or c.df_potential_at_atoms(
            handle, *outputs
        )

    _kept.compute(_kept.get(assignments(keys)), load_and_sum)
    return AtAtoms(energy.value, values, forces, virial)

"""The Coulomb potential on a grid or at points, and the energy and forces at the atoms."""

import threading
from collections.abc import Callable
from ctypes import c_double, c_void_p
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import assignments, floats, texts
from ._calls import Handle
from ._errors import UsageError
from ._library import BONDS, DOUBLE, EXCLUDED, FLOAT, Grid, c, gpu_index
from ._map import Map, placed

Values = NDArray[np.float32]
MOST_KEPT = 4


class _Kept(threading.local):
    """This thread's LRU cache of df_potentials, by device and keys."""

    def __init__(self) -> None:
        self.handles: dict[tuple[object, ...], Handle] = {}

    def get(self, keys: list[str]) -> Handle:
        name = (gpu_index.value, *sorted(keys))
        handle = self.handles.pop(name, None)
        self.handles[name] = handle or Handle(
            c.df_potential_create, c.df_potential_free, texts(keys)
        )
        if len(self.handles) > MOST_KEPT:
            del self.handles[next(iter(self.handles))]
        return self.handles[name]

    def compute(self, handle: Handle, function: Callable[..., int], *arguments: object) -> None:
        """Evicts a handle that warned, so that later calls do not inherit its slower fallback."""
        if handle.call(function, *arguments):
            self.handles = {name: own for name, own in self.handles.items() if own is not handle}


_kept = _Kept()


def _typed(array: NDArray[Any]) -> tuple[int, int]:
    return array.ctypes.data, FLOAT if array.dtype == np.float32 else DOUBLE


def _output(out: Values | None, shape: tuple[int, ...]) -> Values:
    if out is None:
        return np.empty(shape, np.float32)
    if not (
        isinstance(out, np.ndarray)
        and out.dtype == np.float32
        and out.shape == shape
        and out.flags.carray
    ):
        raise UsageError(f"out must be a writable, contiguous float32 array of shape {shape}")
    return np.asarray(out)


def _atoms(xyz: ArrayLike, q: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    xyz, q = floats("xyz", xyz), floats("q", q)
    if q.ndim != 1 or xyz.shape != (len(q), 3):
        raise UsageError(
            f"xyz and q must have shapes (atoms, 3) and (atoms,), not {xyz.shape} and {q.shape}"
        )
    return xyz, q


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
        or c.df_potential_set_atoms(handle, len(q), *_typed(xyz), *_typed(q), grid)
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
    atoms = _atoms(xyz, q)
    handle = _kept.get(assignments(keys))
    grid = Grid() if points is None else None
    handle.call(_load, atoms, _cell(cell), EXCLUDED, _pairs("", None), grid)

    if points is not None:
        points = floats("points", points)
        if points.shape[-1:] != (3,):
            raise UsageError(f"points must have shape (..., 3), not {points.shape}")
        values = _output(out, points.shape[:-1])
        if values.size:
            _kept.compute(
                handle, c.df_potential_at_points, values.size, *_typed(points), values.ctypes.data
            )
        return values

    assert grid is not None
    values, axes = _output(out, tuple(grid.size)), np.eye(3)
    if cell is not None:
        handle.call(c.df_potential_grid_axes, axes.ctypes.data)
    _kept.compute(handle, c.df_potential_on_grid, grid, values.ctypes.data)
    result = placed(values, {"origin": grid.origin[:], "spacing": grid.spacing[:], "axes": axes})
    if isinstance(out, Map):
        vars(out).update(vars(result))
    return result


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
    atoms = _atoms(xyz, q)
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

"""The Coulomb potential on a grid or at points."""

import threading
from collections.abc import Callable
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import assignments, floats, texts
from ._calls import Handle
from ._errors import UsageError
from ._library import DOUBLE, FLOAT, Grid, c, gpu_index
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


@overload
def potential(
    xyz: ArrayLike, q: ArrayLike, *, points: None = None, out: Values | None = None, **keys: object
) -> Map: ...
@overload
def potential(
    xyz: ArrayLike, q: ArrayLike, *, points: ArrayLike, out: Values | None = None, **keys: object
) -> Values: ...
def potential(
    xyz: ArrayLike,
    q: ArrayLike,
    *,
    points: ArrayLike | None = None,
    out: Values | None = None,
    **keys: object,
) -> Values:
    """The potential of charges `q`, in e, at positions `xyz`, of shape (atoms, 3) in Å.

    `keys` are those of [grid] and [coulomb], such as spacing=0.5 or units="V". The result is a Map,
    or with `points` of shape (..., 3) an array of shape (...). It is written in `out`, if given.
    """
    xyz, q = floats("xyz", xyz), floats("q", q)
    if q.ndim != 1 or xyz.shape != (len(q), 3):
        raise UsageError(
            f"xyz and q must have shapes (atoms, 3) and (atoms,), not {xyz.shape} and {q.shape}"
        )
    handle = _kept.get(assignments(keys))
    grid = Grid() if points is None else None
    handle.call(c.df_potential_set_atoms, len(q), *_typed(xyz), *_typed(q), grid)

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
    values = _output(out, tuple(grid.size))
    _kept.compute(handle, c.df_potential_on_grid, grid, values.ctypes.data)
    result = placed(values, {"origin": grid.origin[:], "spacing": grid.spacing[:]})
    if isinstance(out, Map):
        vars(out).update(vars(result))
    return result

"""An ndarray subclass that carries its grid's origin, spacing and axes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._energies import Solvation
from ._errors import UsageError

# Besides ufuncs, the functions whose result has a value for each point of their arguments.
POINTWISE = frozenset(
    "where select clip copy round around nan_to_num isclose zeros_like ones_like full_like".split()
)
# Functions that pair their arguments' points, and functions whose result is on no grid.
PAIRING = frozenset("allclose corrcoef cov dot vdot".split())
SORTING = frozenset("sort unique partition".split())
BASIC_INDEX = (int, np.integer, slice, type(None), type(...))
UNCOPIED = ("_part", "solvation")
UPRIGHT = np.eye(3)
UPRIGHT.flags.writeable = False


class _Place(NamedTuple):
    """A grid, and the indices that cut a part out of it, one after another.

    `cuts` is None for a part that was masked, reshaped, transposed or reduced.
    """

    origin: NDArray[np.float64]
    spacing: NDArray[np.float64]
    shape: tuple[int, ...]
    cuts: tuple[Any, ...] | None = ()
    axes: NDArray[np.float64] = UPRIGHT

    @property
    def steps(self) -> Any:
        return self.spacing[:, None] * self.axes

    def agrees_with(self, other: "_Place") -> bool:
        """True for any two parts of one grid (finite differences), or the same points of two."""
        slack = 1e-3 * self.spacing
        drift = abs(self.origin - other.origin)
        drift += abs(self.steps - other.steps).sum(axis=0) * max(self.shape)
        if self.shape == other.shape and (drift <= slack).all():
            return True
        if self.cuts is None or other.cuts is None:
            return False
        pairs = ((self.along(axis), other.along(axis), slack[axis]) for axis in range(3))
        return all(a.shape == b.shape and (abs(a - b) <= most).all() for a, b, most in pairs)

    def along(self, axis: int) -> Any:
        """One coordinate of each point."""
        pairs = zip(self.steps[:, axis], np.indices(self.shape, sparse=True), strict=False)
        offsets = sum(step * index for step, index in pairs if step)
        values = np.broadcast_to(self.origin[axis] + offsets, self.shape)
        for cut in self.cuts or ():
            values = values[cut]
        return values

    def __str__(self) -> str:
        text = f"{self.shape} points from {self.origin.tolist()} at {self.spacing.tolist()} Å"
        return text if (self.axes == UPRIGHT).all() else f"{text} along {self.axes.tolist()}"


class Map(np.ndarray[Any, np.dtype[np.float32]]):
    """Point [i, j, k] lies at origin + (spacing * (i, j, k)) @ axes, in Å.

    The rows of `axes` are unit vectors: x, y and z, or the directions of a periodic cell's edges.

    Copies, casts, pickles and the results of arithmetic keep these attributes. Slices and
    transposes have no origin. Combining maps on different grids raises UsageError, and so does
    combining slices of them at different points.

    A map from `pb` also has `solvation`, which copies, casts and pickles keep. Arithmetic does not.
    """

    origin: NDArray[np.float64]
    spacing: NDArray[np.float64]
    axes: NDArray[np.float64] = UPRIGHT
    solvation: Solvation

    @property
    def solvation_energy(self) -> float:
        """In kJ/mol, for a map from `pb`."""
        return self.solvation.energy

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, Map) and (place := _place_of(source)) is not None:
            vars(self)["_part"] = place._replace(cuts=None)

    def __getitem__(self, index: Any) -> Any:
        _common_place((self, index))
        part, place = np.asarray(self)[index], _place_of(self)
        if place is None or not isinstance(part, np.ndarray):
            return part
        axes = index if isinstance(index, tuple) else (index,)
        is_basic = all(isinstance(axis, BASIC_INDEX) for axis in axes)
        cuts = (*place.cuts, index) if is_basic and place.cuts is not None else None
        return placed(part, {"_part": place._replace(cuts=cuts)})

    def __setitem__(self, index: Any, values: Any) -> None:
        _common_place((self[index], values))
        np.asarray(self)[index] = values

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **keys: Any) -> Any:
        like = _common_place((inputs, *keys.values()))
        result = getattr(ufunc, method)(*_plain(inputs), **_plain(keys))
        if method != "__call__" or ufunc.signature:
            return result if "out" in keys else _somewhere_on(result, like)
        results = result if isinstance(result, tuple) else (result,)
        outs = keys.get("out", (None,) * len(results))
        kept = tuple(
            _placed_like(made, like) if out is None else out
            for made, out in zip(results, outs, strict=True)
        )
        return kept if isinstance(result, tuple) else kept[0]

    def __array_function__(self, function: Any, types: Any, args: Any, keys: Any) -> Any:
        maps = list(_maps_in((args, *keys.values())))
        pointwise = function.__name__ in POINTWISE
        # Parts of any grids may be pooled, or laid side by side.
        pairs = pointwise or function.__name__ in PAIRING
        like = _common_place([one for one in maps if pairs or hasattr(one, "origin")])
        result = super().__array_function__(function, types, args, keys)
        if function.__name__ in SORTING:
            return _plain(result)
        return _placed_like(result, like) if pointwise else result

    def __reduce__(self) -> tuple[Any, ...]:
        return placed, (np.asarray(self), vars(self))

    def astype(self, *args: Any, **keys: Any) -> Any:
        return placed(np.asarray(self).astype(*args, **keys), vars(self))

    def copy(self, order: Any = "C") -> "Map":
        return placed(np.asarray(self).copy(order), vars(self))

    def __copy__(self) -> "Map":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Map":
        return self.copy()


def placed(values: NDArray[np.float32], place: dict[str, Any]) -> Map:
    """Pickles name this function, so it keeps its name and its module."""
    result = np.asarray(values).view(Map)
    vars(result).update(
        {name: value if name in UNCOPIED else np.array(value) for name, value in place.items()}
    )
    return result


def filled(values: NDArray[np.float32], out: object, place: dict[str, Any]) -> Map:
    """The result of a call that wrote `values`. If `out` is a Map, it takes the new place too."""
    result = placed(values, place)
    if isinstance(out, Map):
        vars(out).clear()
        vars(out).update(vars(result))
    return result


def _maps_in(value: Any) -> Iterator[Map]:
    if isinstance(value, Map):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _maps_in(item)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return np.asarray(value) if isinstance(value, Map) else value


def _place_of(one: Map) -> _Place | None:
    if hasattr(one, "origin"):
        return _Place(one.origin, one.spacing, one.shape, axes=one.axes)
    return vars(one).get("_part")


def _common_place(arguments: Any) -> Map | None:
    """The map whose place a result takes, a whole one first; None if one has no place."""
    maps = list(_maps_in(arguments))
    places = [place for one in maps if (place := _place_of(one)) is not None]
    for other in places[1:]:
        if not places[0].agrees_with(other):
            raise UsageError(
                f"the maps are on different grids, {places[0]} and {other}; "
                "compute both with the same origin=, spacing= and size="
            )
    if not maps or len(maps) != len(places):
        return None
    for one, place in zip(maps, places, strict=True):
        if place.cuts is None and one.size == max(other.size for other in maps):
            return one
    return max(maps, key=lambda one: (hasattr(one, "origin"), one.size))


def _somewhere_on(result: Any, like: Map | None) -> Any:
    place = None if like is None else _place_of(like)
    if place is None or not isinstance(result, np.ndarray):
        return result
    return placed(result, {"_part": place._replace(cuts=None)})


def _placed_like(result: Any, like: Map | None) -> Any:
    if like is None or type(result) not in (np.ndarray, Map) or result.shape != like.shape:
        return result
    return placed(result, {key: item for key, item in vars(like).items() if key != "solvation"})

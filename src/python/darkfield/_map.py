"""An array that knows where its points lie."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError

# Besides ufuncs, the functions whose result has a value for each point of their arguments.
POINTWISE = frozenset(
    "where select clip copy round around nan_to_num isclose zeros_like ones_like full_like".split()
)


class _Place(NamedTuple):
    """A grid, and the indices that cut a part out of it, one after another."""

    origin: NDArray[np.float64]
    spacing: NDArray[np.float64]
    shape: tuple[int, ...]
    cuts: tuple[Any, ...] = ()

    def agrees_with(self, other: "_Place") -> bool:
        """Parts of one grid do, as in a finite difference, and so do the same points of two."""
        slack = 1e-3 * self.spacing
        drift = abs(self.origin - other.origin)
        drift += abs(self.spacing - other.spacing) * max(self.shape)
        if self.shape == other.shape and (drift <= slack).all():
            return True
        pairs = ((self.along(axis), other.along(axis), slack[axis]) for axis in range(3))
        return all(a.shape == b.shape and (abs(a - b) <= most).all() for a, b, most in pairs)

    def along(self, axis: int) -> Any:
        """One coordinate of each point."""
        steps = np.indices(self.shape, sparse=True)[axis]
        values = np.broadcast_to(self.origin[axis] + self.spacing[axis] * steps, self.shape)
        for cut in self.cuts:
            values = values[cut]
        return values

    def __str__(self) -> str:
        return f"{self.shape} points from {self.origin.tolist()} at {self.spacing.tolist()} Å"


class Map(np.ndarray[Any, np.dtype[np.float32]]):
    """Point [i, j, k] lies at origin + spacing * (i, j, k), in Å.

    Copies, casts, pickles and the results of arithmetic keep the two attributes. Slices and
    transposes do not have them. Combining maps on different grids raises UsageError, and so does
    combining slices of them at different points.
    """

    origin: NDArray[np.float64]
    spacing: NDArray[np.float64]

    def __getitem__(self, index: Any) -> Any:
        _common_place((self, index))
        part, place = np.asarray(self)[index], _place_of(self)
        if place is None or not isinstance(part, np.ndarray):
            return part
        return placed(part, {"_part": place._replace(cuts=(*place.cuts, _plain(index)))})

    def __setitem__(self, index: Any, values: Any) -> None:
        _common_place((self[index], values))
        np.asarray(self)[index] = values

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **keys: Any) -> Any:
        like = _common_place((inputs, *keys.values()))
        result = getattr(ufunc, method)(*_plain(inputs), **_plain(keys))
        if method != "__call__" or ufunc.signature:
            like = None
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
        like = _common_place([one for one in maps if pointwise or hasattr(one, "origin")])
        result = super().__array_function__(function, types, args, keys)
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
    result = values.view(Map)
    vars(result).update(
        {name: value if name == "_part" else np.array(value) for name, value in place.items()}
    )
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
        return _Place(one.origin, one.spacing, one.shape)
    return vars(one).get("_part")


def _common_place(arguments: Any) -> Map | None:
    """One of the maps, a whole one first, if all have a place. Those that have one must agree."""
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
    return max(maps, key=lambda one: (hasattr(one, "origin"), one.size))


def _placed_like(result: Any, like: Map | None) -> Any:
    if like is None or type(result) not in (np.ndarray, Map) or result.shape != like.shape:
        return result
    return placed(result, vars(like))

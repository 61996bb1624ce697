"""An array that knows where its points lie."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import UsageError

# Besides ufuncs, the functions whose result has a value for each point of their arguments.
POINTWISE = frozenset(
    "where select clip copy round around nan_to_num isclose zeros_like ones_like full_like".split()
)


class Map(np.ndarray[Any, np.dtype[np.float32]]):
    """Point [i, j, k] lies at origin + spacing * (i, j, k), in Å.

    Copies, casts, pickles and the results of arithmetic keep the two attributes. Slices and
    transposes do not have them. Combining maps on different grids raises UsageError.
    """

    origin: NDArray[np.float64]
    spacing: NDArray[np.float64]

    def __getitem__(self, index: Any) -> Any:
        _common_place((self, index))
        return np.asarray(self)[index]

    def __setitem__(self, index: Any, values: Any) -> None:
        _common_place((self, index, values))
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
        like = _common_place((args, *keys.values()))
        result = super().__array_function__(function, types, args, keys)
        return _placed_like(result, like) if function.__name__ in POINTWISE else result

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
    vars(result).update({name: np.array(value) for name, value in place.items()})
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


def _common_place(arguments: Any) -> Map | None:
    """One of the maps, if all have a grid. Those that have one must have the same."""
    maps = list(_maps_in(arguments))
    on_grids = [one for one in maps if hasattr(one, "origin")]
    for other in on_grids[1:]:
        first = on_grids[0]
        drift = abs(first.origin - other.origin)
        drift += abs(first.spacing - other.spacing) * max(first.shape)
        if first.shape != other.shape or (drift > 1e-3 * first.spacing).any():
            raise UsageError(
                f"the maps are on different grids, {_grid(first)} and {_grid(other)}; "
                "compute both with the same origin=, spacing= and size="
            )
    return maps[0] if maps and len(maps) == len(on_grids) else None


def _grid(one: Map) -> str:
    return f"{one.shape} points from {one.origin.tolist()} at {one.spacing.tolist()} Å"


def _placed_like(result: Any, like: Map | None) -> Any:
    if like is None or type(result) not in (np.ndarray, Map) or result.shape != like.shape:
        return result
    return placed(result, vars(like))

"""Converts Python values to the arguments of the C interface."""

import ctypes
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import UsageError
from ._library import DOUBLE, FLOAT

File = str | os.PathLike[str]
Values = NDArray[np.float32]


def text(value: File) -> bytes:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise UsageError(f"{value!r} has a null character")
    return encoded


def texts(values: Iterable[File]) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = [text(value) for value in values]
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)


def _spelled(value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return ",".join(map(_spelled, value))
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return str(int(value) if isinstance(value, bool) else value)


def assignments(keys: Mapping[str, object]) -> list[str]:
    """KEY=VALUE for each key that is not None."""
    return [f"{key}={_spelled(value)}" for key, value in keys.items() if value is not None]


def numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray) and np.any(values.mask):
        raise UsageError(f"{name} has masked values; leave them out, or fill them")
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise UsageError(f"{name} must be real numbers, not {array.dtype}")
    return array


def samples(name: str, values: ArrayLike) -> NDArray[Any]:
    """A network's input as float32. Raw integer pixels raise, as their scale is ambiguous."""
    array = numbers(name, values)
    if array.dtype.kind == "u" and array.itemsize <= 2 and array.max(initial=0) > 1:
        raise UsageError(
            f"{name} is {array.dtype}, where an image file gives 0 to 1; divide it by "
            f"{256**array.itemsize - 1}, or to use its values as they are, convert it to float32"
        )
    return floats(name, array, np.float32)


def floats(name: str, values: ArrayLike, dtype: type | None = None) -> NDArray[Any]:
    """Contiguous, and by default float32 if it was and else float64. Copies only if it must."""
    array = numbers(name, values)
    dtype = dtype or (np.float32 if array.dtype == np.float32 else np.float64)
    return np.require(array, dtype, ["C", "A"])


def typed(array: NDArray[Any]) -> tuple[int, int]:
    return array.ctypes.data, FLOAT if array.dtype == np.float32 else DOUBLE


def output(out: Values | None, shape: tuple[int, ...]) -> Values:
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


def charged(xyz: ArrayLike, q: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    xyz, q = floats("xyz", xyz), floats("q", q)
    if q.ndim != 1 or xyz.shape != (len(q), 3):
        raise UsageError(
            f"xyz and q must have shapes (atoms, 3) and (atoms,), not {xyz.shape} and {q.shape}"
        )
    return xyz, q


def positions(points: ArrayLike) -> NDArray[Any]:
    array = floats("points", points)
    if array.shape[-1:] != (3,):
        raise UsageError(f"points must have shape (..., 3), not {array.shape}")
    return array

"""Listing and choosing devices."""

import ctypes
from dataclasses import dataclass
from numbers import Integral
from types import ModuleType
from typing import Literal

from . import _library
from ._calls import call
from ._errors import UsageError


@dataclass(frozen=True)
class Device:
    """A row of `darkfield devices`."""

    index: int
    name: str
    platform: str
    type: str
    compute_units: int
    memory_bytes: int


def _device(index: int) -> Device:
    pointer = ctypes.POINTER(_library.ClInfo)()
    call(_library.c.df_describe_device, index, ctypes.byref(pointer))
    info = pointer.contents
    name, platform, kind = (
        s.decode(errors="replace") for s in (info.name, info.platform, info.type)
    )
    return Device(index, name, platform, kind, info.compute_units, info.memory_bytes)


def devices() -> list[Device]:
    """The OpenCL devices, none of which this opens."""
    count = ctypes.c_int()
    call(_library.c.df_device_count, ctypes.byref(count))
    return [_device(index) for index in range(count.value)]


class ModuleWithGpuIndex(ModuleType):
    """Makes darkfield.gpu_index the library's own variable."""

    @property
    def gpu_index(self) -> int | Literal["auto"]:
        index = _library.gpu_index.value
        return "auto" if index == _library.AUTO else index

    @gpu_index.setter
    def gpu_index(self, index: object) -> None:
        if isinstance(index, Integral) and abs(int(index)) < _library.AUTO:
            _library.gpu_index.value = int(index)
        elif index == "auto":
            _library.gpu_index.value = _library.AUTO
        else:
            raise UsageError(f"gpu_index must be a device's index, -1 or 'auto', not {index!r}")

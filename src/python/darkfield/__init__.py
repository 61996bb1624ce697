"""Potentials, networks and the contact solver, on any GPU or on the CPU, with numpy in and out."""

import sys as _sys
import typing as _typing

from . import _devices, _library
from ._devices import Device, devices
from ._energies import Binding, Limit, Solvation
from ._errors import ConvergenceError, DarkfieldWarning, DeviceError, Error, UsageError
from ._jobs import run, train
from ._map import Map
from ._network import Network
from ._pb import pb, solvation
from ._potential import AtAtoms, coulomb, potential
from ._solver import Solution, Solver

__all__ = [
    "AtAtoms",
    "Binding",
    "ConvergenceError",
    "DarkfieldWarning",
    "Device",
    "DeviceError",
    "Error",
    "Limit",
    "Map",
    "Network",
    "Solution",
    "Solvation",
    "Solver",
    "UsageError",
    "coulomb",
    "devices",
    "pb",
    "potential",
    "run",
    "solvation",
    "train",
]
__version__: str = _library.c.df_version().decode()

gpu_index: int | _typing.Literal["auto"]
"""The device of all that is made or run from now on: an index into devices(), or -1 for the CPU."""

_sys.modules[__name__].__class__ = _devices.ModuleWithGpuIndex

"""Finds the shared library, and declares the part of darkfield.h that this package uses."""

import ctypes
import os
import sysconfig
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p
from pathlib import Path

SONAME = "libdarkfield.so.0"
AUTO = 2**31 - 1
FLOAT, DOUBLE = 0, 1
BONDS, EXCLUDED = 0, 1

MessageCallback = CFUNCTYPE(None, c_void_p, c_char_p)
ProgressCallback = CFUNCTYPE(c_int, c_void_p, c_void_p, c_double)
StepCallback = CFUNCTYPE(c_int, c_void_p, c_size_t, c_double, c_double)


class ClInfo(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("platform", c_char_p),
        ("type", c_char_p),
        ("compute_units", c_size_t),
        ("memory_bytes", c_size_t),
    ]


class Grid(ctypes.Structure):
    _fields_ = [("origin", c_double * 3), ("spacing", c_double * 3), ("size", c_size_t * 3)]


class Shape(ctypes.Structure):
    _fields_ = [
        ("channels", c_size_t),
        ("depth", c_size_t),
        ("height", c_size_t),
        ("width", c_size_t),
        ("axes", c_int),
    ]


class Convergence(ctypes.Structure):
    _fields_ = [("converged", c_int), ("sweeps", c_size_t), ("error", c_double)]


class Energies(ctypes.Structure):
    """A df_solvation."""

    _fields_ = [
        ("energy", c_double),
        ("salt_energy", c_double),
        ("binding", c_double * 3),
        ("limit", c_double * 2),
        ("binding_limit", c_double * 2),
        ("spacing", c_double),
        ("iterations", c_size_t),
    ]


def _locate() -> str:
    if named := os.environ.get("DARKFIELD_LIBRARY"):
        return named
    # PREFIX/lib for PREFIX/lib/python3/dist-packages/darkfield, or the root of a checkout.
    above = Path(__file__).resolve().parent.parent.parent.parent
    for folder in (".", sysconfig.get_config_var("MULTIARCH") or ".", "build"):
        if (path := above / folder / SONAME).is_file():
            return str(path)
    return SONAME


def _load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(_locate())
    except OSError as error:
        raise ImportError(f"{error}; run make, or set DARKFIELD_LIBRARY to {SONAME}") from None

    text, texts, size, data = c_char_p, POINTER(c_char_p), c_size_t, c_void_p
    made = POINTER(c_void_p)

    def declare(name: str, result: type | None, *arguments: type) -> None:
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments

    declare("df_last_error", text)
    declare("df_version", text)
    declare("df_set_callbacks", None, MessageCallback, ProgressCallback, data)
    declare("df_device_count", c_int, POINTER(c_int))
    declare("df_describe_device", c_int, c_int, POINTER(POINTER(ClInfo)))
    declare("df_potential_create", c_int, texts, made)
    declare("df_potential_free", None, data)
    declare("df_potential_set_atoms", c_int, data, size, data, c_int, data, c_int, POINTER(Grid))
    declare("df_potential_on_grid", c_int, data, POINTER(Grid), data)
    declare("df_potential_at_points", c_int, data, size, data, c_int, data)
    declare("df_potential_set_cell", c_int, data, size, data)
    declare("df_potential_grid_axes", c_int, data, data)
    declare("df_potential_set_pairs", c_int, data, c_int, size, data)
    declare("df_potential_at_atoms", c_int, data, data, data, POINTER(c_double), data)
    declare("df_pb_create", c_int, texts, made)
    declare("df_pb_free", None, data)
    declare("df_pb_set_atoms", c_int, data, size, *[data, c_int] * 3, POINTER(Grid))
    declare("df_pb_set_partner", c_int, data, size, data)
    declare("df_pb_solve", c_int, data, POINTER(Energies), data, data)
    declare("df_pb_on_grid", c_int, data, POINTER(Grid), data)
    declare("df_pb_at_points", c_int, data, size, data, c_int, data)
    declare("df_network_load", c_int, text, texts, made)
    declare("df_network_free", None, data)
    declare("df_network_shapes", None, data, POINTER(Shape), POINTER(Shape))
    declare("df_network_forward", c_int, data, size, data, data)
    declare("df_run", c_int, text, texts, texts, texts)
    declare("df_train", c_int, text, texts, texts, c_int, StepCallback, data, texts)
    declare("df_solver_create", c_int, texts, made)
    declare("df_solver_free", None, data)
    problem = (size, data, size, data, data)
    declare("df_solver_solve", c_int, data, *problem, c_int, data, data, POINTER(Convergence))
    return library


c = _load()
gpu_index = c_int.in_dll(c, "df_gpu_index")

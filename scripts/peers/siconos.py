"""Siconos's nonsmooth Gauss-Seidel, with its default settings and its block-sparse storage."""

import ctypes
import ctypes.util
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from .common import Floats, Unavailable
from .fclib import LocalProblem

NSGS = 500
CAP = 20_000


class Options(ctypes.Structure):
    """The start of SolverOptions."""

    _fields_ = [
        ("solver", ctypes.c_int),
        ("is_set", ctypes.c_bool),
        ("integer_count", ctypes.c_int),
        ("integers", ctypes.POINTER(ctypes.c_int)),
        ("real_count", ctypes.c_int),
        ("reals", ctypes.POINTER(ctypes.c_double)),
    ]


@dataclass
class Answer:
    u: Floats
    error: float
    sweeps: int
    seconds: float


def write_dat(path: Path, problem: LocalProblem) -> None:
    w = sparse.bsr_matrix(problem.w, blocksize=(3, 3))
    w.sort_indices()
    count, blocks = len(problem.mu), len(w.data)
    ends = list(range(3, 3 * count + 1, 3))
    numbers = [3, count, 1, 3 * count, 3 * count, blocks, count, count, *ends, *ends]
    numbers += [count + 1, blocks, *w.indptr.tolist(), *w.indices.tolist()]
    for index, block in enumerate(w.data):
        numbers += [index, *block.T.ravel().tolist()]
    path.write_text("\n".join(map(str, [*numbers, *problem.q.tolist(), *problem.mu.tolist()])))


def solve(problem: LocalProblem, folder: Path, tolerance: float = 1e-8) -> Answer:
    if (name := ctypes.util.find_library("siconos_numerics")) is None:
        raise Unavailable("no libsiconos-numerics-dev")
    library = ctypes.CDLL(name)
    library.frictionContact_new_from_filename.restype = ctypes.c_void_p
    library.solver_options_create.restype = ctypes.POINTER(Options)
    library.fc3d_driver.argtypes = [ctypes.c_void_p] * 4
    write_dat(folder / "siconos.dat", problem)
    loaded = library.frictionContact_new_from_filename(bytes(folder / "siconos.dat"))
    options = library.solver_options_create(NSGS)
    options.contents.integers[0] = CAP
    options.contents.reals[0] = tolerance
    r, u = np.zeros_like(problem.q), np.zeros_like(problem.q)
    arguments = loaded, r.ctypes.data, u.ctypes.data, options
    start = time.perf_counter()
    library.fc3d_driver(*arguments)
    seconds = time.perf_counter() - start
    sweeps = options.contents.integers[1]
    return Answer(problem.w @ r + problem.q, problem.error(r), sweeps, seconds)

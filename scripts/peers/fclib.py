"""FCLib's problems and files, with h5py and scipy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from .common import Floats


@dataclass
class LocalProblem:
    w: Any
    q: Floats
    mu: Floats

    def local(self) -> "LocalProblem":
        return self

    def error(self, r: Floats) -> float:
        """FCLib's error: the natural-map residual of the friction cones, relative to |q|."""
        u = (self.w @ r + self.q).reshape(-1, 3)
        u[:, 0] += self.mu * np.hypot(u[:, 1], u[:, 2])
        z = r.reshape(-1, 3) - u
        slip = np.hypot(z[:, 1], z[:, 2])
        normal = np.maximum(z[:, 0] + self.mu * slip, 0) / (1 + self.mu**2)
        edge = np.c_[normal, z[:, 1:] * (self.mu * normal / np.maximum(slip, 1e-300))[:, None]]
        inside = (slip <= self.mu * z[:, 0]) & (z[:, 0] >= 0)
        projected = np.where(inside[:, None], z, edge)
        return float(np.linalg.norm(r - projected.ravel()) / np.linalg.norm(self.q))


@dataclass
class GlobalProblem:
    m: Any
    h: Any
    f: Floats
    w: Floats
    mu: Floats

    def local(self) -> LocalProblem:
        mass = splu(sparse.csc_matrix(self.m))
        w = sparse.csr_matrix(self.h.T @ mass.solve(self.h.toarray()))
        return LocalProblem(w, self.h.T @ mass.solve(self.f) + self.w, self.mu)


def read_matrix(group: Any) -> Any:
    m, n, nz = (int(group[name][0]) for name in ("m", "n", "nz"))
    p, i, x = (group[name][:] for name in "pix")
    if nz >= 0:
        return sparse.coo_matrix((x[:nz], (i[:nz], p[:nz])), shape=(m, n))
    kind, lines = (sparse.csc_matrix, n) if nz == -1 else (sparse.csr_matrix, m)
    return kind((x[: p[lines]], i[: p[lines]], p[: lines + 1]), shape=(m, n))


def read(path: Path) -> LocalProblem | GlobalProblem | None:
    """The local or global problem in the file, or None for any other kind."""
    with h5py.File(path) as file:
        if (group := file.get("fclib_local")) is not None:
            q, mu = (group["vectors"][name][:] for name in ("q", "mu"))
            return LocalProblem(read_matrix(group["W"]), q, mu)
        if (group := file.get("fclib_global")) is not None:
            f, w, mu = (group["vectors"][name][:] for name in ("f", "w", "mu"))
            return GlobalProblem(read_matrix(group["M"]), read_matrix(group["H"]), f, w, mu)
    return None


def write_matrix(group: Any, matrix: Any, storage: str) -> None:
    stored = matrix.asformat(storage)
    if storage == "coo":
        nz, p, i = stored.nnz, stored.col, stored.row
    else:
        nz, p, i = {"csc": -1, "csr": -2}[storage], stored.indptr, stored.indices
    m, n = stored.shape
    for name, value in {"m": [m], "n": [n], "nz": [nz], "nzmax": [2 * stored.nnz]}.items():
        group[name] = np.array(value, np.int32)
    group["p"], group["i"], group["x"] = p, i, stored.data


def write(path: Path, problem: LocalProblem | GlobalProblem, storage: str = "csr") -> None:
    """`storage` is csr, csc or coo."""
    with h5py.File(path, "w") as file:
        local = isinstance(problem, LocalProblem)
        group = file.create_group("fclib_local" if local else "fclib_global")
        group["spacedim"] = np.array([3], np.int32)
        for name, value in vars(problem).items():
            if sparse.issparse(value):
                write_matrix(group.create_group(name.upper()), value, storage)
            else:
                group[f"vectors/{name}"] = value

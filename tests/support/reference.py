"""Float64 answers and plain file handling that share no code with the product."""

import os
import struct
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DARKFIELD_TEST_BUILD", ROOT / "build"))
PROGRAM = BUILD / "darkfield"
APBS = Path("/usr/share/apbs/examples")
KT_PER_E = 560.459322


def potential(xyz, q, points, law=lambda r: 1 / r):
    points = np.asarray(points, float)
    total = np.zeros(points.shape[:-1])
    for position, charge in zip(np.asarray(xyz, float), q, strict=True):
        r = np.linalg.norm(points - position, axis=-1)
        total += np.where(r < 1e-4, 0, charge * law(np.maximum(r, 1e-4)))
    return KT_PER_E * total


def grid_points(grid):
    steps = np.stack(np.indices(grid["size"]), -1) * grid["spacing"]
    return grid["origin"] + steps @ grid.get("axes", np.eye(3))


def relative_error(got, expected):
    assert np.shape(got) == np.shape(expected)
    assert np.isfinite(got).all()
    return np.linalg.norm(np.asarray(got, float) - expected) / np.linalg.norm(expected)


def read_spheres(path):
    """Positions, charges and radii of a PQR file with whitespace between its fields."""
    lines = Path(path).read_text().splitlines()
    rows = np.array([s.split()[-5:] for s in lines if s.startswith(("ATOM", "HETATM"))], float)
    return rows[:, :3], rows[:, 3], rows[:, 4]


def read_pqr(path):
    return read_spheres(path)[:2]


def record(data):
    """A Fortran unformatted record."""
    return struct.pack("<i", len(data)) + data + struct.pack("<i", len(data))


def write_dcd(path, frames, cells=None):
    """With cells as NAMD writes them: the first edge along x, and the second in the xy plane."""
    flags = [0] * 18 if cells is None else [0, 1, *[0] * 6, 1.0, 1, *[0] * 8]
    with open(path, "wb") as file:
        file.write(record(b"CORD" + struct.pack("<9if10i", len(frames), *flags, 24)))
        file.write(record(struct.pack("<i", 1) + b"test".ljust(80)))
        file.write(record(struct.pack("<i", len(frames[0]))))
        for i, frame in enumerate(frames):
            if cells is not None:
                a, b, c = lengths = np.linalg.norm(cells[i], axis=1)
                cosines = cells[i] @ cells[i].T / np.outer(lengths, lengths)
                numbers = a, cosines[0, 1], b, cosines[0, 2], cosines[1, 2], c
                file.write(record(struct.pack("<6d", *numbers)))
            file.writelines(record(axis.tobytes()) for axis in np.asarray(frame, "<f4").T)


def peak_bytes(*arguments):
    """The command's peak resident memory. A direct child would inherit pytest's peak."""
    command = ["/usr/bin/time", "-f", "%M", PROGRAM, *arguments]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    return 1024 * int(finished.stderr.splitlines()[-1])

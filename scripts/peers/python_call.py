"""What the Python module adds to a call of the library."""

import importlib
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from .common import ACHBP, ROOT, Session, Unavailable, read_pqr

RUNS = 21
# Idle OpenMP threads spin for a while, which would slow the other process.
PAUSE = 0.05


def against_cpp(session: Session) -> None:
    """A repeated 256³ map of achbp from Python and from C++, on the default device and threads."""
    build = session.program.parent
    library = build / "libdarkfield.so.0"
    if not library.exists():
        raise Unavailable(f"there is no {library}")
    os.environ["DARKFIELD_LIBRARY"] = str(library)
    sys.path.insert(0, str(ROOT / "src/python"))
    darkfield = importlib.import_module("darkfield")

    xyz, q = (np.ascontiguousarray(array, np.float32) for array in read_pqr(ACHBP))
    atoms, program = session.folder / "atoms.f32", session.folder / "python_call"
    atoms.write_bytes(xyz.tobytes() + q.tobytes())
    source = Path(__file__).with_suffix(".cpp")
    flags = ["-std=c++20", "-O2", f"-I{ROOT}/include", f"-Wl,-rpath,{build}"]
    subprocess.run(["g++", *flags, source, library, "-o", program], check=True)

    command = [str(program), str(atoms), str(len(q)), "size=256"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cpp:
        assert cpp.stdin and cpp.stdout
        phi = None
        for memory in ("fresh", "reused"):
            from_cpp, from_python = [], []
            # They take turns, so that a change in the machine's load falls on both.
            for _ in range(1 + RUNS):
                time.sleep(PAUSE)
                print(memory, file=cpp.stdin, flush=True)
                from_cpp.append(float(cpp.stdout.readline()))
                time.sleep(PAUSE)
                start = time.perf_counter()
                phi = darkfield.potential(xyz, q, size=256, out=phi if memory == "reused" else None)
                from_python.append(time.perf_counter() - start)
            theirs, ours = statistics.median(from_cpp[1:]), statistics.median(from_python[1:])
            work = f"achbp, 256³, {memory} output"
            session.record(work, "C++", theirs)
            session.record(work, "Python", ours, percent_more=100 * (ours / theirs - 1))

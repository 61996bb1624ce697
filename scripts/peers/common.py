"""Running darkfield, timing, and a float64 reference."""

import json
import statistics
import struct
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
APBS = Path("/usr/share/apbs/examples")
ACHBP = APBS / "misc/achbp.pqr"
BARNASE = APBS / "pbsam-barn_bars/barnase.pqr"
DARKNET = Path("/usr/share/darknet")
NOT_CONVERGED = 3


class Unavailable(Exception):
    """A peer or a device that this comparison needs is not here."""


@dataclass
class Session:
    program: Path
    folder: Path
    threads: int
    models: list[Path] = field(default_factory=list)  # folders of darknet cfgs
    problems: list[Path] = field(default_factory=list)  # FCLib files
    adk: Path | None = None  # a folder
    achbp: Path = ACHBP
    plots: Path = ROOT / "docs"
    rows: list[Json] = field(default_factory=list)

    def run(self, *command: object) -> subprocess.CompletedProcess[str]:
        words = list(map(str, command))
        finished = subprocess.run(words, cwd=self.folder, capture_output=True, text=True)
        if finished.returncode not in (0, NOT_CONVERGED):
            raise RuntimeError(finished.stderr)
        return finished

    def darkfield(self, *arguments: object, threads: int | None = None) -> Json:
        options = ["--json", "--threads", threads or self.threads]
        report: Json = json.loads(self.run(self.program, *arguments, *options).stdout)
        if report.get("fallback"):
            raise RuntimeError("the device failed, so the time would be the CPU's")
        return report

    def peak(self, *arguments: object) -> tuple[float, float]:
        return self.peak_of(self.program, *arguments, "--threads", self.threads)

    def peak_of(self, *command: object) -> tuple[float, float]:
        """The seconds and the peak resident megabytes of a whole command."""
        finished = self.run("/usr/bin/time", "-f", "%e %M", *command)
        seconds, kibibytes = map(float, finished.stderr.split()[-2:])
        return seconds, kibibytes * 1024 / 1e6

    def gpu(self) -> Json:
        devices: list[Json] = self.darkfield("devices")["devices"]
        if not devices or devices[0]["type"] != "GPU":
            raise Unavailable("no OpenCL GPU")
        return devices[0]

    def record(self, work: str, who: str, seconds: float, **figures: float | str) -> None:
        self.rows.append({"work": work, "who": who, "seconds": seconds, **figures})
        notes = (f"{k} {v:.3g}" if isinstance(v, float) else f"{k} {v}" for k, v in figures.items())
        print(f"{work:<34} {who:<26} {1e3 * seconds:10.2f} ms  {', '.join(notes)}", flush=True)


def median_seconds(work: Callable[[], object], runs: int = 5) -> float:
    """The median wall time of `work`, after one warm-up run."""
    work()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def read_spheres(path: Path) -> tuple[Floats, Floats, Floats]:
    """A PQR's positions, charges and radii."""
    lines = path.read_text().splitlines()
    rows = np.array([s.split()[-5:] for s in lines if s.startswith(("ATOM", "HETATM"))], float)
    return rows[:, :3], rows[:, 3], rows[:, 4]


def read_pqr(path: Path) -> tuple[Floats, Floats]:
    return read_spheres(path)[:2]


def write_dcd(path: Path, count: int, frame: Callable[[int], Floats]) -> None:
    def record(data: bytes) -> bytes:
        return struct.pack("<i", len(data)) + data + struct.pack("<i", len(data))

    with path.open("wb") as file:
        file.write(record(b"CORD" + struct.pack("<20i", count, *[0] * 18, 24)))
        file.write(record(struct.pack("<i", 1) + b"benchmark".ljust(80)))
        for i in range(count):
            xyz = frame(i).astype("<f4")
            if i == 0:
                file.write(record(struct.pack("<i", len(xyz))))
            file.writelines(record(axis.tobytes()) for axis in xyz.T)

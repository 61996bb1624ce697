"""Running darkfield, timing, and a float64 reference."""

import json
import statistics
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

APBS = Path("/usr/share/apbs/examples")
ACHBP = APBS / "misc/achbp.pqr"
BARNASE = APBS / "pbsam-barn_bars/barnase.pqr"
DARKNET = Path("/usr/share/darknet")
KT_PER_E = 560.459322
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
    rows: list[Json] = field(default_factory=list)

    def darkfield(self, *arguments: object, threads: int | None = None) -> Json:
        options = ["--json", "--threads", str(threads or self.threads)]
        command = [self.program, *map(str, arguments), *options]
        finished = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if finished.returncode not in (0, NOT_CONVERGED):
            raise RuntimeError(finished.stderr)
        report: Json = json.loads(finished.stdout)
        if report.get("fallback"):
            raise RuntimeError("the device failed, so the time would be the CPU's")
        return report

    def peak(self, *arguments: object) -> tuple[float, float]:
        """The seconds and the peak resident megabytes of a whole command."""
        command = ["/usr/bin/time", "-f", "%e %M", self.program, *arguments]
        words = list(map(str, [*command, "--threads", self.threads]))
        finished = subprocess.run(words, cwd=self.folder, capture_output=True, text=True)
        if finished.returncode not in (0, NOT_CONVERGED):
            raise RuntimeError(finished.stderr)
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
    """After one run to warm up."""
    work()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def read_pqr(path: Path) -> tuple[Floats, Floats]:
    lines = path.read_text().splitlines()
    rows = np.array([s.split()[-5:] for s in lines if s.startswith(("ATOM", "HETATM"))], float)
    return rows[:, :3], rows[:, 3]


def sampled_error(pqr: Path, origin: Floats, spacing: float, values: Floats) -> float:
    """RMS error over RMS potential, in kT/e, at sampled points 1 Å or more from every atom."""
    xyz, q = read_pqr(pqr)
    errors, exact = [], []
    for index in np.random.default_rng(0).integers(0, values.shape, (2000, 3)):
        r = np.linalg.norm(xyz - (origin + spacing * index), axis=1)
        if r.min() >= 1:
            exact.append(KT_PER_E * np.sum(q / r))
            errors.append(values[tuple(index)] - exact[-1])
    return float(np.linalg.norm(errors) / np.linalg.norm(exact))

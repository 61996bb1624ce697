"""Makes a job's OpenCL calls fail in turn, and judges each run against the native CPU.

As a program, under cl_faults.so, it sweeps the named job in one process, which starts the driver
only once.
"""

import ctypes
import os
import re
import sys
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from fault_jobs import THOROUGH, Job
from reference import read_pqr, relative_error

MAP = "run potential a.pqr spacing=4"
NETWORK = "run classifier.cfg classifier.weights in.npy batch=2"
TRAINING = "max_batches=3 checkpoint_every=1"
JOBS = {
    "direct": Job(f"{MAP} method=direct", tuning="slab_points=400"),
    "fast": Job(f"{MAP} method=fast", tuning="slab_points=400", tolerance=2e-4),
    "probe": Job("run probe a.pqr points.txt field=1 method=direct", "out.csv"),
    "trajectory": Job(f"{MAP} a.dcd method=direct", "out.npy std:spread.npy f%d.npy"),
    "ions": Job("run ions a.pqr spacing=4 method=direct count=3"),
    "two_ions": Job("run two_ions.cfg a.pqr"),
    "network": Job(NETWORK),
    "training": Job(f"train m.cfg m.weights {TRAINING}", "out.weights"),
    "contacts": Job(
        "run contacts scene=wall bodies=6 push=6 tolerance=1e-9",
        "out.v.npy",
        "launch_evaluations=1e6",
    ),
    "kernel": Job("run squares.cfg large.npy"),
    # A map of over 1 MiB is copied to and from a discrete GPU in chunks, through pinned memory.
    "card": Job(
        "run ions 2.mol2 size=65 spacing=1 method=direct count=1",
        tuning="pinned_mib=1",
        env={"CL_FAULTS_DISCRETE": "1"},
    ),
    "shared_map": Job(f"{MAP} method=direct", tuning="slab_points=400", devices="0,1"),
    "shared_frames": Job(f"{MAP} a.dcd method=direct", "out.npy std:spread.npy", devices="0,1"),
    "clblast": Job(NETWORK, tuning="convolution=gemm"),
}
if THOROUGH:
    JOBS["molecules"] = Job(f"train molecules.cfg {TRAINING}", "out.weights", tolerance=1e-3)
    JOBS["descent"] = Job(f"train descent.cfg a.esp {TRAINING}", "out.pqr", tolerance=1e-3)

# CLBlast returns its own error codes when it cannot query a buffer.
CAUSE = re.compile(r"out of resources \(-5\)|CLBlast's Gemm: .* \(-10\d\d\)")
# A failure of one of these calls must be reported, even if the answer happens to be right.
VITAL = re.compile(r"cl(SetKernelArg|CreateBuffer|Flush|WaitForEvents|Enqueue(?!Unmap))")


@dataclass
class Outcome:
    error: str | None
    warnings: list


def numbers_in(path):
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".weights":
        return np.fromfile(path, np.float32, offset=20)
    if path.suffix == ".pqr":
        return read_pqr(path)[1]
    return np.loadtxt(path, delimiter=",", skiprows=1)[:, 3:]


class Sweep:
    """`run(job, devices, env, resume)` runs the job in `folder` and returns an Outcome."""

    def __init__(self, name, folder, run):
        self.name, self.job, self.folder, self.run = name, JOBS[name], folder, run
        self.env = self.job.env | {"CL_FAULTS_EVERY": "1", "DARKFIELD_TUNING": "tuning.cfg"}
        (folder / "tuning.cfg").write_text(f"[device]\n{self.job.tuning}\n")
        inputs = set(folder.iterdir())
        # A user's kernel cannot run on the native CPU.
        assert run(self.job, "0" if name == "kernel" else "-1", self.env) == Outcome(None, [])
        self.written = set(folder.iterdir()) - inputs
        results = [path for path in self.written if path.suffix not in (".cfg", ".checkpoint")]
        self.expected = {path: numbers_in(path) for path in results}
        if name == "kernel":
            squares = np.load(folder / "large.npy").astype(float) ** 2
            self.expected = {results[0]: 0.5 * squares.sum(1, keepdims=True)}
        self.endings = Counter()

    def attempt(self, faults):
        for path in self.written:
            path.unlink(missing_ok=True)
        for path in self.expected:
            path.write_text("old")
        return self.run(self.job, self.job.devices, self.env | faults)

    def calls(self):
        """The OpenCL calls of a run with a warm kernel cache, each as NAME@SITE."""
        log = self.folder / "calls.log"
        for _ in range(2):
            log.unlink(missing_ok=True)
            assert self.attempt({"CL_FAULTS_LOG": str(log)}) == Outcome(None, [])
            self.check_answer()
        return log.read_text().split()

    def check_answer(self):
        for path, expected in self.expected.items():
            assert relative_error(numbers_in(path), expected) < self.job.tolerance, path.name

    def check_error(self, error, warned):
        assert "\n" not in error
        if self.name == "kernel" and warned:
            assert "needs an OpenCL device" in error
        else:
            assert CAUSE.search(error)
            assert "there is no device" in error or self.job.trains
        saved = (self.folder / "out.checkpoint").exists()
        # A fit still uses the device after training, for the statistics of its outputs.
        is_late = self.name == "descent" and saved and "the device failed" not in error
        assert is_late or saved == ("holds iteration" in error)
        if any(path.read_bytes() != b"old" for path in self.expected):
            assert is_late
            self.check_answer()
        if saved:
            assert self.run(self.job, "0", self.env, resume=True) == Outcome(None, [])
            self.check_answer()
        return "resumed" if saved else "error"

    def fail(self, mode, number, call):
        # After a crash, the last of these lines tells which call it was.
        print(self.name, mode, number, call, file=sys.stderr, flush=True)
        outcome = self.attempt({f"CL_FAULTS_{mode}": str(number)})
        assert len(outcome.warnings) <= len(self.job.devices.split(","))
        assert all(CAUSE.search(warning) for warning in outcome.warnings)
        assert list(self.folder.glob(".darkfield*")) == []
        if outcome.error is not None:
            self.endings[self.check_error(outcome.error, outcome.warnings)] += 1
            return
        self.check_answer()
        # Among several devices, a call's number varies from run to run.
        assert outcome.warnings or self.job.devices != "0" or not VITAL.match(call)
        self.endings["fell back" if outcome.warnings else "carried on"] += 1

    def fail_each(self, chosen, calls):
        """Fails each chosen call once (AT) and permanently (FROM); alternates unless THOROUGH."""
        for turn, number in enumerate(chosen):
            for mode in ["AT", "FROM"] if THOROUGH else [("AT", "FROM")[turn % 2]]:
                self.fail(mode, number, calls[number - 1])
        print(f"{self.name}: {len(chosen)} of {len(calls)} calls, {dict(self.endings)}")
        assert set(self.endings) - {"carried on"}, "no failure was noticed"
        for path in self.written:
            path.unlink(missing_ok=True)


def function_of(call):
    return call.partition("@")[0]


def choose(calls, kind):
    """The numbers of all calls if thorough, or else of the middle one of each kind."""
    numbers = {}
    for number, call in enumerate(calls, 1):
        numbers.setdefault(number if THOROUGH else kind(call), []).append(number)
    return sorted(same[len(same) // 2] for same in numbers.values())


def run_in_process(job, devices, env, resume=False):
    import darkfield

    command, *words = job.words.split()
    keys = {"outputs": job.outputs.split(), "gpu_index": devices}
    os.environ.update(env)
    ctypes.CDLL(None).cl_faults_count_again()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            getattr(darkfield, command)(*words, **keys, **({"resume": True} if resume else {}))
            error = None
        except darkfield.UsageError:
            raise
        except darkfield.Error as raised:
            error = str(raised)
    for key in env:
        del os.environ[key]
    return Outcome(error, [str(warning.message) for warning in caught])


if __name__ == "__main__":
    sweep = Sweep(sys.argv[1], Path.cwd(), run_in_process)
    calls = sweep.calls()
    compiles_each_time = sweep.name in ("kernel", "clblast")
    sweep.fail_each(choose(calls, function_of if compiles_each_time else str), calls)

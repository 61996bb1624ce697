"""A kernel cache that is damaged, cannot be written, or is shared."""

import errno
import os
import signal
import subprocess
import zlib

import numpy as np
import pytest
from environments import LEAK_CHECK, preload
from programs import environment
from reference import PROGRAM, ROOT, relative_error

JOB = [PROGRAM, "run", "potential", ROOT / "data/helix.pqr", "spacing=4", "method=direct", "-q"]


class Cache:
    def __init__(self, scratch):
        self.scratch, self.folder = scratch, scratch / "cache"
        subprocess.run([*JOB, "-nogpu", "-o", "cpu.npy"], cwd=scratch, check=True)
        self.started = 0

    def start(self, **env):
        self.started += 1
        name = str(self.started)
        usual = {"DARKFIELD_CACHE_DIR": self.folder, "CL_FAULTS_LOG": f"{name}.log"}
        env = LEAK_CHECK | preload("cl_faults", "disk_faults") | usual | env
        return name, subprocess.Popen(
            [*JOB, "-i", "0", "-o", f"{name}.npy"],
            cwd=self.scratch,
            env=environment(env),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )

    def finish(self, name, process):
        """Checks that the device gave the right map with no message. Returns the build count."""
        assert (process.communicate(timeout=300)[1], process.returncode) == (b"", 0)
        got, expected = (np.load(self.scratch / f"{stem}.npy") for stem in (name, "cpu"))
        assert relative_error(got, expected) < 1e-5
        return (self.scratch / f"{name}.log").read_text().count("clCreateProgramWithSource")

    def builds(self, **env):
        return self.finish(*self.start(**env))


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path)


@pytest.mark.parametrize("shims", [[], ["cl_faults"]], ids=["plain", "preloaded"])
def test_a_first_run_with_the_drivers_cache_empty_too(darkfield, tmp_path, shims):
    """Only then does PoCL start a linker, which inherits the command's environment."""
    empty = {"DARKFIELD_CACHE_DIR": "ours", "POCL_CACHE_DIR": tmp_path / "drivers"}
    env = empty | (preload(*shims) if shims else {})
    assert darkfield(*JOB[1:], "-i", 0, "-o", "device.npy", env=env).stderr == ""
    darkfield(*JOB[1:], "-nogpu", "-o", "cpu.npy")
    assert relative_error(np.load(tmp_path / "device.npy"), np.load(tmp_path / "cpu.npy")) < 1e-5


def test_a_damaged_entry_is_replaced(cache):
    assert cache.builds() == 1
    (entry,) = cache.folder.iterdir()
    good = entry.read_bytes()

    def flipped(at):
        return good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]

    # The key is followed by the binary, whose checksum starts the entry.
    source = (ROOT / "kernels/field/direct_grid.cl").read_bytes()
    key_end = good.index(source) + len(source)
    key_end += next(n for n in range(9) if b"%08x" % zlib.crc32(good[key_end + n :]) == good[:8])
    foreign = b"no driver takes this" * 9
    for damaged in [
        b"",
        good[:-50],
        flipped(20),  # as from another driver
        flipped(len(good) - 99),
        b"%08x" % zlib.crc32(foreign) + good[8:key_end] + foreign,
    ]:
        entry.write_bytes(damaged)
        assert cache.builds() == 1
        assert entry.read_bytes() != damaged
    assert cache.builds() == 0
    entry.unlink()
    entry.mkdir()
    assert cache.builds() == 1


def test_a_read_only_cache_is_still_read(cache):
    """The preload simulates it, since root ignores permissions."""
    read_only = dict(DISK_FAULTS_IN=cache.folder, DISK_FAULTS_FROM=1, DISK_FAULTS_ERRNO=errno.EROFS)
    assert cache.builds(**read_only) == 1
    assert list(cache.folder.iterdir()) == []
    assert (cache.builds(), cache.builds(**read_only)) == (1, 0)


@pytest.mark.parametrize("call", [2, 3, 4], ids=["write", "close", "rename"])
def test_a_full_cache_costs_only_a_build(cache, call):
    assert cache.builds(DISK_FAULTS_IN=cache.folder, DISK_FAULTS_AT=call) == 1
    assert list(cache.folder.iterdir()) == []


def test_a_file_in_the_folders_place_is_left_alone(cache):
    cache.folder.write_text("mine")
    assert cache.builds() == 1
    assert cache.folder.read_text() == "mine"


def test_with_no_home_nothing_is_cached(cache):
    pocl = os.environ.get("XDG_CACHE_HOME", cache.scratch)
    nowhere = dict.fromkeys(["DARKFIELD_CACHE_DIR", "XDG_CACHE_HOME", "HOME"])
    assert cache.builds(**nowhere, POCL_CACHE_DIR=f"{pocl}/pocl/kcache") == 1
    assert list(cache.scratch.glob("**/*.bin")) == []


def test_processes_that_fill_an_empty_cache_at_once(cache):
    """Each process stops before its rename, so both have built and written before either ends."""
    stop = {"DISK_FAULTS_AT": 4, "DISK_FAULTS_SIGNALS": signal.SIGSTOP.value}
    runs = [cache.start(DISK_FAULTS_IN=cache.folder, **stop) for _ in range(2)]
    stopped = [os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]) for _, process in runs]
    waiting = [path.suffix for path in cache.folder.iterdir()]
    for _, process in runs:
        process.send_signal(signal.SIGCONT)
    assert [cache.finish(*run) for run in runs] == [1, 1]
    assert all(stopped) and waiting == [".tmp", ".tmp"]
    assert [path.suffix for path in cache.folder.iterdir()] == [".bin"]
    assert cache.builds() == 0

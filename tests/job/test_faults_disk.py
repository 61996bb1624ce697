"""A full disk, and signals, at each call that writes a file."""

import errno
import os
import re
import resource
import signal
import subprocess
from pathlib import Path
from subprocess import PIPE

import pytest
from environments import LEAK_CHECK, preload
from fault_jobs import THOROUGH, Job, write_inputs
from network_files import DETECTOR, Model, write_noise
from peers import fclib, rigid_scenes
from programs import execute
from reference import PROGRAM

MAP = "run potential a.pqr spacing=4"
TRAINING = "train m.cfg m.weights max_batches=3"
# Jobs whose outputs are renamed into place together at the end. They cover every writer.
TOGETHER = {
    "maps": Job(MAP, "o.dx o.mrc o.cube o.npy o.dx.gz"),
    "picture": Job("run potential 2.mol2 size=4", "o.png"),
    "pieces": Job("run potential 2.mol2 size=48", "o.dx o.dx.gz"),
    "probe": Job("run probe a.pqr points.txt", "o.csv o.txt o.npy"),
    "ions": Job("run ions a.pqr spacing=4 count=2", "o.pdb o.pqr"),
    "tensors": Job("run detector.cfg detector.weights a.png", "o.npy o.json o.txt o.jpg"),
    "contacts": Job("run contacts p.hdf5", "o.png o.hdf5 o.v.npy"),
    "scene": Job("run contacts scene=wall bodies=4", "o.hdf5"),
    "fit": Job("train resp a.esp", "o.mol2 o.pqr o.csv o.png"),
}
# Jobs whose outputs appear one by one during the run.
ONE_BY_ONE = {
    "frames": Job(f"{MAP} a.dcd frames=0:1", "o%d.npy"),
    "images": Job("run detector.cfg detector.weights a.png b.png", "o%s.txt"),
    "problems": Job("run contacts p.hdf5 q.hdf5", "o%s.npy"),
    "training": Job(TRAINING, "o.weights o.csv o.png"),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_inputs(folder)
    Model(folder, DETECTOR, "detector")
    for seed, name in enumerate(["a.png", "b.png"]):
        write_noise(folder / name, seed=seed)
    for name in "p.hdf5", "q.hdf5":
        fclib.write(folder / name, rigid_scenes.jumble(4, 5, 6, 0.4).with_cones())
    return folder


class Disk:
    """Runs jobs that write to one folder."""

    def __init__(self, inputs, tmp_path):
        self.inputs, self.log, self.folder = inputs, tmp_path / "calls.log", tmp_path / "out"
        self.folder.mkdir()

    def run(self, job, *more, stdout=PIPE, stderr=PIPE, start=None, **faults):
        def prepare():
            for number in signal_numbers("INT HUP QUIT"):  # which a background job inherits ignored
                signal.signal(number, signal.SIG_DFL)
            if start:
                start()

        outputs = [f"-o{self.folder}/{name}" for name in job.outputs.split()]
        env = {f"DISK_FAULTS_{key}": value for key, value in (faults | {"IN": self.folder}).items()}
        env |= LEAK_CHECK | preload("disk_faults")
        command = [PROGRAM, *job.words.split(), *outputs, "-nogpu", *more]
        options = {"stdout": stdout, "stderr": stderr, "preexec_fn": prepare, "timeout": 60}
        return execute(*command, cwd=self.inputs, env=env, status=None, **options)

    def calls(self, job, *more):
        self.log.unlink(missing_ok=True)
        finished = self.run(job, *more, LOG=self.log)
        assert finished.returncode == 0, finished.stderr
        return self.log.read_text().split()

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def put(self, files):
        for path in self.folder.iterdir():
            path.unlink()
        for name, contents in files.items():
            (path := self.folder / name).write_bytes(contents)
            # As if an earlier run had written it, so that a pattern may replace it.
            seconds, nanoseconds = divmod(path.stat().st_mtime_ns, 10**9)
            record = f"{len(contents)} {seconds}.{nanoseconds:09}"
            os.setxattr(path, "user.darkfield.written", record.encode())


@pytest.fixture
def disk(inputs, tmp_path):
    return Disk(inputs, tmp_path)


def last(calls, name):
    return len(calls) - calls[::-1].index(name)


def points_of_failure(name, calls):
    """Writers differ only in their writes, so unless THOROUGH, few jobs try the other calls."""
    for number, call in enumerate(calls, 1):
        starts_writing = "write" in call and call != calls[number - 2]
        if THOROUGH or starts_writing or name in ("probe", "scene", "frames"):
            yield "AT", number, call  # which shows an error that is ignored
        if THOROUGH or starts_writing and call == "pwrite":  # HDF5 also writes as it gives up
            yield "FROM", number, call


@pytest.mark.parametrize("name", TOGETHER | ONE_BY_ONE)
def test_a_full_disk_at_each_call(disk, name):
    job = (TOGETHER | ONE_BY_ONE)[name]
    calls, new = disk.calls(job), disk.files()
    assert {"open", "close", "rename"} <= set(calls)
    assert ("pwrite" in calls) == ("hdf5" in job.outputs)
    # Training would set an old checkpoint aside, and would not replace a cfg that it did not write.
    old = {file: new[file] if file == "o.cfg" else b"old" for file in new if file != "o.checkpoint"}
    for mode, number, call in points_of_failure(name, calls):
        disk.put(old)
        finished, files = disk.run(job, **{mode: number}), disk.files()
        if finished.returncode == 0:  # the failed close was of the writability probe
            assert (calls[number - 2], call, files) == ("open", "close", new)
            continue
        assert finished.returncode == 1, (mode, number, call)
        line, *more = finished.stderr.splitlines()
        assert not more or more[-1].endswith("of 2 images failed")
        assert re.search(f"{disk.folder}/o\\S+: cannot write: No space left on device$", line)
        assert set(old) <= set(files) <= set(new)
        assert all(files[file] in (b"old", new[file]) for file in files)
        if name in TOGETHER and number <= calls.index("rename") + 1:
            assert files == old
    print(f"{name}: {len(calls)} calls")


def test_only_weights_and_checkpoints_are_fsynced(disk):
    calls = " ".join(disk.calls(Job(TRAINING, "o.weights o.csv")))
    assert calls.count("fsync") == calls.count("write fsync close") == 2
    assert "fsync" not in disk.calls(Job(MAP, "o.dx"))


@pytest.fixture
def training(disk):
    """A run to resume, the files that it starts from and ends with, and its calls."""
    job = Job("train m.cfg m.weights max_batches=4 checkpoint_every=1", "o.weights")
    disk.calls(job, "max_batches=1")
    before = disk.files()
    calls = disk.calls(job, "--resume")
    after = disk.files()
    disk.put(before)
    return job, before, after, calls


def test_a_checkpoint_outlasts_a_full_disk(disk, training):
    job, before, after, calls = training
    first = calls.index("write") + 1
    for number in range(first, len(calls) + 1 if THOROUGH else first + 4):
        disk.put(before)
        assert disk.run(job, "--resume", FROM=number).returncode == 1
        assert disk.files()["o.weights"] in (before["o.weights"], after["o.weights"])
        assert disk.run(job, "--resume").returncode == 0
        assert disk.files() == after


def test_a_file_system_that_cannot_sync_still_takes_a_checkpoint(disk, training):
    job, _, after, calls = training
    finished = disk.run(job, "--resume", AT=calls.index("fsync") + 1, ERRNO=errno.EINVAL)
    assert (finished.returncode, disk.files()) == (0, after)


def signal_numbers(names):
    return [signal.Signals["SIG" + name].value for name in names.split()]


def signalled(disk, job, names, number, *more):
    finished = disk.run(job, *more, AT=number, SIGNALS=",".join(map(str, signal_numbers(names))))
    assert finished.returncode == -signal_numbers(names)[-1], finished.stderr
    return finished.stderr


GRACEFUL = ["INT", "TERM", "HUP", "TERM TERM", "HUP HUP"]
IMMEDIATE = ["INT INT", "TERM INT", "KILL"]


def without_temporaries(files, names):
    """Nothing can clean up after SIGKILL."""
    return {k: v for k, v in files.items() if names != "KILL" or not k.startswith(".darkfield-")}


@pytest.mark.parametrize("names", GRACEFUL + IMMEDIATE)
def test_a_signal_while_maps_are_written(disk, names):
    job = TOGETHER["pieces"]
    calls = disk.calls(job)
    old = dict.fromkeys(disk.files(), b"old")
    for number in calls.index("write") + 2, last(calls, "write"):
        disk.put(old)
        printed = signalled(disk, job, names, number)
        assert printed == ("darkfield: error: interrupted\n" if names in GRACEFUL else "")
        assert without_temporaries(disk.files(), names) == old


@pytest.mark.parametrize("names", GRACEFUL + IMMEDIATE)
def test_a_signal_while_a_checkpoint_is_written(disk, training, names):
    job, before, after, calls = training
    printed = signalled(disk, job, names, calls.index("write") + 1, "--resume")
    files = without_temporaries(disk.files(), names)
    if names in GRACEFUL:
        assert "interrupted" in printed and "holds iteration 3" in printed
        assert files.keys() == before.keys() and files["o.weights"] == before["o.weights"]
    else:
        assert files == before
    assert f"after iteration {3 if names in GRACEFUL else 1}" in disk.run(job, "--resume").stderr
    assert without_temporaries(disk.files(), names) == after


def test_a_signal_between_renames_does_not_mix_old_and_new(disk):
    job = Job(MAP, "o.dx o.npy")
    calls, new = disk.calls(job), disk.files()
    disk.put(dict.fromkeys(new, b"old"))
    finished = disk.run(job, AT=last(calls, "rename"), SIGNALS=signal.SIGTERM.value)
    assert (finished.returncode, disk.files()) == (0, new)


def test_a_hangup_that_is_ignored_stays_so(disk):
    job = Job(MAP, "o.dx")
    number = disk.calls(job).index("write") + 1
    nohup = {"start": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    assert disk.run(job, AT=number, SIGNALS=signal.SIGHUP.value, **nohup).returncode == 0


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize(
    "words",
    [MAP, f"{MAP} --json", "run probe a.pqr", "check potential a.pqr", "help reference", "help"],
)
def test_standard_output_that_is_full_or_closed(disk, closed_pipe, words):
    job = Job(words, "")
    with open("/dev/full", "w") as full:
        finished = disk.run(job, stdout=full)
    (line,) = finished.stderr.splitlines()
    assert finished.returncode == 1 and line.endswith(": No space left on device")
    assert disk.run(job, start=lambda: os.close(1)).returncode == 1
    finished = disk.run(job, stdout=closed_pipe)
    assert (finished.returncode, finished.stderr) == (-signal.SIGPIPE, "")


def test_training_saves_its_work_when_stderr_is_a_closed_pipe(disk, closed_pipe):
    job = Job("train m.cfg m.weights valid=x.npy valid_every=2 max_batches=9", "o.weights")
    assert disk.run(job, stderr=closed_pipe).returncode == -signal.SIGPIPE
    assert list(disk.files()) == ["o.checkpoint"]
    assert "resuming after iteration 2" in disk.run(job, "--resume").stderr


def test_an_output_does_not_reuse_a_closed_stderr_descriptor(tmp_path, small_pqr):
    """A warning or a line of progress would land in it."""
    stop = {"DISK_FAULTS_AT": "4", "DISK_FAULTS_SIGNALS": str(signal.SIGSTOP.value)}
    with subprocess.Popen(
        [PROGRAM, "run", "potential", small_pqr, "size=4", "-nogpu", "-o", tmp_path / "o.dx"],
        env=os.environ | preload("disk_faults") | {"DISK_FAULTS_IN": tmp_path} | stop,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: os.close(2),
    ) as process:
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        files = {fd.name: fd.readlink() for fd in Path(f"/proc/{process.pid}/fd").iterdir()}
        process.send_signal(signal.SIGCONT)
    (number,) = (number for number, path in files.items() if path.parent == tmp_path)
    assert number != "2" and process.returncode == 0


@pytest.mark.parametrize("name", ["TERM", "QUIT", "USR1", "USR2", "XCPU"])
def test_no_signal_that_can_be_caught_leaves_a_temporary(disk, name):
    def no_core():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    (number,) = signal_numbers(name)
    for call in range(1, 5):  # the writability probe, and then the write
        finished = disk.run(Job(MAP, "o.dx"), AT=call, SIGNALS=number, start=no_core)
        assert (finished.returncode, disk.files()) == (-number, {})

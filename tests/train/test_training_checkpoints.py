"""Repeating, resuming, failing, and the files that training leaves."""

import signal
import struct
import subprocess
import time
import zlib

import esp_files as esp
import numpy as np
import pytest
from peers.darknet_weights import read_weights
from PIL import Image
from reference import PROGRAM
from training_files import LEARNER, learner, molecule_learner, write_arrays, write_cfg

# The rates do not depend on max_batches, so a run can be given its end after it is stopped.
JOBS = {
    "images": ["m.cfg", "flip=1", "pad_crop=1", "subdivisions=2", "policy=exp", "gamma=0.99"],
    "molecules": ["molecules.cfg"],
}


@pytest.fixture
def train(darkfield, tmp_path):
    """Gives the bytes of NAME.weights, or the messages of a run that is meant to fail."""
    learner(tmp_path)
    molecule_learner(tmp_path, "molecules.cfg")

    def run(name, *keys, job="images", status=0):
        result = darkfield("train", *JOBS[job], *keys, "-o", f"{name}.weights", status=status)
        return result.stderr if status else (tmp_path / f"{name}.weights").read_bytes()

    return run


def iteration(checkpoint):
    data = checkpoint.read_bytes()
    assert data[:16] == b"DFCHKPT\n" + struct.pack("<q", 1)
    assert data[-8:] == struct.pack("<Q", zlib.crc32(data[8:-8]))
    return struct.unpack_from("<q", data, 16)[0]


@pytest.mark.parametrize("job", JOBS)
def test_a_seed_gives_the_same_bits_on_any_threads(train, backend, job):
    keys = ["max_batches=6", "batch=64", *backend]
    first = train("a", *keys, "seed=7", "--threads", 1, job=job)
    assert train("b", *keys, "seed=7", "--threads", 3, job=job) == first
    assert train("c", *keys, "seed=8", "--threads", 1, job=job) != first


@pytest.mark.parametrize(
    ("job", "stop"), [("images", "SIGINT"), ("images", "SIGKILL"), ("molecules", "SIGKILL")]
)
def test_a_stopped_run_resumes_to_the_same_bits(train, tmp_path, backend, job, stop):
    checkpoint = tmp_path / "a.checkpoint"
    keys = ["checkpoint_every=3", *backend]
    command = [PROGRAM, "train", *JOBS[job], *keys, "max_batches=1000000000", "-o", "a.weights"]
    # A shell's background jobs inherit an ignored SIGINT.
    command = ["env", "--default-signal=INT", *command]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        try:
            while not checkpoint.exists():
                assert process.poll() is None
                time.sleep(0.002)
            process.send_signal(signal.Signals[stop])
            assert process.wait(60) != 0
        finally:
            process.kill()
    assert not (tmp_path / "a.weights").exists()
    keys.append(f"max_batches={iteration(checkpoint) + 7}")
    assert train("a", *keys, "--resume", job=job) == train("b", *keys, job=job)


def test_resuming_keeps_the_log_and_warns_of_changes(train, darkfield, tmp_path):
    train("a", "max_batches=4")
    keys = ["max_batches=9", "-o", "a.weights", "-o", "a.csv", "--resume"]
    assert "max_batches" in darkfield("train", *JOBS["images"], *keys).stderr
    assert train("b", "max_batches=9", "-o", "b.csv") == (tmp_path / "a.weights").read_bytes()
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()


def test_resuming_to_no_iterations_writes_the_checkpoints_weights(train, tmp_path):
    first = train("a", "max_batches=4")
    (tmp_path / "a.weights").unlink()
    assert train("a", "max_batches=0", "--resume") == first
    assert iteration(tmp_path / "a.checkpoint") == 4


def with_checksum(data):
    return data[:-8] + struct.pack("<Q", zlib.crc32(data[8:-8]))


DAMAGE = {
    "empty": lambda data: b"",
    "cut off": lambda data: data[: len(data) // 2],
    "one bit": lambda data: data[:-50] + bytes([data[-50] ^ 1]) + data[-49:],
    "another file": lambda data: b"<html>" * 100,
    "a later version": lambda data: with_checksum(data[:8] + struct.pack("<q", 2) + data[16:]),
    "a huge count": lambda data: with_checksum(data[:24] + struct.pack("<q", 2**60) + data[32:]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_is_refused_and_nothing_is_replaced(train, tmp_path, damage):
    weights = train("a", "max_batches=2")
    checkpoint = tmp_path / "a.checkpoint"
    checkpoint.write_bytes(damaged := DAMAGE[damage](checkpoint.read_bytes()))
    assert "a.checkpoint" in train("a", "max_batches=4", "--resume", status=1)
    assert (tmp_path / "a.weights").read_bytes() == weights
    assert checkpoint.read_bytes() == damaged


def test_another_networks_checkpoint_is_refused(train):
    train("a", "max_batches=2")
    assert "a.checkpoint" in train("a", "max_batches=4", "filters=5", "--resume", status=1)


def test_nan_stops_the_run_and_leaves_a_good_checkpoint(train, tmp_path, backend):
    earlier = train("a", "max_batches=1", *backend, job="molecules")
    keys = ["policy=steps", "steps=5", "scales=1e30", "checkpoint_every=4", *backend]
    assert "NaN" in train("a", *keys, "max_batches=50", job="molecules", status=1)
    assert (tmp_path / "a.weights").read_bytes() == earlier
    assert iteration(tmp_path / "a.checkpoint") == 4
    keys = ["max_batches=10", *backend]
    assert train("a", *keys, "--resume", job="molecules") == train("b", *keys, job="molecules")


def test_a_nan_among_the_samples_writes_no_weights(train, tmp_path):
    samples = np.load(tmp_path / "x.npy")
    samples[5, 0, 3, 3] = np.nan
    np.save(tmp_path / "x.npy", samples)
    assert "x.npy" in train("a", "max_batches=5", status=1)
    assert not (tmp_path / "a.weights").exists()


def test_the_resolved_cfg_repeats_the_run(train, darkfield, tmp_path):
    first = train("a", "max_batches=5", "filters=6", "seed=3")
    darkfield("train", "a.cfg", "-o", "b.weights")
    assert (tmp_path / "b.weights").read_bytes() == first


@pytest.mark.parametrize("name", ["m", "other"])
def test_a_users_cfg_is_not_replaced(train, tmp_path, name):
    cfg = tmp_path / write_cfg(tmp_path, LEARNER, f"{name}.cfg")
    before = cfg.read_text()
    train(name, "max_batches=1", "filters=6")
    assert cfg.read_text() == before
    assert "filters=6" in (tmp_path / f"{name}.weights.cfg").read_text().replace(" ", "")


def test_the_plot_follows_the_loss(train, tmp_path):
    for seed in (0, 1):
        train("a", "max_batches=20", f"seed={seed}", "valid=x.npy", "-o", f"{seed}.png")
    first, second = (np.asarray(Image.open(tmp_path / f"{seed}.png")) for seed in (0, 1))
    assert first.shape == second.shape
    assert 0 < np.mean(first != second) < 0.2


def test_a_diverged_state_is_never_the_checkpoint(darkfield, tmp_path):
    learner(tmp_path)
    keys = ["policy=steps", "steps=3", "scales=1e30", "checkpoint_every=1"]
    darkfield("train", "m.cfg", *keys, "max_batches=50", "-o", "a.weights", status=1)
    assert iteration(tmp_path / "a.checkpoint") == 2


def test_an_edited_cfg_is_kept(train, darkfield, tmp_path):
    train("a", "max_batches=1")
    edited = (tmp_path / "a.cfg").read_text() + "# mine\n"
    (tmp_path / "a.cfg").write_text(edited)
    darkfield("train", "a.cfg", "seed=4")
    assert (tmp_path / "a.cfg").read_text() == edited
    assert "seed=4" in (tmp_path / "a.weights.cfg").read_text()


def test_resuming_takes_other_samples_but_not_renumbered_labels(train, tmp_path):
    train("a", "max_batches=2")
    learner(tmp_path, count=12)
    samples, labels = np.load(tmp_path / "x.npy")[::-1], np.load(tmp_path / "y.npy")[::-1]
    write_arrays(tmp_path, samples, 2 - labels)
    assert "other labels" in train("a", "max_batches=3", "--resume", status=1)
    write_arrays(tmp_path, samples, labels)
    train("a", "max_batches=3", "--resume")
    assert iteration(tmp_path / "a.checkpoint") == 3


def test_resuming_refuses_moved_classes_and_a_forgotten_override(train):
    train("a", "max_batches=2", "class_names=a,b,c", "0.activation=relu")
    more = ["a", "max_batches=3", "--resume"]
    assert "activation=relu" in train(*more, "class_names=a,b,c", status=1)
    more.append("0.activation=relu")
    assert "its classes are 'a,b,c'" in train(*more, "class_names=b,c,d", status=1)
    train(*more, "class_names=a,b,c")


def test_class_names_survive_the_resolved_cfg(train, darkfield, tmp_path):
    names = ["C#", "b, c", "50%2C"]
    (tmp_path / "k.names").write_text("\n".join(names))
    train("a", "max_batches=1", "k.names")
    (tmp_path / "k.names").unlink()
    top = darkfield("run", "a.cfg", "a.weights", "x.npy", "--json").json["images"][0]["top"]
    assert sorted(row["label"] for row in top) == sorted(names)


def test_a_checkpoint_has_the_layout_in_the_manual(darkfield, tmp_path):
    outline = "net width=2 height=2 channels=3 batch=2 train=x.npy\n"
    outline += "connected output=3 batch_normalize=1 activation=linear\nsoftmax"
    model = learner(tmp_path, outline)
    own = model.parameters[0]
    weights = own["weights"].reshape(3, 3, 4).transpose(2, 1, 0).ravel()
    values = np.concatenate([weights, own["bias"], own["scale"], own["mean"], own["variance"]])
    texts = [b"", b"3 x 4 x 3 in 1, batch norm\nsgd", b""]
    log = np.array([7, 0.1, 3.0, 2, 0, 0, 0, 0])
    body = struct.pack("<2q", 1, 7)
    for array in (*texts, log, values, np.zeros_like(values), np.zeros(0, np.float32)):
        body += struct.pack("<q", len(array)) + bytes(array)
    (tmp_path / "a.checkpoint").write_bytes(with_checksum(b"DFCHKPT\n" + body + bytes(8)))
    keys = ["max_batches=7", "-o", "a.weights", "--resume", "--json"]
    report = darkfield("train", "m.cfg", *keys).json
    assert (report["iterations"], report["loss"]) == (7, 1.5)
    saved = read_weights(tmp_path / "a.weights", model.parameters)[0]
    assert all(np.array_equal(saved[key], own[key]) for key in own)


def test_a_fit_resumes_with_the_keys_of_its_own_checkpoint(darkfield, tmp_path):
    (tmp_path / "m.esp").write_text(esp.gaussian(*esp.conformer(count=60)))
    fit = ["train", "resp", "m.esp", "-nogpu", "--json"]
    loop = ["restraint=0.01", "optimizer=adam"]
    whole = darkfield(*fit, *loop, "max_batches=6").json["charges"]

    # This one's checkpoint has the name of the job.
    darkfield(*fit, *loop, "max_batches=3", "charge=-0.8", "-o", "resp.mol2")
    for keys in (loop, []):
        darkfield(*fit, *loop, "max_batches=3", "-o", "a.mol2")
        resumed = darkfield(*fit, *keys, "max_batches=6", "-o", "a.mol2", "--resume")
        assert resumed.json["charges"] == whole


def test_the_saved_cfg_keeps_an_optimizer_that_overruled_adam(darkfield, tmp_path):
    learner(tmp_path, LEARNER.replace("batch=4", "batch=4 adam=1"))
    darkfield("train", "m.cfg", "optimizer=sgd", "max_batches=3", "-nogpu", "-o", "a.weights")
    darkfield("train", "a.cfg", "-nogpu", "-o", "b.weights")
    assert (tmp_path / "b.weights").read_bytes() == (tmp_path / "a.weights").read_bytes()

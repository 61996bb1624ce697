"""The library's exports, its examples, and [kernel]."""

import json
import re

import numpy as np
import pytest
from network_files import last_layer
from peers.darknet_weights import read_weights, write_weights
from periodic_reference import SKEWED, VOLTS, ewald, excluded_shares, nearest_shares
from programs import build, output
from reference import PROGRAM, ROOT, relative_error
from training_files import write_arrays, write_cfg

EXAMPLES = ROOT / "examples"
SQUARES = f"kernel file={EXAMPLES}/squares.cl function=squares out_channels=1 constants=GAIN=0.5"


def test_the_library_exports_its_header_and_nothing_else():
    listed = output("nm", "-D", "--defined-only", PROGRAM.with_name("libdarkfield.so"))
    header = (ROOT / "include/darkfield/darkfield.h").read_text()
    declared = re.findall(r"^(?!typedef)\w[\w *]+ (df_\w+)[(;]", header, re.MULTILINE)
    exported = [line.split()[-1].split("@")[0] for line in listed.splitlines()]
    assert sorted(exported) == sorted([*declared, "DARKFIELD_1"])


def test_the_examples_in_c_and_cpp(tmp_path):
    assert output(build(EXAMPLES / "potential.c", tmp_path)) == "7.1998 -2.3999\n"
    printed = output(build(EXAMPLES / "kernel.cpp", tmp_path))
    assert re.match(r"12 24 36\nkernel +axpy +1 call", printed)


def test_periodic_sums_in_c_and_cpp(tmp_path):
    got = json.loads(output(build(ROOT / "tests/api/periodic.cpp", tmp_path)))
    xyz, q = np.array([[1.0, 1, 1], [2, 1, 1], [7, 5, 9]]), np.array([-0.8, 0.5, 1])
    points = got["origin"] + np.indices((3, 3, 3)).reshape(3, -1).T / 3 @ SKEWED
    assert relative_error(got["map"], VOLTS * ewald(xyz, q, SKEWED, points)[:, 0]) < 1e-4
    assert got["axes"] == pytest.approx((SKEWED / np.linalg.norm(SKEWED, axis=1)[:, None]).ravel())

    left_out = excluded_shares(xyz, q, SKEWED, [[0, 1, 0], [1, 0, 0], [0, 0, 0]])
    rows = VOLTS * (ewald(xyz, q, SKEWED, xyz) - left_out)
    for name in "potentials", "bonded":
        assert relative_error(got[name], rows[:, 0]) < 1e-4
    assert relative_error(got["forces"], (q[:, None] * rows[:, 1:]).ravel()) < 1e-4
    alone = VOLTS * nearest_shares(xyz, q, None, xyz).sum(axis=1)
    assert got["energies"] == pytest.approx([q @ rows[:, 0] / 2, q @ alone[:, 0] / 2], rel=1e-4)
    assert sum(got["virial"][::4]) == pytest.approx(got["energies"][0], rel=1e-3)
    assert got["succeeded"] == [1, 1, 1, 1, 0, 0, 0, 0, 1]


def one_step(folder, middle, train):
    """The samples and targets, and the weights before and after a step through `middle`."""
    outline = f"net width=5 height=3 channels=2\nconv filters=3 activation=linear\n{middle}\ncost"
    write_cfg(folder, outline)
    random = np.random.default_rng(0)
    before = {"bias": np.zeros(3, np.float32), "weights": random.random((3, 2), np.float32)}
    write_weights(folder / "m.weights", [before])
    x, t = random.random((4, 2, 15)), random.random((4, 1 if "squares" in middle else 3, 15))
    write_arrays(folder, x.reshape(4, 2, 3, 5), t)
    train("m.weights", "x.npy", "batch=4", "max_batches=1", "learning_rate=4", "decay=0")
    after = read_weights(folder / "new.weights", [before])[0]
    return x, t, before["weights"].astype(float), after["weights"]


def test_a_registered_layer_runs_and_trains(tmp_path):
    program = build(EXAMPLES / "own_layer.cpp", tmp_path)

    def train(*keys):
        output(program, "train", "m.cfg", "new.weights", *keys, cwd=tmp_path)

    x, t, before, after = one_step(tmp_path, "gain factor=3", train)
    gradient = np.einsum("nfi,nci->fc", 3 * (3 * before @ x - t), x)
    assert relative_error(before - after, gradient) < 1e-5
    command = ["run", "m.cfg", "o.npy", "m.weights", "x.npy"]
    output(program, *command, "factor=5", cwd=tmp_path)
    assert relative_error(np.load(tmp_path / "o.npy").reshape(t.shape), 5 * before @ x) < 1e-5
    assert "layer 1 gain (m.cfg:8)" in output(program, *command, "factor=x", status=1, cwd=tmp_path)


def test_the_kernel_example(darkfield, tmp_path):
    samples = np.random.default_rng(0).random((3, 3, 5, 7), np.float32)
    command = ["run", EXAMPLES / "squares.cfg", "width=7", "height=5"]
    got = last_layer(darkfield, tmp_path, command, samples)
    assert relative_error(got, 0.5 * (samples.astype(float) ** 2).sum(1, keepdims=True)) < 1e-6
    assert "PoCL" in darkfield(*command, "in.npy", "-nogpu", status=1).stderr


def test_a_kernel_trains_through_its_backward_function(darkfield, tmp_path):
    def train(*keys, status=0):
        return darkfield("train", "m.cfg", *keys, "-o", "new.weights", status=status)

    x, t, before, after = one_step(tmp_path, SQUARES + " backward=squares_back", train)
    z = before @ x
    residual = 0.5 * (z**2).sum(1, keepdims=True) - t
    assert relative_error(before - after, np.einsum("nfi,nci->fc", residual * z, x)) < 1e-5
    (tmp_path / "m.cfg").write_text((tmp_path / "m.cfg").read_text().replace("backward", "#"))
    assert "no backward function" in train("x.npy", "max_batches=1", status=1).stderr


@pytest.mark.parametrize(
    ("key", "status", "words"),
    [
        ("constants=GAIN=1 -I/", 2, "NAME=NUMBER"),
        ("constants=OTHER=1", 1, "squares.cl:12"),
        ("function=squares_back", 1, "squares_back takes 4 arguments"),
    ],
)
def test_a_wrong_kernel_is_named(darkfield, tmp_path, key, status, words):
    np.save(tmp_path / "in.npy", np.zeros((3, 48, 64)))
    assert words in darkfield("run", EXAMPLES / "squares.cfg", "in.npy", key, status=status).stderr

"""Mixed-precision training: gradients, loss scaling, and resuming."""

import numpy as np
import pytest
from network_files import Model
from peers.darknet_weights import random_input, write_weights
from training_files import learner, molecule_learner, trained, write_arrays

SMOOTH = """
    net width=9 height=8 channels=3
    convolutional filters=8 size=3 pad=1 batch_normalize=1 activation=swish
    convolutional filters=8 size=3 pad=1 groups=8 activation=swish
    convolutional filters=8 size=1 batch_normalize=1 activation=linear
    shortcut from=0
    convolutional filters=8 size=3 stride=2 pad=1 activation=swish
    connected output=8 activation=linear
    cost
"""
# Its convolutions take the sums of batch norm, forward and back.
RESIDUAL = """
    net width=13 height=11 channels=8
    convolutional filters=8 size=3 pad=1 batch_normalize=1 activation=swish
    convolutional filters=16 size=3 stride=2 pad=1 batch_normalize=1 activation=linear
    shortcut from=0
    convolutional filters=8 size=1 batch_normalize=1 activation=mish
    convolutional filters=16 size=3 pad=1 batch_normalize=1 activation=linear
    shortcut from=-3 activation=leaky
    convolutional filters=8 size=3 pad=1 activation=swish
    convolutional filters=8 size=3 stride=2 pad=1 activation=tanh
    connected output=8 activation=linear
    cost
"""
CHAIN = (
    "net width=4 height=4 channels=8\n" + "convolutional filters=8 activation=linear\n" * 3 + "cost"
)


def step_error(darkfield, folder, model, rate, *keys):
    """The worst layer's relative error in a step of plain descent, against the CPU's."""
    random = np.random.default_rng(1)
    targets = random.random((8, *model.network.layers[-1].shape), np.float32)
    write_arrays(folder, random_input(model.network, 8), targets)
    step = ["x.npy", "batch=8", "max_batches=1", f"learning_rate={rate}", "decay=0", *keys]
    exact, got = (trained(darkfield, model, *step, "-i", index) for index in (-1, 0))
    return max(
        np.linalg.norm(b["weights"] - a["weights"])
        / np.linalg.norm(a["weights"] - first["weights"])
        for first, a, b in zip(model.parameters, exact, got, strict=True)
        if first
    )


@pytest.mark.parametrize(("precision", "allowed"), [("fp16", 4e-3), ("bf16", 3e-2)])
def test_gradients_keep_the_digits_of_their_storage(darkfield, tmp_path, precision, allowed):
    keys = [f"precision={precision}", "subdivisions=2"]
    assert (
        allowed / 100 < step_error(darkfield, tmp_path, Model(tmp_path, SMOOTH), 1, *keys) < allowed
    )


@pytest.mark.parametrize("tile", ["32:32:4:64:100", "128:64:8:128:100"])
def test_sums_over_the_batch_that_convolutions_take(darkfield, tmp_path, tile):
    model = Model(tmp_path, RESIDUAL)
    # Far from the rectifier's corner, which a rounding could otherwise cross.
    model.parameters[4]["bias"][:] = [12, -12] * 8
    model.parameters[6]["weights"] /= 10
    write_weights(model.weights, model.parameters)
    keys = ["precision=fp16", "--tune", f"product_tiles={tile}"]
    assert step_error(darkfield, tmp_path, model, 1, *keys) < 1e-2


@pytest.mark.parametrize("scale", [1e-9, 1e6])
def test_a_loss_of_any_size_is_scaled_into_range(darkfield, tmp_path, scale):
    model = Model(tmp_path, f"{CHAIN} scale={scale}")
    assert (
        step_error(darkfield, tmp_path, model, 1 / scale, "precision=fp16", "subdivisions=4") < 4e-3
    )


def test_a_gradient_that_overflows_is_taken_again_with_a_lower_scale(darkfield, tmp_path):
    model = Model(tmp_path, CHAIN)
    for key in ("weights", "bias"):
        model.parameters[0][key] /= 1000
    model.parameters[1]["weights"] *= 40000
    write_weights(model.weights, model.parameters)
    assert step_error(darkfield, tmp_path, model, 1, "precision=fp16") < 4e-3


def test_activations_that_overflow_stop_the_run_and_name_bf16(darkfield, tmp_path):
    model = Model(tmp_path, CHAIN)
    write_arrays(tmp_path, 1e6 * random_input(model.network, 2), np.zeros((2, 8, 4, 4), np.float32))
    command = ["train", model.cfg, "x.npy", "max_batches=1", "learning_rate=1e-14", "-i", 0]
    assert "precision=bf16" in darkfield(*command, "precision=fp16", status=1).stderr
    assert darkfield(*command, "precision=bf16", "--json").json["precision"] == "bf16"


def test_a_validation_that_overflows_is_done_in_fp32(darkfield, tmp_path):
    model = learner(tmp_path)
    np.save(tmp_path / "far_x.npy", 1e6 * np.load(tmp_path / "x.npy"))
    np.save(tmp_path / "far_y.npy", np.load(tmp_path / "y.npy"))
    command = ["train", model.cfg, "valid=far_x.npy", "max_batches=2", "--json"]
    result = darkfield(*command, "-i", 0, "precision=fp16")
    assert "validation is in fp32" in result.stderr
    assert result.json["valid"] == pytest.approx(
        darkfield(*command, "-nogpu").json["valid"], rel=0.01
    )


@pytest.mark.parametrize("kind", ["images", "molecules"])
def test_resuming_is_exact(darkfield, tmp_path, kind):
    cfg = learner(tmp_path).cfg if kind == "images" else molecule_learner(tmp_path)
    command = ["train", cfg, "-i", 0, "precision=fp16"]
    darkfield(*command, "max_batches=7", "-o", "whole.weights")
    darkfield(*command, "max_batches=3", "-o", "parts.weights")
    darkfield(*command, "max_batches=7", "-o", "parts.weights", "--resume")
    assert (tmp_path / "parts.weights").read_bytes() == (tmp_path / "whole.weights").read_bytes()


def test_large_batches_that_are_sent_ahead_train_alike(darkfield, tmp_path):
    outline = """
        net width=256 height=256 channels=3 batch=6 subdivisions=2 learning_rate=0.5 train=x.npy
        maxpool size=64 stride=64
        connected output=3 activation=linear
        softmax
    """
    model = learner(tmp_path, outline)
    np.save(
        tmp_path / "x.npy", np.load(tmp_path / "x.npy") * np.linspace(0, 1, 10)[:, None, None, None]
    )
    exact, got = (trained(darkfield, model, "max_batches=3", "-i", index) for index in (-1, 0))
    assert np.allclose(got[1]["weights"], exact[1]["weights"], atol=1e-4)

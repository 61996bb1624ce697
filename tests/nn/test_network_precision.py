"""Running networks in fp16 and bf16, and what happens where a value does not fit."""

import json

import numpy as np
import pytest
from conftest import existing
from network_files import DETECTOR, Model, assert_same_boxes, last_layer, rows, write_noise
from peers.common import DARKNET
from peers.darknet_weights import random_input, write_weights
from reference import relative_error

ALLOWED = {"fp32": 1e-5, "fp16": 3e-3, "bf16": 2.5e-2}
# Between them, every pass that a convolution takes over, at sizes that leave a pool half empty.
FUSED = {
    "pools and routes": """
        net width=23 height=17 channels=3
        convolutional filters=8 size=3 pad=1 activation=leaky
        route layers=-1 groups=2 group_id=1
        convolutional filters=8 size=3 pad=1 activation=leaky
        route layers=0,-1
        maxpool size=2 stride=2
        convolutional filters=8 size=1 activation=leaky
        maxpool size=5 stride=1
        route layers=-2
        maxpool size=9 stride=1
        route layers=-1,-3,-4
        convolutional filters=8 size=1 activation=leaky
        upsample stride=2
        convolutional filters=5 size=2 activation=linear
    """,
    "shortcuts": """
        net width=14 height=10 channels=8
        convolutional filters=8 size=1 activation=leaky
        convolutional filters=16 size=3 stride=2 pad=1 activation=linear
        shortcut from=-2 activation=leaky
        convolutional filters=16 size=3 pad=1 groups=16 activation=swish
        maxpool size=2 stride=2
        convolutional filters=16 size=3 pad=1 groups=4 activation=leaky
        shortcut from=-2
        avgpool
        connected output=7 activation=linear
        softmax
    """,
    "3D": """
        net width=7 height=6 depth=5 channels=2
        convolutional filters=8 size=3 pad=1 activation=leaky
        maxpool size=2 stride=2
        convolutional filters=8 size=3 pad=1 activation=leaky
        upsample stride=2
    """,
}


@pytest.mark.parametrize("precision", ALLOWED)
@pytest.mark.parametrize("name", FUSED)
def test_fused_passes_in_each_storage(darkfield, tmp_path, name, precision):
    model = Model(tmp_path, FUSED[name])
    samples = random_input(model.network, 3)
    got = last_layer(darkfield, tmp_path, [*model.run, "-i", 0, f"precision={precision}"], samples)
    error = relative_error(got, model.outputs(samples)[-1].reshape(got.shape))
    assert ALLOWED[precision] / 300 < error < ALLOWED[precision]


@pytest.mark.parametrize("tune", ["convolution=gemm", "pad_values=0", "splits=2"])
def test_each_way_of_convolving_takes_16_bits(darkfield, tmp_path, tune):
    model = Model(tmp_path, FUSED["pools and routes"])
    samples = random_input(model.network, 3)
    command = [*model.run, "-i", 0, "precision=fp16", "--tune", tune]
    got = last_layer(darkfield, tmp_path, command, samples)
    assert relative_error(got, model.outputs(samples)[-1]) < ALLOWED["fp16"]


def test_an_engine_that_does_not_build_gives_way(darkfield, tmp_path):
    model = Model(tmp_path, FUSED["3D"])
    samples = random_input(model.network, 1)
    tiles = ["warpgroup_tiles=64:64:64:128:100", "tensor_tiles=64:64:32:128:100"]
    tune = [word for key in ["engine=warpgroups", *tiles] for word in ("--tune", key)]
    got = last_layer(darkfield, tmp_path, [*model.run, "-i", 0, "precision=fp16", *tune], samples)
    assert relative_error(got, model.outputs(samples)[-1]) < ALLOWED["fp16"]


def test_16_bits_halve_the_memory_of_weights_and_tensors(darkfield, tmp_path):
    layers = "convolutional filters=32 size=3 pad=1 activation=leaky\n" * 3
    model = Model(tmp_path, f"net width=24 height=24 channels=1\n{layers}avgpool")
    options = ["batch=2", "-i", 0, "--json", "--tune", "convolution=direct", "--tune", "splits=1"]
    wide, narrow = (
        darkfield("bench", "network", model.cfg, f"precision={name}", *options).json["results"][0]
        for name in ("fp32", "fp16")
    )
    assert narrow["backend_bytes"] < 0.53 * wide["backend_bytes"]


@pytest.mark.parametrize("precision", ["tf32", "fp16", "bf16"])
def test_the_cpu_runs_fp32_and_says_so(darkfield, tmp_path, precision):
    model = Model(tmp_path, FUSED["shortcuts"])
    samples = random_input(model.network, 2)
    command = [*model.run, "-nogpu", f"precision={precision}"]
    exact = last_layer(darkfield, tmp_path, [*model.run, "-nogpu"], samples)
    assert np.array_equal(last_layer(darkfield, tmp_path, command, samples), exact)
    assert darkfield(*command, "in.npy", "--json").json["precision"] == "fp32"
    result = darkfield(*command, "in.npy")
    assert f"fp32; {precision} needs" in result.stdout + result.stderr


@pytest.mark.parametrize("name", ["yolo-fastest-1.1", "yoloface-500k-v2"])
def test_real_detectors_find_the_same_boxes_in_fp16(darkfield, real_data, name):
    folder = real_data("darknet/models")
    photos = json.loads((folder / "expected.json").read_text())[name]
    files = [existing(DARKNET / "data" / photo) for photo in photos]
    command = ["run", folder / f"{name}.cfg", folder / f"{name}.weights", *files, "--json"]
    narrow = darkfield(*command, "-i", 0, "precision=fp16").json
    assert narrow["precision"] == "fp16"
    for got, exact in zip(
        narrow["images"], darkfield(*command, "-nogpu").json["images"], strict=True
    ):
        assert_same_boxes(rows(got), rows(exact), score=0.02, pixels=2)


def rescale(model, factors):
    """Multiplies the weights and biases of some layers."""
    for layer, factor in factors.items():
        for key in ("weights", "bias"):
            model.parameters[layer][key] *= np.float32(factor)
    write_weights(model.weights, model.parameters)


# Each could turn an infinity into a plausible number.
SWALLOWERS = [
    "convolutional filters=8 activation=relu6",
    "convolutional filters=8 activation=logistic",
    "convolutional filters=8 activation=relu\nmaxpool size=3 stride=1",
    "convolutional filters=8 activation=relu\nmaxpool size=2 stride=2",
    "shortcut from=-1 activation=tanh",
]


@pytest.mark.parametrize("layers", SWALLOWERS)
def test_an_overflow_is_done_again_in_fp32(darkfield, tmp_path, layers):
    front = "net width=6 height=4 channels=8\nconvolutional filters=8 activation=relu"
    model = Model(tmp_path, f"{front}\n{layers}\nconvolutional filters=8 activation=linear")
    rescale(model, {0: 1000})
    samples = random_input(model.network, 5)
    samples[3, :, 1, 2] *= 1000
    command = [*model.run, "-i", 0, "batch=2"]
    exact = last_layer(darkfield, tmp_path, command, samples)
    result = darkfield(*command, "precision=fp16", "in.npy", "-o", "half.npy", "--json")
    assert "65,504" in result.stderr and result.json["precision"] == "fp32, fp16"
    assert np.array_equal(np.load(tmp_path / "half.npy")[2:], exact[2:])


def test_an_overflow_loses_no_box(darkfield, tmp_path):
    model = Model(tmp_path, DETECTOR.replace(" batch_normalize=1", ""))
    rescale(model, {0: 1e5})
    model.parameters[2]["weights"] /= 1e5
    write_weights(model.weights, model.parameters)
    write_noise(tmp_path / "a.png")
    command = [*model.run, "a.png", "threshold=0.2", "--json"]
    exact = rows(darkfield(*command, "-nogpu").json["images"][0])
    got = darkfield(*command, "-i", 0, "precision=fp16").json
    assert exact and got["precision"] == "fp32"
    assert_same_boxes(rows(got["images"][0]), exact)


CAP = """kernel void cap(global const float* in, global float* out) {
  out[get_global_id(0)] = fmax(fmin(in[get_global_id(0)], 1.0f), -1.0f);
}"""


def test_a_users_layer_cannot_hide_an_overflow(darkfield, tmp_path):
    layer = "convolutional filters=8 activation=linear"
    model = Model(tmp_path, f"net width=6 height=4 channels=8\n{layer}\n{layer}")
    rescale(model, {0: 1000})
    (tmp_path / "cap.cl").write_text(CAP)
    model.cfg.write_text(model.cfg.read_text() + "[kernel]\nfile=cap.cl\nfunction=cap\n")
    np.save(tmp_path / "in.npy", 1000 * random_input(model.network, 1))
    report = darkfield(*model.run, "in.npy", "-i", 0, "precision=fp16", "--json").json
    assert report["precision"] == "fp32"


def test_weights_too_small_for_fp16_run_in_fp32_and_fit_bf16(darkfield, tmp_path):
    layer = "convolutional filters=8 activation=linear"
    model = Model(tmp_path, f"net width=6 height=4 channels=8\n{layer}\n{layer}")
    rescale(model, {0: 1e-7})
    model.parameters[1]["bias"] *= 0
    write_weights(model.weights, model.parameters)
    samples = random_input(model.network, 2)
    for precision, allowed in (("fp16", ALLOWED["fp32"]), ("bf16", ALLOWED["bf16"])):
        got = last_layer(
            darkfield, tmp_path, [*model.run, "-i", 0, f"precision={precision}"], samples
        )
        assert relative_error(got, model.outputs(samples)[-1]) < allowed

"""Every section of darknet's against float64 numpy, and against the published single layers."""

import json
import struct
from functools import partial

import numpy as np
import pytest
from environments import preload
from network_files import Model, last_layer
from network_reference import ACTIVATIONS
from peers.darknet_weights import random_input, write_weights
from reference import relative_error

OUTLINES = {
    "strides and padding": """
        net width=23 height=18 channels=3
        convolutional filters=5 size=7 stride=2 pad=1 batch_normalize=1 activation=leaky
        convolutional filters=9 size=2 padding=1 activation=linear
        convolutional filters=4 size=1 stride=2 pad=1 activation=leaky
        convolutional filters=3 size=3
    """,
    "groups and dilation": """
        net width=15 height=11 channels=6
        convolutional filters=12 size=3 pad=1 groups=3 dilation=2 activation=leaky
        convolutional filters=12 size=5 pad=1 groups=12 batch_normalize=1 activation=linear
        convolutional filters=24 size=3 stride=2 pad=1 groups=12 activation=leaky
        convolutional filters=7 size=3 stride=2 pad=1 dilation=3 activation=linear
    """,
    "maxpool": """
        net width=21 height=14 channels=2
        maxpool size=2 stride=1
        maxpool size=3 stride=2 padding=0
        maxpool stride=2
        maxpool size=5 stride=1
    """,
    "aliases": """
        network width=8 height=6 channels=3
        conv filters=4 size=3 activation=leaky
        max size=2 stride=2
        avg
        conn output=5 activation=linear
        soft
    """,
    "classifier": """
        net width=13 height=12 channels=3
        crop crop_width=8 crop_height=9 flip=1
        connected output=20 batch_normalize=1 activation=leaky
        dropout probability=.5
        connected output=12 activation=linear
        softmax groups=3 temperature=2
        cost type=sse
    """,
    "routes that share inputs": """
        net width=7 height=5 channels=3
        convolutional filters=8 size=3 pad=1 activation=leaky
        route layers=-1 groups=2 group_id=1
        convolutional filters=4 size=3 pad=1 activation=leaky
        route layers=-1,0
        route layers=0,2,2
        dropout probability=.1
        route layers=3,5 groups=2 group_id=0
        convolutional filters=6 size=1 activation=leaky
        route layers=-1,1,3,4,0
    """,
    "shortcuts whose inputs are read again": """
        net width=7 height=5 channels=3
        convolutional filters=4 size=1 activation=leaky
        convolutional filters=4 size=3 pad=1 activation=mish
        shortcut from=0 activation=leaky
        convolutional filters=4 size=1 activation=leaky
        shortcut from=-2 activation=relu
        convolutional filters=4 size=1 activation=leaky
        shortcut from=-1
        shortcut from=0 alpha=1.5 beta=0.5
        route layers=-1,0,1,2,4
    """,
    "unequal shortcuts": """
        net width=12 height=8 channels=3
        convolutional filters=4 size=1 activation=leaky
        convolutional filters=7 size=3 stride=2 pad=1 activation=linear
        shortcut from=0 activation=leaky
        convolutional filters=5 size=1 activation=linear
        shortcut from=-2
        upsample stride=2
        shortcut from=2 activation=leaky
        convolutional filters=9 size=1 activation=linear
        shortcut from=2 alpha=0.5 beta=2
    """,
    "reorg and upsample": """
        net width=6 height=4 channels=8
        reorg stride=2
        upsample stride=3 scale=0.5
    """,
    "attention": """
        net width=6 height=5 channels=3
        convolutional filters=8 size=3 pad=1 activation=swish
        avgpool
        convolutional filters=8 size=1 activation=logistic
        scale_channels from=-3
        convolutional filters=8 size=1 activation=logistic
        sam from=-2
    """,
    "yolo": """
        net width=5 height=4 channels=16
        yolo classes=3 num=3 mask=1,2 anchors=1,2,3,4,5,6 scale_x_y=1.2
    """,
    "yolo with new_coords": """
        net width=5 height=4 channels=3
        convolutional filters=7 size=1 activation=logistic
        yolo classes=2 num=1 mask=0 anchors=1,2 scale_x_y=2 new_coords=1
    """,
    "region": """
        net width=5 height=4 channels=16
        region classes=3 num=2 coords=4 softmax=1 anchors=1,2,3,4
    """,
    "3D": """
        net width=11 height=8 depth=6 channels=2
        convolutional filters=6 size=3 pad=1 batch_normalize=1 activation=leaky
        convolutional filters=6 size=3 pad=1 groups=6 activation=linear
        shortcut from=0 activation=leaky
        maxpool size=2 stride=2
        convolutional filters=4 size=3 pad=1 dilation=2 groups=2 activation=leaky
        route layers=-1,-2
        upsample stride=2
        convolutional filters=3 size=3 stride=2 activation=linear
    """,
    "3D classifier": """
        net width=5 height=4 depth=3 channels=2
        convolutional filters=6 size=1 activation=leaky
        avgpool
        connected output=3 activation=tanh
    """,
}
WIDE = """
    net width=13 height=10 channels=3
    convolutional filters=32 size=3 pad=1 batch_normalize=1 activation=leaky
    convolutional filters=40 size=3 pad=1 activation=mish
    convolutional filters=32 size=3 pad=1 activation=linear
    shortcut from=0 activation=leaky
    convolutional filters=17 size=3 stride=2 pad=1 activation=leaky
    convolutional filters=33 size=1 activation=linear
"""


@pytest.fixture
def error(darkfield, tmp_path):
    """The relative error against float64, on three samples within ±spread in batches of two."""

    def measure(outline, *options, spread=1):
        model = Model(tmp_path, outline)
        samples = spread * (2 * random_input(model.network, 3) - 1)
        got = last_layer(darkfield, tmp_path, [*model.run, "batch=2", *options], samples)
        return relative_error(got, model.outputs(samples)[-1])

    return measure


@pytest.mark.parametrize("name", OUTLINES)
def test_sections_agree_with_float64(error, backend, name):
    assert error(OUTLINES[name], *backend) < 1e-5


@pytest.mark.parametrize("spread", [6, 300])
def test_activations_agree_with_float64(error, backend, spread):
    outline = "net width=9 height=7 channels=2\nmaxpool size=1\n"
    for name in ACTIVATIONS:
        outline += f"convolutional filters=3 size=1 activation={name}\nroute layers=0\n"
    outline += "route layers=" + ",".join(str(1 + 2 * n) for n in range(len(ACTIVATIONS)))
    assert error(outline, *backend, spread=spread) < 1e-6


@pytest.mark.parametrize("method", ["gemm", "direct", "winograd"])
def test_each_method_of_convolution_agrees_with_float64(error, backend, method):
    assert error(WIDE, *backend, "--tune", f"convolution={method}") < 1e-5


def test_tf32_keeps_three_digits(error, backend):
    assert error(WIDE, *backend, "precision=tf32") < 3e-3


def test_the_first_of_a_repeated_key_counts(error):
    outline = "net width=5 height=4 channels=3\nconv filters=2 size=3 filters=4 size=1"
    assert error(outline, "-nogpu") < 1e-5


@pytest.mark.parametrize(
    ("header", "transposed"),
    [(struct.pack("<4i", 0, 1, 0, 9), False), (struct.pack("<3iq", 1001, 0, 0, 9), True)],
    ids=["short header", "transposed"],
)
def test_older_weights_files(darkfield, tmp_path, header, transposed):
    model = Model(tmp_path, "net width=3 height=2 channels=2\nconnected output=5")
    (stored,) = model.parameters
    if transposed:
        write_weights(model.weights, [stored | {"weights": stored["weights"].T}])
    model.weights.write_bytes(header + model.weights.read_bytes()[20:])
    samples = random_input(model.network, 2)
    got = last_layer(darkfield, tmp_path, model.run, samples)
    assert relative_error(got, model.outputs(samples)[-1]) < 1e-5


def test_published_single_layers(darkfield, real_data, backend, tmp_path):
    folder = real_data("darknet/layers")
    errors = {}
    for name in json.loads((folder / "manifest.json").read_text()):
        command = ["run", folder / f"{name}.cfg", *folder.glob(f"{name}.weights"), *backend]
        got = last_layer(darkfield, tmp_path, command, np.load(folder / f"{name}_in.npy"))
        expected = np.load(folder / f"{name}_out.npy")
        assert got.shape == expected.shape, name
        errors[name] = np.abs(got - expected).max()
    assert errors and all(error <= 1e-5 for error in errors.values()), errors


@pytest.mark.parametrize("limit", [{"CL_FAULTS_GROUP": 32}, {"POCL_MAX_WORK_GROUP_SIZE": 32}])
def test_a_device_of_small_work_groups_still_convolves(darkfield, tmp_path, limit):
    env = limit | preload("cl_faults") | {"DARKFIELD_CACHE_DIR": tmp_path}
    model = Model(tmp_path, "net width=7 height=5 channels=3\nconv filters=9 size=3")
    samples = random_input(model.network, 2)
    got = last_layer(partial(darkfield, env=env), tmp_path, [*model.run, "-i", 0], samples)
    assert relative_error(got, model.outputs(samples)[-1]) < 1e-5

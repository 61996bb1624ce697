"""Every backward pass, against finite differences of a float64 forward pass."""

import numpy as np
import pytest
from network_files import Model
from network_reference import ACTIVATIONS, forward
from peers.darknet_weights import random_input, read_weights
from training_files import write_arrays

# Most begin with a layer that learns, so that the gradient must pass through all the rest.
OUTLINES = {
    "windows": """
        net width=23 height=18 channels=3
        convolutional filters=5 size=7 stride=2 pad=1 batch_normalize=1 activation=leaky
        convolutional filters=9 size=2 padding=1 activation=linear
        convolutional filters=4 size=1 padding=1 activation=tanh
        convolutional filters=7 size=1 stride=2 pad=1 activation=leaky
        convolutional filters=3 size=3
        cost
    """,
    "groups and dilation": """
        net width=15 height=11 channels=4
        convolutional filters=6 size=3 pad=1 groups=2 activation=tanh
        convolutional filters=12 size=3 pad=1 groups=3 dilation=2 activation=leaky
        convolutional filters=12 size=5 pad=1 groups=12 batch_normalize=1 activation=linear
        convolutional filters=12 size=3 stride=2 pad=1 groups=12 activation=leaky
        convolutional filters=7 size=3 stride=2 pad=1 dilation=3 activation=linear
        cost type=smooth scale=2
    """,
    "wide": """
        net width=19 height=17 channels=8
        convolutional filters=36 size=3 pad=1 batch_normalize=1 activation=swish
        convolutional filters=64 size=3 stride=2 pad=1 activation=mish
        convolutional filters=130 size=3 pad=1 batch_normalize=1 activation=swish
        convolutional filters=4 size=1 activation=linear
        cost
    """,
    "pools": """
        net width=21 height=14 channels=2
        convolutional filters=5 size=3 activation=linear
        maxpool size=2 stride=1
        maxpool size=3 stride=2 padding=0
        convolutional filters=8 size=1 activation=linear
        maxpool stride=2
        sumpool scale=0.3
        cost type=l1
    """,
    "classifier": """
        net width=17 height=16 channels=3
        convolutional filters=3 size=1 activation=leaky
        crop crop_width=17 crop_height=16
        connected output=20 batch_normalize=1 activation=leaky
        dropout probability=0
        connected output=12 activation=linear
        softmax groups=3 temperature=2
    """,
    "softmax inside": """
        net width=3 height=2 channels=3
        convolutional filters=6 size=1 activation=linear
        softmax groups=2 temperature=0.5
        connected output=5 activation=linear
        softmax noloss=1
        cost
    """,
    "routes that share inputs": """
        net width=7 height=5 channels=3
        convolutional filters=8 size=3 pad=1 activation=leaky
        route layers=-1 groups=2 group_id=1
        convolutional filters=4 size=3 pad=1 batch_normalize=1 activation=leaky
        route layers=-1,0
        route layers=0,2,2
        route layers=3,4 groups=2 group_id=0
        convolutional filters=6 size=1 activation=leaky
        route layers=-1,1,3,4,0
        cost
    """,
    "growing routes from a layer without weights": """
        net width=7 height=5 channels=3
        maxpool size=2 stride=1
        convolutional filters=4 size=3 pad=1 activation=tanh
        route layers=-1,-2
        convolutional filters=4 size=3 pad=1 activation=tanh
        route layers=-1,-2
        convolutional filters=9 size=1 activation=tanh
        route layers=-1,-2
        convolutional filters=2 size=3 stride=2 activation=linear
        maxpool size=2 stride=1
        cost
    """,
    "shortcuts": """
        net width=12 height=8 channels=3
        convolutional filters=4 size=1 activation=leaky
        convolutional filters=7 size=3 stride=2 pad=1 activation=linear
        shortcut from=0 activation=leaky
        convolutional filters=5 size=1 activation=linear
        shortcut from=-2
        shortcut from=-1 activation=swish
        upsample stride=2 scale=0.5
        shortcut from=2 alpha=0.5 beta=2 activation=leaky
        cost
    """,
    "attention and reorg": """
        net width=6 height=4 channels=3
        convolutional filters=8 size=3 pad=1 activation=swish
        avgpool
        convolutional filters=8 size=1 activation=logistic
        scale_channels from=-3
        convolutional filters=8 size=1 activation=logistic
        sam from=-2 activation=tanh
        convolutional filters=1 size=1 activation=logistic
        scale_channels from=-2 scale_wh=1
        reorg stride=2
        cost
    """,
    "3D": """
        net width=11 height=8 depth=6 channels=2
        convolutional filters=6 size=3 pad=1 batch_normalize=1 activation=leaky
        maxpool size=2 stride=2
        convolutional filters=4 size=3 pad=1 dilation=2 groups=2 activation=leaky
        route layers=-1,-2
        upsample stride=2
        convolutional filters=3 size=3 stride=2 activation=linear
        connected output=4 activation=linear
        softmax
    """,
    "activations": "net width=9 height=7 channels=2\nconvolutional filters=2 activation=linear\n"
    + "upsample stride=1 scale=6\n"
    + "".join(
        f"convolutional filters=3 activation={name}\nroute layers=1\n" for name in ACTIVATIONS
    )
    + f"route layers={','.join(str(2 + 2 * n) for n in range(len(ACTIVATIONS)))}\ncost",
}
SAMPLES = 5


def loss(network, parameters, samples, targets):
    output, last = forward(network, parameters, samples)[-1], network.layers[-1]
    if last.kind == "softmax":
        return -np.sum(targets * np.log(output)) / len(samples)
    apart = abs(output - targets)
    smooth = np.where(apart < 1, apart**2 / 2, apart - 0.5)
    costs = {"sse": apart**2 / 2, "l1": apart, "smooth": smooth}[last.keys.get("type", "sse")]
    return float(last.keys.get("scale", 1)) * costs.sum() / len(samples)


def worst_error(darkfield, folder, outline, *options):
    """The worst error of a few directional derivatives per array, over its layer's gradient."""
    model = Model(folder, outline)
    random = np.random.default_rng(2)
    samples = 2 * random_input(model.network, SAMPLES) - 1
    targets = random.random((SAMPLES, *model.network.layers[-1].shape), np.float32)
    write_arrays(folder, samples, targets)
    # One step of plain descent moves each value by the rate times its gradient.
    keys = [f"batch={SAMPLES}", "max_batches=1", "learning_rate=64", "decay=0", "-o", "new.weights"]
    report = darkfield("train", model.cfg, model.weights, "x.npy", *keys, *options, "--json").json
    stepped = read_weights(folder / "new.weights", model.parameters)

    learned = ("weights", "bias", "scale")
    values = [
        {k: v.astype(float) for k, v in own.items() if k in learned} for own in model.parameters
    ]
    worst = abs(report["loss"] / loss(model.network, values, samples, targets) - 1)
    for own, after in zip(values, stepped, strict=True):
        for key, before in own.items():
            gradient = (before - after[key]) / 64
            # A bias before a batch norm has no gradient, so the whole layer's sets the scale.
            length = max(np.linalg.norm(own[k] - after[k]) for k in own) / 64
            for direction in (gradient, *random.normal(size=(2, *before.shape))):
                direction = direction / max(np.linalg.norm(direction), 1e-30)
                ends = []
                for step in (1e-6, -1e-6):
                    own[key] = before + step * direction
                    ends.append(loss(model.network, values, samples, targets))
                own[key] = before
                missed = abs((ends[0] - ends[1]) / 2e-6 - np.sum(gradient * direction))
                worst = max(worst, missed / length)
    return worst


@pytest.mark.parametrize("name", OUTLINES)
def test_gradients_agree_with_finite_differences(darkfield, tmp_path, backend, name):
    assert worst_error(darkfield, tmp_path, OUTLINES[name], *backend) < 2e-5


def test_tf32_gradients_keep_three_digits(darkfield, tmp_path, backend):
    assert worst_error(darkfield, tmp_path, OUTLINES["wide"], *backend, "precision=tf32") < 3e-3


@pytest.mark.parametrize("name", ["3D", "growing routes from a layer without weights", "shortcuts"])
def test_gradients_through_gemm_and_in_small_slabs(darkfield, tmp_path, backend, name):
    options = ["--tune", "convolution=gemm", "--tune", "slab_points=4096"]
    assert worst_error(darkfield, tmp_path, OUTLINES[name], *backend, *options) < 2e-5

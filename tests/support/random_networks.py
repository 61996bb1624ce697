"""Seeded random graphs of layers, and how far a device's results for them are from the CPU's."""

import numpy as np
from network_files import Model, cfg_text, last_layer
from peers.darknet_cfg import Network
from peers.darknet_weights import random_input
from reference import relative_error
from training_files import trained, write_arrays

ACTIVATIONS = ["linear", "leaky", "leaky", "mish", "swish", "tanh"]


def convolution(random, channels):
    groups = random.choice([1, 1, 1, 1, *(n for n in (2, 4, channels) if channels % n == 0)])
    filters = (
        random.choice([3, 4, 8, 16, 24, 40, 64, 136])
        if groups == 1
        else groups * random.choice([1, 1, 2, 8])
    )
    filters = min(filters, max(136 // groups, 1) * groups)
    size, stride = random.choice([1, 1, 2, 3, 3, 3, 5]), random.choice([1, 1, 1, 2, 2, 3])
    return (
        f"convolutional filters={filters} size={size} stride={stride} groups={groups} pad=1"
        f" dilation={random.choice([1, 1, 1, 2])} batch_normalize={random.integers(2)}"
        f" activation={random.choice(ACTIVATIONS)}"
    )


def next_layer(random, shapes):
    channels, *sides = shapes[-1]
    alike = [n for n, shape in enumerate(shapes) if list(shape[1:]) == sides]
    double = [
        n for n, shape in enumerate(shapes) if list(shape[1:]) == [2 * side for side in sides]
    ]
    others = [
        "maxpool size=2 stride=2",
        f"maxpool size={random.choice([2, 3, 5])} stride=1",
        "upsample stride=2" if np.prod(sides) < 400 else "maxpool size=3 stride=2",
        f"route layers=-1,{random.choice(alike)}" if channels < 200 else "route layers=0",
        f"route layers=-1 groups={2 - channels % 2} group_id={1 - channels % 2}",
        *[f"shortcut from={random.choice(alike + double)} activation={random.choice(ACTIVATIONS)}"]
        * 3,
    ]
    return convolution(random, channels) if random.random() < 0.55 else random.choice(others)


def random_outline(seed, layers, side):
    random = np.random.default_rng(seed)
    deep = random.random() < 0.25
    sides = random.integers(side // 2, side, 3) // (2 if deep else 1)
    channels = random.choice([1, 3, 3, 8, 9])
    lines = [
        f"net width={sides[0]} height={sides[1]} channels={channels}" + f" depth={sides[2]}" * deep
    ]
    lines.append(convolution(random, channels))
    while len(lines) <= layers:
        shapes = [layer.shape for layer in Network(cfg_text("\n".join(lines))).layers]
        longer = [*lines, next_layer(random, shapes)]
        # Batch norm over a few values magnifies every rounding.
        if np.prod(Network(cfg_text("\n".join(longer))).layers[-1].shape[1:]) >= 8:
            lines = longer
    return "\n".join([*lines, "cost"])


def differences(darkfield, folder, outline, *keys):
    """Of the output, and of all parameters' change in a step of plain descent."""
    model = Model(folder, outline)
    samples = 2 * random_input(model.network, 5) - 1
    targets = np.random.default_rng(2).random((5, *model.network.layers[-1].shape), np.float32)
    write_arrays(folder, samples, targets)
    step = ["x.npy", "batch=5", "max_batches=1", "learning_rate=1", "decay=0"]
    outputs, changes = [], []
    for options in (["-nogpu"], ["-i", 0, *keys]):
        outputs.append(last_layer(darkfield, folder, [*model.run, "batch=3", *options], samples))
        pairs = zip(model.parameters, trained(darkfield, model, *step, *options), strict=True)
        changes.append(
            np.concatenate([(new[k] - old[k]).ravel() for old, new in pairs for k in old])
        )
    return relative_error(outputs[1], outputs[0]), relative_error(changes[1], changes[0])

"""Darknet's arithmetic in float64 numpy, for two or three axes."""

import itertools

import numpy as np
from peers.darknet_cfg import window
from peers.darknet_weights import BATCH_NORM_EPSILON


def logistic(x):
    return 0.5 + 0.5 * np.tanh(x / 2)


ACTIVATIONS = {
    "linear": lambda x: x,
    "leaky": lambda x: np.maximum(x, 0.1 * x),
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "logistic": logistic,
    "tanh": np.tanh,
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "swish": lambda x: x * logistic(x),
    "ramp": lambda x: np.maximum(x, 0) + 0.1 * x,
}


def softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def taps(layer, x, outside):
    """Each offset in the window, with the input values that it reads for every output."""
    moves, sides = window(layer), layer.shape[1:]
    padding = [(0, 0)] * 2 + [(moves.before, moves.after)] * len(sides)
    padded = np.pad(x, padding, constant_values=outside)
    for tap in itertools.product(range(moves.size), repeat=len(sides)):
        starts = [moves.dilation * offset for offset in tap]
        ranges = zip(starts, sides, strict=True)
        yield tap, padded[(..., *(slice(s, s + n * moves.stride, moves.stride) for s, n in ranges))]


def weighted(layer, parameters, x):
    weights = parameters["weights"].astype(float)
    if layer.kind == "connected":
        total = x.reshape(len(x), -1) @ weights.T
    else:
        groups, inputs = layer.integer("groups"), weights.shape[1]
        total = sum(
            weights[(..., *tap)].reshape(groups, -1, inputs)
            @ seen.reshape(len(x), groups, inputs, -1)
            for tap, seen in taps(layer, x, 0)
        )
    total = total.reshape(len(x), layer.shape[0], -1)
    column = {key: values[:, None] for key, values in parameters.items()}
    if "scale" in column and "mean" not in column:  # as in training
        column |= {"mean": total.mean((0, 2))[:, None], "variance": total.var((0, 2))[:, None]}
    if "scale" in column:
        deviation = np.sqrt(column["variance"].astype(float) + BATCH_NORM_EPSILON)
        total = (total - column["mean"]) / deviation * column["scale"]
    return total + column["bias"]


def shortcut(layer, x, other):
    alpha, beta = (float(layer.keys.get(key, 1)) for key in ("alpha", "beta"))
    channels, *sides = map(min, x.shape[1:], other.shape[1:])

    def shared(tensor):
        step = tensor.shape[-1] // sides[-1]
        return tensor[(slice(None), slice(channels), *(slice(0, n * step, step) for n in sides))]

    total = x.copy()
    shared(total)[...] = alpha * shared(x) + beta * shared(other)
    return total


def head(layer, x):
    x = x.reshape(len(x), -1, 5 + layer.integer("classes"), *x.shape[2:])
    y = x.copy() if layer.integer("new_coords", 0) else logistic(x)
    scale = float(layer.keys.get("scale_x_y", 1))
    y[:, :, :2] = y[:, :, :2] * scale - (scale - 1) / 2
    y[:, :, 2:4] = x[:, :, 2:4]
    if layer.integer("softmax", 0):
        y[:, :, 5:] = softmax(x[:, :, 5:], 2)
    return y


def apply(layer, parameters, inputs):
    x = inputs[0]
    samples, channels, *sides = x.shape
    match layer.kind:
        case "convolutional" | "connected":
            return weighted(layer, parameters, x)
        case "maxpool":
            return np.max([seen for _, seen in taps(layer, x, -np.inf)], 0)
        case "avgpool":
            return x.reshape(samples, channels, -1).mean(2)
        case "sumpool":
            return x.reshape(samples, channels, -1).sum(2) * float(layer.keys.get("scale", 1))
        case "route":
            groups, chosen = layer.integer("groups"), layer.integer("group_id", 0)
            return np.concatenate([np.split(part, groups, 1)[chosen] for part in inputs], 1)
        case "shortcut":
            return shortcut(layer, *inputs)
        case "upsample":
            for axis in range(2, x.ndim):
                x = x.repeat(layer.integer("stride", 2), axis)
            return x * float(layer.keys.get("scale", 1))
        case "reorg":
            s = layer.integer("stride")
            return x.reshape(samples, -1, sides[0], s, sides[1], s).transpose(0, 3, 5, 1, 2, 4)
        case "crop":
            _, height, width = layer.shape
            top, left = (sides[0] - height) // 2, (sides[1] - width) // 2
            x = x[:, :, top : top + height, left : left + width]
            return x if layer.integer("noadjust", 0) else 2 * x - 1
        case "scale_channels" | "sam":
            return x * inputs[1]
        case "softmax":
            rows = x.reshape(samples, layer.integer("groups"), -1)
            return softmax(rows / float(layer.keys.get("temperature", 1)), 2)
        case "yolo" | "region":
            return head(layer, x)
        case "dropout" | "cost":
            return x


def forward(network, parameters, samples):
    """Every layer's output."""
    outputs = {-1: np.asarray(samples, float)}
    for index, layer in enumerate(network.layers):
        output = apply(layer, parameters[index], [outputs[source] for source in layer.sources])
        outputs[index] = ACTIVATIONS[layer.activation](output).reshape(-1, *layer.shape)
    return [outputs[index] for index in range(len(network.layers))]


def resize(pixels, height, width):
    """From rows of RGB bytes to a network's input: bilinear, with the corners aligned."""
    x = np.moveaxis(pixels / 255, 2, 0)
    for axis, side in ((1, height), (2, width)):
        old = np.arange(x.shape[axis])
        places = np.linspace(0, old[-1], side)
        blend = np.maximum(0, 1 - abs(places[:, None] - old))
        x = np.moveaxis(np.tensordot(blend, x, (1, axis)), 0, axis)
    return x


def candidates(layer, output, input_sides, threshold):
    """One sample's (score, class, box), with left, top, width and height as fractions."""
    anchors = np.array(layer.keys["anchors"].split(","), float).reshape(-1, 2)
    if "mask" in layer.keys:
        anchors = anchors[[int(n) for n in layer.keys["mask"].split(",")]]
    cells = np.array(output.shape[:0:-1])
    anchors /= cells if layer.kind == "region" else input_sides[::-1]
    values = np.moveaxis(output.reshape(len(anchors), -1, *output.shape[1:]), 1, -1)
    scores = values[..., 4:5] * values[..., 5:]
    for anchor, row, column, kind in np.argwhere(scores > threshold):
        t = values[anchor, row, column]
        growth = 4 * t[2:4] ** 2 if layer.integer("new_coords", 0) else np.exp(t[2:4])
        centre, size = (t[:2] + (column, row)) / cells, anchors[anchor] * growth
        yield scores[anchor, row, column, kind], kind, np.array([*(centre - size / 2), *size])


def overlap(a, b, power):
    """IoU, less the distance of the centres to the given power if there is one."""
    lows, highs = np.array([a[:2], b[:2]]), np.array([a[:2] + a[2:], b[:2] + b[2:]])
    shared = np.maximum(highs.min(0) - lows.max(0), 0).prod()
    iou = shared / (a[2:].prod() + b[2:].prod() - shared)
    apart = np.sum(np.diff((lows + highs) / 2, axis=0) ** 2)
    return iou - (apart / np.sum((highs.max(0) - lows.min(0)) ** 2)) ** power if power else iou


def suppress(found, limit, power=None):
    kept = []
    for score, kind, box in sorted(found, key=lambda row: -row[0]):
        if all(k != kind or overlap(box, other, power) <= limit for _, k, other in kept):
            kept.append((score, kind, box))
    return kept

"""Small models and pictures for the tests of networks."""

import numpy as np
from network_reference import forward
from peers.darknet_cfg import Network
from peers.darknet_weights import random_parameters, write_weights
from PIL import Image

DETECTOR = """
    net width=32 height=24 channels=3
    convolutional filters=8 size=3 stride=2 pad=1 batch_normalize=1 activation=leaky
    maxpool size=2 stride=2
    convolutional filters=16 size=1 activation=linear
    yolo classes=3 num=3 mask=0,2 anchors=5,7,9,6,12,14
"""
CLASSIFIER = """
    net width=12 height=10 channels=3
    convolutional filters=6 size=3 activation=leaky
    connected output=7 activation=linear
    softmax
"""


def cfg_text(outline):
    """Each line of an outline is a section's name and its keys."""
    sections = [line.split() for line in outline.splitlines() if line.strip()]
    return "".join(f"[{kind}]\n" + "\n".join([*keys, ""]) for kind, *keys in sections)


class Model:
    """A network with random weights, written as NAME.cfg and NAME.weights."""

    def __init__(self, folder, outline_or_cfg, name="m"):
        text = outline_or_cfg if outline_or_cfg.startswith("[") else cfg_text(outline_or_cfg)
        self.network = Network(text)
        self.parameters = random_parameters(self.network)
        self.cfg = folder / f"{name}.cfg"
        self.cfg.write_text(text)
        self.weights = write_weights(folder / f"{name}.weights", self.parameters)
        self.run = ["run", self.cfg, *([self.weights] if any(self.parameters) else [])]

    def outputs(self, samples):
        return forward(self.network, self.parameters, samples)


def last_layer(darkfield, folder, command, samples):
    np.save(folder / "in.npy", samples)
    report = darkfield(*command, "in.npy", "-o", "out.npy", "--json").json
    assert not report.get("fallback")
    output = np.load(folder / "out.npy")
    assert output.dtype == np.float32
    return output


def write_noise(path, width=50, height=40, seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return pixels


def rows(image):
    """An image's detections in a report, as (score, class, box)."""
    return [(found["score"], found["class"], found["box"]) for found in image["detections"]]


def assert_same_boxes(got, expected, score=1e-4, pixels=0.02):
    """In any order, since scores can be nearer to each other than the tolerance."""

    def close(a, b):
        near = np.abs(np.subtract(a[2], b[2])).max() <= pixels
        return near and a[1] == b[1] and abs(a[0] - b[0]) <= score

    assert [row for row in expected if not any(close(row, other) for other in got)] == [], got
    assert len(got) == len(expected), got

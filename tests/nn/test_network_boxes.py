"""From pixels to boxes and classes, against float64 numpy."""

import numpy as np
import pytest
from network_files import CLASSIFIER, DETECTOR, Model, assert_same_boxes, rows, write_noise
from network_reference import candidates, resize, suppress
from peers.darknet_cfg import HEADS

TRUNK = DETECTOR[: DETECTOR.index("yolo")]
TWO_HEADS = f"""{DETECTOR}
    route layers=0
    convolutional filters=8 size=1 activation=linear
    yolo classes=3 num=3 mask=1 anchors=5,7,9,6,12,14 scale_x_y=1.1
"""


def expected_boxes(model, sample, threshold=0.25, nms=0.45, power=None):
    heads = zip(model.network.layers, model.outputs(sample[None]), strict=True)
    found = [
        row
        for layer, output in heads
        if layer.kind in HEADS
        for row in candidates(layer, output[0], sample.shape[1:], threshold)
    ]
    kept = suppress(found, nms, power)
    assert 0 < len(kept) < len(found)
    return kept


def check_stretched(darkfield, folder, outline, options, **settings):
    model = Model(folder, outline)
    pixels = write_noise(folder / "a.png", 50, 40)
    (image,) = darkfield(*model.run, "a.png", *options, "--json").json["images"]
    expected = expected_boxes(model, resize(pixels, 24, 32), **settings)
    assert_same_boxes(rows(image), [(s, c, box * [50, 40, 50, 40]) for s, c, box in expected])


@pytest.mark.parametrize(
    "outline",
    [
        TWO_HEADS,
        DETECTOR.replace("linear", "logistic").rstrip() + " new_coords=1 scale_x_y=2",
        TRUNK + "region classes=3 num=2 softmax=1 anchors=2,3,4,2.5",
    ],
    ids=["two heads", "new_coords", "region"],
)
def test_heads(darkfield, tmp_path, backend, outline):
    check_stretched(darkfield, tmp_path, outline, backend)


def test_threshold_and_nms_reach_every_head(darkfield, tmp_path):
    keys = ["threshold=0.4", "nms=0.2"]
    check_stretched(darkfield, tmp_path, TWO_HEADS, keys, threshold=0.4, nms=0.2)


@pytest.mark.parametrize(("kind", "power"), [("default", None), ("greedynms", 0.6), ("diounms", 1)])
def test_kinds_of_suppression(darkfield, tmp_path, kind, power):
    outline = f"{DETECTOR.rstrip()} nms_kind={kind} beta_nms=1"
    check_stretched(darkfield, tmp_path, outline, [], power=power)


def test_letter_box(darkfield, tmp_path):
    model = Model(tmp_path, DETECTOR)
    sample = np.full((3, 24, 32), 0.5)
    sample[:, 4:20] = resize(write_noise(tmp_path / "a.png", 64, 32), 16, 32)
    (image,) = darkfield(*model.run, "a.png", "letter_box=1", "--json").json["images"]
    expected = [
        (score, kind, box * [64, 48, 64, 48] - [0, 8, 0, 0])
        for score, kind, box in expected_boxes(model, sample)
    ]
    assert_same_boxes(rows(image), expected)


def test_top_classes_with_names_from_a_data_file(darkfield, tmp_path, backend):
    model = Model(tmp_path, CLASSIFIER)
    names = [f"kind {letter}" for letter in "abcdefg"]
    (tmp_path / "m.names").write_text("\n".join(names))
    (tmp_path / "m.data").write_text("classes = 7\nnames = m.names\ntop = 2\n")
    scores = model.outputs(resize(write_noise(tmp_path / "a.png"), 10, 12)[None])[-1].ravel()
    for keys, count in (([], 2), (["top=4"], 4)):
        report = darkfield(*model.run, "m.data", "a.png", *keys, *backend, "--json").json
        (image,) = report["images"]
        assert image["top"] == [
            {"class": n, "label": names[n], "score": pytest.approx(scores[n], abs=1e-5)}
            for n in np.argsort(-scores)[:count]
        ]

"""Trained models on real photos."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from conftest import existing
from network_files import assert_same_boxes, last_layer, rows
from peers.common import DARKNET
from PIL import Image

FASHION = Path("/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz")
NAMES = {"yolo-fastest-1.1": "coco.names", "yoloface-500k-v2": "face.names"}


@pytest.fixture
def models(real_data):
    return real_data("darknet/models")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("variant", "options"),
    [
        ("stretch_greedynms", ["-nogpu"]),
        ("stretch_greedynms", ["-i", "0"]),
        ("stretch", ["-nogpu"]),
        ("letterbox", ["-nogpu", "letter_box=1"]),
    ],
    ids=["native", "opencl", "plain suppression", "letter_box"],
)
def test_published_boxes(darkfield, models, tmp_path, name, variant, options):
    cfg = models / f"{name}.cfg"
    if variant != "stretch_greedynms":
        (tmp_path / "m.cfg").write_text(cfg.read_text().replace("nms_kind=greedynms", ""))
        cfg = "m.cfg"
    photos = json.loads((models / "expected.json").read_text())[name]
    files = [existing(DARKNET / "data" / photo) for photo in photos]
    model = [cfg, models / f"{name}.weights", models / NAMES[name]]
    report = darkfield("run", *model, *files, *options, "--json").json
    assert not report.get("fallback")
    for image, variants in zip(report["images"], photos.values(), strict=True):
        got = [(found["score"], found["label"], found["box"]) for found in image["detections"]]
        expected = [(score, label, box) for label, score, *box in variants[variant]]
        assert_same_boxes(got, expected, score=0.005, pixels=1)


def test_every_form_of_a_photo_gives_its_boxes(darkfield, models, real_data, tmp_path):
    folder = real_data("darknet/images")
    Image.open(folder / "person_rgb8.png").save(tmp_path / "plain.bmp")
    Image.open(folder / "person_grey.png").convert("RGB").save(tmp_path / "tripled.png")
    palette = Image.open(folder / "person_rgb8.png").quantize()
    palette.save(tmp_path / "palette.png")
    palette.convert("RGB").save(tmp_path / "expanded.png")
    turned = Image.open(folder / "person_exif6.jpg")
    Image.fromarray(np.rot90(np.asarray(turned), -1)).save(tmp_path / "upright.png")

    model = [models / f"yolo-fastest-1.1.{kind}" for kind in ("cfg", "weights")]
    files = [*folder.glob("person_*"), *tmp_path.iterdir()]
    images = darkfield("run", *model, *files, "threshold=0.5", "-nogpu", "--json").json["images"]
    found = {Path(image["file"]).stem.removeprefix("person_"): rows(image) for image in images}
    assert all(found.values())
    for name in ("rgb16", "rgba", "plain"):
        assert_same_boxes(found[name], found["rgb8"])
    assert_same_boxes(found["grey"], found["tripled"])
    assert_same_boxes(found["palette"], found["expanded"])
    assert_same_boxes(found["exif6"], found["upright"], score=0.02, pixels=1)


def test_a_classifier_that_darknet_trained(darkfield, models, backend, tmp_path):
    expected = np.load(models / "fashion_small_t10k_first1000_probs.npy")
    with gzip.open(existing(FASHION)) as file:
        pixels = np.frombuffer(file.read(16 + 1000 * 28**2), np.uint8, offset=16)
    pixels = pixels.reshape(1000, 1, 28, 28)
    command = ["run", models / "fashion_small.cfg", models / "fashion_small.weights", *backend]
    got = last_layer(darkfield, tmp_path, command, pixels / np.float32(255))
    assert np.abs(got.reshape(expected.shape) - expected).max() < 0.005

    Image.fromarray(pixels[0, 0]).save(tmp_path / "first.png")
    best = darkfield(*command, "first.png", "--json").json["images"][0]["top"][0]
    assert best["class"] == expected[0].argmax()
    assert best["score"] == pytest.approx(expected[0].max(), abs=0.005)

"""Many images in one run, what is written for them, and failures on the way."""

import json
from pathlib import Path

import numpy as np
import pytest
from environments import LOGGED, SHIM, take_calls
from network_files import DETECTOR, Model, assert_same_boxes, rows, write_noise
from network_reference import resize
from PIL import Image
from reference import relative_error

STEMS = ["a", "b c", "d", "e", "f"]


@pytest.fixture
def model(tmp_path):
    return Model(tmp_path, DETECTOR)


@pytest.fixture
def photos(tmp_path):
    """The pixels of five files in photos/, each of its own size."""
    return [
        write_noise(tmp_path / f"photos/{stem}.png", 200 + 9 * n, 150 - 7 * n, seed=n)
        for n, stem in enumerate(STEMS)
    ]


@pytest.fixture
def tensors(model, photos):
    return model.outputs([resize(pixels, 24, 32) for pixels in photos])[-1]


def stems(report):
    return [Path(image["file"]).stem for image in report["images"]]


@pytest.mark.parametrize("batch", [1, 2, 8])
def test_a_folder_with_a_partial_last_batch(darkfield, model, tensors, backend, tmp_path, batch):
    options = [f"batch={batch}", *backend, "-o", "all.npy", "--json"]
    assert stems(darkfield(*model.run, "photos", *options).json) == STEMS
    assert relative_error(np.load(tmp_path / "all.npy"), tensors) < 1e-5


def test_subfolders_are_run_and_mirrored(darkfield, model, photos, tmp_path):
    write_noise(tmp_path / "photos/more/a.png")
    report = darkfield(*model.run, "photos/", "-o", "out/%s.txt", "--json").json
    assert stems(report) == [*STEMS, "a"]
    assert (tmp_path / "out/more/a.txt").read_text() != (tmp_path / "out/a.txt").read_text()


def test_a_list_keeps_its_order(darkfield, model, tensors, tmp_path):
    (tmp_path / "photos/list.txt").write_text("f.png\r\n\r\nb c.png\r\nphotos/a.png")
    report = darkfield(*model.run, "photos/list.txt", "-o", "all.npy", "--json").json
    assert stems(report) == ["f", "b c", "a"]
    assert relative_error(np.load(tmp_path / "all.npy"), tensors[[4, 1, 0]]) < 1e-5


def test_a_bad_image_is_reported_and_the_rest_go_on(darkfield, model, photos, backend, tmp_path):
    command = [*model.run, "photos", "batch=2", *backend, "--json"]
    good = darkfield(*command).json["images"]
    bad = tmp_path / "photos/d.png"
    bad.write_bytes(bad.read_bytes()[:500])
    result = darkfield(*command, "-o", "%s.txt", "-o", "all.json", status=1)
    assert result.stderr.count("d.png") == 1
    images = result.json["images"]
    assert json.loads((tmp_path / "all.json").read_text())["images"] == images
    assert stems(result.json) == STEMS and set(images[2]) == {"file", "error"}
    for n in (0, 1, 3, 4):
        assert_same_boxes(rows(images[n]), rows(good[n]))
    assert sorted(path.stem for path in tmp_path.glob("*.txt")) == ["a", "b c", "e", "f"]


def test_label_files_hold_the_clipped_boxes(darkfield, model, photos, tmp_path):
    (tmp_path / "labels").mkdir()
    images = darkfield(*model.run, "photos", "-o", "labels/%s.txt", "--json").json["images"]
    for stem, pixels, image in zip(STEMS, photos, images, strict=True):
        boxes = np.array([box for _, _, box in rows(image)]).reshape(-1, 2, 2) / pixels.shape[1::-1]
        low, high = np.clip(boxes[:, 0], 0, 1), np.clip(boxes.sum(1), 0, 1)
        expected = np.c_[[kind for _, kind, _ in rows(image)], (low + high) / 2, high - low]
        assert np.loadtxt(tmp_path / f"labels/{stem}.txt") == pytest.approx(expected, abs=1e-4)


def test_a_picture_is_the_image_with_its_boxes(darkfield, model, photos, tmp_path):
    command = [*model.run, "photos/a.png", "--json"]
    outputs = "-o", "none.png", "-o", "none.txt"
    (empty,) = darkfield(*command, "threshold=0.999", *outputs).json["images"]
    assert empty["detections"] == [] and (tmp_path / "none.txt").read_text() == ""
    assert (np.asarray(Image.open(tmp_path / "none.png")) == photos[0]).all()

    first, second = sorted(rows(darkfield(*command).json["images"][0]), reverse=True)[:2]
    darkfield(*command, f"threshold={(first[0] + second[0]) / 2}", "-o", "one.png", "-o", "one.jpg")
    drawn = (np.asarray(Image.open(tmp_path / "one.png")) != photos[0]).any(2)
    left, top, width, height = first[2]
    row = int(top + height / 2)
    edges = [int(x) for x in (left, left + width) if 2 <= x < 198]
    assert edges and all(drawn[row, x - 2 : x + 3].any() for x in edges)
    assert drawn.mean() < 0.2
    with Image.open(tmp_path / "one.jpg") as picture:
        assert (picture.format, picture.size) == ("JPEG", (200, 150))


def test_several_images_need_a_pattern_for_their_pictures(darkfield, model, photos, tmp_path):
    assert "%s" in darkfield(*model.run, "photos", "-o", "boxes.png", status=2).stderr
    darkfield(*model.run, "photos", "-o", "%s.png")
    for stem, pixels in zip(STEMS, photos, strict=True):
        assert np.asarray(Image.open(tmp_path / f"{stem}.png")).shape == pixels.shape


def test_a_picture_never_replaces_its_image(darkfield, model, photos, tmp_path):
    assert "input" in darkfield(*model.run, "photos", "-o", "photos/%s.png", status=2).stderr
    assert (np.asarray(Image.open(tmp_path / "photos/a.png")) == photos[0]).all()


def test_a_rerun_gives_the_same_bits(darkfield, model, photos, backend, tmp_path):
    command = [*model.run, "photos", "width=96", "height=96", *backend, "--json"]
    first, second = (darkfield(*command, "-o", name).json for name in ("1.npy", "2.npy"))
    assert first["images"] == second["images"]
    assert (tmp_path / "1.npy").read_bytes() == (tmp_path / "2.npy").read_bytes()


def test_a_device_that_fails_mid_list_loses_nothing(darkfield, model, tensors, tmp_path):
    command = [*model.run, "photos", "batch=2", "-i", "0", "-o", "all.npy", "--json"]
    darkfield(*command)
    good = darkfield(*command, env=LOGGED).json["images"]
    calls = take_calls(tmp_path)
    # The first, the middle and the last call of each kind, after the devices have been listed.
    kinds = [[n for n, name in enumerate(calls, 1) if name == kind] for kind in set(calls)]
    chosen = {places[i] for places in kinds for i in (0, len(places) // 2, -1)}
    for number in sorted(n for n in chosen if n > calls.index("clCreateContext")):
        result = darkfield(*command, env=SHIM | {"CL_FAULTS_FROM": number})
        assert result.stderr.count("the rest of the work goes to the CPU") == 1, calls[number - 1]
        assert result.json["fallback"]
        assert relative_error(np.load(tmp_path / "all.npy"), tensors) < 1e-5
        for image, expected in zip(result.json["images"], good, strict=True):
            assert_same_boxes(rows(image), rows(expected))


def test_an_image_whose_output_fails_does_not_stop_the_rest(darkfield, model, tmp_path):
    write_noise(tmp_path / "wide.png", width=70000, height=2)
    write_noise(tmp_path / "fine.png")
    (tmp_path / "list.txt").write_text("other.webp\nwide.png\nfine.png\n")
    (tmp_path / "stale.data").write_text("names=/nowhere/a.names\n")
    (tmp_path / "a.names").write_text("a\n\nc\n")
    files = ["list.txt", "stale.data", "a.names"]
    images = darkfield(*model.run, *files, "-o", "out/%s.jpg", "--json", status=1).json["images"]
    assert ["error" in image for image in images] == [True, True, False]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["fine.jpg"]

"""Wrong cfgs, weights and inputs, and what is said about them."""

import re

import numpy as np
import pytest
from network_files import DETECTOR, Model, cfg_text, write_noise

START = "net width=8 height=8 channels=3\nconvolutional filters=4 size=1\n"


def numbers(message):
    return {int(n.replace(",", "")) for n in re.findall(r"\d+(?:,\d{3})*", message)}


def line_of(text, line):
    return text.splitlines().index(line) + 1


@pytest.fixture
def refusal(darkfield, tmp_path):
    def check(text):
        (tmp_path / "m.cfg").write_text(text)
        result = darkfield("check", "m.cfg", status=1)
        assert result.stdout == "" and result.stderr.count("\n") == 1
        return result.stderr

    return check


@pytest.fixture
def detector(tmp_path):
    write_noise(tmp_path / "a.png")
    return Model(tmp_path, DETECTOR)


@pytest.mark.parametrize(("change", "layer"), [(-1, 2), (-40, 2), (-900, 0), (4, 2), (4000, 2)])
def test_weights_of_the_wrong_length(darkfield, detector, tmp_path, change, layer):
    whole = detector.weights.read_bytes()
    detector.weights.write_bytes((whole + bytes(4000))[: len(whole) + change])
    result = darkfield("run", "m.cfg", "m.weights", "a.png", "-o", "a.json", status=1)
    assert "m.weights" in result.stderr and f"layer {layer}" in result.stderr
    assert {len(whole), len(whole) + change} <= numbers(result.stderr)
    assert not (tmp_path / "a.json").exists()


def test_empty_weights(darkfield, detector):
    detector.weights.write_bytes(b"")
    assert "m.weights" in darkfield(*detector.run, "a.png", status=1).stderr


def test_missing_weights_or_images(darkfield, detector):
    assert "weights" in darkfield("run", "m.cfg", "a.png", status=2).stderr
    assert "image" in darkfield(*detector.run, status=2).stderr


@pytest.mark.parametrize(
    ("head", "right"),
    [
        ("yolo classes=7 num=3 mask=0,2 anchors=1,2,3,4,5,6", 24),
        ("region classes=7 num=3 softmax=1 anchors=1,2,3,4,5,6", 36),
    ],
)
def test_wrong_filters_before_a_head(refusal, head, right):
    text = cfg_text(f"{START}convolutional size=1 activation=linear filters=255\n{head}")
    message = refusal(text)
    assert f"m.cfg:{line_of(text, 'filters=255')}:" in message
    assert "filters" in message and right in numbers(message)


@pytest.mark.parametrize("join", ["route layers=0,1", "sam from=0", "scale_channels from=0"])
def test_mismatched_shapes_name_both_layers(refusal, join):
    message = refusal(cfg_text(f"{START}convolutional filters=5 size=3\n{join}"))
    for part in ("layer 0", "layer 1", "4 x 8 x 8", "5 x 6 x 6"):
        assert part in message


@pytest.mark.parametrize(
    ("section", "line", "word"),
    [
        ("lstm output=4", "[lstm]", "lstm"),
        ("reorg3d stride=2", "[reorg3d]", "reorg3d"),
        ("convolutionl", "[convolutionl]", "convolutional"),
        ("convolutional filters=4 size=1 xnor=1", "xnor=1", "xnor"),
        ("convolutional filters=4 size=1 share_index=0", "share_index=0", "share_index"),
        ("softmax tree=a.tree", "tree=a.tree", "tree"),
        ("convolutional filters=4 size=1 activation=laeky", "activation=laeky", "leaky"),
        ("convolutional filters=6 size=1 groups=3", "groups=3", "groups"),
        ("convolutional filters=4 size=1 stride=0", "stride=0", "stride"),
        ("maxpool size=2 strde=2", "strde=2", "'stride'"),
        ("maxpool size=2 maxpool_zero_nonmax=1", "maxpool_zero_nonmax=1", "lacks"),
        ("conv filters=6\nyolo classes=1", "[yolo]", "anchors"),
        ("route layers=5", "layers=5", "5"),
        ("shortcut from=-4", "from=-4", "-4"),
        ("route layers=0 groups=2 group_id=2", "group_id=2", "group_id"),
    ],
)
def test_a_refusal_gives_the_line_and_the_cause(refusal, section, line, word):
    text = cfg_text(START + section)
    assert word in refusal(text).partition(f"m.cfg:{line_of(text, line)}:")[2]


def test_a_tensor_of_the_wrong_shape(darkfield, detector, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((1, 5, 24, 32), np.float32))
    message = darkfield(*detector.run, "in.npy", status=1).stderr
    assert "in.npy" in message and {3, 5, 24, 32} <= numbers(message)


@pytest.mark.parametrize("names", ["cat dog", "background cat dog cow"])
def test_another_count_of_names(darkfield, detector, tmp_path, names):
    (tmp_path / "m.names").write_text("\n".join(names.split()))
    message = darkfield(*detector.run, "m.names", "a.png", status=1).stderr
    assert "m.names" in message and {len(names.split()), 3} <= numbers(message)


def test_a_data_file_of_another_model(darkfield, detector, tmp_path):
    (tmp_path / "m.data").write_text("classes=80\n")
    assert "classes=80" in darkfield(*detector.run, "m.data", "a.png", status=1).stderr


@pytest.mark.parametrize(
    "key", ["top=1", "jitter=0.1", "max_batches=3", "inputs=3", "0.stopbackward=1", "beta_nms=1"]
)
def test_a_command_line_key_without_effect(darkfield, detector, key):
    assert "no effect" in darkfield(*detector.run, "a.png", key, status=2).stderr


def test_an_array_of_raw_pixels(darkfield, detector, tmp_path):
    np.save(tmp_path / "in.npy", np.full((3, 24, 32), 90, np.uint8))
    assert "divide by 255" in darkfield(*detector.run, "in.npy", status=1).stderr

"""Whole published architectures: random weights beside a peer, and every cfg through check."""

import re

import pytest
from conftest import call_peer, existing
from network_files import Model, last_layer
from peers import libdarknet, opencv
from peers.common import DARKNET
from peers.darknet_cfg import Network
from peers.darknet_weights import random_input
from reference import relative_error

# The side is small to save time. Both peers have their own epsilon in batch norm.
PEERS_TOLERANCE = 3e-4
ARCHITECTURES = [
    ("resnet18", 64, "libdarknet"),
    ("darknet19", 64, "opencv"),
    ("yolov2-tiny", 64, "libdarknet"),
    ("yolov3-tiny", 64, "libdarknet"),
    ("tiny", 64, "libdarknet"),
    ("yolov4-tiny", 64, "opencv"),
    ("yolov7-tiny", 64, "opencv"),
    ("efficientnet_b0", 64, "numpy"),
]
NATIVE_ONLY = [
    ("densenet201", 32, "libdarknet"),
    ("strided", 40, "libdarknet"),
    ("yolov4", 64, "opencv"),
]
UNSUPPORTED = re.compile(r"\[(gru|rnn|lstm|crnn|local|detection|reorg3d)]|(tree|map|xnor|extra) *=")


def peer_output(peer, model, samples):
    if peer == "libdarknet":
        return call_peer(libdarknet.forward, model.cfg, model.weights, samples)[0]
    if peer == "opencv":
        return call_peer(opencv.prepare, model.cfg, model.weights, samples, threads=1)()
    return model.outputs(samples)[-1]


@pytest.mark.parametrize(("name", "side", "peer"), ARCHITECTURES + NATIVE_ONLY)
def test_random_weights_beside_a_peer(darkfield, real_data, tmp_path, name, side, peer):
    cfg = DARKNET / f"cfg/{name}.cfg"
    cfg = cfg if cfg.exists() else real_data(f"darknet/cfg/{name}.cfg")
    network = Network.read(cfg, width=side, height=side)
    if peer != "libdarknet":  # OpenCV decodes the heads its own way
        network = network.raw()
    if network.layers[0].kind == "crop":
        network.layers[0].keys |= {"crop_width": side - 8, "crop_height": side - 8}
    model = Model(tmp_path, network.text())
    samples = random_input(model.network, 2)
    samples[1] **= 4
    expected = peer_output(peer, model, samples)
    # An early mistake could hide if the output hardly depended on the input.
    tolerance = 1e-5 if peer == "numpy" else PEERS_TOLERANCE
    assert relative_error(expected[0], expected[1]) > 10 * tolerance
    for index in [-1] if (name, side, peer) in NATIVE_ONLY else [-1, 0]:
        got = last_layer(darkfield, tmp_path, [*model.run, "-i", index], samples)
        assert relative_error(got, expected) < tolerance, f"-i {index}"
    model.weights.unlink()


@pytest.mark.parametrize("source", ["debian", "newer"])
def test_every_cfg_has_the_right_shapes_or_is_refused_by_name(darkfield, real_data, source):
    folder = existing(DARKNET / "cfg") if source == "debian" else real_data("darknet/cfg")
    cfgs = sorted(folder.glob("*.cfg"))
    assert cfgs
    for cfg in cfgs:
        lines = enumerate(cfg.read_text().splitlines(), 1)
        lacking = {n: m[1] or m[2] for n, line in lines if (m := UNSUPPORTED.match(line))}
        if lacking:
            message = darkfield("check", cfg, status=1).stderr.splitlines()[-1]
            place = re.search(rf"{re.escape(cfg.name)}:(\d+):(.*)", message)
            assert place and int(place[1]) in lacking, message
            assert lacking[int(place[1])] in place[2], message
        else:
            shapes = [layer["output"] for layer in darkfield("check", cfg, "--json").json["layers"]]
            expected = [" x ".join(map(str, layer.shape)) for layer in Network.read(cfg).layers]
            assert shapes == expected, cfg.name

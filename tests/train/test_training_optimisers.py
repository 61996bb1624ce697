"""Optimisers, rates, dropout and fine-tuning, against numpy and Debian's darknet."""

from functools import partial

import numpy as np
import pytest
from conftest import call_peer
from network_files import Model, last_layer
from peers import libdarknet, opencv
from peers.darknet_weights import read_weights, write_weights
from reference import relative_error
from training_files import LEARNER, learner, read_log, trained, write_arrays

LINEAR = """
    net width=5 height=1 channels=1 batch=4 shuffle=0 train=x.npy
    connected output=3 activation=linear
    cost
"""
STEPS = 6


@pytest.fixture
def linear(tmp_path):
    model = Model(tmp_path, LINEAR)
    random = np.random.default_rng(5)
    model.samples = random.normal(size=(12, 5)).astype(np.float32)
    model.targets = random.normal(size=(12, 3)).astype(np.float32)
    write_arrays(tmp_path, model.samples.reshape(12, 1, 1, 5), model.targets)
    return model


def descend(model, rates, optimizer="sgd", decay=0, clip_norm=0, momentum=0.9, **adam):
    """The weights, with the bias as their last column, and each step's loss."""
    b1, b2, eps = adam.get("b1", 0.9), adam.get("b2", 0.999), adam.get("eps", 1e-7)
    values = joined(model.parameters).astype(float)
    first, second, losses = 0, 0, []
    for step, rate in enumerate(rates):
        rows = np.arange(4 * step, 4 * step + 4) % len(model.samples)
        x = np.column_stack([model.samples[rows], np.ones(4)])
        residual = x @ values.T - model.targets[rows]
        losses.append(np.sum(residual**2) / 8)
        gradient = residual.T @ x / 4
        if clip_norm:
            gradient *= min(1, clip_norm / np.linalg.norm(gradient))
        penalty = decay * values * [1, 1, 1, 1, 1, 0]
        if optimizer == "sgd":
            first = momentum * first + gradient + penalty
            values = values - rate * first
            continue
        if optimizer == "adam":
            gradient, penalty = gradient + penalty, 0
        first, second = b1 * first + (1 - b1) * gradient, b2 * second + (1 - b2) * gradient**2
        deviation = np.sqrt(second / (1 - b2 ** (step + 1))) + eps
        values = values - rate * (first / (1 - b1 ** (step + 1)) / deviation + penalty)
    return values, losses


def joined(parameters):
    return np.column_stack([parameters[0]["weights"], parameters[0]["bias"]])


@pytest.mark.parametrize(
    "keys",
    [
        "decay=0.3 momentum=0.6",
        "decay=0.3 clip_norm=3",
        "decay=0.3 clip_norm=3 subdivisions=2",  # the same step as the whole batch
        "optimizer=adam decay=0.3",
        "optimizer=adam decay=0 b1=0.5 b2=0.8 eps=0.1 clip_norm=3",
        "optimizer=adamw decay=0.3",
    ],
)
def test_optimisers_agree_with_numpy(darkfield, tmp_path, backend, linear, keys):
    pairs = (key.split("=") for key in keys.split())
    settings = {key: value if key == "optimizer" else float(value) for key, value in pairs}
    options = [*keys.split(), "learning_rate=0.05", f"max_batches={STEPS}", "-o", "log.csv"]
    got = trained(darkfield, linear, *options, *backend)
    expected, losses = descend(linear, [0.05] * STEPS, **settings)
    assert relative_error(joined(got), expected) < 1e-5
    assert read_log(tmp_path / "log.csv")["loss"] == pytest.approx(losses, rel=1e-4)


def test_darknets_way_to_ask_for_adam(darkfield, linear):
    got = trained(darkfield, linear, "adam=1", "decay=0", f"max_batches={STEPS}")
    assert relative_error(joined(got), descend(linear, [0.001] * STEPS, "adam")[0]) < 1e-5


def cosine(start, end, share):
    return end + (start - end) * (1 + np.cos(np.pi * share)) / 2


# The first iteration has i = 1, as in darknet.
POLICIES = {
    "policy=constant": lambda i: 1,
    "policy=step step=6 net.scale=0.5": lambda i: 0.5 ** (i // 6),
    "policy=steps steps=5,12 scales=2,0.1": lambda i: 1 if i < 5 else 2 if i < 12 else 0.2,
    "policy=poly": lambda i: (1 - i / 20) ** 4,
    "policy=poly power=2 burn_in=5": lambda i: (i / 5) ** 2 if i < 5 else (1 - i / 20) ** 2,
    "burn_in=8": lambda i: min(1, (i / 8) ** 4),
    "policy=exp gamma=0.9": lambda i: 0.9**i,
    "policy=cosine learning_rate_min=0.002": lambda i: cosine(1, 0.1, i / 20),
    "policy=one_cycle warm_up=0.25": lambda i: (
        cosine(1 / 25, 1, (i - 1) / 5) if i <= 5 else cosine(1, 0, (i - 6) / 15)
    ),
}


@pytest.mark.parametrize("keys", POLICIES)
def test_policies_set_the_logged_rate_and_the_one_used(darkfield, tmp_path, linear, keys):
    options = ["learning_rate=0.02", "decay=0", "max_batches=20", "-o", "log.csv"]
    got = trained(darkfield, linear, *keys.split(), *options)
    rates = [0.02 * POLICIES[keys](i) for i in range(1, 21)]
    assert read_log(tmp_path / "log.csv")["rate"] == pytest.approx(rates, rel=1e-5)
    assert relative_error(joined(got), descend(linear, rates)[0]) < 1e-5


def test_validation_gives_rmse_and_mae_of_the_last_weights(darkfield, tmp_path, linear):
    keys = ["valid=x.npy", "batch=5", "max_batches=5", "valid_every=2", "-o", "log.csv", "--json"]
    report = darkfield("train", linear.cfg, *keys, "-o", "new.weights").json
    own = read_weights(tmp_path / "new.weights", linear.parameters)[0]
    residual = linear.samples @ own["weights"].T + own["bias"] - linear.targets
    assert report["valid"]["rmse"] == pytest.approx(np.sqrt(np.mean(residual**2)), rel=1e-5)
    assert report["valid"]["mae"] == pytest.approx(np.mean(abs(residual)), rel=1e-5)
    log = read_log(tmp_path / "log.csv")
    assert list(log["iteration"][~np.isnan(log["valid_rmse"])]) == [2, 4, 5]


def test_validation_gives_the_accuracy_that_run_would(darkfield, tmp_path, backend):
    model = learner(tmp_path)
    keys = ["valid=x.npy", "max_batches=5", "-o", "new.weights", "--json", *backend]
    valid = darkfield("train", model.cfg, *keys).json["valid"]
    model.parameters = read_weights(tmp_path / "new.weights", model.parameters)
    scores = model.outputs(np.load(tmp_path / "x.npy"))[-1].reshape(10, 3)
    labels = np.load(tmp_path / "y.npy")
    assert valid["accuracy"] == pytest.approx(np.mean(scores.argmax(1) == labels))
    assert valid["loss"] == pytest.approx(-np.log(scores[range(10), labels]).mean(), rel=1e-4)


@pytest.mark.parametrize(
    ("net", "norm", "last", "tolerance"),
    [
        ("batch=4 policy=poly power=2 max_batches=4 burn_in=2", 0, "softmax", 1e-4),
        ("batch=4 subdivisions=2", 0, "cost type=sse", 1e-4),
        ("batch=4", 1, "softmax", 2e-2),  # darknet divides the variance by N - 1 going forward
    ],
)
def test_sgd_steps_agree_with_libdarknet(darkfield, tmp_path, backend, net, norm, last, tolerance):
    outline = f"""
        net width=12 height=12 channels=3 {net} learning_rate=0.004 momentum=0.8 decay=0.05
        convolutional filters=4 size=3 pad=1 batch_normalize={norm} activation=leaky
        maxpool size=2 stride=2
        connected output=3 activation=linear
        {last}
    """
    model = learner(tmp_path, outline, count=16)
    samples, targets = np.load(tmp_path / "x.npy"), np.eye(3, dtype=np.float32)[np.arange(16) % 3]
    write_arrays(tmp_path, samples, targets)
    files = model.cfg, model.weights
    call_peer(libdarknet.train, *files, samples, targets, tmp_path / "theirs.weights")
    theirs = read_weights(tmp_path / "theirs.weights", model.parameters)
    ours = trained(darkfield, model, "train=x.npy", "shuffle=0", "max_batches=4", *backend)
    for start, own, other in zip(model.parameters, ours, theirs, strict=True):
        for key in start.keys() & {"weights", "bias", "scale"}:
            assert relative_error(own[key] - start[key], other[key] - start[key]) < tolerance, key
    headers = [(tmp_path / name).read_bytes()[:20] for name in ("new.weights", "theirs.weights")]
    assert headers[0] == headers[1]


@pytest.mark.parametrize("peer", ["libdarknet", "opencv"])
def test_peers_load_what_training_writes(darkfield, tmp_path, peer):
    model = learner(tmp_path)
    darkfield("train", model.cfg, "max_batches=30", "-o", "new.weights")
    cfg, weights = tmp_path / "new.cfg", tmp_path / "new.weights"
    cfg.write_text(cfg.read_text().replace("batch=4", "batch=1"))
    samples = np.load(tmp_path / "x.npy")
    ours = last_layer(darkfield, tmp_path, ["run", cfg, weights], samples).reshape(10, 3)
    if peer == "opencv":
        theirs = call_peer(opencv.prepare, cfg, weights, samples, threads=1)()
    else:
        theirs = call_peer(libdarknet.forward, cfg, weights, samples)[0]
    assert relative_error(theirs.reshape(10, 3), ours) < 1e-3


def test_each_subdivision_moves_the_rolling_statistics_a_tenth(darkfield, tmp_path, backend):
    model = learner(tmp_path, LEARNER.replace("size=3 pad=1", "size=1"))
    got = trained(darkfield, model, "subdivisions=2", "shuffle=0", "max_batches=1", *backend)[0]
    start = model.parameters[0]
    sums = np.einsum("fc,nchw->fnhw", start["weights"][..., 0, 0], np.load(tmp_path / "x.npy"))
    for key, measure in (("mean", np.mean), ("variance", partial(np.var, ddof=1))):
        expected = start[key]
        for part in (sums[:, :2], sums[:, 2:4]):
            expected = 0.9 * expected + 0.1 * measure(part, (1, 2, 3))
        assert relative_error(got[key], expected) < 1e-5


def test_dropout_scales_what_it_keeps_and_uses_that_mask_backward(darkfield, tmp_path, backend):
    outline = """
        net width=8 height=1 channels=1 batch=8 learning_rate=8 decay=0 max_batches=1 train=x.npy
        connected output=500 activation=linear
        dropout probability=0.2
        cost
    """
    model = Model(tmp_path, outline)
    ones = np.ones((500, 8), np.float32)
    write_weights(model.weights, [{"bias": np.zeros(500, np.float32), "weights": ones}])
    # Sample n reaches column n of the weights alone, so their change shows each sample's mask.
    write_arrays(tmp_path, np.eye(8).reshape(8, 1, 1, 8), 3 * ones.T)
    moved = trained(darkfield, model, "-o", "log.csv", *backend)[0]["weights"] - 1
    kept = moved != 0
    assert moved[kept] == pytest.approx(1.25 * (3 - 1.25))
    assert kept.mean() == pytest.approx(0.8, abs=0.025)
    assert len({column.tobytes() for column in kept.T}) == 8
    loss = np.sum((3 - 1.25 * kept) ** 2) / 2 / 8
    assert read_log(tmp_path / "log.csv")["loss"] == pytest.approx([loss], rel=1e-5)


def same(first, second):
    return all(np.array_equal(first[key], second[key]) for key in first)


@pytest.mark.parametrize("how", ["short file", "load_layers"])
def test_fine_tuning_starts_the_later_layers_at_random(darkfield, tmp_path, how):
    model = learner(tmp_path)
    if how == "short file":
        write_weights(model.weights, model.parameters[:1])
    keys = ["learning_rate=0", "max_batches=1", *["load_layers=3"] * (how == "load_layers")]
    got = trained(darkfield, model, *keys)
    assert np.array_equal(got[0]["weights"], model.parameters[0]["weights"])
    assert not np.any(got[3]["weights"] == model.parameters[3]["weights"])
    assert got[3]["weights"].std() > 0.01


def test_weights_that_end_inside_a_layer_are_refused(darkfield, tmp_path):
    model = learner(tmp_path)
    model.weights.write_bytes(model.weights.read_bytes()[:-8])
    keys = ["max_batches=1", "-o", "new.weights"]
    assert "m.weights" in darkfield("train", model.cfg, model.weights, *keys, status=1).stderr
    assert not (tmp_path / "new.weights").exists()


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_stopbackward_freezes_all_up_to_its_section(darkfield, tmp_path, backend, optimizer):
    model = learner(tmp_path)
    keys = ["maxpool.stopbackward=1", f"optimizer={optimizer}", "decay=0.1", "max_batches=3"]
    got = trained(darkfield, model, *keys, *backend)
    assert same(got[0], model.parameters[0])
    assert np.all(got[3]["weights"] != model.parameters[3]["weights"])


def test_a_sections_rate_multiplies_the_networks(darkfield, tmp_path, backend):
    model = learner(tmp_path)
    plain = trained(darkfield, model, "max_batches=1", *backend)
    got = trained(darkfield, model, "max_batches=1", "connected.learning_rate=3", *backend)
    start = model.parameters[3]["weights"]
    assert same(got[0], plain[0])
    assert relative_error(got[3]["weights"] - start, 3 * (plain[3]["weights"] - start)) < 1e-4


@pytest.mark.parametrize(
    ("last", "named"),
    [
        ("yolo classes=3 num=1 anchors=2,2", "[yolo]"),
        ("region classes=3 num=1 anchors=2,2", "[region]"),
        ("cost type=masked", "masked"),
        ("avgpool", "[softmax]"),
    ],
)
def test_endings_that_cannot_train_are_refused(darkfield, tmp_path, last, named):
    learner(tmp_path, f"net width=4 height=4 channels=3\nconvolutional filters=8\n{last}")
    keys = ["train=x.npy", "max_batches=1", "-o", "new.weights"]
    assert named in darkfield("train", "m.cfg", *keys, status=1).stderr
    assert not list(tmp_path.glob("new.*"))


def test_layers_that_share_scratch_space_train_alike_by_gemm(darkfield, tmp_path, backend):
    strided = "convolutional filters=5 size=3 stride=2 pad=1 activation=leaky\nmaxpool"
    model = learner(tmp_path, LEARNER.replace("maxpool", strided))
    keys = ["subdivisions=2", "max_batches=2", *backend]
    usual = trained(darkfield, model, *keys)
    by_gemm = trained(darkfield, model, *keys, "--tune", "convolution=gemm")
    assert relative_error(by_gemm[0]["weights"], usual[0]["weights"]) < 1e-5

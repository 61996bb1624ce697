"""A model runs as it was trained: the same resizing, layers, classes and kind of molecules."""

import numpy as np
import pytest
from network_files import CLASSIFIER, Model, write_noise
from network_reference import resize
from reference import relative_error
from releases import RELEASED, copy_files
from training_files import LEARNER, first_step, learner, write_arrays, write_cfg


@pytest.fixture
def scores(darkfield, tmp_path):
    def run(*arguments):
        darkfield("run", *arguments, "-o", "out.npy", "-nogpu")
        return np.load(tmp_path / "out.npy")

    return run


@pytest.mark.parametrize(
    ("size", "keys", "scaled", "corner"),
    [
        ((50, 20), [], (10, 25), (0, 6)),
        ((21, 50), [], (28, 12), (9, 0)),
        ((50, 20), ["center_crop=0"], (10, 12), (0, 0)),
    ],
)
def test_a_classifier_sees_the_centre(scores, tmp_path, size, keys, scaled, corner):
    model = Model(tmp_path, CLASSIFIER)
    whole = resize(write_noise(tmp_path / "a.png", *size), *scaled)
    expected = model.outputs([whole[:, corner[0] :, corner[1] :][:, :10, :12]])[-1]
    got = scores("m.cfg", "m.weights", "a.png", *keys)
    assert relative_error(got.ravel(), expected.ravel()) < 1e-5


def test_a_classifier_trains_on_the_centre(darkfield, tmp_path):
    centre = resize(write_noise(tmp_path / "a.png", 20, 8), 4, 10)[:, :, 3:7]
    (tmp_path / "a.csv").write_text("a.png,0\n")
    net = "net width=4 height=4 channels=3"
    got, _ = first_step(darkfield, tmp_path, net, "softmax", (2, 3, 4, 4), 1, "train=a.csv")
    assert relative_error(got[0], centre / 2) < 1e-5


@pytest.mark.parametrize("cfg", ["net.cfg", "classifier.cfg"])
def test_weights_of_the_first_release_still_stretch(darkfield, scores, tmp_path, cfg):
    copy_files(RELEASED / "0.1", tmp_path)
    np.save(tmp_path / "stretched.npy", resize(write_noise(tmp_path / "a.png", 19, 6), 4, 4))
    for _ in range(2):
        expected = scores(cfg, "net.weights", "stretched.npy")
        assert relative_error(scores(cfg, "net.weights", "a.png"), expected) < 1e-5
        assert relative_error(scores(cfg, "net.weights", "a.png", "center_crop=1"), expected) > 1e-3
        darkfield("train", "classifier.cfg", "-o", "net.weights", "--resume", "-nogpu")


@pytest.fixture
def train(darkfield, tmp_path):
    learner(tmp_path)
    write_noise(tmp_path / "a.png")
    start = ["train", "m.cfg", "max_batches=2", "-o", "a.weights", "-nogpu"]
    return lambda *keys, status=0: darkfield(*start, *keys, status=status).stderr


def test_the_original_cfg_follows_the_overrides_of_training(darkfield, train, scores):
    train("letter_box=1", "class_names=x,y,z")
    run = ["a.weights", "a.png"]
    assert np.array_equal(scores("m.cfg", *run), scores("a.cfg", *run))
    assert not np.array_equal(scores("m.cfg", *run), scores("m.cfg", *run, "letter_box=0"))
    top = darkfield("run", "m.cfg", *run, "--json").json["images"][0]["top"]
    assert {row["class"]: row["label"] for row in top} == dict(enumerate("xyz"))


def test_a_layer_that_differs_from_the_trained_one_is_refused(darkfield, train, scores):
    train("0.activation=relu")
    run = ["a.weights", "a.png"]
    message = darkfield("run", "m.cfg", *run, status=1).stderr
    assert "activation=leaky" in message and "activation=relu (a.cfg:" in message
    assert np.array_equal(scores("m.cfg", *run, "0.activation=relu"), scores("a.cfg", *run))


def test_dropout_is_optional_and_fine_tuning_keeps_the_resizing(darkfield, train, scores, tmp_path):
    train("letter_box=1")
    write_cfg(tmp_path, LEARNER.replace("dropout probability=0.25", ""), "plain.cfg")
    run = ["a.weights", "a.png"]
    assert np.array_equal(scores("plain.cfg", *run), scores("a.cfg", *run))
    darkfield("train", "plain.cfg", "a.weights", "max_batches=1", "-o", "b.weights")
    assert "letter_box=1" in (tmp_path / "b.cfg").read_text()


@pytest.mark.parametrize("cfg", ["a.cfg", "m.cfg"])
def test_a_names_file_may_rename_classes_but_not_reorder_them(darkfield, train, tmp_path, cfg):
    train("class_names=blue,green,red")
    run = ["run", cfg, "a.weights", "k.names", "a.png", "--json"]
    (tmp_path / "k.names").write_text("Red\ngreen\nblue\n")
    assert "'Red' is class 0, but was trained as class 2" in darkfield(*run, status=1).stderr
    (tmp_path / "k.names").write_text("blau\ngreen\nrot\n")
    top = darkfield(*run).json["images"][0]["top"]
    assert {row["class"]: row["label"] for row in top} == {0: "blau", 1: "green", 2: "rot"}


@pytest.mark.parametrize(("filters", "cause"), [(2, "another shape"), (9, "nothing shows")])
def test_layers_are_not_loaded_from_another_network(darkfield, train, tmp_path, filters, cause):
    train()
    if "nothing" in cause:
        (tmp_path / "a.cfg").unlink()
        with (tmp_path / "a.weights").open("ab") as file:
            file.write(bytes(4000))
    keys = ["m.cfg", "a.weights", "load_layers=1", "max_batches=1", "-o", "b.weights"]
    assert cause in darkfield("train", *keys, f"filters={filters}", status=1).stderr
    assert not list(tmp_path.glob("b.*"))
    if "shape" in cause:
        darkfield("train", *keys, "output=5")


def test_loaded_layers_need_the_input_that_they_were_trained_on(darkfield, train):
    train()
    keys = ["train", "m.cfg", "a.weights", "max_batches=1", "-o", "b.weights"]
    assert "another shape" in darkfield(*keys, "load_layers=1", "channels=1", status=1).stderr
    assert "another shape" in darkfield(*keys, "load_layers=9", "width=4", status=1).stderr


def test_a_batch_norm_after_the_loaded_layers_shows_where_they_end(darkfield, tmp_path):
    second = "convolutional filters=16 batch_normalize=1\nmaxpool"
    learner(tmp_path, LEARNER.replace("maxpool", second))
    keys = ["train", "m.cfg", "m.weights", "load_layers=1", "max_batches=1", "-o", "b.weights"]
    write_cfg(tmp_path, LEARNER.replace("filters=4", "filters=2"))
    assert "nothing shows" in darkfield(*keys, status=1).stderr
    write_cfg(tmp_path, LEARNER)
    darkfield(*keys)


def test_a_model_runs_at_its_trained_size_unless_told_otherwise(darkfield, train, tmp_path):
    train("center_crop=0")
    assert "center_crop=0" in (tmp_path / "a.cfg").read_text()
    write_cfg(tmp_path, LEARNER.replace("width=6", "width=5"), "n.cfg")
    run = ["run", "n.cfg", "a.weights", "a.png"]
    assert "trained with width=6" in darkfield(*run, status=1).stderr
    darkfield(*run, "width=6")


def test_training_from_a_saved_cfg_does_not_overwrite_it(darkfield, tmp_path):
    learner(tmp_path)
    darkfield("train", "m.cfg", "max_batches=1", "-o", "m.weights")
    saved = (tmp_path / "m.weights.cfg").read_text()
    darkfield("train", "m.weights.cfg", "letter_box=1")
    assert (tmp_path / "m.weights.cfg").read_text() == saved


def test_resuming_refuses_other_targets(darkfield, tmp_path):
    write_cfg(tmp_path, LEARNER.replace("softmax", "cost"))
    samples, targets = np.random.default_rng(0).random((8, 3, 6, 6)), np.arange(24.0).reshape(8, 3)
    write_arrays(tmp_path, samples, targets)
    keys = ["train", "m.cfg", "-o", "a.weights", "--resume"]
    darkfield(*keys, "max_batches=1")
    write_arrays(tmp_path, samples, targets[:, ::-1])
    assert "other targets" in darkfield(*keys, "max_batches=2", status=1).stderr
    write_arrays(tmp_path, samples[::-1], targets[::-1])
    darkfield(*keys, "max_batches=2")


@pytest.mark.parametrize(
    ("line", "meant"), [("net lr=1", "learning_rate"), ("convolutional kernel=5", "size")]
)
def test_another_frameworks_name_for_a_key_is_refused(train, tmp_path, line, meant):
    write_cfg(tmp_path, LEARNER.replace(line.split()[0] + " ", line + " ", 1))
    assert f"did you mean '{meant}'" in train(status=1)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (["subdivisions=4"], "one sample at a time"),
        (["batch=1"], "one sample at a time"),
        (["burn_in=3"], "outlasts max_batches=2"),
        (["steps=1", "scales=0.1"], "without policy=steps"),
        (["optimizer=adam", "momentum=0.5"], "b1"),
        (["policy=steps", "steps=.8", "scales=0.1"], "not shares"),
        (["policy=exp"], "needs gamma"),
        (["hue=0.1"], "no effect"),
        (["0.stopbackward=800"], "thaw"),
    ],
)
def test_misleading_training_keys_are_refused(train, keys, cause):
    assert cause in train(*keys, status=2)


def test_a_published_cfg_shows_the_shapes_of_its_weights(darkfield, tmp_path):
    learner(tmp_path)
    write_cfg(tmp_path, LEARNER.replace("filters=4", "filters=2"), "n.cfg")
    keys = ["n.cfg", "m.weights", "load_layers=1", "max_batches=1"]
    assert "another shape in m.weights (m.cfg:" in darkfield("train", *keys, status=1).stderr


def test_without_a_cfg_or_batch_norm_the_size_must_fit(darkfield, tmp_path):
    plain = LEARNER.replace("batch_normalize=1", "")
    model = learner(tmp_path, plain)
    write_cfg(tmp_path, plain, "n.cfg")
    keys = ["n.cfg", "m.weights", "load_layers=1", "max_batches=1", "-o", "new.weights"]
    model.cfg.rename(tmp_path / "away.cfg")
    assert "beside it, as m.cfg" in darkfield("train", *keys, "filters=2", status=1).stderr
    assert not (tmp_path / "new.weights").exists()
    darkfield("train", *keys, "output=5", "learning_rate=0")
    first_layer = slice(20, 20 + 4 * 4 * 28)
    got = (tmp_path / "new.weights").read_bytes()
    assert got[first_layer] == model.weights.read_bytes()[first_layer]

    # With its cfg, the later layers may differ in any way.
    (tmp_path / "away.cfg").rename(model.cfg)
    darkfield("train", *keys, "1.stride=3")


def test_resuming_refuses_folders_with_swapped_names(train, tmp_path):
    for seed, name in enumerate("abc"):
        write_noise(tmp_path / "photos" / name / "0.png", seed=seed)
    train("train=photos")
    for old, new in ("ax", "ba", "xb"):
        (tmp_path / "photos" / old).rename(tmp_path / "photos" / new)
    assert "other labels" in train("train=photos", "--resume", status=1)


def test_batch_norm_needs_mixed_classes(train, tmp_path):
    write_arrays(tmp_path, np.zeros((12, 3, 6, 6)), np.repeat([0, 1, 2], 4))
    assert "one class at a time" in train("shuffle=0", status=2)


def test_a_feature_that_is_not_built_must_be_switched_off(train, tmp_path):
    write_cfg(tmp_path, LEARNER.replace("batch=4", "batch=4 mixup=1 saturation=1"))
    assert "m.cfg:6: mixup" in train(status=1)
    assert train("mixup=0") == ""

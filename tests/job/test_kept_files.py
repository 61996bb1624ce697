"""A run replaces only the files that the user asked it to replace."""

import shutil

import numpy as np
import pytest
from network_files import DETECTOR, Model, write_noise
from training_files import learner


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def refused(darkfield, tmp_path):
    """The message of a command that must change nothing."""

    def run(*arguments, status=2):
        before = contents(tmp_path)
        message = darkfield(*arguments, "-nogpu", status=status).stderr
        assert contents(tmp_path) == before
        return message

    return run


def test_training_without_an_output_keeps_every_earlier_run(darkfield, tmp_path):
    downloaded = learner(tmp_path).weights.read_bytes()
    runs = []
    for count in (5, 1, 2):
        darkfield("train", "m.cfg", f"max_batches={count}", "-nogpu")
        runs.append(contents(tmp_path))
    assert runs[2]["m.old1.weights"] == downloaded
    assert runs[2]["m.old1.checkpoint"] == runs[0]["m.checkpoint"]
    assert runs[2]["m.checkpoint.old"] == runs[1]["m.checkpoint"]
    for number, run in enumerate(runs[:2], 2):
        for end in ("weights", "weights.cfg"):
            assert runs[2][f"m.old{number}.{end}"] == run[f"m.{end}"]


def test_weights_that_were_set_aside_keep_their_classes(darkfield, tmp_path):
    learner(tmp_path)
    for seed, names in enumerate(("a,b,c", "x,y,z")):
        darkfield("train", "m.cfg", "max_batches=1", f"seed={seed}", f"class_names={names}")
    (tmp_path / "link.weights").symlink_to("m.old2.weights")
    for weights in ("m.old2.weights", "link.weights"):
        top = darkfield("run", "m.cfg", weights, "x.npy", "--json").json["images"][0]["top"]
        assert sorted(row["label"] for row in top) == ["a", "b", "c"]


def test_writing_out_a_checkpoint_keeps_other_weights(darkfield, tmp_path):
    better = learner(tmp_path).weights.read_bytes()
    train = ["train", "m.cfg", "-o", "a.weights", "-nogpu"]
    darkfield(*train, "max_batches=2")
    (tmp_path / "a.weights").write_bytes(better)
    for _ in range(2):
        darkfield(*train, "max_batches=0", "--resume")
    assert [path.read_bytes() for path in tmp_path.glob("a.old*.weights")] == [better]


def test_named_weights_are_replaced_and_their_checkpoint_is_kept(darkfield, tmp_path):
    learner(tmp_path)
    darkfield("train", "m.cfg", "max_batches=5", "-o", "a.weights", "-nogpu")
    first = contents(tmp_path)
    darkfield("train", "m.cfg", "max_batches=1", "-o", "a.weights", "-nogpu")
    second = contents(tmp_path)
    assert set(second) - set(first) == {"a.checkpoint.old"}
    assert second["a.checkpoint.old"] == first["a.checkpoint"]
    assert second["a.weights"] != first["a.weights"]


@pytest.mark.parametrize(
    "keys", [["max_batches=0", "--resume"], ["max_batches=3", "--resume"], ["max_batches=0"]]
)
@pytest.mark.parametrize("output", [[], ["-o", "m.weights"]])
def test_untrained_values_never_replace_a_model(refused, tmp_path, keys, output):
    learner(tmp_path)
    assert "m." in refused("train", "m.cfg", *keys, *output, status=1)


def test_resuming_before_any_run_starts_one(darkfield, tmp_path):
    learner(tmp_path)
    darkfield("train", "m.cfg", "max_batches=3", "-o", "a.weights", "--resume", "-nogpu")
    darkfield("train", "m.cfg", "max_batches=3", "-o", "b.weights", "-nogpu")
    assert (tmp_path / "a.weights").read_bytes() == (tmp_path / "b.weights").read_bytes()


@pytest.fixture
def detect(tmp_path):
    write_noise(tmp_path / "images/a.png")
    return [*Model(tmp_path, DETECTOR).run, "images"]


@pytest.mark.parametrize(
    ("name", "text"),
    [("images/a.txt", "1 0.5 0.5 0.2 0.2\n"), ("labels/a.txt", ""), ("masks/a.png", "a mask")],
)
def test_a_pattern_leaves_a_data_sets_files(refused, detect, tmp_path, name, text):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    assert name in refused(*detect, "-o", name.replace("/a.", "/%s."))


def test_a_pattern_replaces_its_own_unedited_files(darkfield, refused, detect, tmp_path):
    outputs = ["-o", "images/out/%s.txt", "-o", "images/out/%s.jpg"]
    labels = tmp_path / "images/out/a.txt"
    darkfield(*detect, *outputs, "-nogpu")
    assert labels.read_text() != ""
    assert len(darkfield(*detect, *outputs, "threshold=1", "--json").json["images"]) == 1
    assert labels.read_text() == ""
    labels.write_text("1 0.5 0.5 0.2 0.2\n")
    assert "out/a.txt" in refused(*detect, *outputs)


def test_a_pattern_and_a_name_do_not_share_a_file(refused, detect):
    assert "two outputs" in refused(*detect, "-o", "%s.txt", "-o", "a.txt")


@pytest.fixture
def trajectory(tmp_path):
    atom = "ATOM      1  NA   NA     1    {:8.3f}   0.000   0.000"
    (tmp_path / "a.pqr").write_text(atom.format(0) + "  1.0000 1.5000\n")
    (tmp_path / "a.pdb").write_text("".join(atom.format(x) + "\nEND\n" for x in range(3)))
    return ["run", "potential", "a.pqr", "a.pdb"]


@pytest.mark.parametrize(
    "pair", ["m.dx std:m.dx", "m.dx ./m.dx", "link.dx m.dx", "f%d.dx f2.dx", "f%d.dx f%01d.dx"]
)
def test_two_outputs_do_not_share_a_file(refused, trajectory, tmp_path, pair):
    (tmp_path / "link.dx").symlink_to("m.dx")
    first, second = pair.split()
    assert "two outputs" in refused(*trajectory, "size=2", "-o", first, "-o", second)


def test_two_outputs_of_training_do_not_share_a_file(refused, tmp_path):
    learner(tmp_path)
    outputs = "-o", "a.csv", "-o", "./a.csv"
    assert "two outputs" in refused("train", "m.cfg", "max_batches=1", *outputs)


def test_only_a_map_that_is_added_to_may_be_replaced(darkfield, refused, trajectory, tmp_path):
    darkfield(*trajectory, "size=2", "-o", "f2.dx", "-o", "once.npy", "-nogpu")
    assert "an input" in refused(*trajectory, "like=f2.dx", "-o", "f2.dx")
    assert "an input" in refused(*trajectory, "like=f2.dx", "add=f2.dx", "-o", "f%d.dx")
    darkfield(*trajectory, "like=f2.dx", "add=f2.dx", "-o", "f2.dx", "-o", "twice.npy", "-nogpu")
    assert np.load(tmp_path / "twice.npy") == pytest.approx(2 * np.load(tmp_path / "once.npy"))


def test_a_frames_name_does_not_replace_the_input(refused, small_pqr, tmp_path):
    shutil.copy(small_pqr, tmp_path / "in0.pqr")
    assert "an input" in refused("run", "ions", "in0.pqr", "count=1", "-o", "in%d.pqr")

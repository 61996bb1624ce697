"""One job on two devices, or on two ranks, gives what it gives alone."""

import numpy as np
import pytest
from environments import SHIM, TWO_DEVICES, take_calls
from network_files import CLASSIFIER, DETECTOR, Model, write_noise
from reference import read_pqr, relative_error, write_dcd
from training_files import MOLECULE_LEARNER, learner, read_log, write_cfg, write_molecules

FAULTY = TWO_DEVICES | SHIM


@pytest.fixture
def frames(small_pqr, tmp_path):
    xyz, _ = read_pqr(small_pqr)
    frames = xyz + np.random.default_rng(1).normal(0, 0.2, (7, *xyz.shape))
    write_dcd(tmp_path / "run.dcd", frames)
    return frames


def assert_alike(folder, *names, limit=2e-6):
    """Compares each NAME.npy with one_NAME.npy, the result of the unshared run."""
    for name in names:
        got, expected = np.load(folder / f"{name}.npy"), np.load(folder / f"one_{name}.npy")
        assert relative_error(got, expected) < limit


def test_slabs_are_shared_and_ions_are_not(darkfield, shared, job, tmp_path):
    command = ["run", "ions", *job[2:], "count=2", "--json"]
    one = darkfield(*command, "-nogpu", "-o", "one_map.npy").json
    result = shared(*command, "-o", "map.npy")
    (warning,) = result.stderr.splitlines()
    assert "ions cannot be shared" in warning
    assert result.json["ions"] == one["ions"]
    assert_alike(tmp_path, "map")


def test_ranks_split_the_fast_method(darkfield, ranks, job, tmp_path):
    command = [*job[:-1], "method=fast", "-nogpu", "--json"]
    darkfield(*command, "-o", "one_map.npy")
    report = ranks(*command, "-o", "map.npy").json
    assert (report["ranks"], report["method"]) == (2, "fast")
    assert_alike(tmp_path, "map")


@pytest.mark.parametrize("each", [False, True], ids=["statistics", "each frame"])
def test_frames(darkfield, shared, job, frames, tmp_path, each):
    def outputs(prefix):
        names = [f"{prefix}mean.npy", f"std:{prefix}spread.npy"] + [f"{prefix}f%d.npy"] * each
        return [word for name in names for word in ("-o", name)]

    darkfield(*job, "run.dcd", "-nogpu", *outputs("one_"))
    assert shared(*job, "run.dcd", *outputs("")).stderr == ""
    assert_alike(tmp_path, "mean", "spread", limit=1e-5)
    assert_alike(tmp_path, *(f"f{index}" for index in range(len(frames)) if each))


@pytest.mark.parametrize("chosen", ["frames=0", "frames=0:"])
def test_probes(darkfield, shared, small_pqr, frames, chosen):
    command = ["run", "probe", small_pqr, "run.dcd", chosen, "field=1", "--json"]
    one, two = darkfield(*command, "-nogpu").json, shared(*command).json
    for key in ("potentials", "fields", "energy"):
        assert relative_error(np.array(two[key]), np.array(one[key])) < 1e-5


def test_images_and_their_files(darkfield, shared, tmp_path):
    model = Model(tmp_path, DETECTOR)
    for index in range(5):
        write_noise(tmp_path / f"in/{index}.png", seed=index)
    (tmp_path / "in/4.png").write_bytes(b"no picture")
    command = [*model.run, "in", "--json"]
    one = darkfield(*command, "-nogpu", "-o", "one/%s.txt", status=1).json["images"]
    result = shared(*command, "-o", "two/%s.txt", status=1)
    assert result.stderr.count("4.png") == 1
    two = result.json["images"]
    assert two[4] == one[4] and one[3]["detections"]
    for index in range(4):
        scores = [[found["score"] for found in run[index]["detections"]] for run in (one, two)]
        assert scores[1] == pytest.approx(scores[0], abs=1e-4)
        assert len((tmp_path / f"two/{index}.txt").read_text().splitlines()) == len(scores[0])


def test_an_array_of_samples(darkfield, shared, tmp_path):
    model = Model(tmp_path, CLASSIFIER)
    np.save(tmp_path / "in.npy", np.random.default_rng(0).random((11, 3, 10, 12), np.float32))
    darkfield(*model.run, "in.npy", "-nogpu", "-o", "one_out.npy")
    shared(*model.run, "in.npy", "-o", "out.npy")
    assert_alike(tmp_path, "out", limit=1e-5)


def test_ranks_share_molecules(darkfield, ranks, tmp_path):
    write_molecules(tmp_path, (3, 1, 9, 5, 2))
    cfg = write_cfg(tmp_path, MOLECULE_LEARNER)
    darkfield("train", cfg, "max_batches=1", "-nogpu", "-o", "m.weights")
    darkfield("run", cfg, "m.weights", "all.csv", "-nogpu", "-o", "one_out.npy")
    ranks("run", cfg, "m.weights", "all.csv", "-nogpu", "-o", "out.npy")
    assert_alike(tmp_path, "out")


def test_lists_come_from_the_flag_the_variable_or_the_cfg(darkfield, job):
    def indices(*words, **env):
        return darkfield(*job, *words, "--json", env=TWO_DEVICES | env).json["gpu_indices"]

    assert indices("gpu_index=1,0") == indices(DARKFIELD_GPU_INDEX="1,0") == [1, 0]
    if darkfield("devices", "--json").json["devices"][0]["type"] != "GPU":
        assert indices("-i", "all") == [0, 1]
    for text, words in [("0,0", "twice"), ("0,-1", "the CPU"), ("0,", "must be")]:
        assert words in darkfield(*job, "-i", text, status=2).stderr
    assert "no device 99" in darkfield(*job, "-i", "0,99", status=1).stderr


@pytest.mark.parametrize("more", [[], ["run.dcd"]], ids=["slabs", "frames"])
def test_failed_work_goes_to_the_other_device_then_the_cpu(darkfield, job, frames, tmp_path, more):
    command = [*job, *more, "-i", "0,1", "--json", "-q"]
    darkfield(*command, "-o", "one_map.npy", env=FAULTY | {"CL_FAULTS_LOG": "calls.log"})
    calls = take_calls(tmp_path)
    for name in ("clCreateContext", "clEnqueueReadBuffer"):
        result = darkfield(*command, "-o", "map.npy", env=FAULTY | {"CL_FAULTS_FIRST": name})
        (warning,) = result.stderr.splitlines()
        assert "goes to the other devices" in warning
        assert result.json["fallback"] and "then" not in result.json["device"]
        assert_alike(tmp_path, "map")
    number = calls.index("clEnqueueReadBuffer") + 1
    result = darkfield(*command, "-o", "map.npy", env=FAULTY | {"CL_FAULTS_FROM": number})
    assert result.stderr.count("other devices") == result.stderr.count("goes to the CPU") == 1
    assert_alike(tmp_path, "map")


def test_each_rank_takes_its_own_device(ranks, job):
    """Only the second rank is assigned the device index that does not exist."""
    result = ranks(*job, "-i", "0,99", status=1)
    assert result.stderr.count("error:") == 1 and "rank 1: there is no device 99" in result.stderr


@pytest.mark.parametrize(("given", "alone"), [(1, 2), (3, 3)])
def test_ranks_train_as_one_process_does(darkfield, ranks, tmp_path, given, alone):
    model = learner(tmp_path)
    command = ["train", model.cfg, model.weights, "batch=6", "max_batches=5", "-nogpu"]
    darkfield(*command, f"subdivisions={alone}", "-o", "one.weights", "-o", "one.csv")
    result = ranks(*command, f"subdivisions={given}", "-o", "two.weights", "-o", "two.csv")
    assert ("subdivisions=2" in result.stderr) == (given != alone)
    one, two = (np.fromfile(tmp_path / f"{n}.weights", "<f4", offset=20) for n in ("one", "two"))
    assert np.abs(two - one).max() < 1e-5
    losses = [read_log(tmp_path / f"{name}.csv")["loss"] for name in ("one", "two")]
    assert losses[1] == pytest.approx(losses[0], rel=1e-4)


def test_an_error_on_any_rank_ends_all_with_one_message(ranks, job, frames, tmp_path):
    def message(*arguments, **options):
        result = ranks(*arguments, "-nogpu", "-o", "map.npy", **options)
        (line,) = [line for line in result.stderr.splitlines() if line.startswith("darkfield:")]
        assert result.stdout == "" and not list(tmp_path.glob("*map*"))
        return line

    assert "spacing" in message(*job, "spacng=2", status=2)
    assert "out of step" in message(*job, second=["margin=3"], status=1)
    assert "differ in their keys" in message(*job, second=["units=V"], status=1)
    frames[3, 0, 0] = np.nan
    write_dcd(tmp_path / "run.dcd", frames)
    assert "rank 1: run.dcd: frame 3" in message(*job, "run.dcd", status=1)

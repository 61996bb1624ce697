"""A trajectory's mean on a device, and lattice sums that a device fails in the middle of."""

import numpy as np
import pytest
from environments import SHIM
from periodic_systems import solvated_peptide
from reference import relative_error

FRAMES = 11  # the first, two batches of four, and a part of one


@pytest.fixture
def mean(darkfield, tmp_path):
    files = solvated_peptide(tmp_path, frames=FRAMES).files

    def run(*words, **environment):
        command = "run", "potential", *files, "spacing=0.7", "method=fast", "--json", *words
        result = darkfield(*command, "-o", "m.npy", "-o", "std:s.npy", env=SHIM | environment)
        return result, np.array([np.load(tmp_path / name) for name in ("m.npy", "s.npy")])

    return run


def calls(path):
    return len(path.read_text().split())


def test_a_device_keeps_the_mean_and_the_spread(mean):
    result, got = mean("-i0", "--profile")
    assert "add_frame" in result.stdout + result.stderr
    assert relative_error(got, mean("-nogpu")[1]) < 2e-5


def test_no_frame_is_lost_or_counted_twice_when_the_device_fails(mean, tmp_path):
    _, expected = mean("-i0", CL_FAULTS_LOG="calls")
    total = calls(tmp_path / "calls")
    for call in (total // 4, total // 2 + 3, total - 8, total):
        result, got = mean("-i0", CL_FAULTS_AT=str(call))
        assert result.json["fallback"]
        assert relative_error(got, expected) < 2e-5
    result, got = mean("-i0", CL_FAULTS_PERCENT="1")
    assert "wrong numbers" in result.stderr and relative_error(got, expected) < 2e-5


def test_two_backends_give_one_virial(darkfield, tmp_path):
    random = np.random.default_rng(0)
    np.save(tmp_path / "a.npy", np.c_[random.uniform(0, 34, (3000, 3)), random.normal(size=3000)])
    # Dear transforms give the device a longer cutoff than the CPU that takes over.
    (tmp_path / "t.cfg").write_text("[device]\nslab_points=256\ncost_transform=50\n")
    command = "run", "probe", "a.npy", "cell=34,34,34", "method=fast", "-i0", "--json"
    tuned = SHIM | {"DARKFIELD_TUNING": "t.cfg"}
    expected = darkfield(*command, env=tuned | {"CL_FAULTS_LOG": "calls"}).json["virial"]
    late = {"CL_FAULTS_AT": str(calls(tmp_path / "calls") - 3)}
    report = darkfield(*command, env=tuned | late).json
    assert report["fallback"] and relative_error(report["virial"], expected) < 1e-4


def test_a_potential_of_zero_is_no_cause_for_a_warning(darkfield, tmp_path):
    (tmp_path / "dipole.txt").write_text("x y z q\n0.3 0.1 0 1\n-1.1 0.1 0 -1\n")
    (tmp_path / "plane.txt").write_text("-0.4 3 1\n-0.4 -2 5\n")
    result = darkfield("run", "probe", "dipole.txt", "plane.txt", "-nogpu", "--json")
    assert result.stderr == "" and np.abs(result.json["potentials"]).max() < 1e-10

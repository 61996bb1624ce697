"""darkfield selftest. The C++ unit tests run all of its checks on every backend."""

import numpy as np
from environments import preload


def test_the_cpu_passes_every_check(darkfield):
    report = darkfield("selftest", "-nogpu", "--json").json
    run = [check for check in report["checks"] if "skipped" not in check]
    assert (report["passed"], report["failed"]) == (len(run), 0)
    assert all(0 <= check["error"] <= check["allowed"] for check in run)
    skipped = {check["name"] for check in report["checks"] if check not in run}
    assert {name for name in skipped if "16" not in name} == {
        "convolution-followers",
        "input-gradient",
    }
    assert darkfield("selftest", "-nogpu").stdout.endswith(f"{report['passed']} passed, 0 failed\n")


def test_a_device_that_is_one_percent_wrong_fails(darkfield):
    wrong = preload("cl_faults") | {"CL_FAULTS_PERCENT": 1}
    lines = darkfield("selftest", "softmax", "dropout", "-i", 0, env=wrong, status=1).stdout
    assert lines.count("FAILED") == 2
    assert lines.endswith("0 passed, 2 failed\n")


def test_a_kernel_that_does_not_build_fails_its_check_alone(darkfield, tmp_path):
    broken = preload("cl_faults") | {"CL_FAULTS_SPOIL": "void dropout"}
    broken["DARKFIELD_CACHE_DIR"] = tmp_path
    report = darkfield("selftest", "dropout", "softmax", "-i", 0, "--json", env=broken, status=1)
    dropout, softmax = report.json["checks"]
    assert "dropout.cl" in dropout["failure"]
    assert softmax["passed"]


def test_an_unknown_check_is_a_usage_error(darkfield):
    assert "did you mean 'softmax'" in darkfield("selftest", "softmx", status=2).stderr


def test_a_device_without_doubles_skips_them_and_still_solves(darkfield, tmp_path):
    without = preload("no_doubles")
    report = darkfield("selftest", "contacts-double", "-i", 0, "--json", env=without).json
    assert (report["passed"], report["checks"][0]["skipped"]) == (0, "the device has no doubles")

    scene = ["contacts", "scene=columns", "bodies=6", "height=3", "tolerance=1e-11"]
    solved = darkfield("run", *scene, "-i", 0, "--json", "-o", "v.npy", env=without).json
    assert solved["converged"]
    assert np.abs(np.load(tmp_path / "v.npy")).max() < 1e-9


def test_the_cpu_does_not_stand_in_for_a_gpu_that_is_missing(darkfield, tmp_path):
    refused = darkfield("selftest", env={"OCL_ICD_VENDORS": tmp_path}, status=1)
    assert "there is no GPU to check" in refused.stderr

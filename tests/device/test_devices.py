"""Choosing a device, the kernel cache, and devices that fail."""

import numpy as np
import pytest
from environments import LOGGED, SHIM, take_calls
from reference import ROOT


def test_devices_lists_a_device(darkfield):
    device = darkfield("devices", "--json").json["devices"][0]
    assert min(device["compute_units"], device["clock_mhz"], device["memory_bytes"]) > 0
    brief, verbose = darkfield("devices").stdout, darkfield("devices", "-v").stdout
    assert device["name"] in brief and device["platform"] in brief
    assert device["extensions"][0] in verbose and device["extensions"][0] not in brief


def test_the_cpu_path_makes_no_opencl_call(darkfield, job, tmp_path):
    darkfield(*job, "-nogpu", env=LOGGED)
    darkfield(*job, "-i", "-1", env=LOGGED)
    darkfield(*job, env=LOGGED)  # too small to be worth opening a GPU
    darkfield("check", *job[1:], "-i", "0", env=LOGGED)
    assert take_calls(tmp_path) == []
    darkfield(*job, "-i", "0", env=LOGGED)
    assert take_calls(tmp_path).count("clCreateContext") == 1


def test_with_no_platform_auto_works_and_an_index_is_an_error(darkfield, job, achbp, tmp_path):
    (tmp_path / "none").mkdir()
    env = {"OCL_ICD_VENDORS": tmp_path / "none"}
    large = ["run", "potential", achbp, "spacing=1", "method=direct", "--threads", "1"]
    assert darkfield(*large, "--json", env=env).json["gpu_index"] == -1
    assert "no OpenCL platform" in darkfield("devices", env=env).stdout
    assert "no device 0" in darkfield(*job, "-i", "0", env=env, status=1).stderr


def test_the_flag_overrides_the_variable_which_overrides_the_cfg(darkfield, job):
    def index(*flags, **env):
        return darkfield(*job, "gpu_index=0", *flags, "--json", env=env).json["gpu_index"]

    assert index() == 0
    assert index(DARKFIELD_GPU_INDEX=-1) == -1
    assert index("-i", "0", DARKFIELD_GPU_INDEX=-1) == 0
    assert "0 is " in darkfield(*job, "-i", "99", status=1).stderr


def test_kernels_are_cached_and_dumped(darkfield, job, tmp_path):
    def builds():
        env = LOGGED | {"DARKFIELD_CACHE_DIR": "cache"}
        assert darkfield(*job, "-i", "0", "--dump-kernels", "dump", env=env).stderr == ""
        return take_calls(tmp_path).count("clCreateProgramWithSource")

    assert (builds(), builds()) == (1, 0)
    (dumped,) = (tmp_path / "dump").glob("direct_grid-*")
    assert dumped.stat().st_size > 100


@pytest.mark.parametrize("how", ["error", "empty"])
def test_a_driver_that_gives_no_binary_still_runs(darkfield, job, tmp_path, how):
    env = SHIM | {"CL_FAULTS_BINARY": how, "DARKFIELD_CACHE_DIR": "cache"}
    result = darkfield(*job, "-i", "0", "--json", env=env)
    assert result.stderr == "" and not result.json["fallback"]
    assert list(tmp_path.glob("cache/*")) == []


def test_a_group_that_the_compiler_refuses_is_halved(darkfield, job, tmp_path):
    env = SHIM | {"CL_FAULTS_GROUP": 16, "DARKFIELD_CACHE_DIR": "cache"}
    command = [*job, "-i", "0", "--json", "--tune"]
    result = darkfield(
        *command, "direct_group=2,2,16", "-o", "m.npy", "--dump-kernels", "a", env=env
    )
    assert not result.json["fallback"] and "warning" not in result.stderr
    darkfield(*command, "direct_group=2,2,4", "-o", "good.npy", "--dump-kernels", "b", env=env)
    (halved,), (asked,) = (tmp_path / "a").iterdir(), (tmp_path / "b").iterdir()
    assert halved.name == asked.name  # the fingerprint of the build options
    assert (np.load(tmp_path / "m.npy") == np.load(tmp_path / "good.npy")).all()


def test_a_failed_build_shows_its_log_once_with_file_and_line(darkfield, job):
    lines = (ROOT / "kernels/field/direct_grid.cl").read_text().splitlines()
    number = next(n for n, line in enumerate(lines, 1) if "const uint batch" in line)
    env = SHIM | {"CL_FAULTS_SPOIL": "const uint batch", "DARKFIELD_CACHE_DIR": "cache"}
    result = darkfield(*job, "-i", "0", "--tune", "slab_points=999", "--json", env=env)
    assert result.stderr.count(f"kernels/field/direct_grid.cl:{number}:") == 1
    assert result.json["fallback"]


@pytest.mark.parametrize("method", ["direct", "fast"])
def test_the_cpu_takes_over_from_a_device_that_is_wrong(darkfield, small_pqr, tmp_path, method):
    command = ["run", "potential", small_pqr, "spacing=2", f"method={method}", "--json"]
    result = darkfield(*command, "-i", "0", "-o", "m.npy", env=SHIM | {"CL_FAULTS_PERCENT": 1})
    (warning,) = result.stderr.splitlines()
    assert "goes to the CPU: it returned wrong numbers (sampled error 1.0e-02)" in warning
    assert result.json["fallback"] and result.json["method"] == method
    darkfield(*command, "-nogpu", "-o", "cpu.npy")
    assert (np.load(tmp_path / "m.npy") == np.load(tmp_path / "cpu.npy")).all()


def test_slabs_that_were_done_before_a_failure_are_kept(darkfield, job, tmp_path):
    command = [*job, "--tune", "slab_points=5000"]
    darkfield(*command, "-i", "0")
    darkfield(*command, "-i", "0", "-o", "device.npy", env=LOGGED)
    env = SHIM | {"CL_FAULTS_AT": len(take_calls(tmp_path))}
    darkfield(*command, "-i", "0", "-o", "mixed.npy", env=env)
    darkfield(*command, "-nogpu", "-o", "cpu.npy")
    device, mixed, cpu = (np.load(tmp_path / f"{name}.npy") for name in ("device", "mixed", "cpu"))
    assert (mixed[0] == device[0]).all() and (mixed[-1] == cpu[-1]).all()
    assert (device[0] != cpu[0]).any()


def test_tuning_comes_from_a_file_and_from_the_flag(darkfield, job, tmp_path):
    (tmp_path / "mine.cfg").write_text("[device]\ngroup=32\n[device]\nmatch=no such\ngroup=8\n")
    env = {"DARKFIELD_TUNING": "mine.cfg"}
    listing = darkfield("devices", "--json", "--tune", "near_tile=1,2,3", env=env).json
    assert {"group=32", "near_tile=1,2,3"} <= set(listing["devices"][0]["tuning"])
    assert "did you mean 'group'" in darkfield(*job, "--tune", "gruop=8", status=2).stderr


def test_profile_has_layers_kernels_and_transfers(darkfield, job):
    result = darkfield(*job, "-i", "0", "--profile", "--json")
    rows = {row["name"]: row for row in result.json["profile"] if row["kind"] != "plan"}
    assert rows["from the device"]["bytes"] == 4 * np.prod(result.json["grid"]["size"])
    for name in ("2 coulomb", "direct_grid", "to the device"):
        assert rows[name]["seconds"] > 0 and name in result.stderr

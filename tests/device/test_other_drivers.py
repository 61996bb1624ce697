"""Choosing among other vendors' drivers, and tuning for them. PoCL's devices pose as theirs."""

import re

import pytest
from environments import SHIM, TWO_DEVICES, preload, take_calls
from programs import output
from reference import ROOT

AMD = "Advanced Micro Devices, Inc."
GPU = {"TYPE": 4, "UNITS": 48, "EXTENSIONS": ""}
ROCM = GPU | {
    "PLATFORM": "AMD Accelerated Parallel Processing",
    "PLATFORM_VENDOR": AMD,
    "VENDOR": AMD,
    "VENDOR_ID": 0x1002,
    "NAME": "gfx1100",
    "BOARD": "Radeon RX 7900 XTX",
    "EXTENSIONS": "cl_amd_device_attribute_query",
    "BUS": 3,
}
RUSTICL = GPU | {
    "PLATFORM": "rusticl",
    "PLATFORM_VENDOR": "Mesa/X.org",
    "VENDOR": "AMD",
    "VENDOR_ID": 0x1002,
    "NAME": "AMD Radeon RX 7900 XTX (navi31)",
    "UNITS": 96,
}
CLOVER = RUSTICL | {"PLATFORM": "Clover", "VERSION": "OpenCL 1.1 Mesa", "LANGUAGE": "OpenCL C 1.1"}
NVIDIA = GPU | {
    "PLATFORM": "NVIDIA CUDA",
    "PLATFORM_VENDOR": "NVIDIA Corporation",
    "VENDOR": "NVIDIA Corporation",
    "VENDOR_ID": 0x10DE,
    "NAME": "NVIDIA A100",
    "EXTENSIONS": "cl_nv_device_attribute_query",
    "GENERATION": 8,
    "BUS": 7,
}
POCL_CUDA = NVIDIA | {"PLATFORM": "Portable Computing Language", "PLATFORM_VENDOR": "PoCL"}
INTEL = GPU | {"VENDOR": "Intel(R) Corporation", "VENDOR_ID": 0x8086, "NAME": "Intel(R) Arc(TM)"}
WITH_BUS = {"EXTENSIONS": "cl_khr_pci_bus_info"}


def machine(*devices):
    env = preload("posing") | {"POCL_DEVICES": " ".join(["pthread"] * len(devices))}
    env["OCL_ICD_VENDORS"] = "pocl.icd"
    for index, device in enumerate(devices):
        env |= {f"CL_POSE_{index}_{key}": value for key, value in device.items()}
    return env


@pytest.fixture
def dry_selftest(darkfield, tmp_path):
    """Builds nothing, so every check fails. The kernels' options are left in the folder."""

    def run(devices, *words):
        env = machine(*devices) | {"CL_POSE_RECORD": tmp_path, "CL_POSE_NO_BUILD": 1}
        env["DARKFIELD_CACHE_DIR"] = "cache"
        return darkfield("selftest", *words, "--json", env=env, status=1).json

    return run


@pytest.mark.parametrize(
    ("devices", "auto", "every"),
    [
        ([CLOVER, ROCM], 1, [1]),
        ([RUSTICL, ROCM], 1, [1]),
        ([CLOVER, RUSTICL], 1, [1]),
        ([RUSTICL | WITH_BUS | {"BUS": 3}, RUSTICL | WITH_BUS | {"BUS": 9}, ROCM], 1, [1, 2]),
        ([POCL_CUDA, NVIDIA], 1, [1]),
        ([NVIDIA, NVIDIA, RUSTICL], 2, [0, 1, 2]),  # two MIG slices of a card, and another vendor's
        ([ROCM | {"AVAILABLE": 0}, RUSTICL | {"UNITS": 2}], 1, [1]),
        ([NVIDIA | {"COMPILER": 0}, ROCM | {"UNITS": 2}], 1, [1]),
    ],
)
def test_auto_and_all_take_each_usable_card_once(dry_selftest, devices, auto, every):
    assert dry_selftest(devices, "dropout")["gpu_index"] == auto
    checks = dry_selftest(devices, "dropout", "-i", "all")["checks"]
    assert [check["gpu_index"] for check in checks] == every


def test_with_no_usable_gpu_all_takes_the_processor_once(darkfield, dry_selftest):
    devices = [CLOVER, {"PLATFORM": "one"}, {"PLATFORM": "another"}]
    (check,) = dry_selftest(devices, "dropout", "-i", "all")["checks"]
    assert check["gpu_index"] == 1
    assert "no GPU" in darkfield("selftest", env=machine(*devices), status=1).stderr


@pytest.mark.parametrize(
    ("device", "cause"),
    [
        (CLOVER, "Clover, has OpenCL 1.1"),
        (RUSTICL | {"LANGUAGE": "OpenCL C 1.1"}, "has OpenCL C 1.1"),
        (ROCM | {"AVAILABLE": 0}, "not available"),
        (ROCM | {"COMPILER": 0}, "no compiler"),
        (ROCM | {"PROFILE": "EMBEDDED_PROFILE"}, "no 64-bit integers"),
    ],
)
def test_an_unusable_device_is_refused(darkfield, job, tmp_path, device, cause):
    error = darkfield(*job, "-i", 0, "-o", "m.npy", env=machine(device), status=1).stderr
    assert "device 0" in error and cause in error and "-nogpu" in error
    assert not (tmp_path / "m.npy").exists()
    listing = darkfield("devices", "--json", env=machine(device)).json
    assert not listing["devices"][0]["usable"] and cause in listing["notes"][0]


@pytest.mark.parametrize("device", [NVIDIA, POCL_CUDA], ids=["NVIDIA", "PoCL"])
def test_only_nvidias_own_driver_gets_ptx(dry_selftest, tmp_path, device):
    dry_selftest([device], "weight-gradient-tf32")
    options = " ".join(path.read_text() for path in tmp_path.glob("*.options")).split()
    # Nothing builds, so each engine gives way to the next.
    ptx = {"-DNVIDIA=8", "-DENGINE=2", "-DENGINE=1"}
    assert "-DENGINE=0" in options and "-DENGINE=3" not in options
    assert ptx & set(options) == (ptx if device is NVIDIA else set())


def test_intels_gpus_have_tiles_of_their_own(darkfield):
    rows = darkfield("devices", "--json", env=machine(INTEL, ROCM)).json["devices"]
    assert ["128:64:8:128" in " ".join(row["tuning"]) for row in rows] == [False, True]
    assert ["gradient_columns=32" in row["tuning"] for row in rows] == [True, False]


def test_match_finds_a_boards_name_and_says_when_it_finds_nothing(darkfield, job, tmp_path):
    (tmp_path / "mine.cfg").write_text("[device]\nmatch = Radeon,\ngroup = 32\n")
    tuned = {"DARKFIELD_TUNING": "mine.cfg"}
    listing = darkfield("devices", "--json", env=machine(ROCM, INTEL) | tuned).json
    assert ["group=32" in row["tuning"] for row in listing["devices"]] == [True, False]
    assert "mine.cfg" not in " ".join(listing["notes"])

    elsewhere = machine({"NAME": "Other"}) | tuned
    assert "mine.cfg:1: this [device] matches no" in darkfield("devices", env=elsewhere).stdout
    (warning,) = darkfield(*job, "-i", 0, env=elsewhere).stderr.splitlines()
    assert "mine.cfg: no [device] matches the CPU 'Other'" in warning
    assert darkfield(*job, "-nogpu", env=elsewhere).stderr == ""


def test_settings_that_the_cpu_does_not_read_are_named(darkfield, job, tmp_path):
    assert darkfield(*job, "--tune", "band_rows=8").stderr == ""
    (warning,) = darkfield(*job, "--tune", "direct_tile=4,4,1").stderr.splitlines()
    assert "direct_tile=4,4,1' has no effect" in warning
    assert "saves nothing" in darkfield(*job, "--dump-kernels", "kernels").stderr
    assert "-i chooses" in darkfield(*job, "--tune", "match=Radeon", status=2).stderr
    (tmp_path / "mine.cfg").write_text("[native]\nband_rows = 8\ngroup = 32\n")
    (warning,) = darkfield(*job, env={"DARKFIELD_TUNING": "mine.cfg"}).stderr.splitlines()
    assert "mine.cfg:3: group has no effect in [native]" in warning


def test_a_device_that_fails_to_list_warns_that_indices_may_shift(darkfield, job, tmp_path):
    env = SHIM | TWO_DEVICES | {"CL_FAULTS_EVERY": 1}
    darkfield("devices", env=env | {"CL_FAULTS_LOG": "calls.log"})
    calls = [call.partition("@")[0] for call in take_calls(tmp_path)]
    env["CL_FAULTS_AT"] = calls.index("clGetDeviceInfo") + 1
    result = darkfield(*job, "-i", 0, env=env)
    assert "rows may have moved" in result.stderr and "a device is left out" in result.stderr


@pytest.mark.parametrize("macro", ["", "__AMDGCN__"])
def test_native_functions_are_only_for_vendors_that_state_their_accuracy(macro):
    sources = "".join(path.read_text() for path in sorted(ROOT.glob("kernels/**/*.cl")))
    command = ["cpp", "-P", "-w", "-DSQUARED", *([f"-D{macro}"] if macro else [])]
    code = output(*command, input=sources)
    coarse = set(re.findall(r"\b((?:native|half|fast)_\w+)\(", code))
    assert "rsqrt(" in code and coarse == ({"native_rsqrt"} if macro else set())

"""Each OpenCL call fails in turn. DARKFIELD_TEST_THOROUGH=1 leaves out none."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from cl_sweep import JOBS, TWO_DEVICES, Outcome, Sweep, choose, function_of
from environments import LEAK_CHECK, preload, preload_in_python
from fault_jobs import THOROUGH, write_inputs
from reference import BUILD, PROGRAM, ROOT

FAULTY = preload("cl_faults")
LIBRARY = BUILD / "libdarkfield.so.0"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_preload_has_every_function_that_is_imported():
    def functions(which, path):
        return set(re.findall(r" (cl[A-Z]\w+)", output_of("nm", "-D", which, path)))

    clblast = re.search(r"libclblast\S* => (\S+)", output_of("ldd", PROGRAM))[1]
    users = [PROGRAM, LIBRARY, clblast]
    imported = set().union(*(functions("--undefined-only", path) for path in users))
    assert {"clSetKernelArg", "clEnqueueCopyBuffer"} <= imported
    assert imported - functions("--defined-only", BUILD / "cl_faults.so") == set()


@pytest.mark.parametrize("name", JOBS)
def test_a_failure_in_a_jobs_work(tmp_path, name):
    write_inputs(tmp_path)
    env = os.environ | preload_in_python("cl_faults")
    env["PYTHONPATH"] = f"{ROOT}/scripts:{ROOT}/src/python"
    env["DARKFIELD_LIBRARY"] = str(LIBRARY)
    finished = subprocess.run(
        [sys.executable, ROOT / "tests/support/cl_sweep.py", name],
        cwd=tmp_path,
        env=env | (TWO_DEVICES if "," in JOBS[name].devices else {}),
        capture_output=True,
        text=True,
        timeout=3600 if THOROUGH else 300,
    )
    assert finished.returncode == 0, finished.stderr[-3000:]
    print(finished.stdout)


def command_in(folder, *flags, cold=False):
    """For the calls that a process makes only once: listing devices, and loading or building."""

    def run(job, devices, env, resume=False):
        if cold:
            shutil.rmtree(folder / "cache", ignore_errors=True)
        finished = subprocess.run(
            [PROGRAM, *job.command, "-q", "-i", devices, *flags, *["--resume"] * resume],
            cwd=folder,
            env=os.environ
            | LEAK_CHECK
            | FAULTY
            | env
            | ({"DARKFIELD_CACHE_DIR": "cache"} if cold else {}),
            capture_output=True,
            text=True,
            timeout=300,
        )
        errors = re.findall(r"^darkfield: error: (.*)", finished.stderr, re.M | re.S)
        assert finished.returncode == len(errors), finished.stderr
        warnings = re.findall(r"^darkfield: warning: (.*)", finished.stderr, re.M)
        return Outcome(errors[0].strip() if errors else None, warnings)

    return run


def test_a_failure_from_the_start_of_a_process(tmp_path):
    write_inputs(tmp_path)
    (tmp_path / "cache").mkdir()
    sweep = Sweep("direct", tmp_path, command_in(tmp_path, "--profile", cold=True))
    calls = sweep.calls()
    once = "Platform|Device|Context|Program|Event|Finish"
    chosen = choose(calls, function_of)
    sweep.fail_each([n for n in chosen if THOROUGH or re.search(once, calls[n - 1])], calls)


@pytest.mark.parametrize(
    "name", ["direct", "fast", "network", "training"] if THOROUGH else ["direct"]
)
def test_a_failure_in_loading_cached_kernels(tmp_path, name):
    write_inputs(tmp_path)
    sweep = Sweep(name, tmp_path, command_in(tmp_path))
    calls = sweep.calls()
    sweep.fail_each([n for n, call in enumerate(calls, 1) if "Program" in call], calls)


def test_a_failure_in_listing_devices(darkfield, tmp_path):
    env = FAULTY | TWO_DEVICES | {"CL_FAULTS_EVERY": 1}
    whole = darkfield("devices", "--json", env=env | {"CL_FAULTS_LOG": "calls.log"}).json
    calls = (tmp_path / "calls.log").read_text().split()
    for number in choose(calls, function_of):
        listing = darkfield("devices", "--json", env=env | {"CL_FAULTS_AT": number}).json
        (note,) = set(listing["notes"]) - set(whole["notes"])
        assert "is left out" in note and note.endswith("out of resources (-5)")
        lost = len(whole["devices"]) - len(listing["devices"])
        assert lost == 1 if "Info@" in calls[number - 1] else lost > 0
    print(f"devices: {len(calls)} calls")

"""Each OpenCL call fails in turn. DARKFIELD_TEST_THOROUGH=1 tries every call, not a sample."""

import re
import shutil

import pytest
from cl_sweep import JOBS, Outcome, Sweep, choose, function_of
from environments import LEAK_CHECK, SHIM, TWO_DEVICES, preload_in_python
from fault_jobs import THOROUGH, write_inputs
from programs import execute, output, python
from reference import BUILD, PROGRAM, ROOT

LIBRARY = BUILD / "libdarkfield.so.0"


def test_the_preload_has_every_function_that_is_imported():
    def functions(which, path):
        return set(re.findall(r" (cl[A-Z]\w+)", output("nm", "-D", which, path)))

    clblast = re.search(r"libclblast\S* => (\S+)", output("ldd", PROGRAM))[1]
    users = [PROGRAM, LIBRARY, clblast]
    imported = set().union(*(functions("--undefined-only", path) for path in users))
    assert {"clSetKernelArg", "clEnqueueCopyBuffer"} <= imported
    assert imported - functions("--defined-only", BUILD / "cl_faults.so") == set()


@pytest.mark.parametrize("name", JOBS)
def test_a_failure_in_a_jobs_work(tmp_path, name):
    write_inputs(tmp_path)
    env = preload_in_python("cl_faults") | (TWO_DEVICES if "," in JOBS[name].devices else {})
    env |= {"PYTHONPATH": f"{ROOT}/scripts:{ROOT}/src/python", "DARKFIELD_LIBRARY": LIBRARY}
    sweep = ROOT / "tests/support/cl_sweep.py"
    print(python(sweep, name, cwd=tmp_path, env=env, timeout=3600 if THOROUGH else 300).stdout)


def command_in(folder, *flags, cold=False):
    """Runs each job in a new process, to reach the calls that list devices or build kernels."""

    def run(job, devices, env, resume=False):
        if cold:
            shutil.rmtree(folder / "cache", ignore_errors=True)
            env = env | {"DARKFIELD_CACHE_DIR": "cache"}
        words = [*job.command, "-q", "-i", devices, *flags, *["--resume"] * resume]
        finished = execute(PROGRAM, *words, cwd=folder, env=LEAK_CHECK | SHIM | env, status=None)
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
    env = SHIM | TWO_DEVICES | {"CL_FAULTS_EVERY": 1}
    whole = darkfield("devices", "--json", env=env | {"CL_FAULTS_LOG": "calls.log"}).json
    calls = (tmp_path / "calls.log").read_text().split()
    for number in choose(calls, function_of):
        listing = darkfield("devices", "--json", env=env | {"CL_FAULTS_AT": number}).json
        (note,) = set(listing["notes"]) - set(whole["notes"])
        assert "is left out" in note and note.endswith("out of resources (-5)")
        lost = len(whole["devices"]) - len(listing["devices"])
        assert lost == 1 if "Info@" in calls[number - 1] else lost > 0
    print(f"devices: {len(calls)} calls")

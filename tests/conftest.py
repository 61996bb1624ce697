"""Shared fixtures: the built command, run in a scratch folder, backends and input files."""

import os
from pathlib import Path

import pytest
from environments import LEAK_CHECK, ONE_MACHINE, TWO_DEVICES, WITH_MPI
from peers.common import Unavailable
from programs import execute
from reference import APBS, PROGRAM, ROOT

MPIRUN = "mpirun --allow-run-as-root --oversubscribe --quiet --bind-to none".split()


@pytest.fixture
def darkfield(tmp_path):
    def run(*arguments, env=None, **options):
        return execute(PROGRAM, *arguments, cwd=tmp_path, env=LEAK_CHECK | (env or {}), **options)

    return run


@pytest.fixture(params=[["-nogpu"], ["-i", "0"]], ids=["native", "opencl"])
def backend(request):
    return request.param


@pytest.fixture
def ranks(tmp_path):
    """Runs two ranks. `second` holds extra arguments for rank 1."""
    if not WITH_MPI.exists():
        pytest.skip("MPI is absent")

    def run(*arguments, second=(), **options):
        one = ["-n", "1", WITH_MPI, *arguments]
        return execute(*MPIRUN, *one, ":", *one, *second, cwd=tmp_path, env=ONE_MACHINE, **options)

    return run


@pytest.fixture(params=["devices", "ranks"])
def shared(request, darkfield):
    if request.param == "devices":
        return lambda *words, **more: darkfield(*words, "-q", "-i", "0,1", env=TWO_DEVICES, **more)
    run = request.getfixturevalue("ranks")
    return lambda *words, **more: run(*words, "-q", "-nogpu", **more)


@pytest.fixture
def module_on_cpu(monkeypatch):
    """Sets the Python module's default device for one test."""
    monkeypatch.setattr("darkfield.gpu_index", -1)


@pytest.fixture(params=[-1, 0], ids=["native", "opencl"])
def device(request, module_on_cpu, monkeypatch):
    """`backend`, for the Python module."""
    monkeypatch.setattr("darkfield.gpu_index", request.param)
    return request.param


@pytest.fixture
def small_pqr():
    return ROOT / "data/helix.pqr"


@pytest.fixture
def job(small_pqr):
    """The arguments for a small map by direct summation."""
    return ["run", "potential", small_pqr, "spacing=2", "method=direct"]


def call_peer(function, *arguments, **keys):
    """Skips the test if the peer is not installed."""
    try:
        return function(*arguments, **keys)
    except Unavailable as reason:
        pytest.skip(str(reason))


def existing(path):
    if not path.exists():
        pytest.skip(f"real data is absent: {path}")
    return path


@pytest.fixture
def real_data():
    folder = Path(os.environ.get("DARKFIELD_TEST_DATA", ROOT.parent / "shared/data"))
    return lambda relative: existing(folder.absolute() / relative)


@pytest.fixture
def barnase():
    return existing(APBS / "pbsam-barn_bars/barnase.pqr")


@pytest.fixture
def achbp():
    return existing(APBS / "misc/achbp.pqr")

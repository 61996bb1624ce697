"""Fixtures that run the built command in a scratch folder."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from environments import LEAK_CHECK
from reference import APBS, PROGRAM, ROOT


class Result:
    def __init__(self, finished):
        self.stdout = finished.stdout
        self.stderr = finished.stderr

    @property
    def json(self):
        return json.loads(self.stdout)


@pytest.fixture
def darkfield(tmp_path):
    def run(*arguments, status=0, env=None, **options):
        finished = subprocess.run(
            [PROGRAM, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | LEAK_CHECK | {key: str(value) for key, value in (env or {}).items()},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            **options,
        )
        assert finished.returncode == status, finished.stderr
        return Result(finished)

    return run


@pytest.fixture(params=[["-nogpu"], ["-i", "0"]], ids=["native", "opencl"])
def backend(request):
    return request.param


@pytest.fixture
def small_pqr():
    return ROOT / "data/helix.pqr"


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

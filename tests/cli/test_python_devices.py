"""Listing and choosing devices through the library."""

import os
import subprocess
import sys

import pytest
from environments import preload_in_python
from reference import ROOT

import darkfield as df


def test_listing_devices_opens_none(tmp_path):
    log = tmp_path / "calls.log"
    env = os.environ | preload_in_python("cl_faults")
    env |= {"PYTHONPATH": str(ROOT / "src/python"), "CL_FAULTS_LOG": str(log)}
    # The shim cannot pass calls on to a loader that ctypes has opened privately.
    env["LD_PRELOAD"] += " libOpenCL.so.1"
    script = "import darkfield; assert darkfield.devices()[0].name"
    subprocess.run([sys.executable, "-c", script], env=env, check=True, timeout=120)
    assert set(log.read_text().split()) == {"clGetPlatformIDs"}


@pytest.mark.parametrize("key", ["gpu_index", "GPU_INDEX", " gpu_index "])
def test_gpu_index_is_spelled_as_freely_as_other_keys(key):
    with pytest.raises(df.Error, match="99"):
        df.potential([[0, 0, 0]], [1], size=2, **{key: 99})

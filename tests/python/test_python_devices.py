"""Listing and choosing devices through the library."""

import numpy as np
import pytest
from environments import preload_in_python
from network_files import Model
from peers.darknet_weights import random_input
from programs import python
from reference import relative_error

import darkfield as df


def test_listing_devices_opens_none(tmp_path):
    log = tmp_path / "calls.log"
    env = preload_in_python("cl_faults") | {"CL_FAULTS_LOG": log}
    python("-c", "import darkfield; assert darkfield.devices()[0].name", env=env)
    assert set(log.read_text().split()) == {"clGetPlatformIDs"}


FAILING_NETWORK = """
import os, darkfield, numpy, pytest
x = numpy.load("x.npy")
network = darkfield.Network("m.cfg", "m.weights", gpu_index=0)
os.environ["CL_FAULTS_FROM"] = "1"
with pytest.raises(darkfield.DeviceError):
    network.forward(x)
numpy.save("y.npy", darkfield.Network("m.cfg", "m.weights", gpu_index=-1).forward(x))
"""


def test_a_loaded_network_reports_a_failed_device_and_loads_again_on_the_cpu(tmp_path):
    model = Model(tmp_path, "net width=7 height=5 channels=3\nconv filters=9 size=3")
    x = random_input(model.network, 2)
    np.save(tmp_path / "x.npy", x)
    python("-c", FAILING_NETWORK, cwd=tmp_path, env=preload_in_python("cl_faults"))
    assert relative_error(np.load(tmp_path / "y.npy"), model.outputs(x)[-1]) < 1e-5


@pytest.mark.parametrize("key", ["gpu_index", "GPU_INDEX", " gpu_index "])
def test_gpu_index_is_spelled_as_freely_as_other_keys(key):
    with pytest.raises(df.Error, match="99"):
        df.potential([[0, 0, 0]], [1], size=2, **{key: 99})


REPEATED_PB = """
import os, darkfield, numpy, pytest
darkfield.gpu_index = 0
xyz, q, radii = numpy.array([[0, 0, 0], [2.1, 0.3, 0]]), [1, -0.4], [2, 1.7]
darkfield.pb(xyz, q, radii, size=12)
os.remove(os.environ["CL_FAULTS_LOG"])
on_device = darkfield.pb(xyz + 0.3, q, radii, size=12)
calls = open(os.environ["CL_FAULTS_LOG"]).read()
assert "clEnqueueNDRangeKernel" in calls and "clCreate" not in calls, set(calls.split())
os.environ["CL_FAULTS_FROM"] = "1"
with pytest.warns(darkfield.DarkfieldWarning, match="CPU"):
    on_cpu = darkfield.pb(xyz + 0.3, q, radii, size=12)
assert on_cpu.solvation_energy == pytest.approx(on_device.solvation_energy, rel=1e-4)
assert numpy.allclose(on_cpu, on_device, atol=1e-2)
"""


def test_a_repeated_pb_keeps_its_buffers_and_outlives_its_device(tmp_path):
    env = preload_in_python("cl_faults") | {"CL_FAULTS_LOG": tmp_path / "calls.log"}
    python("-c", REPEATED_PB, env=env)

"""A program on the Python module, for a folder that has this release's files."""

import pickle
import warnings
from pathlib import Path

import numpy as np

import darkfield as df


def raised(kind, function, *arguments, **keys):
    try:
        function(*arguments, **keys)
    except kind as error:
        return error
    raise AssertionError(f"{function.__name__} raised nothing")


assert df.gpu_index == "auto" and "." in df.__version__
df.gpu_index = -1
device = df.devices()[0]
assert isinstance(device, df.Device) and device.index == 0 and device.memory_bytes > 0

phi = df.potential([[0, 0, 0]], [2], units="V", origin=(0, 0, 1), size=(1, 1, 2), spacing=3)
assert isinstance(phi, df.Map) and phi.dtype == np.float32
assert np.allclose(phi, [[[28.79929, 7.19982]]])
phi = pickle.loads(pickle.dumps(phi))
assert list(phi.origin) == [0, 0, 1] and list(phi.spacing) == [3, 3, 3]
values = np.zeros(1, np.float32)
df.potential([[0, 0, 0]], [1], points=[[2, 0, 0]], out=values)
assert np.allclose(values, 280.22966)
assert isinstance(raised(df.UsageError, df.potential, [[0, 0, 0]], [1], spacing=0), ValueError)

network = df.Network("net.cfg", Path("net.weights"))
assert (network.input_shape, network.output_shape) == ((3, 4, 4), (3,))
x, y = np.load("x.npy"), np.load("y.npy")
df.run("net.cfg", "net.weights", "x.npy", outputs="scores.npy")
assert np.allclose(network.forward(x), np.load("scores.npy").reshape(6, 3), atol=1e-5)

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    error = raised(df.Error, df.run, "detector.cfg", "picture.png", "absent.png")
assert len(error.report["images"]) == 2 and caught[0].category is df.DarkfieldWarning

steps = []
report = df.train(
    "classifier.cfg",
    train=(x, y),
    valid=(x, y),
    outputs=["net.weights"],
    resume=True,
    callback=lambda iteration, loss, rate: steps.append(iteration),
)
assert steps == [6, 7, 8, 9, 10] and "accuracy" in report["valid"]

# A ball of 2 kg that lands at 3 m/s while it slides at 1 m/s.
solver = df.Solver(tolerance=1e-10)
ball = {"mass": 2, "inertia": np.eye(3), "velocity": [[1, 0, -3, 0, 0, 0]]}
ball |= {"bodies": [(0, -1)] * 3, "jacobian": [[np.eye(6)[i], np.zeros(6)] for i in (2, 0, 1)]}
cone = solver.solve(**ball, friction=0.1)
box = solver.solve(
    **ball, lo=[0, -0.1, -0.1], hi=[np.inf, 0.1, 0.1], normal=[-1, 0, 0], warm_start=cone.impulses
)
for solution in (cone, box):
    assert isinstance(solution, df.Solution) and solution.converged and solution.error <= 1e-10
    assert np.allclose(solution.impulses, [6, -0.6, 0])
    assert np.allclose(solution.velocities, [[0.7, 0, 0, 0, 0, 0]])
assert box.sweeps <= cone.sweeps

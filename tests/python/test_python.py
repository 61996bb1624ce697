"""The Python module, against numpy in float64."""

import copy
import os
import pickle
import re
import signal
import threading
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import gridData
import numpy as np
import pytest
import reference
from programs import python
from reference import ROOT, relative_error

import darkfield as df

LINEAR = """[net]
inputs = 5
batch = 8
learning_rate = 0.05
decay = 0
[connected]
output = 3
activation = linear
[cost]
"""


@pytest.fixture(autouse=True)
def on_the_cpu_in_a_scratch_folder(module_on_cpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "linear.cfg").write_text(LINEAR)


@pytest.fixture
def helix(small_pqr):
    return reference.read_pqr(small_pqr)


def example(name, *arguments):
    return python(ROOT / "examples" / name, *arguments).stdout


def points_of(phi):
    return reference.grid_points({"origin": phi.origin, "spacing": phi.spacing, "size": phi.shape})


def linear_weights(name, seed):
    """Writes weights for LINEAR, and returns the function that they stand for."""
    values = np.random.default_rng(seed).normal(size=18).astype("<f4")
    with open(name, "wb") as file:
        file.write(np.array([0, 2, 0, 0, 0], "<i4").tobytes() + values.tobytes())
    return lambda x: x @ values[3:].reshape(3, 5).T.astype(float) + values[:3]


def linear_data():
    x = np.random.default_rng(1).normal(size=(64, 5))
    return x, x[:, :3] - 2 * x[:, 2:]


def test_a_missing_library_is_an_import_error():
    finished = python("-c", "import darkfield", env={"DARKFIELD_LIBRARY": "/no/such.so"}, status=1)
    assert "ImportError: /no/such.so" in finished.stderr


def test_devices_and_version_are_the_commands(darkfield):
    rows = darkfield("devices", "--json").json["devices"]
    assert [(d.name, d.type) for d in df.devices()] == [(r["name"], r["type"]) for r in rows]
    assert darkfield("--version").stdout.split()[1] == df.__version__


def test_gpu_index(helix):
    for value in ("auto", np.int64(99)):
        df.gpu_index = value
        assert df.gpu_index == value
    with pytest.raises(df.Error, match="99"):
        df.potential(*helix)
    for value in ("best", 0.5, None, 2**32):
        with pytest.raises(df.UsageError, match="gpu_index"):
            df.gpu_index = value


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_map(device, helix, dtype):
    xyz, q = (array.astype(dtype) for array in helix)
    phi = df.potential(xyz, q, spacing=(1, 1.5, 2), margin=3.3, dielectric=4)
    assert phi.dtype == np.float32
    assert phi.origin == pytest.approx(xyz.min(axis=0) - 3.3, abs=1e-4)
    assert phi.spacing.tolist() == [1, 1.5, 2]
    assert relative_error(phi, reference.potential(xyz, q, points_of(phi)) / 4) < 1e-4


def test_points_of_any_shape_and_inputs_of_any_layout(device, helix):
    xyz, q = np.asfortranarray(helix[0]).astype(">f8")[::2], helix[1][::2].tolist()
    points = np.random.default_rng(0).integers(-20, 20, (4, 5, 3))
    values = df.potential(xyz, q, points=points, distance_dependent=True)
    assert relative_error(values, reference.potential(xyz, q, points, lambda r: r**-2)) < 1e-4
    assert df.potential(xyz, q, points=np.empty((0, 3))).shape == (0,)


def test_a_cached_potential_follows_its_atoms(device, helix):
    xyz, q = helix
    out = np.empty((6, 6, 6), np.float32)
    for count, shift in ((len(q), 0), (len(q), 7), (10, -3), (len(q), 1)):
        atoms = xyz[:count] + shift, q[:count] * (shift + 1)
        phi = df.potential(*atoms, size=6, spacing=3, out=out)
        assert np.shares_memory(phi, out)
        assert relative_error(out, reference.potential(*atoms, points_of(phi))) < 1e-4


def test_a_repeated_call_sets_nothing_up(helix, monkeypatch):
    c, made = df._library.c, []
    create = c.df_potential_create
    monkeypatch.setattr(c, "df_potential_create", lambda *a: made.append(1) or create(*a))
    for size in (3, 5, 3, 5, 3):
        df.potential(*helix, size=size, temperature=301)
    assert len(made) == 2


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_contiguous_input_is_not_copied(dtype):
    xyz, q = np.random.default_rng(0).random((100_000, 3)).astype(dtype), np.ones(100_000, dtype)
    tracemalloc.start()
    df.potential(xyz, q, size=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < q.nbytes / 4


def test_a_map_keeps_its_origin_only_while_it_is_valid(helix):
    phi = df.potential(*helix, size=4)
    phi *= 2
    for same in (phi.copy(), copy.deepcopy(phi), pickle.loads(pickle.dumps(phi))):
        assert np.array_equal(same, phi) and np.array_equal(points_of(same), points_of(phi))
    assert not any(hasattr(other, "origin") for other in (phi[1:], phi.T, phi + phi.T))
    assert type(phi.max()) is type(phi[0, 0, 0]) is np.float32


@pytest.mark.parametrize(
    "change, message",
    [
        ({"xyz": np.zeros((3, 2))}, r"not \(3, 2\) and \(2,\)"),
        ({"q": [1j, 1]}, "q must be real numbers"),
        ({"points": [1, 2]}, "points must have shape"),
        ({"out": np.zeros((2, 2, 2))}, "out must be"),
        ({"out": np.zeros((2, 2, 4), np.float32)[..., ::2]}, "out must be"),
        ({"spcing": 1}, "spacing"),
        ({"units": "V\0"}, "null character"),
    ],
)
def test_wrong_arguments(change, message):
    with pytest.raises(df.UsageError, match=message):
        df.potential(**{"xyz": np.eye(3)[:2], "q": [1, -1], "size": 2} | change)


@pytest.mark.parametrize("xyz, q", [([[0, 0, np.nan]], [1]), ([[0, 0, 0]], [np.inf])])
def test_values_that_are_not_finite(xyz, q):
    with pytest.raises(df.Error, match="nan|inf"):
        df.potential(xyz, q, size=2)


def test_two_networks_on_two_threads(device):
    x = np.random.default_rng(0).normal(size=(7, 5))
    together = threading.Barrier(2, timeout=60)

    def worst_error(seed):
        exact = linear_weights(f"{seed}.weights", seed)
        network = df.Network("linear.cfg", f"{seed}.weights")
        together.wait()
        return max(relative_error(network.forward(x * n), exact(x * n)) for n in range(50))

    with ThreadPoolExecutor(2) as pool:
        assert max(pool.map(worst_error, (1, 2))) < 1e-5


def test_a_networks_shapes():
    exact = linear_weights("a.weights", 0)
    network = df.Network("linear.cfg", "a.weights")
    assert (network.input_shape, network.output_shape) == ((5,), (3,))
    for shape in ((5,), (9, 5), (2, 3, 5)):
        assert relative_error(network.forward(np.ones(shape)), exact(np.ones(shape))) < 1e-5
    assert network.forward(np.ones((0, 5))).shape == (0, 3)
    with pytest.raises(df.UsageError, match=r"must end in \(5,\)"):
        network.forward(np.ones((5, 2)))


def test_raw_pixels_are_refused_and_masks_are_not(tmp_path):
    (tmp_path / "a.cfg").write_text("[net]\nwidth=2\nheight=2\nchannels=1\n[avgpool]\n")
    network, x = df.Network(tmp_path / "a.cfg"), np.eye(2, dtype=np.uint8)[None]
    assert network.forward(x) == pytest.approx([0.5])
    with pytest.raises(df.UsageError, match="divide it by 255"):
        network.forward(90 * x)
    with pytest.raises(df.UsageError, match="divide it by 255"):
        df.train(tmp_path / "a.cfg", train=(90 * x[None], [0]))


def test_warnings_point_at_the_caller(tmp_path, capfd):
    linear_weights("a.weights", 0)
    (tmp_path / "odd.cfg").write_text(LINEAR.replace("decay", "unheard_of"))
    with pytest.warns(df.DarkfieldWarning, match="unheard_of") as caught:
        df.Network("odd.cfg", "a.weights")
    assert caught[0].filename == __file__
    with warnings.catch_warnings(), pytest.raises(df.DarkfieldWarning):
        warnings.simplefilter("error")
        df.Network("odd.cfg", "a.weights")
    assert capfd.readouterr() == ("", "")


def test_run(device, small_pqr, helix):
    report = df.run("potential", small_pqr, size=8, spacing=2, outputs="map.npy")
    assert (report["gpu_index"], report["atoms"]) == (device, len(helix[1]))
    exact = reference.potential(*helix, reference.grid_points(report["grid"]))
    assert relative_error(np.load("map.npy"), exact) < 1e-4
    with pytest.raises(df.Error, match="absent.pqr") as caught:
        df.run("potential", "absent.pqr")
    assert caught.value.report is None


def test_a_partly_failed_job_has_its_report(tmp_path):
    (tmp_path / "pool.cfg").write_text("[net]\nwidth=4\nheight=4\nchannels=3\n[avgpool]\n[softmax]")
    (tmp_path / "bad.png").write_text("no image")
    with pytest.raises(df.Error) as caught, pytest.warns(df.DarkfieldWarning, match="bad.png"):
        df.run("pool.cfg", ROOT / "docs/demo.png", "bad.png")
    assert ["error" in image for image in caught.value.report["images"]] == [False, True]


def test_training_on_arrays(device):
    (x, y), steps = linear_data(), []
    start = linear_weights("start.weights", 0)
    report = df.train(
        "linear.cfg",
        "start.weights",
        train=(x, y),
        valid=(x[:8], y[:8]),
        shuffle=False,
        max_batches=300,
        outputs=["fit.weights"],
        callback=lambda *step: steps.append(step),
    )
    assert [step[0] for step in steps] == list(range(1, 301))
    first_loss = np.sum((start(x[:8]) - y[:8]) ** 2) / 8 / 2
    assert steps[0][1:] == pytest.approx((first_loss, 0.05), rel=1e-4)
    assert report["valid"]["rmse"] < 1e-3
    assert relative_error(df.Network("fit.cfg", "fit.weights").forward(x), y) < 1e-3


@pytest.mark.filterwarnings("error")
def test_an_exception_in_the_callback_stops_training_and_it_resumes(tmp_path, helix):
    seen = []

    def stop(iteration, loss, rate):
        seen.append(iteration)
        df.potential(*helix, size=2)
        if iteration == 5:
            raise LookupError("enough")

    keys = {"train": linear_data(), "max_batches": 20}
    with pytest.raises(LookupError, match="enough"):
        df.train("linear.cfg", outputs="a.weights", callback=stop, **keys)
    df.train("linear.cfg", outputs="a.weights", callback=stop, resume=True, **keys)
    df.train("linear.cfg", outputs="b.weights", **keys)
    assert seen == list(range(1, 21))
    assert (tmp_path / "a.weights").read_bytes() == (tmp_path / "b.weights").read_bytes()


def chain(count):
    """Unit masses in a line, each joined to the one before, and all moving along it."""
    along = np.eye(6)[0]
    return {
        "mass": 1,
        "inertia": np.eye(3),
        "velocity": np.tile(along, (count, 1)),
        "bodies": np.arange(count)[:, None] - [0, 1],
        "jacobian": [along, -along],
    }


def test_rows_against_a_dense_solution(device):
    random = np.random.default_rng(0)
    mass, inertia = random.uniform(1, 2, 3), np.eye(3) + 0.2
    velocity, jacobian = random.normal(size=(3, 6)), random.normal(size=(5, 2, 6))
    bodies, target = [(0, -1), (0, 1), (1, 2), (2, 0), (2, -1)], random.normal(size=5)
    problem = {"mass": mass, "inertia": inertia, "velocity": velocity, "bodies": bodies}
    problem |= {"jacobian": jacobian, "target": target, "cfm": 0.1}
    solver = df.Solver(tolerance=1e-10)
    cold = solver.solve(**problem)

    j = np.zeros((5, 4, 6))
    j[np.arange(5)[:, None], bodies] = jacobian
    j = j[:, :3].reshape(5, 18)
    m = np.kron(np.diag(mass), np.diag([1, 1, 1, 0, 0, 0]))
    m += np.kron(np.eye(3), np.kron(np.diag([0, 1]), inertia))
    response = np.linalg.solve(m, j.T)
    r = np.linalg.solve(j @ response + 0.1 * np.eye(5), target - j @ velocity.ravel())
    assert cold.converged and cold.error <= 1e-10
    assert relative_error(cold.impulses, r) < 1e-8
    assert relative_error(cold.velocities.ravel(), velocity.ravel() + response @ r) < 1e-8
    warm = solver.solve(**problem, warm_start=cold.impulses)
    assert warm.converged and warm.sweeps < cold.sweeps


BOX_FRICTION = {"lo": [0, -0.25, -0.25], "hi": [np.inf, 0.25, 0.25], "normal": [-1, 0, 0]}


@pytest.mark.parametrize("law", [{"friction": 0.25}, BOX_FRICTION])
def test_a_sliding_body_is_slowed_by_friction(law):
    jacobian = np.stack([np.eye(6)[[2, 0, 1]], np.zeros((3, 6))], axis=1)
    body = {"mass": 2, "inertia": np.eye(3), "velocity": [[1, 0, -1, 0, 0, 0]]}
    solution = df.Solver().solve(**body, bodies=[(0, -1)] * 3, jacobian=jacobian, **law)
    assert solution.impulses == pytest.approx([2, -0.5, 0], abs=1e-6)
    assert solution.velocities[0] == pytest.approx([0.75, 0, 0, 0, 0, 0], abs=1e-6)


def test_no_convergence_is_not_an_error():
    solution = df.Solver(sweeps=10).solve(**chain(100))
    assert (solution.converged, solution.sweeps) == (False, 10)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"mass": [1, 2, 3]}, "mass must have shape"),
        ({"velocity": np.zeros(6)}, "velocity must have shape"),
        ({"bodies": [(0, -1), (2**32, 0)]}, "whole numbers"),
        ({"bodies": [(0, -1), (2, 0)]}, "row 1"),
        ({"friction": 1}, "three rows"),
        ({"warm_start": [0]}, "warm_start must have shape"),
    ],
)
def test_wrong_problems(change, message):
    with pytest.raises(df.Error, match=message):
        df.Solver().solve(**chain(2) | change)


def endless_map():
    xyz = np.random.default_rng(0).random((200_000, 3)) * 100
    df.potential(xyz, np.ones(len(xyz)), size=256, method="direct")


def endless_training(callback=None):
    df.train("linear.cfg", train=linear_data(), max_batches=10**11, callback=callback)


ENDLESS = {
    "map": endless_map,
    "training": endless_training,
    "callback": lambda: endless_training(lambda *_: threading.Event().wait()),
    "solver": lambda: df.Solver(tolerance=0, sweeps=10**9, momentum=False).solve(**chain(20_000)),
    "run": lambda: df.run("contacts", scene="wall", bodies=2000, tolerance=0, sweeps=10**9),
}


@pytest.mark.parametrize("work", ENDLESS)
def test_ctrl_c(work, helix, capfd):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            ENDLESS[work]()
    finally:
        timer.cancel()
        after = signal.signal(signal.SIGINT, before)
    assert after is signal.default_int_handler
    assert capfd.readouterr() == ("", "")
    phi = df.potential(*helix, size=3)
    assert relative_error(phi, reference.potential(*helix, points_of(phi))) < 1e-4


def test_the_example_of_a_selection(small_pqr, helix):
    example("selection_map.py", small_pqr, "index 0:19", "map.dx")
    written = gridData.Grid("map.dx")
    grid = {"origin": written.origin, "spacing": written.delta, "size": written.grid.shape}
    points = reference.grid_points(grid)[::5, ::5, ::5]
    exact = reference.potential(helix[0][:20], helix[1][:20], points)
    assert relative_error(written.grid[::5, ::5, ::5], exact) < 1e-3


def test_the_example_of_training():
    lines = example("training_loop.py").splitlines()
    assert lines[0].startswith("iteration 50: loss")
    assert float(lines[-1].split()[-1]) > 0.95


def test_the_example_of_a_stack():
    cold, warm = (re.findall(r"[\d.]+", line) for line in example("box_stack.py").splitlines())
    assert cold[1:] == warm[1:] == ["5.500", f"{6 * 9.81:.2f}"]
    assert int(warm[0]) < int(cold[0]) / 2


def test_a_map_given_as_out_moves_with_its_atoms():
    first = df.potential([[0.0, 0, 0]], [1.0], spacing=4)
    second = df.potential([[8.0, 0, 0]], [1.0], spacing=4, out=first)
    assert first.origin.tolist() == second.origin.tolist() == [-2, -10, -10]


def test_a_masked_array_is_refused():
    with pytest.raises(df.UsageError, match="masked"):
        df.potential(np.eye(3), np.ma.masked_less([1.0, -1, 1], 0), spacing=4)


def test_a_call_after_a_fork_is_an_error_and_not_a_hang():
    df.potential([[0.0, 0, 0]], [1.0], spacing=4)
    if (child := os.fork()) == 0:
        try:
            df.potential([[0.0, 0, 0]], [1.0], spacing=4)
        except df.Error as error:
            os._exit(7 if "spawn" in str(error) else 1)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7

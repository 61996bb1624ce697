"""The tolerance and the time on tight multipoles, stray atoms and distant clusters."""

import signal
import subprocess
import time

import numpy as np
import pytest
from reference import KT_PER_E, PROGRAM, grid_points, potential, relative_error
from scipy.spatial.distance import cdist


def multipoles(seed, charges, step):
    """100 linear multipoles, each with `charges` spaced `step` apart."""
    rng = np.random.default_rng(seed)
    centres, arms = rng.uniform(0, 12, (100, 3)), rng.normal(size=(100, 3))
    arms *= step / np.linalg.norm(arms, axis=1, keepdims=True)
    xyz = np.vstack([centres + n * arms for n in range(len(charges))])
    return xyz, np.repeat(np.array(charges, float), 100)


def ions(count):
    rng = np.random.default_rng(0)
    side = (10 * count) ** (1 / 3)
    return np.column_stack([rng.uniform(0, side, (count, 3)), rng.choice([-0.5, 0.5], count)])


@pytest.mark.parametrize(
    ("charges", "step", "softening", "power", "tolerance"),
    [([1, -1], 1e-3, 2, 1, 1e-2), ([1, -1], 1e-3, 0, 2, 1e-2), ([1, -2, 1], 0.03, 2, 1, 1e-3)],
)
def test_tight_multipoles_keep_the_tolerance(
    darkfield, backend, tmp_path, charges, step, softening, power, tolerance
):
    keys = [f"softening={softening}", f"distance_dependent={power - 1}", f"tolerance={tolerance}"]
    command = "run", "potential", "a.npy", "spacing=1", "margin=6", "method=fast", *keys, *backend
    for seed, flags in enumerate([[], ["--verify"]]):
        xyz, q = multipoles(seed, charges, step)
        np.save(tmp_path / "a.npy", np.column_stack([xyz, q]))
        report = darkfield(*command, *flags, "-o", "m.npy", "--json").json
        r = cdist(grid_points(report["grid"]).reshape(-1, 3), xyz)
        clear = r.min(1) >= 1
        expected = KT_PER_E * np.hypot(r[clear], softening) ** -power @ q
        error = relative_error(np.load(tmp_path / "m.npy").ravel()[clear], expected)
        assert error < tolerance
    assert report["verify"]["error"] == pytest.approx(error, rel=0.3)
    assert report["verify"]["error"] < tolerance


def scattered(kind):
    atoms = ions(100_000)
    if kind == "one stray":
        atoms[7, :3] = 9999
    elif kind == "strays all round":
        atoms[:50, :3] = np.random.default_rng(1).uniform(-1e6, 1e6, (50, 3))
    elif kind == "two clusters":
        atoms[::2, :3] += 5000
    return atoms


@pytest.mark.parametrize("kind", ["one stray", "strays all round", "two clusters"])
def test_empty_space_costs_little(darkfield, tmp_path, kind):
    grid = ["potential", "a.npy", "origin=0,0,0", "size=100", "spacing=1"]
    rates = {}
    for name in "compact", kind:
        atoms = scattered(name)
        np.save(tmp_path / "a.npy", atoms)
        for job, output in (["probe", "a.npy", "field=0"], "v.npy"), (grid, "m.npy"):
            report = darkfield("run", *job, "-nogpu", "-o", output, "--json").json
            rates[name, output] = report["evaluations_per_second"]
    # One mesh over everything is over 20 times as slow.
    assert all(rates[kind, output] > rates["compact", output] / 8 for output in ("v.npy", "m.npy"))
    some = np.r_[:10, 99_990:100_000]
    for output, points in ("v.npy", atoms[:, :3]), ("m.npy", grid_points(report["grid"])):
        r = cdist(points.reshape(-1, 3)[some], atoms[:, :3])
        expected = KT_PER_E / np.where(r > 0, r, np.inf) @ atoms[:, 3]
        assert relative_error(np.load(tmp_path / output).ravel()[some], expected) < 1e-4


def test_outliers_are_summed_correctly_in_small_slabs(darkfield, backend, tmp_path):
    atoms = ions(6000)
    points = atoms[:5000, :3] + 0.7
    atoms[3], points[2500] = [9000, 9000, 9000, 1e4], [9000, 9003, 9000]
    np.save(tmp_path / "a.npy", atoms)
    np.save(tmp_path / "p.npy", points)
    keys = ["points.file=p.npy", "method=fast", "field=0", *backend]
    tuning = ["--tune", "slab_points=8000", "--tune", "cost_fast_setup=1e6"]
    report = darkfield("run", "probe", "a.npy", *keys, *tuning, "--json").json
    values = np.array(report["potentials"])
    expected = potential(atoms[:, :3], atoms[:, 3], points[::20])
    assert report["method"] == "fast"
    assert np.allclose(values[::20], expected, rtol=1e-5, atol=0.1)


@pytest.mark.unsanitized
def test_ctrl_c_stops_the_float64_check(tmp_path):
    np.save(tmp_path / "a.npy", ions(2_000_000))
    keys = ["size=16", "dielectric=80", "ionic_strength=0.01", "tolerance=1e-2", "--verify"]
    command = [PROGRAM, "run", "potential", "a.npy", *keys, "-nogpu", "--threads", "1"]
    # A shell's background jobs inherit an ignored SIGINT.
    command = ["env", "--default-signal=INT", *command]
    with subprocess.Popen([*command, "-o", "m.npy"], cwd=tmp_path) as process:
        time.sleep(1.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT
    assert not (tmp_path / "m.npy").exists()

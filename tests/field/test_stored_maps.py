"""The jobs map and difference."""

import gridData
import numpy as np
import pytest
from PIL import Image
from reference import KT_PER_E, grid_points, read_pqr, write_dcd
from wrapped_systems import DODECAHEDRON, wrapped

SKEWED = np.array([[12.0, 0, 0], [4, 11, 0], [-3, 5, 13]])
VOLTS_PER_KT = 14.3996454784 / KT_PER_E


def ramp(points):
    return points @ [1.0, -2, 0.5] + 3


def wave(cell):
    return lambda points: np.cos(2 * np.pi * points @ np.linalg.inv(cell) + [1, 2, 3]).sum(axis=-1)


@pytest.fixture
def write_dx(tmp_path):
    def write(name, function, origin, steps, size, comment="in kT/e", cell=()):
        values = function(origin + np.stack(np.indices(size), -1) @ steps)
        counts = "counts {} {} {}".format(*size)
        lines = [f"# {comment}"]
        lines += ["# period_{} {} {} {}".format("abc"[i], *edge) for i, edge in enumerate(cell)]
        lines += [f"object 1 class gridpositions {counts}", "origin {} {} {}".format(*origin)]
        lines += ["delta {} {} {}".format(*step) for step in steps]
        lines += [f"object 3 class array type double rank 0 items {values.size} data follows"]
        (tmp_path / name).write_text("\n".join([*lines, *map(str, values.ravel())]) + "\n")
        return values

    return write


@pytest.fixture
def run(darkfield):
    return lambda *words, **keys: darkfield("run", *words, "-nogpu", **keys)


@pytest.fixture
def probe(run, tmp_path):
    def values(name, points, *keys):
        np.savetxt(tmp_path / "points.txt", points)
        return np.array(run("map", name, "points.txt", *keys, "--json").json["potentials"], float)

    return values


@pytest.mark.parametrize("name", ["b.dx", "b.mrc", "b.cube"])
@pytest.mark.parametrize("steps", [np.diag([1, 2, 1.5]), SKEWED / 9], ids=["upright", "skewed"])
def test_a_converted_ramp_is_exact_at_any_point(run, write_dx, probe, name, steps):
    write_dx("a.dx", ramp, [1, -2, 3], steps, (4, 5, 6))
    run("map", "a.dx", "units=V", "axes=cell", "-o", name)
    indices = np.vstack([np.random.default_rng(1).random((20, 3)) * [3, 4, 5], [3, 4, 5]])
    points = [1, -2, 3] + indices @ steps
    assert np.allclose(probe(name, points), ramp(points) * VOLTS_PER_KT, atol=1e-6)


def test_points_outside_get_no_value(run, write_dx, probe):
    write_dx("a.dx", ramp, [0, 0, 0], np.eye(3), (3, 3, 3))
    values = probe("a.dx", [[1, 1, 1], [2.1, 1, 1]], "outside=nan")
    assert values[0] == 2.5 and np.isnan(values[1])
    for job in ("map", "probe"):
        assert "1 of 2 points outside" in run(job, "a.dx", "points.txt", status=1).stderr


def test_tables_of_values(run, write_dx, tmp_path, small_pqr):
    write_dx("a.dx", ramp, [-30, -30, -30], 40 * np.eye(3), (3, 3, 3))
    run("map", "a.dx", small_pqr, "-o", "v.csv", "-o", "v.txt")
    rows = np.loadtxt(tmp_path / "v.csv", delimiter=",", skiprows=1)
    assert len(rows) == 368 and np.allclose(rows[:, 3], ramp(rows[:, :3]), atol=1e-2)
    assert np.allclose(np.loadtxt(tmp_path / "v.txt"), rows)


@pytest.mark.parametrize("name", ["b.dx", "b.mrc", "b.cube"])
def test_a_periodic_map_wraps_in_every_format(run, write_dx, probe, name):
    write_dx("a.dx", wave(SKEWED), [1, 2, 3], SKEWED / 30, (30, 30, 30), cell=SKEWED)
    run("map", "a.dx", "-o", name)
    points = np.random.default_rng(2).uniform(-40, 40, (300, 3))
    assert abs(probe(name, points) - wave(SKEWED)(points)).max() < 0.05


def test_a_skewed_map_becomes_an_upright_dx_only_if_it_is_periodic(run, write_dx, tmp_path):
    turned = SKEWED @ np.linalg.qr(np.random.default_rng(3).normal(size=(3, 3)))[0]
    for cell in (SKEWED, turned):
        write_dx("a.dx", wave(cell), [1, 2, 3], cell / 20, (20, 20, 20), cell=cell)
        run("map", "a.dx", "-o", "b.dx")
        read = gridData.Grid(str(tmp_path / "b.dx"))
        points = np.stack(np.meshgrid(*read.midpoints, indexing="ij"), -1)
        assert abs(read.grid - wave(cell)(points)).max() < 0.05
    write_dx("a.dx", ramp, [1, 2, 3], SKEWED, (2, 2, 2))
    assert "does not fill a periodic cell" in run("map", "a.dx", "-o", "b.dx", status=1).stderr
    assert "wrong place" in run("map", "a.dx", "axes=cell", "-o", "b.dx").stderr


def test_a_difference_converts_units_and_keeps_the_overlap(run, write_dx, tmp_path):
    write_dx("a.dx", lambda p: 3 * ramp(p), [0, 0, 0], np.eye(3), (8, 8, 8))
    volts = lambda p: ramp(p) * VOLTS_PER_KT  # noqa: E731
    write_dx("b.dx", volts, [2.5, -3, 1], 0.7 * np.eye(3), (20, 11, 5), "Darkfield: b in V")
    grid = run("difference", "a.dx", "b.dx", "-o", "d.npy", "--json").json["grid"]
    assert (grid["origin"], grid["size"]) == ([3, 0, 1], [5, 5, 3])
    assert np.allclose(np.load(tmp_path / "d.npy"), 2 * ramp(grid_points(grid)), atol=1e-4)


def test_differences_that_are_refused(run, write_dx):
    write_dx("a.dx", ramp, [0, 0, 0], np.eye(3), (3, 3, 3))
    write_dx("far.dx", ramp, [9, 0, 0], np.eye(3), (3, 3, 3))
    write_dx("bare.dx", ramp, [0, 0, 0], np.eye(3), (3, 3, 3), "")
    assert "do not overlap" in run("difference", "a.dx", "far.dx", status=1).stderr
    assert "needs two maps" in run("difference", "a.dx", status=2).stderr
    for pair in (["a.dx", "bare.dx"], ["bare.dx", "a.dx"]):
        assert "file_units=" in run("difference", *pair, status=1).stderr
        assert run("difference", *pair, "file_units=kT/e", "--json").json["values"]["rms"] == 0


@pytest.mark.parametrize(("side", "error"), [(20, 1e-4), (23, 0.03)])
def test_two_mean_cells_are_paired_by_fractions(run, write_dx, side, error):
    other = SKEWED * [1.01, 1.01, 0.98]
    write_dx("a.dx", wave(SKEWED), [0, 0, 0], SKEWED / 20, (20,) * 3, cell=SKEWED)
    write_dx("b.dx", wave(other), -other.sum(axis=0) / 2, other / side, (side,) * 3, cell=other)
    report = run("difference", "a.dx", "b.dx", "--json").json
    assert report["boundary"] == "periodic" and report["grid"]["size"] == [20] * 3
    assert max(-report["values"]["least"], report["values"]["most"]) < error


def test_pictures_of_a_map(run, write_dx, tmp_path, small_pqr):
    write_dx("a.dx", lambda p: p[..., 0] - 8, [-30, -30, -30], 40 * np.eye(3), (3, 3, 3))
    for files, height, rows in (([], 630, slice(200, 500)), ([small_pqr], 1400, slice(130, 760))):
        run("map", "a.dx", *files, "-o", "a.png")
        pixels = np.asarray(Image.open(tmp_path / "a.png"), int)
        redness = pixels[rows, :1600, 0] - pixels[rows, :1600, 2]
        assert len(pixels) == height and min((redness > 60).sum(), (redness < -60).sum()) > 3000


def test_maps_on_one_grid_are_paired_point_by_point_whatever_their_cells(run, write_dx):
    for name, cell in (("a.dx", SKEWED), ("b.dx", 1.02 * SKEWED)):
        write_dx(name, ramp, [1, 2, 3], np.eye(3), (4, 4, 4), cell=cell)
    report = run("difference", "a.dx", "b.dx", "--json").json
    assert (report["values"]["rms"], report["boundary"]) == (0, "open")


def test_a_wrapped_molecule_lies_on_its_own_map(run, small_pqr, tmp_path):
    xyz = read_pqr(small_pqr)[0]
    write_dcd(tmp_path / "a.dcd", [wrapped(xyz - xyz.mean(0), DODECAHEDRON)], [DODECAHEDRON])
    run("potential", small_pqr, "a.dcd", "spacing=2", "-o", "a.dx")
    run("probe", small_pqr, "a.dcd", "-o", "whole.txt")
    result = run(
        "map", "a.dx", small_pqr, "a.dcd", "select=index 5:300", "-o", "a.txt", "-o", "a.png"
    )
    assert "outside" not in result.stderr
    whole, got = (np.loadtxt(tmp_path / name, usecols=range(3)) for name in ("whole.txt", "a.txt"))
    assert np.abs(got - whole[5:301]).max() < 1e-3


def test_a_map_beside_charges_does_not_change_the_job(run, small_pqr):
    run("potential", small_pqr, "spacing=3", "-o", "a.dx")
    assert "coulomb.add=" in run("potential", f"file={small_pqr}", "a.dx", status=2).stderr

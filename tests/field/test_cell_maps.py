"""Maps over periodic cells hold the lattice sum at the places that their readers find."""

import json
import sys

import gridData
import mrcfile
import numpy as np
import pytest
from periodic_reference import SKEWED, cell_key, ewald, slab
from programs import execute
from reference import KT_PER_E, grid_points, relative_error, write_dcd

CELLS = {
    "dodecahedron": np.array([[14, 0, 0], [0, 14, 0], [7, 7, 14 / 2**0.5]]),
    "octahedron": 14 / 3 * np.array([[3, 0, 0], [-1, 8**0.5, 0], [-1, -(2**0.5), 6**0.5]]),
    "symmetric": np.array([[14.0, 3, 2], [3, 13, -1], [2, -1, 15]]),
}
FRACTIONS = np.random.default_rng(1).random((6, 3))
CHARGES = np.array([1, -1, 0.5, -0.5, 0.3, -0.3])

# The centre of the surface round each map's highest values.
PYMOL_SCRIPT = """
import json, sys
import numpy as np
from pymol import cmd
cmd.set("normalize_ccp4_maps", 0)
centres = {}
for name in sys.argv[1:]:
    cmd.delete("all")
    cmd.load(name, "m")
    cmd.isomesh("mesh", "m", 0.6 * cmd.get_volume_field("m").max())
    cmd.dump("mesh.txt", "mesh")
    points = np.loadtxt("mesh.txt")
    centres[name] = ((points.min(axis=0) + points.max(axis=0)) / 2).tolist()
json.dump(centres, open("centres.json", "w"))
"""


@pytest.fixture
def run(darkfield, tmp_path):
    def potential(xyz, *keys, q=CHARGES, boundary="periodic", **options):
        np.savetxt(tmp_path / "a.txt", np.column_stack([xyz, q]))
        words = ["run", "potential", "a.txt", f"boundary={boundary}", "-nogpu", "--json", *keys]
        return darkfield(*words, **options)

    return potential


def expected(xyz, cell, points, reference=ewald):
    values = reference(xyz, CHARGES, cell, points.reshape(-1, 3))[:, 0]
    return KT_PER_E * values.reshape(points.shape[:-1])


def read_dx(path):
    grid = gridData.Grid(str(path))
    return np.stack(np.meshgrid(*grid.midpoints, indexing="ij"), -1), grid.grid


def write_shearing(folder):
    cells = [SKEWED + shear * np.tril(np.ones((3, 3))) for shear in (0, 0.9, -0.3)]
    write_dcd(folder / "a.dcd", [FRACTIONS @ cell for cell in cells], cells)
    return cells


def edges_of(grid):
    return np.multiply(grid["spacing"], grid["size"])[:, None] * grid["axes"]


@pytest.mark.parametrize("shift", [0, -0.5, 2.3])
def test_the_grid_is_the_cell_where_the_atoms_are(run, shift):
    fractions = np.random.default_rng(2).random((400, 3)) + shift
    q = np.resize(CHARGES, 400)
    grid = run(fractions @ SKEWED, cell_key(SKEWED), "spacing=1.4", q=q).json["grid"]
    assert grid["size"] == [10, 10, 12] and np.allclose(edges_of(grid), SKEWED)
    start = grid["origin"] @ np.linalg.inv(SKEWED)
    assert np.allclose(start, shift, atol=0.08 if shift > 0 else 1e-9)
    assert np.allclose(start * grid["size"], np.round(start * grid["size"]))


@pytest.mark.parametrize("cell", CELLS.values(), ids=CELLS)
def test_griddataformats_finds_the_lattice_sum(run, tmp_path, cell):
    xyz = FRACTIONS @ cell
    for keys in (["-o", "m.dx"], ["-o", "m.mrc"], ["-o", "m.ccp4"]):
        grid = run(xyz, cell_key(cell), "spacing=2.5", *keys).json["grid"]
        points, values = read_dx(tmp_path / keys[-1])
        assert np.linalg.det(edges_of(grid)) > 0.9999 * np.linalg.det(cell)
        assert relative_error(values, expected(xyz, cell, points)) < 2e-4


def test_pymol_finds_the_charge_in_every_format(run, tmp_path):
    places = {}
    for shape, cell in CELLS.items():
        place = np.array([-0.12, -0.1, 0.11]) @ cell
        for extension in ("dx", "mrc", "map", "ccp4", "cube"):
            places[name := f"{shape}.{extension}"] = place
            run([place], cell_key(cell), "smearing=1", "spacing=0.7", "-o", name, q=[1])
    execute(sys.executable, "-c", PYMOL_SCRIPT, *places, cwd=tmp_path)
    for name, centre in json.loads((tmp_path / "centres.json").read_text()).items():
        assert np.linalg.norm(centre - places[name]) < 0.2, name


def test_an_mrc_has_the_cell_and_gives_it_back(run, tmp_path):
    cell = CELLS["dodecahedron"]
    xyz, keys = (FRACTIONS - 0.5) @ cell, [cell_key(cell), "-o", "m.npy"]
    grid = run(xyz, *keys, "size=6", "axes=cell", "-o", "m.mrc").json["grid"]
    with mrcfile.open(tmp_path / "m.mrc") as mrc:
        assert np.allclose(mrc.header.cella.tolist(), 14)
        assert np.allclose(mrc.header.cellb.tolist(), [60, 60, 90])
    run(xyz, *keys, "like=m.mrc", "add=m.mrc")
    twice = 2 * expected(xyz, cell, grid_points(grid))
    assert relative_error(np.load(tmp_path / "m.npy"), twice) < 2e-4


@pytest.mark.parametrize("name", ["m.dx", "m.npy"])
def test_a_mean_is_taken_at_fixed_fractions_in_the_mean_cell(run, tmp_path, name):
    cells = write_shearing(tmp_path)
    grid = run(FRACTIONS @ SKEWED, "a.dcd", "spacing=3", "-o", name).json["grid"]
    if name == "m.dx":
        points, values = read_dx(tmp_path / name)
    else:
        points, values = grid_points(grid), np.load(tmp_path / name)
        assert np.allclose(edges_of(grid), np.mean(cells, axis=0))
    fractions = points @ np.linalg.inv(np.mean(cells, axis=0))
    frames = [expected(FRACTIONS @ cell, cell, fractions @ cell) for cell in cells]
    assert relative_error(values, np.mean(frames, axis=0)) < 2e-4


def test_shared_frames_give_the_mean_cell(run, shared, tmp_path):
    write_shearing(tmp_path)
    one = run(FRACTIONS @ SKEWED, "a.dcd", "size=3").json["grid"]
    two = shared("run", "potential", "a.txt", "a.dcd", "boundary=periodic", "size=3", "--json")
    assert np.allclose(grid_points(two.json["grid"]), grid_points(one))


def test_each_frames_file_has_its_own_cell(run, tmp_path):
    cells = write_shearing(tmp_path)
    assert (
        "a run of their own"
        in run(FRACTIONS @ SKEWED, "a.dcd", "spacing=3", "-o", "f%d.dx", "-o", "m.dx").stderr
    )
    run(FRACTIONS @ SKEWED, "a.dcd", "spacing=3", "-o", "f%d.dx")
    for frame, cell in enumerate(cells):
        points, values = read_dx(tmp_path / f"f{frame}.dx")
        assert relative_error(values, expected(FRACTIONS @ cell, cell, points)) < 2e-4


def test_a_slab_has_a_margin_and_a_cell_has_none(run, tmp_path):
    xyz, keys = FRACTIONS @ SKEWED, [cell_key(SKEWED), "spacing=3", "margin=4"]
    points = grid_points(run(xyz, *keys, "-o", "m.npy", boundary="slab").json["grid"])
    assert 4 <= xyz[:, 2].min() - points[..., 2].min() < 7
    assert 4 <= points[..., 2].max() - xyz[:, 2].max() < 7
    assert relative_error(np.load(tmp_path / "m.npy"), expected(xyz, SKEWED, points, slab)) < 2e-4
    assert "margin has no effect" in run(xyz, *keys, status=2).stderr

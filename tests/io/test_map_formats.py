"""Other programs find our maps' values at the right positions, and we find theirs."""

import io
import json
import subprocess
import sys
from functools import partial

import gemmi
import gridData
import mrcfile
import numpy as np
import pytest

SIZE = (5, 6, 7)
SPACING = 0.7
OFF_LATTICE = (1.1, -2.35, 3.03)
ON_LATTICE = (1.4, -2.1, 0.7)
BOHR = 0.529177210903

PYMOL_SCRIPT = """
import json, sys
from pymol import cmd
cmd.set("normalize_ccp4_maps", 0)
cmd.load(sys.argv[1], "m")
with open(sys.argv[2], "w") as out:
    json.dump([cmd.get_extent("m"), cmd.get_volume_field("m").tolist()], out)
"""


@pytest.fixture
def potential(darkfield, small_pqr):
    return partial(darkfield, "run", "potential", small_pqr, "-nogpu")


@pytest.fixture
def write(potential, tmp_path):
    """Writes a map, and returns its path and the values that it should hold."""

    def run(name, origin=OFF_LATTICE):
        potential(*grid_keys(origin), "-o", "expected.npy", "-o", name)
        return tmp_path / name, np.load(tmp_path / "expected.npy")

    return run


def grid_keys(origin):
    return ["origin={},{},{}".format(*origin), "size={},{},{}".format(*SIZE), f"spacing={SPACING}"]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["m.dx", "m.dx.gz", "m.mrc"])
def test_griddataformats_reads_our_maps(write, name):
    path, values = write(name)
    grid = gridData.Grid(str(path))
    assert_close(grid.origin, OFF_LATTICE)
    assert_close(grid.delta, [SPACING] * 3)
    np.testing.assert_array_equal(grid.grid.astype(np.float32), values)


@pytest.mark.parametrize("name", ["m.mrc", "m.mrc.gz"])
def test_mrcfile_finds_our_maps_valid(write, name):
    path, values = write(name)
    complaints = io.StringIO()
    assert mrcfile.validate(path, print_file=complaints), complaints.getvalue()
    with mrcfile.open(path) as mrc:
        assert_close(mrc.header.origin.tolist(), OFF_LATTICE)
        assert_close(mrc.voxel_size.tolist(), [SPACING] * 3)
        assert mrc.nstart.tolist() == (0, 0, 0)
        np.testing.assert_array_equal(mrc.data.T, values)


def test_gemmi_reads_our_mrc(write):
    path, values = write("m.mrc")
    ccp4 = gemmi.read_ccp4_map(str(path))
    assert_close([ccp4.header_float(word) for word in (50, 51, 52)], OFF_LATTICE)
    assert_close(ccp4.grid.unit_cell.parameters, [*np.multiply(SIZE, SPACING), 90, 90, 90])
    np.testing.assert_array_equal(np.array(ccp4.grid), values)


def test_gemmi_places_our_ccp4(write):
    path, values = write("m.ccp4", ON_LATTICE)
    ccp4 = gemmi.read_ccp4_map(str(path))
    ccp4.setup(float("nan"))
    for index in [(0, 0, 0), (1, 2, 3), (4, 5, 6)]:
        position = gemmi.Position(*np.add(ON_LATTICE, np.multiply(index, SPACING)))
        assert ccp4.grid.get_nearest_point(position).value == values[index]


@pytest.mark.parametrize("keys", [["spacing=0.7"], ["size=3"], ["size=2", "spacing=0.001"]])
def test_a_free_grid_moves_to_whole_voxels_for_a_dot_map(potential, tmp_path, keys):
    usual = potential(*keys, "--json").json["grid"]
    grid = potential(*keys, "-o", "a.npy", "-o", "m.map", "--json").json["grid"]
    assert np.abs(np.subtract(grid["origin"], usual["origin"])).max() <= grid["spacing"][0] / 2
    assert mrcfile.validate(tmp_path / "m.map", print_file=io.StringIO())
    with mrcfile.open(tmp_path / "m.map") as mrc:
        start = np.array(mrc.nstart.tolist())
        assert_close(start * mrc.voxel_size.tolist(), grid["origin"])
        assert_close(mrc.header.origin.tolist(), grid["origin"])
        assert abs(start).max() <= 10 * max(mrc.header.mx, mrc.header.my, mrc.header.mz)  # ChimeraX
        values = mrc.data.T
    potential("like=m.map", "-o", "b.npy")
    np.testing.assert_allclose(values, np.load(tmp_path / "b.npy"), rtol=1e-4, atol=1e-2)


@pytest.mark.parametrize("name", ["m.ccp4", "m.map"])
def test_a_fixed_grid_off_the_lattice_is_refused(potential, tmp_path, name):
    result = potential(*grid_keys(OFF_LATTICE), "-o", name, status=1)
    assert "name the file .mrc" in result.stderr
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("name", ["m.dx", "m.dx.gz", "m.mrc", "m.map", "m.ccp4", "m.cube"])
def test_pymol_reads_our_maps(write, tmp_path, name):
    origin = ON_LATTICE if name in ("m.map", "m.ccp4") else OFF_LATTICE
    path, values = write(name, origin)
    report = tmp_path / "pymol.json"
    subprocess.run([sys.executable, "-c", PYMOL_SCRIPT, path, report], check=True, timeout=120)
    (low, high), field = json.loads(report.read_text())
    # PyMOL gives every cube, Gaussian's too, half a voxel more on each side.
    border = SPACING / 2 if name == "m.cube" else 0
    assert_close(np.add(low, border), origin)
    assert_close(np.subtract(high, border), origin + (np.array(SIZE) - 1) * SPACING)
    np.testing.assert_array_equal(np.float32(field), values)


def test_cube_is_in_bohr_and_names_its_units(write):
    path, _ = write("m.cube")
    lines = path.read_text().splitlines()
    header = np.loadtxt(lines[2:6])
    assert lines[0].endswith(" in kT/e")
    assert tuple(header[1:, 0]) == SIZE
    assert_close(header[:, 1:] * BOHR, [OFF_LATTICE, *(np.eye(3) * SPACING)])


@pytest.mark.parametrize("name", ["m.dx", "m.dx.gz", "m.mrc", "m.cube"])
def test_adding_onto_our_own_map_doubles_it(write, potential, tmp_path, name):
    _, values = write(name)
    grid = potential(f"like={name}", f"add={name}", "-o", "sum.npy", "--json").json["grid"]
    assert grid == {"origin": list(OFF_LATTICE), "spacing": [SPACING] * 3, "size": list(SIZE)}
    np.testing.assert_allclose(np.load(tmp_path / "sum.npy"), 2 * values, rtol=1e-6)


def assert_read_as(potential, tmp_path, path, origin, spacing, values):
    grid = potential(f"like={path}", "-o", "alone.npy", "--json").json["grid"]
    assert_close(grid["origin"], origin)
    assert_close(grid["spacing"], spacing)
    potential(f"like={path}", f"add={path}", "add_units=kT/e", "-o", "sum.npy")
    expected = np.load(tmp_path / "alone.npy") + values
    np.testing.assert_allclose(np.load(tmp_path / "sum.npy"), expected, rtol=1e-6, atol=1e-3)


@pytest.mark.parametrize("name", ["test.dx", "test.ccp4"])
def test_we_read_real_maps_as_griddataformats_does(potential, tmp_path, real_data, name):
    path = real_data(f"maps/{name}")
    theirs = gridData.Grid(str(path))
    assert_read_as(potential, tmp_path, path, theirs.origin, theirs.delta, theirs.grid)


def test_vmds_coulomb_map_lies_where_its_values_belong(darkfield, tmp_path, real_data, barnase):
    path = real_data("maps/barnase_vmd_coulomb_1A.dx.gz")
    darkfield("run", "potential", barnase, f"like={path}", "-nogpu", "-o", "ours.npy")
    ratio = np.load(tmp_path / "ours.npy") / gridData.Grid(str(path)).grid
    assert np.median(abs(ratio - 1)) < 1e-3


def test_we_read_permuted_axes_as_gemmi_does(potential, tmp_path, real_data):
    path = real_data("maps/iota_yzx.ccp4.gz")
    theirs = gemmi.read_ccp4_map(str(path))
    theirs.setup(float("nan"), gemmi.MapSetup.ReorderOnly)
    spacing = np.array([30, 22, 20])
    origin = spacing * [theirs.header_i32(word) for word in (5, 6, 7)]
    assert_read_as(potential, tmp_path, path, origin, spacing, np.array(theirs.grid))


@pytest.mark.parametrize("dtype", ["i1", "<i2", ">i2", "<u2", "<f2", "<f4", ">f4"])
def test_we_read_what_mrcfile_writes(potential, tmp_path, dtype):
    values = (np.arange(np.prod(SIZE)) % 101).reshape(SIZE)
    with mrcfile.new(tmp_path / "theirs.mrc") as mrc:
        mrc.set_data(values.T.astype(dtype))
        mrc.voxel_size = (0.3, 0.7, 1.1)
        mrc.header.origin = OFF_LATTICE
    assert_read_as(potential, tmp_path, "theirs.mrc", OFF_LATTICE, (0.3, 0.7, 1.1), values)


def test_we_read_what_griddataformats_writes(potential, tmp_path):
    values = np.arange(np.prod(SIZE), dtype=float).reshape(SIZE)
    gridData.Grid(values, origin=OFF_LATTICE, delta=(0.3, 0.7, 1.1)).export(str(tmp_path / "t.dx"))
    assert_read_as(potential, tmp_path, "t.dx", OFF_LATTICE, (0.3, 0.7, 1.1), values)

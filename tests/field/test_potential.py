"""Maps and probes against float64, VMD and APBS."""

import gzip
import io
import re
import subprocess

import numpy as np
import pytest
from gridData import Grid
from reference import KT_PER_E, grid_points, peak_bytes, potential, read_pqr, relative_error


@pytest.mark.parametrize("shift", [0, 10_000])
def test_direct_sum_on_a_protein(darkfield, backend, barnase, tmp_path, shift):
    xyz, q = read_pqr(barnase)
    xyz += shift
    np.save(tmp_path / "atoms.npy", np.column_stack([xyz, q]))
    keys = ["spacing=2.3", "margin=4", "method=direct", *backend]
    report = darkfield("run", "potential", "atoms.npy", *keys, "-o", "m.npy", "--json").json
    assert report["grid"]["origin"] == pytest.approx(xyz.min(0) - 4, abs=1e-9)
    assert report["grid"]["size"] == list(np.ceil((np.ptp(xyz, axis=0) + 8) / 2.3) + 1)
    assert (report["atoms"], report["total_charge"], report["frames"]) == (1730, 2, 1)
    assert (report["method"], report["units"]) == ("direct", "kT/e")
    assert report["gpu_index"] == (-1 if backend == ["-nogpu"] else 0)
    assert not report["fallback"]
    assert set(report["seconds"]) == {"read", "setup", "compute", "write", "total"}
    expected = potential(xyz, q, grid_points(report["grid"]))
    assert relative_error(np.load(tmp_path / "m.npy"), expected) < 1e-6


def test_agrees_with_vmd(darkfield, backend, barnase, real_data, tmp_path):
    text = gzip.decompress(real_data("maps/barnase_vmd_coulomb_1A.dx.gz").read_bytes())
    (tmp_path / "vmd.dx").write_bytes(text)
    vmd = Grid(str(tmp_path / "vmd.dx"))
    origin = ",".join(str(o - 0.5) for o in vmd.origin)  # VMD's is half a voxel too high
    size = ",".join(map(str, vmd.grid.shape))
    keys = [f"origin={origin}", f"size={size}", "spacing=1", "method=direct"]
    darkfield("run", "potential", barnase, *keys, *backend, "-o", "m.npy")
    assert relative_error(np.load(tmp_path / "m.npy"), vmd.grid * KT_PER_E / 560.47254) < 1e-5


def test_apbs_reads_our_dx(darkfield, small_pqr, tmp_path):
    arguments = ["spacing=1.7", "-o", "m.dx", "-o", "m.npy", "--json"]
    grid = darkfield("run", "potential", small_pqr, *arguments).json["grid"]
    point = grid_points(grid)[3, 5, 7]
    tool = ["/usr/lib/apbs/tools/bin/value", *map(str, point), "m.dx"]
    text = subprocess.run(tool, cwd=tmp_path, capture_output=True, text=True).stdout
    value = float(re.search(r"Value = (\S+)", text)[1])
    assert value == pytest.approx(np.load(tmp_path / "m.npy")[3, 5, 7], rel=1e-5)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("units=kT/e", 560.459322 / 2),
        ("units=kcal/mol/e", 332.063713 / 2),
        ("units=kJ/mol/e", 1389.354576 / 2),
        ("units=V", 14.399645 / 2),
        ("units=au", 0.52917721 / 2),
        ("temperature=310 dielectric=4", 560.459322 * 298.15 / 310 / 4 / 2),
        ("dielectric=4 distance_dependent=1", 560.459322 / 4 / 4),
        ("softening=1.5", 560.459322 / 2.5),
        # The Debye length of 0.1 M salt in water is 9.6137 Å.
        ("dielectric=78.4 ionic_strength=0.1", 560.459322 / 78.4 / 2 * np.exp(-2 / 9.6137)),
    ],
)
def test_units_and_laws(darkfield, tmp_path, keys, expected):
    (tmp_path / "ion.pqr").write_text("ATOM 1 NA NA 1 0.0 0.0 0.0 1.0 1.0\n")
    (tmp_path / "at.txt").write_text("0 2 0\n")
    report = darkfield("run", "probe", "at.txt", "ion.pqr", *keys.split(), "--json").json
    assert report["potentials"] == pytest.approx([expected], rel=1e-5)


@pytest.mark.parametrize("method", ["direct", "fast"])
def test_energy_agrees_with_apbs(darkfield, backend, barnase, method):
    tool = ["/usr/lib/apbs/tools/bin/coulomb", "-e", barnase]
    text = subprocess.run(tool, capture_output=True, text=True).stdout
    keys = ["units=kJ/mol/e", f"method={method}"]
    report = darkfield("run", "probe", barnase, *keys, *backend, "--json").json
    total = float(re.search(r"Total energy = (\S+)", text)[1])
    assert report["energy"] == pytest.approx(total, rel=1e-6 if method == "direct" else 2e-5)
    assert report["energy_units"] == "kJ/mol"
    xyz, q = read_pqr(barnase)
    expected = potential(xyz, q, xyz) * 1389.354576 / KT_PER_E
    assert relative_error(report["potentials"], expected) < 1e-4


def test_a_softened_atom_does_not_feel_itself(darkfield, tmp_path):
    (tmp_path / "pair.txt").write_text("0 0 0 1\n3 0 0 -2\n")
    report = darkfield("run", "probe", "pair.txt", "softening=4", "--json").json
    assert report["potentials"] == pytest.approx([-2 * KT_PER_E / 5, KT_PER_E / 5], rel=1e-6)


@pytest.mark.parametrize("method", ["direct", "fast"])
@pytest.mark.parametrize(("softening", "power"), [(0.001, 2), (0.001, 1), (2, 1), (60, 1)])
def test_softened_atoms_keep_the_tolerance(darkfield, backend, small_pqr, method, softening, power):
    keys = [f"softening={softening}", f"distance_dependent={power - 1}", f"method={method}"]
    result = darkfield("run", "probe", small_pqr, *keys, "field=0", *backend, "--verify", "--json")
    xyz, q = read_pqr(small_pqr)
    expected = potential(xyz, q, xyz, law=lambda r: np.hypot(r, softening) ** -power)
    error = relative_error(result.json["potentials"], expected)
    assert error < (1e-5 if method == "direct" else 1e-4)
    assert result.json["verify"]["error"] == pytest.approx(error, rel=0.1, abs=1e-7)
    assert result.json["method"] == method and result.stderr == ""


def test_softened_atoms_in_one_place_feel_each_other(darkfield, backend, tmp_path):
    (tmp_path / "a.txt").write_text("0 0 0 1\n3 0 0 5\n0 0 0 -2\n")
    report = darkfield("run", "probe", "a.txt", "softening=4", *backend, "--json").json
    expected = KT_PER_E * np.array([1 - 2 / 4, -1 / 5, 1 + 1 / 4])
    assert report["potentials"] == pytest.approx(expected, rel=1e-6)


def test_probe_tables_load_as_numbers(darkfield, small_pqr, tmp_path):
    xyz, q = read_pqr(small_pqr)
    ahead = [potential(xyz, q, xyz + step) for step in 1e-5 * np.eye(3)]
    behind = [potential(xyz, q, xyz - step) for step in 1e-5 * np.eye(3)]
    fields = (np.array(behind) - ahead).T / 2e-5
    expected = np.column_stack([xyz, potential(xyz, q, xyz), fields])
    printed = darkfield("run", "probe", small_pqr).stdout
    darkfield("run", "probe", small_pqr, "-o", "v.csv", "-o", "v.txt", "-o", "v.npy")
    columns = [0, 1, 2, 3, -3, -2, -1]
    csv = np.loadtxt(tmp_path / "v.csv", delimiter=",", skiprows=1, usecols=columns)
    for table in (np.loadtxt(io.StringIO(printed)), np.loadtxt(tmp_path / "v.txt"), csv):
        assert relative_error(table, expected) < 1e-6
    assert relative_error(np.load(tmp_path / "v.npy"), expected[:, 3]) < 1e-6
    report = darkfield("run", "probe", small_pqr, "--json").json
    assert relative_error(report["fields"], fields) < 2e-6


def test_verify_prints_the_true_error(darkfield, small_pqr, tmp_path):
    keys = ["spacing=1.5", "method=fast", "tolerance=1e-2", "--verify"]
    report = darkfield("run", "potential", small_pqr, *keys, "-o", "m.npy", "--json").json
    xyz, q = read_pqr(small_pqr)
    points = grid_points(report["grid"])
    clear = potential(xyz, np.ones(len(q)), points, law=lambda r: r < 1) == 0
    error = relative_error(np.load(tmp_path / "m.npy")[clear], potential(xyz, q, points)[clear])
    assert report["method"] == "fast"
    assert report["verify"]["error"] == pytest.approx(error, rel=0.3)
    assert darkfield("run", "potential", small_pqr, *keys, "-q").stdout.startswith("error ")


def test_add_sums_two_halves_in_any_units(darkfield, small_pqr, tmp_path):
    common = ["run", "potential", small_pqr]
    darkfield(*common, "spacing=2", "-o", "whole.mrc", "-o", "whole.npy")
    darkfield(*common, "like=whole.mrc", "select=chain A", "units=V", "-o", "a.dx")
    darkfield(*common, "like=a.dx", "add=a.dx", "select=not chain A", "-o", "sum.npy")
    assert relative_error(np.load(tmp_path / "sum.npy"), np.load(tmp_path / "whole.npy")) < 1e-4
    assert "like=a.dx" in darkfield(*common, "add=a.dx", status=1).stderr
    assert "grid.like= or coulomb.add=" in darkfield(*common, "a.dx", status=2).stderr


@pytest.mark.parametrize("side", [256, 400])
@pytest.mark.unsanitized
def test_peak_memory_follows_the_map(achbp, tmp_path, side):
    keys = [f"size={side}", "-nogpu", "-o", tmp_path / "m.npy"]
    assert peak_bytes("run", "potential", achbp, *keys) < 1.5 * 4 * side**3 + 100e6

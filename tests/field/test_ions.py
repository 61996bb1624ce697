"""The ions job."""

import MDAnalysis
import numpy as np
import pytest
from reference import grid_points, potential, read_pqr, relative_error


def test_barnase_gives_the_sites_of_cionize(darkfield, backend, barnase, tmp_path):
    report = darkfield("run", "ions", barnase, *backend, "-o", "ions.pdb", "--json").json
    sites = [[12.326, -3.116, -8.410], [-14.174, -7.116, -17.910]]
    assert np.allclose(report["ions"], sites, atol=1e-6)
    written = MDAnalysis.Universe(str(tmp_path / "ions.pdb")).atoms
    assert np.allclose(written.positions, sites, atol=1e-3)
    assert list(written.elements) == ["Cl", "Cl"]


def test_the_solute_and_the_map_with_its_ions(darkfield, small_pqr, tmp_path):
    keys = ["ion=mg", "count=4", "solute=1", "spacing=1.3", "solute_distance=4", "ion_distance=7"]
    report = darkfield("run", "ions", small_pqr, *keys, "-o", "a.pqr", "-o", "m.npy", "--json").json
    solute, charges = read_pqr(small_pqr)
    xyz, q = read_pqr(tmp_path / "a.pqr")
    assert np.allclose(xyz, np.vstack([solute, report["ions"]]), atol=1e-3)
    assert list(q) == [*charges, 2, 2, 2, 2]
    distances = np.linalg.norm(xyz[-4:, None] - xyz, axis=-1)
    assert distances[:, :-4].min() > 4 - 1e-3 and np.sort(distances[:, -4:])[:, 1].min() > 7 - 1e-3
    expected = potential(np.vstack([solute, report["ions"]]), q, grid_points(report["grid"]))
    assert relative_error(np.load(tmp_path / "m.npy"), expected) < 1e-4


@pytest.mark.parametrize(
    ("charge", "keys", "ion", "count"),
    [(-3, [], "NA", 3), (2, [], "CL", 2), (0, [], "NA", 0), (-5, ["ion=CA"], "CA", 2)],
)
def test_neutralising(darkfield, tmp_path, charge, keys, ion, count):
    (tmp_path / "a.txt").write_text(f"0 0 0 {charge + 1}\n1 0 0 -1\n")
    result = darkfield("run", "ions", "a.txt", "spacing=1", *keys, "-o", "ions.pdb", "--json")
    assert (result.json["ion"], len(result.json["ions"])) == (ion, count)
    assert ("will leave a charge of -1" in result.stderr) == (charge == -5)


def test_an_ion_of_the_wrong_sign_cannot_neutralise(darkfield, barnase):
    assert "give count=" in darkfield("run", "ions", barnase, "ion=NA", status=1).stderr


def test_too_many_ions_reports_and_writes_those_placed(darkfield, small_pqr, tmp_path):
    keys = ["count=5000", "spacing=1", "margin=3"]
    result = darkfield("run", "ions", small_pqr, *keys, "-o", "ions.pqr", "--json", status=1)
    fitted = len(result.json["ions"])
    assert f"only {fitted} of 5000 ions fitted" in result.stderr
    assert len(read_pqr(tmp_path / "ions.pqr")[1]) == fitted > 0


@pytest.mark.parametrize("second", ["ion=CL\ncount=3", ""], ids=["given", "neutralising"])
def test_a_second_layer_keeps_the_ions_of_the_first(darkfield, backend, tmp_path, second):
    (tmp_path / "a.txt").write_text("0 0 0 -1\n")
    layers = "[net]\n[atoms]\n[grid]\nspacing=1\nmargin=16\n[coulomb]\n[ions]\nion=MG\ncount=2\n"
    (tmp_path / "two.cfg").write_text(f"{layers}[ions]\n{second}\n")
    command = ["run", "two.cfg", "a.txt", *backend]
    report = darkfield(*command, "-o", "ions.pqr", "-o", "m.npy", "--json").json
    xyz, q = read_pqr(tmp_path / "ions.pqr")
    assert list(q) == [2, 2, -1, -1, -1] and np.allclose(xyz, report["ions"])
    assert report["ion_names"] == ["MG", "MG", "CL", "CL", "CL"]
    assert np.sort(np.linalg.norm(xyz[:, None] - xyz, axis=-1))[:, 1].min() >= 10
    expected = potential([[0, 0, 0], *xyz], [-1, *q], grid_points(report["grid"]))
    assert relative_error(np.load(tmp_path / "m.npy"), expected) < 1e-5
    assert np.allclose(np.loadtxt(darkfield(*command).stdout.splitlines()), xyz)
    written = darkfield(*command, "-o", "ions.pdb")
    assert "3 CL, leaving a charge of +0.0000 e" in written.stdout + written.stderr
    assert f"{xyz[0, 0]:12.3f}" not in written.stdout


def test_an_earlier_layer_may_ask_for_the_solute(darkfield, tmp_path):
    (tmp_path / "a.txt").write_text("0 0 0 -3\n")
    layers = "[net]\n[atoms]\n[grid]\nspacing=2\n[coulomb]\n[ions]\nion=MG\ncount=1\nsolute=1\n"
    (tmp_path / "two.cfg").write_text(f"{layers}[ions]\n")
    darkfield("run", "two.cfg", "a.txt", "-nogpu", "-o", "all.pqr")
    assert list(read_pqr(tmp_path / "all.pqr")[1]) == [-3, 2, 1]


def test_the_map_stays_on_the_device_between_stages(darkfield, small_pqr, tmp_path):
    layers = "[net]\n[atoms]\n[grid]\nsize=41\nspacing=1.5\n[coulomb]\nmethod=direct\n"
    (tmp_path / "two.cfg").write_text(layers + "[ions]\nion=K\ncount=2\n" * 2)
    size = 4 * 41**3

    def maps_moved(*keys):
        command = ["run", "two.cfg", small_pqr, "-i", 0, "--profile", "--json", *keys]
        moved = {row["name"]: row["bytes"] for row in darkfield(*command).json["profile"]}
        return moved["to the device"] // size, moved["from the device"] // size

    # The sum is downloaded once in any case, for its check against float64.
    assert maps_moved("-o", "ions.pdb") == (0, 1)
    assert maps_moved("-o", "whole.npy") == (0, 2)
    assert maps_moved("-o", "slabs.npy", "--tune", "slab_points=30000") == (2, 3)
    whole, slabs = (np.load(tmp_path / name) for name in ("whole.npy", "slabs.npy"))
    assert relative_error(whole, slabs) < 1e-6

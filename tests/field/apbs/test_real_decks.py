"""The decks of apbs-data, pdb2pqr and PyMOL, and APBS's own maps of them."""

import json
import re
import shutil

import gridData
import numpy as np
import pytest
from conftest import existing
from programs import execute, python
from pytest import approx
from reference import APBS
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial import KDTree

# The first pattern that matches an example gives a name that its refusal must hold.
REFUSED = {
    "bem": "'tabi'",
    "pbam": "'pbam'",
    "pbsam": "'pbsam",
    "pygbe": "'pygbe'",
    "geoflow": "'geoflow'",
    "born/.*fem": "'fe-manual'",
    "alkanes|born/apbs-apolar": "'apolar'",
    "born/apbs-forces": "'calcforce",
    "helix/Apbs_dummy": "'mg-dummy'",
    "helix": "'read diel'",
    "ion-pmf|point-pmf": "'srfm spl2'",
    "misc/apbs-PDB": "'read mol pdb'",
    "misc": "'write sspl'",
}
# The shape of the deck of PyMOL's plugin: quoted paths, comments, signed charges and no energy.
PLUGIN_DECK = """read mol pqr "{folder}/mol.pqr" end
elec mg-auto mol 1
  fgcent mol 1 cgcent mol 1  # both grids
  fglen 48 40 48 cglen 70 70 70 dime 97 97 97
  lpbe bcfl sdh pdie 2.0 sdie 78.0 temp 310.0  # the "medium"
  chgm spl2 srfm smol swin 0.3 sdens 10.0 srad 1.4 calcenergy no calcforce no
  ion charge +1 conc 0.15 radius 2.0
  ion charge -1 conc 0.15 radius 1.8
  write pot dx "{folder}/map"
end
quit
"""
SAVE_IN_PYMOL = """
import sys
from pymol import cmd
cmd.load(sys.argv[1])
cmd.save(sys.argv[2])
"""
LOAD_IN_PYMOL = """
import json, sys, numpy
from pymol import cmd
cmd.load(sys.argv[1], "m")
numpy.save(sys.argv[2], cmd.get_volume_field("m"))
print(json.dumps(cmd.get_extent("m")))
"""


def installed(program):
    return shutil.which(program) or pytest.skip(f"{program} is absent")


def test_every_example_is_planned_or_refused_by_name(darkfield):
    planned = 0
    for path in sorted(existing(APBS).rglob("*.in")):
        example = str(path.relative_to(APBS))
        name = next((name for start, name in REFUSED.items() if re.match(start, example)), None)
        error = darkfield("check", path, status=1 if name else 0).stderr
        if name:
            assert re.search(rf"{re.escape(example)}:\d+: .* is not supported", error)
            assert name in error
        else:
            planned += 1
            assert error == "" or "of water" in error, example
    assert planned >= 26


# The limits at zero spacing, by an independent float64 model of the same equations.
@pytest.mark.parametrize(
    "example, limits",
    [
        ("born/apbs-mol-auto.in", [-228.61]),
        ("born/apbs-smol-parallel.in", [-228.61]),
        ("solv/apbs-mol.in", [-34.93, -388.7, -388.7 + 34.93]),
        ("ionize/apbs-mol.in", [-22.23, -198.3, -295.10, -198.3 - 295.10 + 22.23]),
    ],
)
def test_an_example_prints_its_limit(darkfield, example, limits):
    report = darkfield("run", existing(APBS / example), "-nogpu", "--json").json
    assert report["prints"] == approx(limits, rel=5e-3)


def accessible_surface(pqr):
    lines = [s for s in pqr.read_text().splitlines() if s.startswith(("ATOM", "HETATM"))]
    rows = np.array([line.split()[-5:] for line in lines], float)
    centres, reach = rows[:, :3], rows[:, 4] + 1.4
    directions = np.random.default_rng(0).normal(size=(len(rows), 30, 3))
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    points = (centres[:, None] + reach[:, None, None] * directions).reshape(-1, 3)
    covered = KDTree(points).query_ball_point(centres, reach - 1e-6)
    return np.delete(points, np.concatenate(covered).astype(int), axis=0)


def assert_matches_apbs(ours, deck, pqr):
    """Runs APBS on the deck, and compares its map with `ours` on the accessible surface."""
    maps = [gridData.Grid(ours)]
    ours.unlink()
    # With bcfl sdh and no salt, APBS's own walls distort a small molecule's map unless far away.
    deck.write_text(re.sub(r"cglen( [\d.]+){3}", "cglen 120 120 120", deck.read_text()))
    execute(installed("apbs"), deck, cwd=deck.parent)
    (theirs,) = ours.parent.glob(f"{ours.stem}*.dx")
    maps.append(gridData.Grid(theirs))
    assert maps[0].grid.shape == maps[1].grid.shape
    assert [*maps[0].origin, *maps[0].delta] == approx([*maps[1].origin, *maps[1].delta], abs=1e-4)
    points = accessible_surface(pqr)
    values = [RegularGridInterpolator(each.midpoints, each.grid)(points) for each in maps]
    assert np.corrcoef(values)[0, 1] > 0.999
    assert np.polyfit(*values, 1)[0] == approx(1, abs=0.1)  # smol alone adds up to 5%


@pytest.mark.parametrize("force_field", ["PARSE", "AMBER"])
def test_a_deck_straight_from_pdb2pqr(darkfield, tmp_path, force_field):
    peptide = existing(APBS / "protein-rna/PDB/model_outNpep.pdb")
    command = installed("pdb2pqr"), f"--ff={force_field}", "--apbs-input=p.in", peptide, "p.pqr"
    execute(*command, cwd=tmp_path)
    result = darkfield("run", "p.in", "-nogpu", "--json")
    assert "this value is not APBS's" in result.stderr
    assert result.json["prints"] == [result.json["calculations"][0]["total_energy"]]
    assert_matches_apbs(tmp_path / "p.pqr.dx", tmp_path / "p.in", tmp_path / "p.pqr")


def test_a_deck_of_pymols_plugin_gives_a_map_that_pymol_loads(darkfield, tmp_path):
    protein = existing(APBS / "bem/test_proteins/1ajj.pqr")
    folder = tmp_path / "my files"
    folder.mkdir()
    python("-c", SAVE_IN_PYMOL, protein, folder / "mol.pqr")
    (folder / "apbs.in").write_text(PLUGIN_DECK.format(folder=folder))
    grid = darkfield("run", folder / "apbs.in", "-nogpu", "--json").json["grid"]

    shown = python("-c", LOAD_IN_PYMOL, folder / "map.dx", tmp_path / "loaded.npy").stdout
    low, high = json.loads(shown.splitlines()[-1])
    assert [*low, *np.subtract(high, low)] == approx([*grid["origin"], 48, 40, 48], abs=1e-3)
    stored = gridData.Grid(folder / "map.dx").grid
    np.testing.assert_array_equal(np.load(tmp_path / "loaded.npy"), np.float32(stored))
    assert_matches_apbs(folder / "map.dx", folder / "apbs.in", protein)

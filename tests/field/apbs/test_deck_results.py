"""The maps and energies of APBS's decks, against Born's and Kirkwood's exact solutions."""

import re

import gridData
import numpy as np
import pytest
from decks import ION, SALT, deck, elec, prints
from kirkwood import COULOMB, SALINE, Medium, Sphere, born, scattered
from numpy.testing import assert_allclose
from pytest import approx
from reference import grid_points, relative_error
from wrapped_systems import pqr_text, water_rows


@pytest.fixture
def run(darkfield, tmp_path):
    (tmp_path / "a.pqr").write_text(ION)

    def with_deck(text, *arguments, on=("-nogpu",), **options):
        (tmp_path / "apbs.in").write_text(text)
        return darkfield("run", "apbs.in", *on, *arguments, **options)

    return with_deck


def test_a_sphere_gives_kirkwoods_energy_and_map(run, backend, tmp_path):
    sphere = scattered(centre=(1, -2, 0.5))
    (tmp_path / "a.pqr").write_text(sphere.pqr())
    # The grid cuts the sphere on one axis, and passes the solver's walls on another.
    grid = {"dime": "33 13 25", "grid": "0.9 0.5 0.7", "gcent": "2 -2 0"}
    wet = elec(*SALT, "write pot dx m", "write pot gz m", calcenergy="comps", **grid)
    text = deck(wet, elec(sdie=2, **grid), prints("1 - 2", "2 - 1"))
    report = run(text, "--json", on=backend).json
    assert report["prints"] == approx([sphere.energy(), -sphere.energy()], rel=3e-3)
    assert_allclose(report["calculations"][0]["solvation_shares"], sphere.shares(), atol=1)
    assert report["converged"]

    stored = gridData.Grid(tmp_path / "m.dx")
    assert_allclose([stored.origin, stored.delta], [[-12.4, -5, -8.4], [0.9, 0.5, 0.7]])
    assert gridData.Grid(str(tmp_path / "m.dx.gz")) == stored
    points = grid_points(report["grid"])
    apart = np.linalg.norm(points[..., None, :] - sphere.atoms()[0][1:], axis=-1).min(-1)
    outside = np.linalg.norm(points - sphere.centre, axis=-1) > sphere.radius
    for where in (outside, ~outside & (apart > 1)):
        assert relative_error(stored.grid[where], sphere.potential(points[where])) < 0.025


def test_each_keyword_of_the_medium_counts(run):
    ions = "ion 2 0.05 1", "ion -1 0.1 3", "ion 1 0 2"
    wet = elec(*ions, pdie=4, sdie=40, temp=350)
    dry = elec(*ions, pdie=4, sdie=4, temp=350)
    got = run(deck(wet, dry, prints("1", "2")), "--json", "spacing=0.25").json["prints"]
    exact = [born(1, 2, Medium(4, dielectric, 0.15, 3, 350)) for dielectric in (40, 4)]
    assert got == approx(exact, rel=5e-3)


def test_npbe_is_the_nonlinear_equation(run, tmp_path):
    (tmp_path / "a.pqr").write_text(ION.replace(" 1.0000 2.0", "10.0000 4.0"))
    text = deck(elec(*SALT, "npbe"), elec(*SALT), prints("1 - 2"))
    # By the radial equation, -8540.9 against -8526.2.
    assert run(text, "--json").json["prints"] == approx([-14.7], abs=1)


def test_a_complex_less_its_parts_has_their_coulomb_energy(run, tmp_path):
    other = ION.replace("1       0.100", "2      12.100").replace(" 1.0000", "-1.0000")
    (tmp_path / "b.pqr").write_text(other)
    (tmp_path / "ab.pqr").write_text(ION + other)
    statements = [elec(mol=mol, sdie=sdie) for sdie in (78.54, 2) for mol in (1, 2, 3)]
    text = deck(
        *statements, prints("3 - 1 - 2", "6 - 4 - 5"), molecules=["a.pqr", "b.pqr", "ab.pqr"]
    )
    result = run(text, "--json")
    wet, dry = result.json["prints"]
    assert dry == approx(-COULOMB / 2 / 12, rel=1e-9)
    assert wet == approx(-COULOMB / 78.54 / 12, rel=0.03)
    assert result.stderr == ""


def test_a_shallow_charge_refines_the_lattice_of_all_that_is_subtracted(run, tmp_path):
    shallow = scattered(count=1, radius=3, depth=0.3)
    (tmp_path / "b.pqr").write_text(shallow.pqr())
    text = deck(elec(*SALT), elec(*SALT, mol=2), prints("2 - 1"), molecules=["a.pqr", "b.pqr"])
    report = run(text, "--json").json
    first, second = (calculation["spacing"] for calculation in report["calculations"])
    assert first == second < 0.5
    assert report["prints"] == approx([shallow.energy() - born(1, 2)], rel=0.02)


def test_the_map_of_a_uniform_medium_is_coulombs(run, tmp_path):
    report = run(deck(elec("write pot dx m", sdie=2)), "--json", "-o", "copy.dx").json
    assert (tmp_path / "copy.dx").read_text() == (tmp_path / "m.dx").read_text()
    r = np.linalg.norm(grid_points(report["grid"]) - [0.1, 0.2, 0.3], axis=-1)
    values = gridData.Grid(tmp_path / "m.dx").grid
    assert_allclose(values[r > 1], COULOMB / SALINE.kt / 2 / r[r > 1], rtol=1e-3)


def test_print_is_laid_out_as_in_apbs(run):
    shown = run(deck(elec(*SALT, name="wet"), elec(sdie=2), prints("wet - 2")), "-q").stdout
    pattern = (
        r"print energy 1 \(wet\) - 2 end\n"
        r"  Local net energy \(PE 0\) = (-\d\.\d{12}E\+02) kJ/mol\n"
        r"  Global net ELEC energy = \1 kJ/mol\n"
    )
    assert float(re.fullmatch(pattern, shown)[1]) == approx(born(1, 2), rel=5e-3)


def test_a_solve_that_stops_short_exits_3_and_writes_its_map(run, tmp_path):
    result = run(deck(elec(*SALT, "write pot dx m")), "max_iterations=1", "--json", status=3)
    assert not result.json["converged"]
    assert "did not converge in calculation 1" in result.stderr
    assert (tmp_path / "m.dx").exists()


def test_a_charge_in_the_solvent_is_refused_and_no_map_changes(run, tmp_path):
    (tmp_path / "b.pqr").write_text(ION + "ATOM 2 CL CL 2 6.0 0.0 0.0 -1.0 0.0\n")
    (tmp_path / "m.dx").write_text("kept")
    text = deck(elec("write pot dx m"), elec(mol=2), molecules=["a.pqr", "b.pqr"])
    assert re.search(r"apbs.in:25: b.pqr: .*atom 2", run(text, status=1).stderr)
    assert (tmp_path / "m.dx").read_text() == "kept"


def test_crystal_waters_are_noted_and_bulk_water_is_refused(run, tmp_path):
    solute = [("C", "LIG", 1, 1.5 * np.array(at), 0.01) for at in np.ndindex(5, 5, 5)]
    layers = [[3 * x, 3 * y, -3 * z - 3] for z, x, y in np.ndindex(4, 3, 3)]
    (tmp_path / "a.pqr").write_text(pqr_text(solute + water_rows(layers[:12])))
    assert "includes 36 atoms of water" in run(deck(elec())).stderr
    (tmp_path / "a.pqr").write_text(pqr_text(solute + water_rows(layers)))
    assert "apbs.in:2: a.pqr: 36 molecules of explicit water" in run(deck(elec()), status=1).stderr


def test_only_the_first_doubt_is_told(run, tmp_path):
    (tmp_path / "b.pqr").write_text(Sphere(3, [[2.6, 0, 0, 1], [0, 0, 0, 2]]).pqr())
    text = deck(elec(), elec(mol=2), elec(*SALT, mol=2), molecules=["a.pqr", "b.pqr"])
    (warning,) = run(text, "spacing=0.5").stderr.splitlines()
    assert "apbs.in:24: b.pqr" in warning and "atom 2" in warning


def test_devices_and_ranks_leave_a_deck_to_the_first(run, shared):
    alone = run(deck(elec(*SALT), prints("1")), "--json").json["prints"]
    result = shared("run", "apbs.in", "--json")
    assert result.json["prints"] == approx(alone, rel=1e-4)
    assert "cannot be shared" in result.stderr

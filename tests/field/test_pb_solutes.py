"""Which atoms [pb] takes for its solute, and with what radii."""

import MDAnalysis
import numpy as np
import pytest
from kirkwood import COULOMB, born
from periodic_reference import SKEWED, WATER, waters, write_psf
from periodic_systems import GLYCINE, GLYCINE_XYZ, solvated_peptide, write_simulation
from reference import read_spheres, write_dcd
from training_files import mol2_text
from wrapped_systems import pqr_text, water_rows

# Hydrogens on N, C and O.
NAMES = ["N", "H1", "C", "H2", "O", "H3"]
XYZ = np.array([[0, 0, 0], [-1, 0, 0], [1.4, 0, 0], [1.8, -1, 0], [2, 1.3, 0], [3, 1.3, 0]])
CHARGES = [-0.5, 0.3, 0.2, 0.1, -0.6, 0.5]


@pytest.fixture
def pb(darkfield):
    return lambda *words: darkfield("run", "pb", *words, "-nogpu", "--json").json


@pytest.fixture
def refusal(darkfield):
    return lambda *words: darkfield("run", "pb", *words, "-nogpu", status=1).stderr


def write_pqr(path, names, xyz, charges, radii):
    rows = enumerate(zip(names, xyz, charges, radii, strict=True), 1)
    path.write_text(
        "".join(f"ATOM {i} {n} LIG 1 {x} {y} {z} {q} {r}\n" for i, (n, (x, y, z), q, r) in rows)
    )


@pytest.mark.parametrize(
    ("keys", "name", "radii"),
    [
        ([], "mbondi2", [1.55, 1.3, 1.7, 1.2, 1.5, 1.2]),
        (["radii=mbondi"], "mbondi", [1.55, 1.3, 1.7, 1.3, 1.5, 0.8]),
        (["radii=bondi", "element_radii=o:1.9"], "bondi", [1.55, 1.2, 1.7, 1.2, 1.9, 1.2]),
    ],
)
def test_standard_sets(pb, tmp_path, keys, name, radii):
    (tmp_path / "a.mol2").write_text(mol2_text(XYZ, CHARGES, [n[0] for n in NAMES], NAMES))
    write_pqr(tmp_path / "a.pqr", NAMES, XYZ, CHARGES, radii)
    standard, own = pb("a.mol2", *keys), pb("a.pqr")
    assert (standard["radii"], own["radii"]) == (name, "file")
    assert standard["solvation_energy"] == pytest.approx(own["solvation_energy"], rel=1e-6)


def test_a_set_replaces_a_files_radii_only_if_named(pb, tmp_path):
    write_pqr(tmp_path / "a.pqr", ["N"], [[0, 0, 0]], [1], [3])
    (tmp_path / "b.mol2").write_text(mol2_text(XYZ + 9, CHARGES, [n[0] for n in NAMES], NAMES))
    assert pb("a.pqr")["solvation_energy"] == pytest.approx(born(1, 3), rel=1e-3)
    assert pb("a.pqr", "radii=bondi")["solvation_energy"] == pytest.approx(born(1, 1.55), rel=1e-3)
    assert pb("a.pqr", "b.mol2")["radii"] == "file and mbondi2"


def prmtop(radii):
    sections = {"POINTERS": ("10I8", "       1"), "ATOM_NAME": ("20a4", "N")}
    sections |= {"CHARGE": ("5E16.8", "  1.82223000E+01"), "RADII": ("5E16.8", radii)}
    return "".join(f"%FLAG {k}\n%FORMAT({form})\n{v}\n" for k, (form, v) in sections.items())


def test_a_prmtops_radii(pb, refusal, tmp_path):
    write_dcd(tmp_path / "a.dcd", np.ones((1, 1, 3)))
    for text, name, radius in (
        ("  2.40000000E+00", "file", 2.4),
        ("  0.00000000E+00", "mbondi2", 1.55),
    ):
        (tmp_path / "a.prmtop").write_text(prmtop(text))
        report = pb("a.prmtop", "a.dcd")
        assert report["radii"] == name
        assert report["solvation_energy"] == pytest.approx(born(1, radius), rel=1e-3)
    for text, message in (" -1.0E+00", "a radius of -1"), (" 1.0 1.0", "RADII has 2 values"):
        (tmp_path / "a.prmtop").write_text(prmtop(text))
        assert message in refusal("a.prmtop", "a.dcd")


def test_a_solvated_amber_system(pb, real_data, tmp_path):
    files = [real_data(f"molecules/parmed_ala2_solv.{end}") for end in ("parm7", "rst7")]
    atoms = MDAnalysis.Universe(str(files[0]), str(files[1]), format="RESTRT").residues[:2].atoms
    radii = files[0].read_text().split("%FLAG RADII")[1].split()[1 : len(atoms) + 1]
    write_pqr(tmp_path / "dry.pqr", atoms.names, atoms.positions, atoms.charges, radii)
    report = pb(*files)
    assert (report["atoms"], report["radii"], report["boundary"]) == (len(atoms), "file", "open")
    assert report["solvation_energy"] == pytest.approx(pb("dry.pqr")["solvation_energy"], rel=1e-4)


def test_missing_radii_are_refused(pb, refusal, tmp_path):
    (tmp_path / "a.txt").write_text("0 0 0 1\n")
    assert "neither radii nor elements" in refusal("a.txt")
    write_pqr(tmp_path / "a.pqr", NAMES, XYZ, CHARGES, [0] * 6)
    assert "every radius is zero" in refusal("a.pqr")
    (tmp_path / "a.mol2").write_text(mol2_text(XYZ[:1], [2], ["Fe"], ["FE"]))
    assert "element_radii=Fe:" in refusal("a.mol2")
    assert "no radius" in refusal("a.mol2", "radii=file")
    energy = pb("a.mol2", "element_radii=Fe:1.9")["solvation_energy"]
    assert energy == pytest.approx(born(2, 1.9), rel=1e-3)


def test_a_charge_in_the_solvent_is_refused_with_its_frame(refusal, tmp_path):
    write_pqr(tmp_path / "a.pqr", ["C", "H"], XYZ[:2], [0.5, 0.5], [2, 0])
    write_dcd(tmp_path / "a.dcd", np.array([XYZ[:2], 2.5 * XYZ[:2]]))
    assert "frame 1" in refusal("a.pqr", "a.dcd", "check_order=0")


def test_a_refusal_names_the_files_atom(refusal, tmp_path):
    xyz = [[-9, 0, 0], [0, 0, 0], [6, 0, 0], [1, 0, 0], [12, 0, 0]]
    write_pqr(tmp_path / "a.pqr", ["S", "C", "N", "H", "O"], xyz, [0, 0, 0, 1, -1], [2, 2, 2, 0, 0])
    assert "atom 5 (O " in refusal("a.pqr", "select=not name S")
    in_complex = refusal("a.pqr", "select=not name S", "binding=name N O")
    assert "atom 5 (O " in in_complex and "alone" not in in_complex
    keys = ["a.pqr", "select=name C N H"]
    assert "in the partner alone: atom 4 (H " in refusal(*keys, "binding=name N H")
    assert "in the other partner alone: atom 4 (H " in refusal(*keys, "binding=name C")


def test_a_simulation_is_made_whole_and_loses_its_solvent(pb, refusal, tmp_path):
    system = solvated_peptide(tmp_path, frames=3)
    report = pb(*system.files, "spacing=1")
    assert (report["atoms"], report["solvent_atoms"]) == (15, len(system.q) - 15)
    assert report["boundary"] == "open"
    chosen = pb(*system.files, "spacing=1", "select=protein")
    assert report["solvation_energy"] == chosen["solvation_energy"]
    assert report["solvation_energy_std"] < 0.05 * abs(report["solvation_energy"])
    assert "explicit water" in refusal(*system.files, "select=all")


def test_a_bound_metal_stays(pb, tmp_path):
    calcium, potassium = ("CAL", {"CAL": 2}, []), ("POT", {"POT": 1}, [])
    ions = [[2.4, -3.1, 0.3], [2.4, -1.1, 2.6], [9, 4, 4]]
    xyz = np.vstack([GLYCINE_XYZ, ions, waters([[-3, 3, 3]], np.random.default_rng(0))]) + 6
    system = write_simulation(
        tmp_path, [GLYCINE, calcium, potassium, calcium, WATER], [xyz], [2 * SKEWED]
    )
    report = pb(*system.files, "element_radii=Ca:1.7")
    assert (report["atoms"], report["total_charge"]) == (6, 2)


def test_atoms_that_a_selection_has_dropped_leave_no_cavity(pb, tmp_path):
    ligand = ("LIG", {"C": 0}, [])
    write_psf(tmp_path / "a.psf", [("AMM", {"N": 1}, []), ligand, ligand])
    write_dcd(
        tmp_path / "a.dcd", np.array([[[0, 0, 0], [2.5, 0, 0], [0, x, 0]] for x in (2.5, 2.6)])
    )
    keys = ["select=within 1 of name N", "align=none", "check_order=0"]
    assert pb("a.psf", "a.dcd", *keys)["solvation_energy"] == pytest.approx(born(1, 1.55), rel=1e-3)


def test_a_membrane_is_refused(refusal, real_data):
    files = [real_data(f"periodic/membrane/ua.{end}") for end in ("tpr", "xtc")]
    assert "run on through the periodic cell" in refusal(*files)


def test_crystal_waters_stay_and_bulk_water_is_refused(pb, refusal, tmp_path):
    solute = [("C", "LIG", 1, 1.5 * np.array(at), 0.01) for at in np.ndindex(5, 5, 5)]
    on_surface = [[3 * x, 3 * y, z] for x, y in np.ndindex(3, 3) for z in (-3, 9)]
    (tmp_path / "crystal.pqr").write_text(pqr_text(solute + water_rows(on_surface)))
    assert pb("crystal.pqr", "spacing=1")["atoms"] == 125 + 3 * 18
    layers = [[3 * x, 3 * y, -3 * z - 3] for x, y, z in np.ndindex(3, 3, 4)]
    (tmp_path / "wet.pqr").write_text(pqr_text(solute + water_rows(layers)))
    assert "36 molecules of explicit water" in refusal("wet.pqr")
    assert pb("wet.pqr", "select=not water", "spacing=1")["atoms"] == 125


def test_partners_that_are_bonded_are_noted(darkfield, tmp_path):
    write_pqr(tmp_path / "a.pqr", NAMES, XYZ, CHARGES, [1.5] * 6)
    assert "partners are bonded" in darkfield("check", "pb", "a.pqr", "binding=name O H3").stderr


def test_placeholder_radii_are_refused(pb, refusal, tmp_path):
    write_pqr(tmp_path / "a.pqr", NAMES, XYZ, CHARGES, [1] * 6)
    assert "every radius is 1" in refusal("a.pqr")
    assert (
        pb("a.pqr", "radii=file")["solvation_energy"]
        < pb("a.pqr", "radii=bondi")["solvation_energy"]
    )


def test_a_written_solute_has_the_radii_of_the_solve(darkfield, pb, tmp_path):
    write_pqr(tmp_path / "a.pqr", NAMES, XYZ, CHARGES, [2] * 6)
    (tmp_path / "ions.cfg").write_text("[net]\n[atoms]\n[grid]\nspacing=1\n[pb]\n[ions]\ncount=1\n")
    darkfield("run", "ions.cfg", "a.pqr", "radii=mbondi", "solute=1", "-nogpu", "-o", "b.pqr")
    assert list(read_spheres(tmp_path / "b.pqr")[2][:6]) == [1.55, 1.3, 1.7, 1.3, 1.5, 0.8]


@pytest.mark.parametrize("names", [("subunit_A", "subunit_B"), ("the_receptor", "a_long_ligand")])
def test_a_partner_is_picked_by_its_files_whole_name(pb, tmp_path, names):
    for x, name in enumerate(names):
        write_pqr(tmp_path / f"{name}.pqr", ["C"], [[8 * x, 0, 0]], [1], [2])
    report = pb(*(f"{name}.pqr" for name in names), f"binding=segid {names[1]}", "pb.spacing=1")
    assert report["binding"]["coulomb"] == pytest.approx(COULOMB / 2 / 8)

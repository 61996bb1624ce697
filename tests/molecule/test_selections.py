"""Selections take the residues that they name, and keep the charges of groups."""

import numpy as np
import pytest
from periodic_reference import cell_key
from reference import KT_PER_E, write_dcd
from scipy.spatial import cKDTree
from wrapped_systems import IMAGES, pqr_text

# Residue, atom, x, y, charge, mass. A cap and two residues with unknown names, then a free ligand
# with a backbone's names, a water with an unknown name and an extra point, and an ion.
SYSTEM = [
    ("1 FOR", "CF", -1.4, 0, 0.25, 12.011),
    ("2 XAA", "N", 0, 0, -0.5, 14.007),
    ("2 XAA", "H", 0, 1, 0.25, 3.024),
    ("2 XAA", "CA", 1.4, 0, 0.125, 12.011),
    ("2 XAA", "HA", 1.4, 1, 0.5, 3.024),
    ("2 XAA", "C", 2.8, 0, 0.5, 12.011),
    ("3 XBB", "N", 4.2, 0, -0.5, 14.007),
    ("3 XBB", "CA", 5.6, 0, 0.125, 12.011),
    ("3 XBB", "C", 7, 0, 0.25, 12.011),
    ("4 LIG", "N", 0, 5, -2, 14.007),
    ("4 LIG", "CA", 1.4, 5, 0, 12.011),
    ("4 LIG", "C", 2.8, 5, 0, 12.011),
    ("5 AQ", "OW", 0, 9, 0, 15.999),
    ("5 AQ", "HW1", 0.76, 9.59, 0.5, 1.008),
    ("5 AQ", "HW2", -0.76, 9.59, 0.5, 1.008),
    ("5 AQ", "MW", 0, 9.15, -1, 0),
    ("6 SOD", "SOD", 9, 9, 1, 22.99),
]
BONDS = [1, 2, 2, 3, 2, 4, 4, 5, 4, 6, 6, 7, 7, 8, 8, 9, 10, 11, 11, 12, 13, 14, 13, 15, 14, 15]


@pytest.fixture(params=["pqr", "psf"])
def select(request, darkfield, tmp_path):
    pqr, psf = "", f"PSF\n{len(SYSTEM)} !NATOM\n"
    for residue, name, x, y, charge, mass in SYSTEM:
        number, residue_name = residue.split()
        pqr += f"ATOM 1 {name} {residue_name} {number} {x:.3f} {y:.3f} 0.000 {charge:.4f} 1.5\n"
        psf += f"1 A {residue} {name} T {charge:.4f} {mass:.4f} 0\n"
    (tmp_path / "a.pqr").write_text(pqr)
    (tmp_path / "a.psf").write_text(f"{psf}{len(BONDS) // 2} !NBOND\n{' '.join(map(str, BONDS))}\n")
    write_dcd(tmp_path / "a.dcd", [np.array([[*atom[2:4], 0] for atom in SYSTEM])])
    files = ["a.pqr"] if request.param == "pqr" else ["a.psf", "a.dcd"]
    command = "run", "probe", *files, "-nogpu"
    return lambda text, *keys, **options: darkfield(*command, f"select={text}", *keys, **options)


@pytest.mark.parametrize(
    ("text", "atoms", "charge", "merged"),
    [
        ("protein", 9, 1, 0),
        ("protein and not hydrogen", 7, 1, 2),
        ("backbone", 6, 0.75, 2),
        ("protein and name CA", 2, 0.25, 0),
        ("water", 4, 0, 0),
        ("not name H*", 13, 0, 4),
        ("element C N O", 11, -1, 5),
        ("not resname SOD CLA POT", 16, -1, 0),
    ],
)
def test_atoms_and_charge(select, text, atoms, charge, merged):
    report = select(text, "--json").json
    assert (report["atoms"], report["total_charge"]) == (atoms, charge)
    assert report.get("merged_charges", 0) == merged


def test_a_hydrogens_charge_goes_to_its_own_atom(select, tmp_path):
    (tmp_path / "p.txt").write_text("-3 0 0\n")
    arguments = ["resid 2 and not hydrogen", "points.file=p.txt"]
    expected = KT_PER_E * (-0.25 / 3 + 0.625 / 4.4 + 0.5 / 5.8)
    assert select(*arguments, "--json").json["potentials"] == pytest.approx([expected], rel=1e-5)
    assert "2 charges of hydrogens" in select(*arguments).stdout


@pytest.mark.parametrize(
    ("text", "status", "cause"),
    [
        ("water and element O", 1, "is zero once they have those of their hydrogens"),
        ("protein or resname LIGG", 2, "no residue is called 'LIGG'; did you mean 'LIG'?"),
        ("not resname NA", 2, "the file has 'SOD'"),
        ("not chain Q", 2, "no atom has the chain 'Q'"),
        ("resid 2 30", 2, "no residue has the number '30'"),
    ],
)
def test_refusals(select, text, status, cause):
    assert cause in select(text, status=status).stderr


def test_something_absent_may_be_excluded(select):
    some, every = (select(text, "--json").json for text in ("not (resname HEM or name EP)", "all"))
    assert some["potentials"] == every["potentials"]


def test_nucleic_follows_the_phosphates(darkfield, tmp_path):
    names = ["P", "O5'", "C5'", "C4'", "C3'", "O3'"]
    residues = [("DA", 0), ("5MC", 9), ("PSU", 18), ("ATP", 40)]
    text = "".join(
        f"ATOM 1 {name} {residue} {number} {x + 1.5 * i:.3f} 0.000 0.000 -0.125 1.5\n"
        for number, (residue, x) in enumerate(residues)
        for i, name in enumerate(names)
    )
    (tmp_path / "a.pqr").write_text(text + "ATOM 1 N9 ADE 9 0.000 9.000 0.000 1.000 1.5\n")
    assert darkfield("check", "probe", "a.pqr", "select=nucleic", "--json").json["atoms"] == 18


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("polymer", "known", "atoms", "renamed"),
    [
        ("protein", "ALA", "N CA C", "N1 CA1 C1"),
        ("nucleic", "DA", "P O5' C5' C4' C3' O3'", "P1 O5R C5R C4R C3R O3R"),
    ],
)
def test_renamed_backbones_in_a_chain(darkfield, tmp_path, polymer, known, atoms, renamed, order):
    chain = [(known, atoms), *[("CRO", renamed)] * 12, (known, atoms), *[("XYZ", renamed)] * 3]
    rows = [
        (name, residue, number)
        for number, (residue, names) in enumerate([*chain, ("LIG", renamed)], 1)
        for name in names.split()
    ]
    lines = [
        f"ATOM 1 {name} {residue} {number} {1.5 * i:.3f} {9 * (residue == 'LIG')} 0 -0.25 1.5\n"
        for i, (name, residue, number) in enumerate(rows)
    ]
    (tmp_path / "a.pqr").write_text("".join(lines[::order]))
    report = darkfield("run", "probe", "a.pqr", f"select={polymer}", "-nogpu", "--json").json
    count = len(chain) * len(atoms.split())
    assert (report["atoms"], report["total_charge"]) == (count, -0.25 * count)


def test_a_sugar_on_a_side_chain_is_not_protein(darkfield, tmp_path):
    atoms = [f"{name} ASN 1" for name in ("N", "CA", "CB", "CG", "ND2")] + ["C1 NAG 2", "O5 NAG 2"]
    lines = (f"ATOM 1 {atom} {1.4 * i:.3f} 0 0 -0.25 1.5\n" for i, atom in enumerate(atoms))
    (tmp_path / "a.pqr").write_text("".join(lines))
    assert darkfield("run", "probe", "a.pqr", "select=protein", "--json").json["atoms"] == 5


@pytest.mark.parametrize(
    ("text", "atoms"),
    [
        ("index 0", 1),
        ("index 9:11 16", 4),
        ("index 12 to 99", 5),
        ("ions", 1),
        ("same residue as name HA or index 16", 6),
        ("within 1.4 of index 1", 4),
        ("not within 4 of resname LIG", 11),
        ("(within 4.1 of resname LIG) and not resname LIG", 3),
    ],
)
def test_indices_residues_and_distances(select, text, atoms):
    assert select(text, "--json").json["atoms"] == atoms


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("within 5 of protein and water", "put it in parentheses"),
        ("within five of protein", "a distance in Å"),
        ("same chain as protein", "write 'same residue as'"),
        ("index 3 17", "no atom has the index '17'; they count from 0"),
        ("index -1", "not an index from 0"),
    ],
)
def test_refusals_of_indices_and_distances(select, text, cause):
    assert cause in select(text, status=2).stderr


@pytest.mark.parametrize("reach", [2, 7, 13])
def test_within_takes_the_nearest_image(darkfield, tmp_path, reach):
    cell = np.array([[30.0, 0, 0], [41, 28, 0], [-12, 9, 26]])
    xyz = np.random.default_rng(reach).uniform(-60, 60, (1500, 3))
    np.savetxt(tmp_path / "a.txt", np.column_stack([xyz, np.arange(1500) % 7 + 1]))
    centres = 40 if reach < 10 else 2
    images = xyz[:centres] + (IMAGES @ cell)[:, None]
    moved = xyz - ((xyz - xyz[0]) @ np.linalg.inv(cell)).round() @ cell
    images -= ((xyz[:centres] - xyz[0]) @ np.linalg.inv(cell)).round() @ cell
    near = cKDTree(images.reshape(-1, 3)).query(moved)[0] <= reach
    keys = cell_key(cell), f"select=within {reach} of index 0:{centres - 1}", "--json"
    report = darkfield("check", "probe", "a.txt", *keys).json
    assert report["atoms"] == near.sum() < 1500
    assert report["total_charge"] == (np.arange(1500) % 7 + 1)[near].sum()


def test_lipids_by_name_and_by_their_tails(darkfield, tmp_path):
    glycerol = [("C", 0, 0), ("O", -1.4, 0), ("O", 1.4, 0), ("O", 0, 1.4)]
    tails = [("C", side * (2.8 + 1.5 * i), 0) for side in (-1, 1) for i in range(12)]
    rows = [
        (f"{element}{i}", residue, number, (x, y, 9 * number), 0.125)
        for number, (residue, atoms) in enumerate(
            [("XYZ", glycerol + tails), ("FAT", glycerol + tails[:12]), ("DOPE", glycerol)]
        )
        for i, (element, x, y) in enumerate(atoms)
    ]
    (tmp_path / "a.pqr").write_text(pqr_text(rows))
    assert darkfield("check", "probe", "a.pqr", "select=lipid", "--json").json["atoms"] == 28 + 4

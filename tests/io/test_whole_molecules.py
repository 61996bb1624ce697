"""A molecule file is read whole, or refused."""

import numpy as np
import pytest
from reference import KT_PER_E


def pqr(name, residue, x, charge, record="ATOM", residue_name="LIG"):
    return f"{record} 1 {name} {residue_name} {residue} {x:.3f} 0.000 0.000 {charge:.4f} 1.5000\n"


def pair(shift=0.0, gap=4):
    return pqr("N1", 1, shift, 1) + pqr("O1", 1, shift + gap, -1)


def pdb(name, x, location=" ", residue=7, tail="  1.00 20.00"):
    return f"ATOM      1  {name:<3}{location}SER A{residue:4}    {x:8.3f}   0.000   0.000{tail}\n"


def pdbqt(name, x, charge, location=" ", kind="C"):
    return pdb(name, x, location, tail=f"  1.00  0.00    {charge:6.3f} {kind}")


def mol2(rows, bonds=()):
    header = f"@<TRIPOS>MOLECULE\nm\n{len(rows)} {len(bonds)}\nSMALL\nUSER_CHARGES\n"
    atoms = "".join(f"{n} {row}\n" for n, row in enumerate(rows, 1))
    pairs = "".join(f"{n} {a} {b} 1\n" for n, (a, b) in enumerate(bonds, 1))
    return f"{header}@<TRIPOS>ATOM\n{atoms}@<TRIPOS>BOND\n{pairs}"


def models(*texts):
    return "".join(f"MODEL {n}\n{text}ENDMDL\n" for n, text in enumerate(texts, 1))


def psf(*rows):
    return f"PSF\n\n{len(rows)} !NATOM\n" + "".join(f"1 A 7 SER {row} 0\n" for row in rows)


ION = pqr("CA", 2, 9, 2, "HETATM", "CA")
SALT = mol2(["NA 0 0 0 Na 1 NA 1.0"])
WATER = ["O 0 0 0 O.3 1 HOH -0.8", "H1 0.96 0 0 H 1 HOH 0.4", "H2 -0.24 0.93 0 H 1 HOH 0.4"]
HYDROXYL = pdbqt("CB", 0, 0.4) + pdbqt("OG", 1.4, -0.4, kind="OA")
SQUEEZED_PDB = "ATOM 1 N ALA 1 0 0 0 1.00 21.5\nATOM 2 CA ALA 1 1.4 0 0 1.00 20.1\n"
CHAIN_IN_NM = "".join(pqr(f"{'CN'[i % 2]}{i}", 1, 0.14 * i, 0.1) for i in range(9))

# A serine whose OG has two alternate locations.
SERINE = [("CB", 0, 0.5, "SER"), ("OG", 1.4, -0.4, "ASER"), ("OG", -1.4, -0.4, "BSER")]
SERINE_PQR = "".join(pqr(name, 7, x, q, residue_name=residue) for name, x, q, residue in SERINE)
SERINE_PDBQT = pdbqt("CB", 0, 0.5) + pdbqt("OG", 1.4, -0.4, "A") + pdbqt("OG", -1.4, -0.3, "B")
SERINE_MOL2 = mol2(["CB 0 0 0 C.3 7 SER 0.4", *(f"OG {x} 0 0 O.3 7 SER -0.4" for x in (1.4, -1.4))])


@pytest.fixture
def probe(darkfield, tmp_path):
    def run(name, text, *keys, status=0):
        (tmp_path / name).write_text(text)
        return darkfield("run", "probe", name, *keys, "-nogpu", "--json", status=status)

    return run


WHOLE = {
    "END with no newline": ("a.pqr", pair() + "TER\nEND" + ION, 3, 2),
    "END, then a remark": ("a.pqr", pair() + "ENDREMARK 1.0 2.0 3.0 4.0\n" + ION, 3, 2),
    "TER with no newline": ("a.pqr", pair() + "TER" + ION, 3, 2),
    "after END": ("a.pqr", pair() + "END\n\ufeff  " + ION, 3, 2),
    "commented out": ("a.pqr", pair() + "#" + ION + "REMARK " + ION, 2, 0),
    "a dimer": ("a.pqr", pair() + "TER\n" + pair(9), 4, 0),
    "frames": ("a.pqr", pair() + "END\n" + pair(0.1) + "END\n", 2, 0),
    "locations in names": ("a.pqr", SERINE_PQR, 2, 0.1),
    "locations": ("a.pdbqt", SERINE_PDBQT, 2, 0.1),
    "ligands' poses": ("a.pdbqt", 2 * (HYDROXYL + "TORSDOF 0\n"), 2, 0),
}


@pytest.mark.parametrize("case", WHOLE)
def test_each_atom_counts_once(probe, case):
    name, text, atoms, charge = WHOLE[case]
    report = probe(name, text).json
    assert (report["atoms"], report["total_charge"]) == (atoms, pytest.approx(charge))


REFUSED = {
    "misspelt": ("a.pqr", pair() + pqr("C", 2, 9, 1, "ATAM"), "a.pqr:3: 'ATAM"),
    "lower case": ("a.pdbqt", HYDROXYL + pdbqt("N", 5, 1).lower(), "a.pdbqt:3: 'atom"),
    "no-break spaces": ("a.pqr", pair() + ION.replace(" ", "\xa0"), "a.pqr:3: the line has no-b"),
    "after a remark": ("a.pqr", pair() + "REMARK end" + ION, "a.pqr:3: an atom's record starts"),
    "after an atom": ("a.pqr", pair().strip() + ION, "a.pqr:2: "),
    "two in columns": ("a.pdbqt", HYDROXYL.replace("\n", "", 1), "a.pdbqt:1: an atom's record"),
    "cut in a name": ("a.pqr", pair() + "HETA", "a.pqr:3: too few fields"),
    "cut in a number": ("a.pqr", (pair() + pqr("O2", 1, 8, -1))[:-3], "a.pqr:3: the file seems"),
    "unmarked frames": ("a.pqr", pair() + pair(1.1), "atom 3 (N1 of LIG 1) repeats atom 1"),
    "frame or molecule": ("a.pqr", pair() + "END\n" + pair(9), "a.pqr:4: the atoms from line 1"),
    "recharged frames": ("a.pqr", pair() + "END\n" + pair().replace(" 1.0", " 0.5"), "come again"),
    "different models": ("a.pqr", models(pair(), ION), "molecule=N, from 0 to 1"),
    "library": ("a.mol2", mol2(WATER) + SALT, "a.mol2:11: the file holds 2 molecules"),
    "joined in a line": ("a.mol2", mol2(WATER, [(1, 2)]).strip() + SALT, "a second list of atoms"),
    "unmarked locations": ("a.mol2", SERINE_MOL2, "atom 3 (OG of SER 7) repeats atom 2"),
    "atom among bonds": ("a.mol2", mol2(WATER) + "4 K 5.0 0.0 0.0 K 2 K 1.0\n", "may be an atom"),
    "cut in bonds": ("a.mol2", mol2(WATER, [(1, 2), (1, 3)])[:-8], "claims 2 bonds"),
    "stray in MOL2": ("a.mol2", mol2([row.replace("HOH", "HOH 1") for row in WATER]), "both '1'"),
    "stray in PDBQT": ("a.pdbqt", pdbqt("CB", 0, 1, kind="-0.400 C"), "expected the charge"),
    "stray in PSF": ("a.psf", psf("CB 1 22 0.05 12.011"), "a.psf:4: expected serial"),
    "squeezed PDB": ("a.pqr", SQUEEZED_PDB, "occupancies"),
    "masses": ("a.txt", "x y z q\n0 0 0 15.999\n1 0 0 1.008\n", "the mass of an element"),
    "occupancies": ("a.pqr", pdb("N", 0) + pdb("CA", 1.5), "a.pqr:1: this looks like a PDB"),
    "PDB after PQR": ("a.pqr", pair() + pdb("ZN", 9), "a.pqr:3: this looks like a PDB"),
    "zeros": ("a.txt", "0 0 0 0\n1 0 0 0\n", "a.txt: every charge is zero"),
    "AMOEBA": ("a.prmtop", "%FLAG AMOEBA_FORCEFIELD\n", "a.prmtop:1: this is an AMOEBA"),
    "nm": ("a.pqr", CHAIN_IN_NM, "seem to be in nm"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_name_their_cause(probe, case):
    name, text, cause = REFUSED[case]
    assert cause in probe(name, text, status=1).stderr


def test_frames_and_molecule_choose_among_poses(probe):
    poses = models(pair(gap=2), pair(gap=4))
    first = probe("a.pqr", poses)
    assert first.json["energy"] == pytest.approx(-KT_PER_E / 2) and "frames=" in first.stderr
    for key, factor in [("frames=1", 1 / 4), ("molecule=1", 1 / 4), ("frames=:", 3 / 8)]:
        result = probe("a.pqr", poses, key)
        assert result.json["energy"] == pytest.approx(-KT_PER_E * factor) and result.stderr == ""
    assert "picks none of its 2" in probe("a.pqr", poses, "molecule=2", status=1).stderr
    recharged = models(pair(), pair().replace("1.0000", "0.9000"))
    assert "other charges" in probe("a.pqr", recharged, "frames=1", status=1).stderr


@pytest.mark.parametrize(
    ("key", "atoms"), [("molecule=0", 3), ("molecule=1", 1), ("molecule=all", 4)]
)
def test_molecule_chooses_from_a_library(probe, key, atoms):
    assert probe("a.mol2", mol2(WATER) + SALT.replace("NA 0", "NA 5"), key).json["atoms"] == atoms


def test_chains_that_touch_are_one_oligomer(probe):
    def chain(start):
        return "".join(pqr("CA", i, start + 3.8 * i, 0.5, residue_name="GLY") for i in range(100))

    assert probe("a.pqr", chain(0) + "END\n" + chain(380) + "END\n").json["atoms"] == 200


def test_coordinates_take_the_first_location_and_points_take_all(probe, tmp_path):
    rows = [("CB", 0, "."), ("OG", 2, "A"), ("OG", -1, "B")]
    tags = ("label_atom_id", "label_alt_id", "Cartn_x", "Cartn_y", "Cartn_z")
    cif = "data_a\nloop_\n" + "".join(f"_atom_site.{tag}\n" for tag in tags)
    cif += "".join(f"{name} {letter} {x} 0 0\n" for name, x, letter in rows)
    (tmp_path / "b.cif").write_text(cif)
    (tmp_path / "b.pdb").write_text("".join(pdb(n, x, c.replace(".", " ")) for n, x, c in rows))
    for name in ("b.pdb", "b.cif"):
        result = probe("a.psf", psf("CB C 1.0 12.011", "OG O -1.0 15.999"), name)
        assert result.json["energy"] == pytest.approx(-KT_PER_E / 2)
        assert "first alternate location" in result.stderr
        assert probe("a.pqr", ION, f"points.file={name}").json["points"] == 3
    (tmp_path / "b.cif").write_text(2 * cif)
    assert "a second _atom_site" in probe("a.pqr", ION, "points.file=b.cif", status=1).stderr


def test_joined_pdb_files_are_one_frame(probe, tmp_path):
    (tmp_path / "b.pdb").write_text(pdb("N", 0) + pdb("CA", 1) + "END" + pdb("K", 5, residue=8))
    potentials = probe("a.pqr", ION, "points.file=b.pdb").json["potentials"]
    assert potentials == pytest.approx(2 * KT_PER_E / np.array([9, 8, 4]))


def test_types_that_name_no_element(darkfield, tmp_path):
    atoms = {"C1 opls_135": 6, "O2 Os": 8, "H3 Ho": 1, "N4 NA": 7, "C5 CG2R61": 6, "A6 opls_9": 0}
    atoms |= {"C7 135": 6, "FE fe": 26, "X9 cl": 17, "C10 ca": 6}
    rows = [f"{atom.replace(' ', f' {2 * i} 0 0 ')} 1 LIG 0.1" for i, atom in enumerate(atoms)]
    (tmp_path / "a.mol2").write_text(mol2(rows))
    darkfield("run", "potential", "a.mol2", "size=2", "-nogpu", "-o", "m.cube")
    lines = (tmp_path / "m.cube").read_text().splitlines()[6 : 6 + len(atoms)]
    assert [int(line.split()[0]) for line in lines] == list(atoms.values())

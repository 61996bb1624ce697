"""Probes on atoms and bonds: their values, time series, exclusions and shares of residues."""

import csv

import numpy as np
import pytest
from periodic_reference import SKEWED, VOLTS, ewald, nearest_image, nearest_shares
from periodic_systems import GLYCINE, GLYCINE_XYZ, solvated_peptide, write_simulation
from reference import read_pqr, relative_error

BOND = "bond=resid 2 and name C O"
CARBON, OXYGEN = 9, 8
NAME = "A:GLY2:C->A:GLY2:O"


@pytest.fixture
def run(tmp_path):
    return solvated_peptide(tmp_path)


@pytest.fixture
def probe(darkfield, run):
    def command(*words, **more):
        return darkfield("run", "probe", *run.files, "tolerance=1e-5", *words, "-nogpu", **more)

    return command


def read_rows(path):
    with open(path, encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return header, np.array(rows)


def bond_fields(run, left_out):
    """In MV/cm, for each frame: the whole field along C->O, and each atom's nearest image's."""
    totals, shares = [], []
    for xyz, cell in zip(run.frames, run.cells, strict=True):
        line = nearest_image(xyz[OXYGEN] - xyz[CARBON], cell)
        middle, along = [xyz[CARBON] + line / 2], 100 * VOLTS * line / np.linalg.norm(line)
        near = nearest_shares(xyz, run.q, cell, middle)[0, :, 1:] @ along
        totals.append(ewald(xyz, run.q, cell, middle)[0, 1:] @ along - near[left_out].sum())
        shares.append(near * ~left_out)
    return np.array(totals), np.array(shares)


def left_out_by(run, *kinds):
    return np.any([run.excluded(kind)[[CARBON, OXYGEN]] for kind in kinds], axis=(0, 1))


@pytest.mark.parametrize(
    ("exclude", "method"),
    [(kind, "method=auto") for kind in ("auto", "none", "bonded", "residue", "molecule")]
    + [("auto", "method=fast"), ("molecule", "method=fast")],
)
def test_the_field_along_a_bond_that_crosses_a_face(probe, run, tmp_path, exclude, method):
    assert np.linalg.norm(run.frames[:, CARBON] - run.frames[:, OXYGEN], axis=1).max() > 10
    report = probe(BOND, "units=MV/cm", f"exclude={exclude}", method, "-o", "f.csv", "--json").json
    kinds = ["bonded", "residue"] if exclude == "auto" else [exclude]
    expected, _ = bond_fields(run, left_out_by(run, *kinds))
    header, rows = read_rows(tmp_path / "f.csv")
    assert header == ["frame", "time", f"field {NAME} (MV/cm)"]
    assert list(rows[:, 0]) == list("01234")
    assert rows[:, 2].astype(float) == pytest.approx(expected, abs=0.02)
    (bond,) = report["bonds"]
    assert [bond["field"], bond["field_std"]] == pytest.approx(
        [expected.mean(), expected.std()], abs=0.02
    )
    assert (report["units"], report["field_units"]) == ("V", "MV/cm")


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("resid 2 and name O C", -1),
        ("index 9 8", 1),
        ("resid 2 to 2 and name 'C' \"O\"", 1),
        ("resid 2 and name c o* and not hydrogen", 1),
        ("resid 2 and name C → resid 2 and name O", 1),
        ("(resid 2 and name C) or (resid 2 and name O)", 1),
        ("resid 2 and name C -> resid 2 and name O", 1),
        ("resid 2 and name O->resid 2 and name C", -1),
    ],
)
def test_a_bond_runs_as_it_is_written(probe, run, text, sign):
    (bond,) = probe(f"bond={text}", "units=MV/cm", "frames=0", "--json").json["bonds"]
    expected = bond_fields(run, left_out_by(run, "bonded", "residue"))[0][0]
    assert bond["field"] == pytest.approx(sign * expected, abs=0.02)
    assert bond["name"] == "->".join(NAME.split("->")[::sign])


@pytest.mark.parametrize(
    ("length", "others", "exclude"), [(20, 1, "auto"), (20, 0, "bonded"), (200, 1, "bonded")]
)
def test_a_bond_keeps_its_environment_in_a_file_without_residues(
    darkfield, tmp_path, length, others, exclude
):
    """A LAMMPS molecule is left out if it is a small one among others."""
    i = np.arange(length + others)
    xyz = np.column_stack([1.25 * i, 0.8 * (i % 2), 5 * (i == length)])
    q = np.random.default_rng(0).uniform(-0.5, 0.5, len(i)).round(3)
    lines = ["chain", f"{len(i)} atoms", f"{length - 1} bonds", "1 atom types", "Atoms # full"]
    lines += [
        f"{n + 1} {1 + (n == length)} 1 {q[n]} {x} {y} {z}" for n, (x, y, z) in enumerate(xyz)
    ]
    lines += ["Bonds", *(f"{n} 1 {n} {n + 1}" for n in range(1, length))]
    (tmp_path / "a.data").write_text("\n".join(lines) + "\n")
    report = darkfield("run", "probe", "a.data", "bond=index 10 9", "units=V", "--json").json
    felt = i >= length if exclude == "auto" else (i < 6) | (i > 13)
    field = nearest_shares(xyz[felt], q[felt], None, [xyz[9:11].mean(0)])[0, :, 1:].sum(0)
    line = xyz[9] - xyz[10]
    (bond,) = report["bonds"]
    assert (report["exclude"], bond["name"]) == (exclude, "index 10->index 9")
    assert bond["field"] == pytest.approx(VOLTS * field @ line / np.linalg.norm(line), rel=1e-3)


def test_a_residues_name_and_number_stay_apart(probe):
    (bond,) = probe("bond=resid 7 and name OH2 H1", "frames=0", "--json").json["bonds"]
    assert bond["name"] == "A:TIP3_7:OH2->A:TIP3_7:H1"


def test_a_residue_with_half_of_a_bond_is_skipped(probe):
    result = probe("bond=name C O and not index 3", "frames=0", "--json")
    assert [bond["name"][:6] for bond in result.json["bonds"]] == ["A:GLY2", "A:GLY3"]
    assert "skipped 1 residue" in result.stderr


def test_units_of_a_field(probe):
    def field(units):
        return probe(BOND, f"units={units}", "frames=0", "--json").json["bonds"][0]["field"]

    volts = field("V/Å")
    for units, factor in ("V/nm", 10), ("V/m", 1e10), ("au", 1 / 51.4220675), ("V", 1):
        assert field(units) == pytest.approx(factor * volts, rel=1e-4)


def test_several_bonds_and_their_other_outputs(probe, run, tmp_path):
    outputs = ["f.csv", "mean:m.csv", "m.npy", "std:s.npy", "f.png", "at%d.csv"]
    keys = "bond=protein and name C O", "frames=1::2", "units=MV/cm"
    summary = probe(*keys, *(f"-o{name}" for name in outputs)).stdout
    assert NAME in summary and "standard deviation" in summary and "own residue" in summary
    header, rows = read_rows(tmp_path / "f.csv")
    series = rows[:, 2:].astype(float)
    assert list(rows[:, 0]) == ["1", "3"] and series.shape == (2, 3) and NAME in header[3]
    expected = bond_fields(run, left_out_by(run, "bonded", "residue"))[0][1::2]
    assert series[:, 1] == pytest.approx(expected, abs=0.02)
    assert np.load(tmp_path / "m.npy") == pytest.approx(series.mean(0), abs=1e-4)
    assert np.load(tmp_path / "s.npy") == pytest.approx(series.std(0), abs=1e-4)
    for name, values in ("m.csv", series.mean(0)), ("at1.csv", series[1]):
        header, rows = read_rows(tmp_path / name)
        assert header[-1] == "field_along" and rows[1, header.index("bond")] == NAME
        assert rows[:, -1].astype(float) == pytest.approx(values, abs=1e-4)


@pytest.mark.parametrize("smearing", [0, 0.8])
def test_probes_ride_on_atoms_whether_or_not_those_count(probe, run, tmp_path, smearing):
    keys = "select=not resid 1", "points.select=name CA", "boundary=periodic", "units=V"
    probe(*keys, f"smearing={smearing}", "-o", "p.csv", "-o", "mean:m.csv")
    atoms, q = [2, 7, 12], run.q * (run.residues != 1)
    frames = zip(run.frames, run.cells, strict=True)
    expected = VOLTS * np.array([ewald(xyz, q, c, xyz[atoms], smearing) for xyz, c in frames])
    header, rows = read_rows(tmp_path / "p.csv")
    assert header[2:4] == ["potential A:GLY1:CA (V)", "field_x A:GLY1:CA (V/Å)"]
    assert relative_error(rows[:, 2:].astype(float).reshape(5, 3, 4), expected) < 1e-4
    _, means = read_rows(tmp_path / "m.csv")
    assert means[:, :3].astype(float) == pytest.approx(run.frames[0, atoms], abs=1e-6)
    assert relative_error(means[:, [3, -3, -2, -1]].astype(float), expected.mean(0)) < 1e-4


def test_a_ligand_that_does_not_count_stays_by_its_protein(darkfield, tmp_path):
    ligand = ("LIG", {"C": 0.5, "O": -0.5}, ["C O"])
    xyz = np.vstack([GLYCINE_XYZ, [[5, 3, 0], [6.2, 3, 0]]])
    frames = [xyz + np.array([x, 9, 9]) for x in range(34, 46)]
    run = write_simulation(tmp_path, [GLYCINE, ligand], frames, [3 * SKEWED] * len(frames))
    keys = "select=resid 1", "bond=resname LIG", "units=V/Å", "-nogpu", "--json"
    (bond,) = darkfield("run", "probe", *run.files, *keys).json["bonds"]
    expected = VOLTS * nearest_shares(xyz[:5], run.q[:5], None, [xyz[5:].mean(0)])[0, :, 1].sum()
    assert [bond["field"], bond["field_std"]] == pytest.approx([expected, 0], abs=1e-5)


@pytest.mark.parametrize("targets", [[], ["points.select=all"]])
@pytest.mark.parametrize(("exclude", "share"), [("none", 1), ("residue", 0)])
def test_smeared_atoms_in_one_place(darkfield, tmp_path, targets, exclude, share):
    (tmp_path / "a.pqr").write_text("ATOM 1 O LIG 1 0 0 0 1 1\nATOM 2 DO LIG 1 0 0 0 -2 1\n")
    keys = "smearing=1", f"exclude={exclude}", "units=V", "-nogpu", "--json"
    got = darkfield("run", "probe", "a.pqr", *targets, *keys).json["potentials"]
    assert got == pytest.approx(share * VOLTS * np.sqrt(2 / np.pi) * np.array([-2, 1]), rel=1e-5)


@pytest.mark.parametrize("targets", [[], ["points.select=index 1"]])
def test_a_smeared_atom_on_the_image_of_another(darkfield, tmp_path, targets):
    xyz, q, cell = np.array([[2.0, 1, 1], [10, 1, 1], [5, 4, 3]]), [1, -2, 1], 8 * np.eye(3)
    np.save(tmp_path / "a.npy", np.column_stack([xyz, q]))
    keys = "cell=8,8,8", "smearing=1", "units=V", "-nogpu", "--json"
    got = darkfield("run", "probe", "a.npy", *targets, *keys).json["potentials"]
    expected = ewald(xyz, q, cell, xyz, 1)[1, 0] + np.sqrt(2 / np.pi)
    assert got[0 if targets else 1] == pytest.approx(VOLTS * expected, rel=1e-4)


def test_the_shares_of_residues_sum_to_the_total(probe, run, tmp_path):
    probe(BOND, "units=MV/cm", "exclude=residue", "-o", "residues:r.csv")
    totals, shares = bond_fields(run, left_out_by(run, "residue"))
    header, rows = read_rows(tmp_path / "r.csv")
    assert header == ["resname", "resid", "chain", f"field {NAME} (MV/cm)"]
    assert list(rows[:, 0]) == ["GLY", "GLY", "GLY", "water", "ions", "images"]
    got = rows[:, 3].astype(float)
    by_residue = np.bincount(run.residues, shares.mean(axis=0))
    assert got[[0, 1, 2, 4]] == pytest.approx(by_residue[1:5], abs=1e-3)
    assert got.sum() == pytest.approx(totals.mean(), abs=0.02)


def test_without_a_cell_the_residues_are_all_there_is(darkfield, small_pqr, tmp_path):
    np.savetxt(tmp_path / "p.txt", read_pqr(small_pqr)[0].max(axis=0)[None])
    keys = "dielectric=4", "ionic_strength=0.1", "-o", "residues:r.csv", "--json"
    report = darkfield("run", "probe", small_pqr, "p.txt", *keys).json
    _, rows = read_rows(tmp_path / "r.csv")
    assert "images" not in rows[:, 0]
    expected = [*report["potentials"], *report["fields"][0]]
    assert relative_error(rows[:, 3:].astype(float).sum(axis=0), np.array(expected)) < 1e-4


def test_shared_frames_give_one_series(probe, shared, run, tmp_path):
    probe(BOND, "-o", "f1.csv", "-o", "residues:r1.csv")
    keys = BOND, "tolerance=1e-5", "-o", "f2.csv", "-o", "residues:r2.csv"
    shared("run", "probe", *run.files, *keys)
    for name, labels in ("f", 2), ("r", 3):
        one, two = (read_rows(tmp_path / f"{name}{i}.csv")[1] for i in (1, 2))
        assert (one[:, :labels] == two[:, :labels]).all()
        assert two[:, -1].astype(float) == pytest.approx(one[:, -1].astype(float), abs=0.02)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["bond=name CA"], "matches 3 atoms, and a bond needs two"),
        (["bond=name CA -> resid 1 and name C"], "3 atoms before the arrow and 1 after"),
        (["bond=index 3 -> index 3"], "no direction"),
        (["points.select=name XX"], "matches no atom"),
        ([BOND, "points.select=name CA"], "not both"),
        ([BOND, "field=0"], "field=0 leaves out"),
        ([BOND, "-o", "forces:f.npy"], "cannot write"),
    ],
)
def test_refusals(probe, words, message):
    result = probe(*words, status=None)
    assert result.returncode in (1, 2) and message in result.stderr

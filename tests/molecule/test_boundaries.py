"""boundary=auto tells a system that fills its cell from a solute."""

import numpy as np
import pytest
from periodic_reference import cell_key
from reference import read_pqr, write_dcd
from wrapped_systems import placed, pqr_text, water_rows, water_sites, wrapped

CELL = np.array([[44.0, 0, 0], [6, 40, 0], [-4, 8, 46]])
CENTRE = CELL.sum(axis=0) / 2


@pytest.fixture
def check(darkfield, tmp_path):
    """Checks a PQR file with a DCD of its atoms, each wrapped into the cell."""

    def run(text, *keys, cell=CELL, **options):
        (tmp_path / "a.pqr").write_text(text)
        xyz = np.array([line.split()[-5:-2] for line in text.splitlines()], float)
        write_dcd(tmp_path / "a.dcd", [wrapped(xyz, cell)], [cell])
        return darkfield("check", "probe", "a.pqr", "a.dcd", *keys, "--json", **options)

    return run


@pytest.fixture
def helices(small_pqr):
    """Their lines, and each site of water with its distance from them."""
    lines = [line for line in small_pqr.read_text().splitlines(True) if line.startswith("ATOM")]
    xyz = read_pqr(small_pqr)[0]
    sites = water_sites(CELL) - CENTRE + (xyz.min(0) + xyz.max(0)) / 2
    return "".join(lines), sites, np.linalg.norm(sites[:, None] - xyz, axis=2).min(axis=1)


@pytest.mark.parametrize(
    ("select", "boundary"),
    [
        ("all", "periodic"),
        ("water", "periodic"),
        ("name O H1 and water", "periodic"),
        ("not within 6 of protein", "periodic"),
        ("protein", "open"),
        ("name CA", "open"),
        ("protein and within 4 of water", "open"),
        ("same residue as within 7 of protein", "open"),
        ("water and same residue as within 5 of protein", "open"),
        ("same residue as within 6 of resid 1000", "open"),
    ],
)
def test_a_solvated_protein(check, helices, select, boundary):
    protein, sites, distances = helices
    text = protein + pqr_text(water_rows(sites[distances > 2.8]))
    report = check(text, f"select={select}").json
    assert report["boundary"] == boundary
    assert np.allclose(report["cell"], CELL)


def test_a_protein_alone_or_in_its_shell_is_open(check, helices):
    protein, sites, distances = helices
    assert check(protein).json["boundary"] == "open"
    shell = pqr_text(water_rows(sites[(distances > 2.8) & (distances < 8)]))
    assert check(protein + shell).json["boundary"] == "open"
    xyz = np.array([line.split()[-5:-2] for line in protein.splitlines()], float)
    assert check(protein, cell=np.diag(np.ptp(xyz, axis=0) + 2)).json["boundary"] == "open"


def test_a_large_protein_in_a_thin_membrane(check, helices):
    protein, sites, distances = helices
    layer = sites[(np.abs(sites[:, 2] - np.median(sites[:, 2])) < 1.6) & (distances > 3)]
    rows = [("C1", "OIL", 100 + i, site, 0) for i, site in enumerate(layer)]
    assert len(rows) < protein.count("\n")
    assert check(protein + pqr_text(rows)).json["boundary"] == "periodic"


def test_water_as_a_droplet_a_film_a_thread_and_a_gas(check):
    sites = water_sites(CELL)
    fractions = sites @ np.linalg.inv(CELL)
    for oxygens, boundary in [
        (sites[np.linalg.norm(sites - CENTRE, axis=1) < 15] - CENTRE, "open"),
        (sites[fractions[:, 2] < 0.15], "periodic"),
        (sites[(fractions[:, 1:] < 0.3).all(axis=1)], "periodic"),
        (np.random.default_rng(0).permutation(sites)[:30], "periodic"),
        (sites[:1], "open"),
    ]:
        assert check(pqr_text(water_rows(oxygens))).json["boundary"] == boundary


def test_a_small_solute_in_a_small_box_of_water(check):
    cell = 13 * np.eye(3)
    rows = [("C1", "LIG", 1, (0, 0, 0), 0.2), ("O1", "LIG", 1, (0.7, 0.7, 0.7), -0.2)]
    text = pqr_text(rows + water_rows(water_sites(cell)[1:]))
    assert check(text, cell=cell).json["boundary"] == "periodic"
    assert check(text, "select=resname LIG", cell=cell).json["boundary"] == "open"


@pytest.mark.parametrize(("length", "boundary"), [(30, "periodic"), (45, "open")])
def test_a_chain_that_is_bonded_to_its_image(check, length, boundary):
    rows = [(f"C{i}", "PE", 1, (1.5 * i, 3, 3), 0.1 * (-1) ** i) for i in range(20)]
    assert check(pqr_text(rows), cell=np.diag([length, 40, 40])).json["boundary"] == boundary


def test_beads_and_salt(check):
    sites = water_sites(CELL, 5.2)
    film = sites[sites[:, 2] < 12]
    beads = [("Q1", "BEA", i, site, (-1) ** i) for i, site in enumerate(film)]
    assert check(pqr_text(beads)).json["boundary"] == "periodic"
    salt = [
        (*[("NA", "CL")[sum(at) % 2]] * 2, i, 2.82 * np.array(at), (-1) ** sum(at))
        for i, at in enumerate(np.ndindex(2, 2, 2))
    ]
    assert check(pqr_text(salt), cell=5.64 * np.eye(3)).json["boundary"] == "periodic"
    assert check(pqr_text(salt), cell=30 * np.eye(3)).json["boundary"] == "open"


def test_a_crystal_structure_is_open_and_stays_as_it_is(darkfield, small_pqr, tmp_path):
    xyz = read_pqr(small_pqr)[0]
    lines = [line.split() for line in small_pqr.read_text().splitlines() if line[:4] == "ATOM"]
    xyz[[line[4] == "B" for line in lines]] += [30, 0, 0]
    atoms = "".join(
        f"ATOM      1 {line[2]:<4} {line[3]} {line[4]}{line[5]:>4}    {x:8.3f}{y:8.3f}{z:8.3f}\n"
        for line, (x, y, z) in zip(lines, xyz, strict=True)
    )
    cryst1 = "CRYST1   30.000   25.000   40.000  90.00  90.00  90.00 P 21 21 21    4\n"
    (tmp_path / "a.pdb").write_text(cryst1 + atoms)
    report, frames = placed(darkfield, tmp_path, small_pqr, "a.pdb")
    assert report["boundary"] == "open" and np.allclose(frames[0], xyz, atol=1e-3)


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("50,60,70", np.diag([50, 60, 70])),
        ("50 60 70 90 90 60", [[50, 0, 0], [30, 30 * 3**0.5, 0], [0, 0, 70]]),
        ("0,50,0,50,0,0,-9,0,70", [[0, 50, 0], [50, 0, 0], [-9, 0, 70]]),
    ],
)
def test_cell_declares_a_periodic_system(darkfield, small_pqr, text, edges):
    command = "check", "probe", small_pqr, f"cell={text}", "--json"
    report = darkfield(*command).json
    assert report["boundary"] == "periodic" and np.allclose(report["cell"], edges)
    assert darkfield(*command, "select=protein").json["boundary"] == "open"


def test_cell_none_ignores_the_files(check):
    report = check(pqr_text(water_rows(water_sites(CELL)[:1] + 5)), "cell=none").json
    assert report["boundary"] == "open" and "cell" not in report


@pytest.mark.parametrize(
    ("key", "status", "cause"),
    [
        ("boundary=periodic", 1, "no cell, and boundary=periodic needs one; give it as cell="),
        ("cell=50,50", 2, "not 2 numbers"),
        ("cell=50,x,50", 2, "not 'x'"),
        ("cell=50,0,50", 2, "above 0"),
        ("cell=50,50,50,1.57,1.57,1.57", 2, "in degrees"),
        ("cell=50,50,50,30,30,90", 2, "angles make no cell"),
        ("cell=1,0,0,2,0,0,0,0,1", 2, "edges make no cell"),
        ("cell=5,5,5", 2, "not in nm"),
    ],
)
def test_refusals(darkfield, small_pqr, key, status, cause):
    assert cause in darkfield("check", "probe", small_pqr, key, status=status).stderr


def test_a_frame_that_loses_its_cell(darkfield, small_pqr, tmp_path):
    xyz = read_pqr(small_pqr)[0]
    write_dcd(tmp_path / "a.dcd", [xyz], [CELL])
    write_dcd(tmp_path / "b.dcd", [xyz])
    command = "run", "probe", small_pqr, "a.dcd", "b.dcd", "boundary=periodic", "-nogpu"
    assert "frame 1 has no cell" in darkfield(*command, status=1).stderr
    darkfield(*command, cell_key(CELL))


@pytest.mark.parametrize(
    ("files", "select", "atoms", "boundary"),
    [
        ("gromacs/adk_oplsaa.tpr", "all", 47681, "periodic"),
        ("gromacs/adk_oplsaa.tpr", "not water", 3345, "open"),
        ("gromacs/adk_oplsaa.tpr", "not (protein or ions)", 44336, "periodic"),
        ("membrane/ua.tpr", "lipid", 6734, "periodic"),
        ("membrane/ua.tpr", "ions", 186, "periodic"),
        ("amber/tz2.truncoct.parm7.gz amber/tz2.truncoct.nc", "protein", 220, "open"),
        ("charmm/tip125_tric_C36.psf charmm/tip125_tric_C36.dcd", "water", 375, "periodic"),
        ("lammps/ifabp_apo_100mM.data.gz", "protein", 2113, "open"),
        ("lammps/ifabp_apo_100mM.data.gz", "water or ions", 10308, "periodic"),
    ],
)
def test_real_simulations(darkfield, real_data, files, select, atoms, boundary):
    paths = [real_data(f"periodic/{name}") for name in files.split()]
    report = darkfield("check", "probe", *paths, f"select={select}", "--json").json
    assert (report["atoms"], report["boundary"]) == (atoms, boundary)


@pytest.mark.parametrize("files", [["flat.pqr"], ["a.pqr", "flat.pdb"], ["a.pqr", "flat.dcd"]])
def test_cell_replaces_an_impossible_one(darkfield, tmp_path, files):
    xyz = np.array([[0.0, 0, 0], [2, 2, 2]])
    text = "".join(
        f"ATOM  {i:5}  {name}   {name} {i:5}    {x:8.3f}{x:8.3f}{x:8.3f} {q:5.2f}  1.00\n"
        for i, name, x, q in [(1, "CS", 0, 1), (2, "CL", 2, -1)]
    )
    (tmp_path / "a.pqr").write_text(text)
    for name in "flat.pqr", "flat.pdb":
        (tmp_path / name).write_text(
            "CRYST1   30.000   40.000   50.000  20.00  20.00 170.00\n" + text
        )
    write_dcd(tmp_path / "flat.dcd", [xyz] * 3, [np.diag([4, 4, 1e-5])] * 3)
    run = "run", "probe", *files, "units=V", "-nogpu", "--json"
    assert "cell=none" in darkfield(*run, status=1).stderr
    pair = -14.3996454784 / 12**0.5
    assert darkfield(*run, "cell=none").json["energy"] == pytest.approx(pair, 1e-5)
    assert darkfield(*run, "cell=4,4,4").json["energy"] == pytest.approx(1.762675 * pair, 1e-4)


def test_each_xsc_file_goes_with_its_structure(darkfield, tmp_path):
    atom = "ATOM      1  NA   NA     1       0.000   0.000   0.000  1.00  1.00\n"
    (tmp_path / "ion.pqr").write_text(atom)
    for name, side in ("a", 30), ("b", 40):
        (tmp_path / f"{name}.pdb").write_text(
            "CRYST1   45.000   45.000   45.000  90.00  90.00  90.00 P 1\n" + atom
        )
        for stem in name, f"box_{name}":
            (tmp_path / f"{stem}.xsc").write_text(f"0 {side} 0 0 0 {side} 0 0 0 {side} 0 0 0\n")

    def side(*files, frame):
        return darkfield("check", "probe", "ion.pqr", *files, f"frames={frame}", "--json").json[
            "cell"
        ][0][0]

    assert side("a.pdb", "b.xsc", frame=0) == 40
    assert side("a.pdb", "b.pdb", "b.xsc", "a.xsc", frame=1) == 40
    assert side("a.pdb", "b.pdb", "box_b.xsc", "box_a.xsc", frame=1) == 30
    for files in ["a.pdb"], []:
        refusal = darkfield("check", "probe", "ion.pqr", *files, "box_a.xsc", "box_b.xsc", status=1)
        assert ".xsc file" in refusal.stderr


def test_a_trajectory_of_the_proteins_heavy_atoms(darkfield, small_pqr, tmp_path):
    names = [line.split()[2] for line in small_pqr.read_text().splitlines() if line[:4] == "ATOM"]
    xyz, charges = read_pqr(small_pqr)[:2]
    heavy = xyz[[not name.lstrip("123").startswith("H") for name in names]]
    write_dcd(tmp_path / "a.dcd", [heavy], [CELL])
    report = darkfield("check", "probe", small_pqr, "a.dcd", "--json").json
    assert report["atoms"] == len(heavy)
    assert report["total_charge"] == pytest.approx(charges.sum())
    refusal = darkfield("check", "probe", small_pqr, "select=protein and noh", status=2)
    assert "'not hydrogen'" in refusal.stderr

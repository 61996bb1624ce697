"""Ions in periodic cells, with and without water."""

import MDAnalysis
import numpy as np
import pytest
from MDAnalysis.lib.distances import distance_array
from MDAnalysis.lib.mdamath import triclinic_box
from periodic_reference import cell_key, ewald, nearest_shares, slab, waters
from reference import KT_PER_E, grid_points, potential, read_pqr, relative_error
from wrapped_systems import pqr_text, water_sites

CELL = np.array([[16.0, 0, 0], [4, 15, 0], [-3, 5, 16]])
SYMMETRIC = np.array([[16.0, 3, 2], [3, 15, -1], [2, -1, 17]])
WATER = [("OW", -0.834), ("HW1", 0.417), ("HW2", 0.417)]


@pytest.fixture
def solvated(tmp_path):
    """Writes a.pqr: a charge of -2 near a corner, in `side`³ - 1 waters."""

    def write(cell, side):
        random = np.random.default_rng(side)
        sites = np.stack(np.indices((side,) * 3), -1).reshape(-1, 3) + 0.5
        sites = (sites + random.uniform(-0.1, 0.1, sites.shape)) / side @ cell
        xyz = np.vstack([sites[0] + [[0, 0, 0], [1.5, 0, 0]], waters(sites[1:], random)]).round(4)
        atoms = [("C1", "LIG", 1, -1), ("C2", "LIG", 1, -1)]
        atoms += [(name, "SOL", i + 1, q) for i in range(1, side**3) for name, q in WATER]
        with open(tmp_path / "a.pqr", "w") as file:
            for i, ((name, residue, number, q), (x, y, z)) in enumerate(
                zip(atoms, xyz, strict=True)
            ):
                file.write(
                    f"ATOM {i + 1} {name} {residue} {number} {x:.4f} {y:.4f} {z:.4f} {q} 1.5\n"
                )
        return read_pqr(tmp_path / "a.pqr")

    return write


def apart(a, b, cell):
    """The distances between nearest images."""
    with np.errstate(divide="ignore"):
        return 1 / nearest_shares(b, np.ones(len(b)), cell, a)[..., 0]


@pytest.mark.parametrize(("boundary", "lattice_sum"), [("periodic", ewald), ("slab", slab)])
def test_each_ion_replaces_the_water_of_lowest_energy(
    darkfield, solvated, tmp_path, boundary, lattice_sum
):
    xyz, q = solvated(CELL, 4)
    images = CELL if boundary == "periodic" else CELL * [[1], [1], [100]]
    keys = [
        cell_key(CELL),
        f"boundary={boundary}",
        "count=4",
        "solute_distance=5",
        "ion_distance=6",
    ]
    outputs = ["spacing=4", "-o", "b.pqr", "-o", "m.npy", "--json"]
    report = darkfield("run", "ions", "a.pqr", *keys, "-nogpu", *outputs).json
    oxygens = np.arange(2, len(q), 3)
    free = oxygens[apart(xyz[oxygens], xyz[:2], images).min(axis=1) >= 5]
    for oxygen, ion in zip(report["replaced_waters"], report["ions"], strict=True):
        shares = nearest_shares(xyz, q, images, xyz[free])[..., 0]
        own = [shares[row, first : first + 3].sum() for row, first in enumerate(free)]
        assert oxygen == free[np.argmin(lattice_sum(xyz, q, CELL, xyz[free])[:, 0] - own)]
        assert np.allclose(ion, xyz[oxygen])
        q[oxygen : oxygen + 3] = 1, 0, 0
        free = free[free != oxygen]
        free = free[apart(xyz[free], xyz[[oxygen]], images)[:, 0] >= 6]
    written, charges = read_pqr(tmp_path / "b.pqr")
    assert len(charges) == len(q) - 8 and charges.sum() == pytest.approx(2)
    expected = lattice_sum(written, charges, CELL, grid_points(report["grid"]).reshape(-1, 3))[:, 0]
    assert relative_error(np.load(tmp_path / "m.npy").ravel(), KT_PER_E * expected) < 3e-4


@pytest.mark.parametrize(
    ("cell", "keys", "names", "output"),
    [
        (2 * CELL, ["concentration=0.15"], {"NA": 5, "CL": 3}, "b.pdb"),
        (2 * CELL, ["concentration=1", "ion=K"], {"K": 20, "CL": 18}, "b.gro"),
        (2 * SYMMETRIC, ["concentration=0.3", "ion=MG"], {"MG": 6, "CL": 10}, "b.pdb"),
    ],
)
def test_salt_keeps_its_distances_and_the_cell(
    darkfield, solvated, tmp_path, cell, keys, names, output
):
    solvated(cell, 10)
    words = ["a.pqr", cell_key(cell), "boundary=periodic", *keys, "-nogpu", "-o", output, "--json"]
    report = darkfield("run", "ions", *words).json
    assert report["ion_names"] == [name for name, count in names.items() for _ in range(count)]
    system = MDAnalysis.Universe(str(tmp_path / output))
    assert np.allclose(system.dimensions, triclinic_box(*cell), atol=6e-3)
    ions, solute = system.atoms[-len(report["ions"]) :], system.atoms[:2]
    assert len(system.select_atoms("resname SOL")) == 3 * (999 - len(ions))

    def distances(others):
        return np.sort(distance_array(ions.positions, others.positions, system.dimensions))

    assert distances(solute).min() > report["solute_distance"] - 0.02 > 4.9
    assert distances(ions)[:, 1].min() > report["ion_distance"] - 0.02 > 4.9
    assert distances(system.select_atoms("name OW")).min() > 2


def test_a_second_layer_replaces_other_waters(darkfield, solvated, tmp_path):
    solvated(2 * CELL, 10)
    layers = "[net]\n[atoms]\n[grid]\n[coulomb]\nboundary=periodic\n[ions]\nion=MG\ncount=3\n"
    (tmp_path / "two.cfg").write_text(layers + "[ions]\n")
    darkfield("run", "two.cfg", "a.pqr", cell_key(2 * CELL), "-nogpu", "-o", "b.pqr")
    _, q = read_pqr(tmp_path / "b.pqr")
    assert list(q[-7:]) == [2] * 3 + [-1] * 4 and len(q) == 2 + 3 * 992 + 7


@pytest.mark.parametrize("axes", ["cell", "xyz"])
def test_without_water_ions_take_the_lowest_grid_points(darkfield, tmp_path, axes):
    xyz, q = np.array([[1.1, 0.7, 0.9], [9.3, 8.2, 7.4]]), np.array([-2.0, -1])
    np.savetxt(tmp_path / "a.txt", np.column_stack([xyz, q]))
    keys = [cell_key(CELL), "boundary=periodic", "spacing=2.5", f"axes={axes}", "-nogpu"]
    keys += ["solute_distance=4", "ion_distance=6", "-o", "m.npy", "--json"]
    report = darkfield("run", "ions", "a.txt", *keys).json
    points = grid_points(report["grid"]).reshape(-1, 3)
    free = points[apart(points, xyz, CELL).min(axis=1) >= 4]
    assert len(report["ions"]) == 3
    for ion in report["ions"]:
        assert np.allclose(ion, free[ewald(xyz, q, CELL, free)[:, 0].argmin()])
        xyz, q = np.vstack([xyz, ion]), np.append(q, 1)
        free = free[np.linalg.norm(free - ion, axis=1) > 1]
        free = free[apart(free, xyz[-1:], CELL)[:, 0] >= 6]
    expected = KT_PER_E * ewald(xyz, q, CELL, points)[:, 0]
    assert relative_error(np.load(tmp_path / "m.npy").ravel(), expected) < 3e-4


def test_a_concentration_needs_a_cell(darkfield, small_pqr):
    assert "periodic" in darkfield("run", "ions", small_pqr, "concentration=1", status=2).stderr


def test_an_ion_from_a_water_that_has_strayed_lies_in_the_cell(darkfield, solvated, tmp_path):
    xyz, _ = solvated(16 * np.eye(3), 4)
    keys = ["a.pqr", "cell=16,16,16", "count=1", "-nogpu", "--json"]
    first = darkfield("run", "ions", *keys).json
    lines = (tmp_path / "a.pqr").read_text().splitlines()
    for atom in first["replaced_waters"][0] + np.arange(3):
        lines[atom] = lines[atom].replace(f" {xyz[atom, 0]:.4f} ", f" {xyz[atom, 0] - 32:.4f} ", 1)
    (tmp_path / "a.pqr").write_text("\n".join(lines))
    assert np.allclose(darkfield("run", "ions", *keys).json["ions"], first["ions"])


def test_ions_on_a_skewed_grid_in_the_open(darkfield, tmp_path):
    steps = "".join("delta {} {} {}\n".format(*step) for step in CELL / 5)
    header = f"object 1 class gridpositions counts 6 6 6\norigin -9 -9 -9\n{steps}"
    (tmp_path / "g.dx").write_text(header + "object 3 class array data follows\n" + "0\n" * 216)
    (tmp_path / "a.txt").write_text("0 0 0 -2\n")
    keys = ["like=g.dx", "-nogpu", "-o", "m.npy", "--json"]
    report = darkfield("run", "ions", "a.txt", *keys).json
    points = grid_points(report["grid"])
    distances = np.linalg.norm(points, axis=-1)
    assert np.linalg.norm(report["ions"][0]) == pytest.approx(distances[distances >= 6].min())
    expected = potential([[0, 0, 0], *report["ions"]], [-2, 1, 1], points)
    assert relative_error(np.load(tmp_path / "m.npy"), expected) < 1e-4


@pytest.mark.parametrize(("bead", "molecules"), [("W", 4), ("TW", 2)])
def test_a_bead_of_water_counts_as_its_molecules(darkfield, tmp_path, bead, molecules):
    rows = [(bead, bead, i, at, 0) for i, at in enumerate(water_sites(40 * np.eye(3), 5))]
    rows[:2] = [("NA", "NA", 0, rows[0][3], 1), ("CL", "CL", 1, rows[1][3], -1)]
    (tmp_path / "a.pqr").write_text(pqr_text(rows))
    keys = "cell=40,40,40", "concentration=0.5", "-nogpu", "--json"
    names = darkfield("run", "ions", "a.pqr", *keys).json["ion_names"]
    assert names.count("NA") == round(0.5 * 510 * molecules / 55.5)


def test_ions_that_go_in_rounds_feel_the_earlier_rounds(darkfield, tmp_path):
    """A round that did not would screen the central charge a second time."""
    sites = water_sites(84 * np.eye(3))
    sites = sites[np.linalg.norm(sites - 42, axis=1) > 3]
    rows = [("X", "BIG", 0, (42, 42, 42), 40)]
    rows += [("O", "HOH", i + 1, at, 0) for i, at in enumerate(sites)]
    (tmp_path / "a.pqr").write_text(pqr_text(rows))
    keys = "cell=84,84,84", "concentration=1.5", "ion_distance=4", "-nogpu", "--json"
    report = darkfield("run", "ions", "a.pqr", *keys).json
    ions = np.array(report["ions"])
    assert len(ions) * len(sites) > 2.1e7
    charges = np.where(np.array(report["ion_names"]) == "NA", 1, -1)
    waves = np.cos(2 * np.pi * (ions - 42) / 84)
    assert np.abs(40 + charges @ waves).max() < 8
    offsets = (ions[:, None] - ions + 42) % 84 - 42
    assert np.sort(np.linalg.norm(offsets, axis=2), axis=1)[:, 1].min() >= 4

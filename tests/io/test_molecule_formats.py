"""Files written by MDAnalysis, gemmi and NumPy give the potential of the atoms in them."""

import gemmi
import MDAnalysis
import numpy as np
import pytest
from reference import grid_points, potential, relative_error

ATOMS = 300
CHARGES = np.tile([-0.75, 0.5, 0.375], ATOMS // 3)
FRAMES = 5


def waters(frame):
    """Close triples, some loose, so that XTC's steps come in several lengths and sizes."""
    rng = np.random.default_rng(frame)
    centres = np.repeat(rng.uniform(-12, 12, (ATOMS // 3, 3)), 3, axis=0)
    return centres + rng.normal(size=(ATOMS, 3)) * np.geomspace(0.05, 2, ATOMS)[:, None]


def universe():
    residues = ATOMS // 3
    system = MDAnalysis.Universe.empty(
        ATOMS, residues, atom_resindex=np.arange(ATOMS) // 3, trajectory=True
    )
    system.add_TopologyAttr("names", ["OH2", "H1", "H2"] * residues)
    system.add_TopologyAttr("elements", ["O", "H", "H"] * residues)
    system.add_TopologyAttr("resnames", ["HOH"] * residues)
    system.add_TopologyAttr("resids", np.arange(residues) + 1)
    system.add_TopologyAttr("charges", CHARGES)
    system.add_TopologyAttr("radii", np.ones(ATOMS))
    system.atoms.positions = waters(0)
    system.dimensions = [40, 40, 40, 90, 90, 90]
    return system


@pytest.fixture(autouse=True)
def psf(tmp_path):
    rows = [
        f"{i + 1:8} W    {i // 3 + 1:<4} TIP3 X{i % 3}   OT   {q:10.6f}       15.9994           0"
        for i, q in enumerate(CHARGES)
    ]
    (tmp_path / "a.psf").write_text("\n".join(["PSF", "", f"{ATOMS:8} !NATOM", *rows, ""]))


def write_frames(path, **options):
    """Returns the frames as MDAnalysis reads them back, with the format's rounding."""
    system = universe()
    with MDAnalysis.Writer(str(path), ATOMS, multiframe=True, **options) as writer:
        for frame in range(FRAMES):
            system.atoms.positions = waters(frame)
            writer.write(system.atoms)
    system.load_new(str(path))
    return [step.positions.astype(float) for step in system.trajectory]


def check_map(darkfield, folder, frames, *args):
    options = ["-nogpu", "spacing=2", "method=direct", "-o", "m.npy", "--json"]
    result = darkfield("run", "potential", *args, *options)
    points = grid_points(result.json["grid"])
    expected = np.mean([potential(xyz, CHARGES, points) for xyz in frames], axis=0)
    assert result.json["atoms"] == ATOMS
    assert result.json["total_charge"] == pytest.approx(CHARGES.sum())
    assert relative_error(np.load(folder / "m.npy"), expected) < 1e-4
    return result


@pytest.mark.parametrize(
    ("name", "options"), [("b.xtc", {}), ("b.xtc", {"precision": 5}), ("b.dcd", {}), ("b.pdb", {})]
)
def test_trajectory(darkfield, tmp_path, name, options):
    frames = write_frames(tmp_path / name, **options)
    assert check_map(darkfield, tmp_path, frames, name, "a.psf").json["frames"] == FRAMES
    check_map(darkfield, tmp_path, frames[3:4], "a.psf", name, "frames=3")


@pytest.mark.parametrize("distance", [1500, 3000])
def test_xtc_with_a_wide_range(darkfield, tmp_path, distance):
    """XTC packs an atom into over 64 bits at 1500 Å, and stores each axis apart at 3000 Å."""
    system = universe()
    system.atoms[-3:].translate([distance] * 3)
    system.atoms.write(str(tmp_path / "b.xtc"), precision=5)
    frame = system.load_new(str(tmp_path / "b.xtc")).atoms.positions.astype(float)
    keys = "cell=none", "origin=-9,-9,-9", "size=9,9,9"
    check_map(darkfield, tmp_path, [frame], "a.psf", "b.xtc", *keys)


@pytest.mark.parametrize("name", ["b.xtc", "b.dcd", "b.pdb"])
def test_cut_off_trajectory(darkfield, tmp_path, name):
    frames = write_frames(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-500])
    result = check_map(darkfield, tmp_path, frames[:-1], "a.psf", name)
    assert result.stderr.count("cut off") == 1


def test_pqr(darkfield, tmp_path):
    universe().atoms.write(str(tmp_path / "a.pqr"))
    frame = MDAnalysis.Universe(str(tmp_path / "a.pqr")).atoms.positions.astype(float)
    check_map(darkfield, tmp_path, [frame], "a.pqr")


def test_mmcif(darkfield, tmp_path):
    frames = write_frames(tmp_path / "b.pdb")
    structure = gemmi.read_structure(str(tmp_path / "b.pdb"))
    structure.setup_entities()
    structure.make_mmcif_document().write_file(str(tmp_path / "b.cif"))
    check_map(darkfield, tmp_path, frames, "a.psf", "b.cif")


def test_numpy_tables(darkfield, tmp_path):
    table = np.column_stack([waters(0), CHARGES])
    np.save(tmp_path / "a.npy", np.asfortranarray(table.astype(">f8")))
    np.savetxt(tmp_path / "a.csv.gz", table[:, ::-1], delimiter=",", header="q,z,y,x")
    for name in ["a.npy", "a.csv.gz"]:
        check_map(darkfield, tmp_path, [waters(0)], name)

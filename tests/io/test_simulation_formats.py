"""Simulation files give the potential of the atoms that MDAnalysis finds in them."""

import gzip
import struct

import MDAnalysis
import numpy as np
import pytest
from periodic_reference import SKEWED, WATER, ewald, waters, write_psf
from reference import KT_PER_E
from scipy.io import netcdf_file

MOLECULES = 9
POINTS = np.array([[1.3, 2.1, 0.4], [7.7, 3.2, 9.1], [-4.0, 5.5, 3.3]])
CELLS = [SKEWED * (1 + 0.02 * i) for i in range(3)]


def box_of(cell):
    return MDAnalysis.lib.mdamath.triclinic_box(*cell)


def frames_of(universe):
    return [
        (step.positions.astype(float), step.triclinic_dimensions) for step in universe.trajectory
    ]


@pytest.fixture
def check(darkfield, tmp_path):
    """Compares the mean periodic potential at a few points, which needs every atom and the cell."""

    def compare(files, charges, frames, *keys):
        np.save(tmp_path / "p.npy", POINTS)
        keys = "points.file=p.npy", "boundary=periodic", "tolerance=1e-5", "field=0", *keys
        result = darkfield("run", "probe", *files, *keys, "-nogpu", "--json")
        each = [ewald(xyz, charges, cell, POINTS)[:, 0] for xyz, cell in frames]
        expected = KT_PER_E * np.mean(each, axis=0)
        assert result.json["frames"] == len(frames)
        assert result.json["potentials"] == pytest.approx(expected, abs=2e-4 * abs(expected).max())
        return result

    return compare


@pytest.fixture
def system(tmp_path):
    """Waters whose atoms are wrapped one by one into a skewed cell that grows."""
    write_psf(tmp_path / "a.psf", [WATER] * MOLECULES)
    random = np.random.default_rng(5)
    sites = np.indices((3, 3, 1)).reshape(3, -1).T / 3
    xyz = [waters(sites @ cell, random) @ np.linalg.inv(cell) % 1 @ cell for cell in CELLS]
    universe = MDAnalysis.Universe(str(tmp_path / "a.psf"))
    return universe.load_new(np.array(xyz), dimensions=np.array([box_of(cell) for cell in CELLS]))


def write(universe, path, atoms=None, **options):
    atoms = atoms or universe.atoms
    with MDAnalysis.Writer(str(path), len(atoms), **options) as writer:
        for _ in universe.trajectory:
            writer.write(atoms)


@pytest.mark.parametrize("name", ["b.trr", "b.ncdf", "b.xtc", "b.dcd"])
def test_binary_trajectories(check, system, tmp_path, name):
    write(system, tmp_path / name)
    frames = frames_of(system.load_new(str(tmp_path / name)))
    assert not check(["a.psf", name], system.atoms.charges, frames).stderr.count("warning")
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress((tmp_path / name).read_bytes()[:-5]))
    cut = check(["a.psf", f"{name}.gz"], system.atoms.charges, frames[:2])
    assert "using its 2 whole frames" in cut.stderr


def test_a_trajectory_of_the_selected_atoms(check, system, tmp_path):
    some = system.select_atoms("resid 3:7")
    write(system, tmp_path / "b.trr", some)
    frames = [(xyz[some.indices], cell) for xyz, cell in frames_of(system)]
    check(["a.psf", "b.trr"], some.charges, frames, "select=resid 3:7")


@pytest.mark.parametrize("name", ["b.gro", "b.crd", "b.coor"])
def test_single_frames(check, system, tmp_path, name):
    system.atoms.write(str(tmp_path / name))
    row = " ".join(map(str, [0, *CELLS[0].ravel(), 0, 0, 0]))
    (tmp_path / "c.xsc").write_text(f"# NAMD\n{row}\n")
    xyz = system.load_new(str(tmp_path / name)).atoms.positions
    files = ["a.psf", name] + ["c.xsc"] * (name != "b.gro")
    check(files, system.atoms.charges, [(xyz, CELLS[0])])


def test_big_endian_namd_coordinates(check, system, tmp_path):
    xyz = system.atoms.positions
    (tmp_path / "b.coor").write_bytes(struct.pack(">i", len(xyz)) + xyz.astype(">f8").tobytes())
    check(
        ["a.psf", "b.coor"], system.atoms.charges, [(xyz, np.diag([15, 16, 17]))], "cell=15,16,17"
    )


def test_trr_in_double_precision_with_frames_of_velocities(check, system, tmp_path):
    def record(xyz, cell, has_positions):
        sizes = [
            0,
            0,
            72,
            0,
            0,
            0,
            0,
            8 * xyz.size * has_positions,
            8 * xyz.size,
            0,
            len(xyz),
            0,
            0,
        ]
        numbers = [[0, 0], cell / 10, *[xyz / 10] * has_positions, 0 * xyz]
        header = struct.pack(">3i12s13i", 1993, 13, 12, b"GMX_trn_file", *sizes)
        return header + b"".join(np.array(part, ">f8").tobytes() for part in numbers)

    frames = frames_of(system)
    records = [record(*frame, has_positions) for frame in frames for has_positions in (0, 1)]
    (tmp_path / "b.trr").write_bytes(b"".join(records))
    check(["a.psf", "b.trr"], system.atoms.charges, frames)


def test_a_scaled_netcdf_restart_under_any_name(check, system, tmp_path):
    xyz, cell = frames_of(system)[0]
    with netcdf_file(tmp_path / "b.rst", "w", version=1) as file:
        file.Conventions = "AMBERRESTART"
        file.createDimension("atom", len(xyz))
        file.createDimension("spatial", 3)
        file.createVariable("coordinates", "d", ("atom", "spatial"))[:] = xyz / 4
        file.variables["coordinates"].scale_factor = np.float64(4)
        file.createVariable("cell_lengths", "d", ("spatial",))[:] = box_of(cell)[:3]
        file.createVariable("cell_angles", "d", ("spatial",))[:] = box_of(cell)[3:]
    check(["a.psf", "b.rst"], system.atoms.charges, [(xyz, cell)])


@pytest.mark.parametrize("angles", [(90, 90, 70), (0, 0, 70)])
def test_a_netcdf_edge_of_no_length_is_not_periodic(darkfield, system, tmp_path, angles):
    xyz, _ = frames_of(system)[0]
    with netcdf_file(tmp_path / "b.ncrst", "w") as file:
        file.Conventions = "AMBERRESTART"
        file.createDimension("atom", len(xyz))
        file.createDimension("spatial", 3)
        file.createVariable("coordinates", "d", ("atom", "spatial"))[:] = xyz
        file.createVariable("cell_lengths", "d", ("spatial",))[:] = 15, 16, 0
        file.createVariable("cell_angles", "d", ("spatial",))[:] = angles
    command = "run", "probe", "a.psf", "b.ncrst", "-nogpu", "--json"
    got = darkfield(*command).json
    expected = darkfield(*command, "cell=15,16,40,90,90,70", "boundary=slab").json
    assert got["boundary"] == "slab"
    assert got["energy"] == pytest.approx(expected["energy"], rel=1e-4)


def test_netcdf_with_wide_counts(check, system, tmp_path):
    """CDF-5, whose count of frames is left open while it is written."""

    def name(text):
        return struct.pack(">q", len(text)) + text + bytes(-len(text) % 4)

    xyz = np.array([positions for positions, _ in frames_of(system)], ">f4")
    sides = [(b"frame", 0), (b"atom", xyz.shape[1]), (b"spatial", 3)]
    header = b"CDF\5" + struct.pack(">qiq", -1, 10, 3)
    header += b"".join(name(text) + struct.pack(">q", size) for text, size in sides)
    header += struct.pack(">iqiq", 0, 0, 11, 1) + name(b"coordinates")
    header += struct.pack(">4qiqiq", 3, 0, 1, 2, 0, 0, 5, xyz[0].nbytes)
    (tmp_path / "b.nc").write_bytes(header + struct.pack(">q", len(header) + 8) + xyz.tobytes())
    frames = [(positions, np.diag([15, 16, 17])) for positions in xyz]
    check(["a.psf", "b.nc"], system.atoms.charges, frames, "cell=15,16,17")


def test_lammps_data(check, system, tmp_path):
    system.atoms.types = ["1", "2", "2"] * MOLECULES
    system.delete_bonds(system.bonds)
    system.atoms.write(str(tmp_path / "b.data"))
    written = MDAnalysis.Universe(str(tmp_path / "b.data"))
    check(["b.data"], written.atoms.charges, frames_of(written))


@pytest.mark.parametrize(
    ("topology", "trajectory"),
    [
        ("amber/tz2.truncoct.parm7.gz", "amber/tz2.truncoct.nc"),
        ("gromacs/gmx_v2020_s.tpr", "gromacs/top/init_conf.gro"),
        ("lammps/ifabp_apo_100mM.data.gz", None),
    ],
)
def test_real_files(check, real_data, topology, trajectory):
    files = [str(real_data(f"periodic/{name}")) for name in (topology, trajectory) if name]
    universe = MDAnalysis.Universe(*files)
    check(files, universe.atoms.charges, frames_of(universe)[-1:], "frames=-1")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("b.sdf", "only formal charges"),
        ("b.tng", "gmx trjconv"),
        ("b.cpt", "gmx trjconv"),
        ("b.h5md", "MDAnalysis"),
        ("b.gsd", "MDAnalysis"),
        ("b.dms", "InterMol"),
        ("b.nc", "nccopy"),
        ("b.data.bz2", "bzip2 -d"),
    ],
)
def test_other_formats_are_refused_by_name(darkfield, system, tmp_path, name, advice):
    (tmp_path / name).write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(100))
    assert advice in darkfield("check", "potential", "a.psf", name, status=1).stderr

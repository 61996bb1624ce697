"""The command's lattice sums, against known constants and an Ewald sum in float64."""

import numpy as np
import pytest
from environments import SHIM
from periodic_reference import SKEWED, VOLTS, cell_key, ewald, excluded_shares, nearest_shares, slab
from periodic_systems import solvated_peptide, write_simulation
from reference import ROOT, relative_error

FCC = (1 - np.eye(3)) / 2
# The cell, the anion's place, and the constant for the distance between nearest neighbours.
CRYSTALS = {
    "rock salt": (FCC, [0.5, 0, 0], 1.747564594633),
    "rock salt, sheared": ([[1, 0, 0], [3, 1, 0], [-2, 1, 1]] @ FCC, [0.5, 0, 0], 1.747564594633),
    "caesium chloride": (np.eye(3), [0.5] * 3, 1.762674773071),
    "zinc blende": (FCC, [0.25] * 3, 1.638055053389),
}


@pytest.fixture
def probe(darkfield):
    return lambda *words: darkfield("run", "probe", *words, "units=V", "--json").json


# Systems this small would never get the mesh from method=auto.
WAYS = DIRECT, NATIVE, OPENCL = "-i-1 method=direct", "-i-1 method=fast", "-i0 method=fast"


@pytest.fixture(params=WAYS)
def way(request):
    return request.param.split()


@pytest.fixture
def charges(tmp_path):
    """Forty atoms with a net charge, in a.npy, many of them outside the skewed cell."""
    random = np.random.default_rng(5)
    sites = random.permutation(np.indices((4, 4, 4)).reshape(3, -1).T)[:40]
    fractions = (sites + random.uniform(0.2, 0.8, (40, 3))) / 4
    fractions[:, :2] += random.integers(-2, 3, (40, 2))
    xyz, q = fractions @ SKEWED, random.normal(0.1, 0.6, 40)
    np.save(tmp_path / "a.npy", np.column_stack([xyz, q]))
    return xyz, q


def assert_values(report, expected, limit=1e-4):
    assert relative_error(report["potentials"], VOLTS * expected[:, 0]) < limit
    assert relative_error(report["fields"], VOLTS * expected[:, 1:]) < limit


def places(grid):
    steps = np.array(grid.get("axes", np.eye(3))) * np.array(grid["spacing"])[:, None]
    return np.indices(grid["size"]).reshape(3, -1).T @ steps + grid["origin"]


@pytest.mark.parametrize("crystal", CRYSTALS.values(), ids=CRYSTALS)
def test_the_reference_has_madelungs_constants(crystal):
    cell, anion, constant = crystal
    at_cation = ewald([[0, 0, 0], anion], [1, -1], cell, [[0, 0, 0]])[0, 0]
    assert at_cation * np.linalg.norm(anion) == pytest.approx(-constant, abs=1e-10)


@pytest.mark.parametrize("crystal", CRYSTALS.values(), ids=CRYSTALS)
def test_madelung_constants(probe, way, tmp_path, crystal):
    cell, anion, constant = (5.6 * np.array(crystal[0]), 5.6 * np.array(crystal[1]), crystal[2])
    np.save(tmp_path / "a.npy", np.array([[0, 0, 0, 1], [*anion, -1]]))
    report = probe("a.npy", cell_key(cell), "tolerance=1e-5", *way)
    assert report["boundary"] == "periodic"
    assert report["energy"] * np.linalg.norm(anion) / VOLTS == pytest.approx(-constant, rel=1e-5)
    assert np.abs(report["forces"]).max() < 1e-4
    assert np.trace(report["virial"]) == pytest.approx(report["energy"], rel=1e-4)


@pytest.mark.parametrize("boundary", ["periodic", "slab", "open"])
@pytest.mark.parametrize("smearing", [0, 0.7, 3])
def test_at_the_atoms(probe, backend, charges, boundary, smearing):
    """Forces and the virial are the derivatives of the reference's energy."""
    xyz, q = charges

    def solve(xyz, cell):
        if boundary == "open":
            return nearest_shares(xyz, q, None, xyz, smearing).sum(axis=1)
        return (ewald if boundary == "periodic" else slab)(xyz, q, cell, xyz, smearing)

    def slope(shift=0, strain=0):
        stretches = [(h, np.eye(3) + h * strain) for h in (1e-5, -1e-5)]
        ends = [solve((xyz + h * shift) @ s, SKEWED @ s)[:, 0] @ q for h, s in stretches]
        return VOLTS * (ends[0] - ends[1]) / 4e-5

    keys = cell_key(SKEWED), f"boundary={boundary}", f"smearing={smearing}", "method=fast"
    report = probe("a.npy", *keys, *backend)
    assert_values(report, solve(xyz, SKEWED))
    forces, virial = np.array(report["forces"]), np.array(report["virial"])
    assert slope(shift=forces) == pytest.approx(-np.vdot(forces, forces), rel=2e-4)
    strain = virial * [1, 1, boundary != "slab"]  # a slab's reference must stay in the xy plane
    assert slope(strain=strain) == pytest.approx(-np.vdot(virial, strain), rel=3e-4)


@pytest.mark.parametrize("boundary", ["periodic", "slab"])
def test_points_anywhere_and_on_images_of_atoms(probe, way, charges, tmp_path, boundary):
    xyz, q = charges
    shift = [2, -1, int(boundary == "periodic")] @ SKEWED
    points = np.vstack([np.random.default_rng(0).uniform(-30, 40, (20, 3)), xyz[:8] + shift])
    np.savetxt(tmp_path / "p.txt", np.vstack([points[:20], points[20:].round(3)]))
    report = probe("a.npy", "points.file=p.txt", cell_key(SKEWED), f"boundary={boundary}", *way)
    assert_values(report, (ewald if boundary == "periodic" else slab)(xyz, q, SKEWED, points))


@pytest.mark.parametrize(
    ("exclude", "way"),
    [
        *(("bonded", way) for way in WAYS),
        ("none", DIRECT),
        ("residue", NATIVE),
        ("molecule", OPENCL),
    ],
    indirect=["way"],
)
def test_exclusions_in_a_changing_cell(probe, way, tmp_path, exclude):
    run = solvated_peptide(tmp_path, frames=2)
    outputs = "-oseries:e.csv", "-oforces:f.npy", "-oall.csv"
    report = probe(*run.files, f"exclude={exclude}", *outputs, *way)
    mask = run.excluded(exclude)
    frames = np.array(
        [
            ewald(xyz, run.q, cell, xyz) - excluded_shares(xyz, run.q, cell, mask)
            for xyz, cell in zip(run.frames, run.cells, strict=True)
        ]
    )
    assert_values(report, frames.mean(axis=0))
    energies = np.genfromtxt(tmp_path / "e.csv", delimiter=",")[1:, 2]
    assert energies == pytest.approx(VOLTS * frames[..., 0] @ run.q / 2, rel=1e-4, abs=1e-3)
    assert report["energy"] == pytest.approx(energies.mean())
    table = np.genfromtxt(tmp_path / "all.csv", delimiter=",", names=True)
    forces = VOLTS * run.q[:, None] * frames[..., 1:].mean(axis=0)
    columns = np.column_stack([table[f"force_{axis}"] for axis in "xyz"])
    for got in report["forces"], np.load(tmp_path / "f.npy"), columns:
        assert relative_error(got, forces) < 1e-4


def test_points_from_a_file_take_the_exclusions_of_their_atoms(probe, tmp_path):
    run = solvated_peptide(tmp_path, frames=1)
    xyz, cell, atoms = run.frames[0], run.cells[0], [20, 3, 7]
    points = np.vstack([xyz[atoms], [1, 2, 3]])
    np.savetxt(tmp_path / "p.txt", points, "%.3f")
    mask = np.vstack([run.excluded("residue")[atoms], np.zeros(len(xyz))])[..., None]
    left_out = (nearest_shares(xyz, run.q, cell, points) * mask).sum(axis=1)
    report = probe(*run.files, "p.txt", "exclude=residue", "-nogpu")
    assert_values(report, ewald(xyz, run.q, cell, points) - left_out)


@pytest.mark.parametrize("smearing", [0, 1.5])
def test_a_mean_map_is_taken_at_fixed_fractions(darkfield, way, tmp_path, smearing):
    run = solvated_peptide(tmp_path, frames=3)
    keys = "spacing=4", f"smearing={smearing}", "units=V", "-o", "m.npy", "--json"
    report = darkfield("run", "potential", *run.files, *keys, *way).json
    fractions = places(report["grid"]) @ np.linalg.inv(run.cells.mean(axis=0))
    frames = zip(run.frames, run.cells, strict=True)
    expected = [ewald(xyz, run.q, c, fractions @ c, smearing)[:, 0] for xyz, c in frames]
    got = np.load(tmp_path / "m.npy").ravel()
    assert relative_error(got, VOLTS * np.mean(expected, axis=0)) < 1e-4


@pytest.mark.parametrize(
    ("boundary", "grid"),
    [("periodic", []), ("periodic", ["origin=-20,3,-9", "size=6,5,9"]), ("slab", [])],
)
def test_maps(darkfield, way, charges, tmp_path, boundary, grid):
    keys = cell_key(SKEWED), f"boundary={boundary}", "spacing=3", "units=V", "-om.npy", "--json"
    points = places(darkfield("run", "potential", "a.npy", *keys, *grid, *way).json["grid"])
    expected = (ewald if boundary == "periodic" else slab)(*charges, SKEWED, points)[:, 0]
    assert relative_error(np.load(tmp_path / "m.npy").ravel(), VOLTS * expected) < 1e-4


def test_salt_screens_the_images(probe, way, charges):
    xyz, q = charges
    report = probe("a.npy", cell_key(SKEWED), "dielectric=80", "ionic_strength=2", *way)
    kappa = np.sqrt(8 * np.pi * 560.459322 / 80 * 6.02214076e-4 * 2)
    shifts = (np.indices((11, 11, 7)).reshape(3, -1).T - [5, 5, 3]) @ SKEWED
    shifts = shifts[np.linalg.norm(shifts, axis=1) < 55]
    inside = xyz @ np.linalg.inv(SKEWED) % 1 @ SKEWED
    r = np.linalg.norm(inside[:, None, None] - inside[:, None] + shifts, axis=3)
    r[r == 0] = np.inf
    expected = VOLTS / 80 * (np.exp(-kappa * r) / r).sum(axis=2) @ q
    assert relative_error(report["potentials"], expected) < 1e-4
    assert "background_charge" not in report


@pytest.mark.parametrize("frames", ["frames=0", "frames=0:"])
def test_devices_and_ranks_share_a_lattice_sum(probe, shared, tmp_path, frames):
    run = solvated_peptide(tmp_path, frames=3)
    keys = *run.files, frames, "exclude=bonded", "method=fast", "tolerance=1e-5"
    one, two = probe(*keys, "-nogpu"), shared("run", "probe", *keys, "units=V", "--json").json
    for key in ("potentials", "forces", "energy", "virial"):
        assert relative_error(two[key], np.array(one[key])) < 1e-4


@pytest.mark.parametrize("call", ["clEnqueueNDRangeKernel", "clEnqueueReadBuffer"])
def test_the_cpu_finishes_a_failed_lattice_sum(darkfield, charges, call):
    keys = cell_key(SKEWED), "method=fast", "units=V", "-i", "0", "--json"
    report = darkfield("run", "probe", "a.npy", *keys, env=SHIM | {"CL_FAULTS_FIRST": call}).json
    assert report["fallback"]
    assert_values(report, ewald(*charges, SKEWED, charges[0]))
    assert np.trace(report["virial"]) == pytest.approx(report["energy"], rel=3e-4)


def test_a_net_charge_is_told(darkfield, tmp_path):
    command = "run", "probe", *solvated_peptide(tmp_path, frames=1).files, "-nogpu", "-o", "v.npy"
    whole = darkfield(*command)
    assert "a uniform -1 e cancels" in whole.stdout and whole.stderr == ""
    assert "net charge of +1 e" in darkfield(*command, "select=not protein").stderr
    neutral = darkfield(*command, "select=water")
    assert "background" not in neutral.stdout + neutral.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("dielectric=80", "screen twice"),
        ("dielectric=1 ionic_strength=0.1", "screen twice"),
        ("distance_dependent=1", "screen twice"),
        ("softening=1", "give smearing="),
        ("select=protein boundary=periodic distance_dependent=1", "not for a periodic sum"),
        ("select=protein boundary=slab dielectric=80 ionic_strength=1", "not for a slab sum"),
        ("select=protein smearing=1 softening=1", "smearing is for"),
        ("exclude=bonded", "for targets on atoms"),
        ("units=MV/cm", "a unit of the field"),
    ],
)
def test_refusals(darkfield, tmp_path, words, message):
    files = solvated_peptide(tmp_path, frames=1).files
    result = darkfield("check", "potential", *files, *words.split(), status=None)
    assert result.returncode in (1, 2) and message in result.stderr


@pytest.mark.parametrize("key", ["smearing=1", "exclude=bonded", "boundary=periodic"])
def test_a_network_has_no_periodic_keys(darkfield, tmp_path, key):
    (tmp_path / "m.cfg").write_text(
        f"[net]\n[atoms]\n[grid]\nsize=4\n[coulomb]\n{key}\n[connected]\noutput=1\n"
    )
    assert "no effect in a network" in darkfield("check", "m.cfg", status=1).stderr


def test_beads_of_water_need_a_dielectric(darkfield, tmp_path):
    residues = [("W", {"W": 0}, [])] * 62 + [("ION", {"NA": 1}, []), ("ION", {"CL": -1}, [])]
    xyz = (np.indices((4, 4, 4)).reshape(3, -1).T + 0.5) * 4.7
    files = write_simulation(tmp_path, residues, [xyz], [18.8 * np.eye(3)]).files
    for job, value in (
        ("probe", lambda r: r["energy"]),
        ("profile", lambda r: r["profile"]["centre"]),
    ):
        command = "run", job, *files, "-nogpu", "--json"
        bare, screened = (value(darkfield(*command, f"dielectric={e}").json) for e in (1, 15))
        assert bare != 0 and screened == pytest.approx(bare / 15, rel=1e-5)


def test_crystal_waters_are_no_solvent(probe, tmp_path):
    water = "".join(
        f"HETATM {900 + i} {name} HOH W {i // 3} {40 + 3 * (i // 3)} {y} {z} {q} 1.0\n"
        for i, (name, y, z, q) in enumerate(
            60 * [("O", 0, 0, -0.8), ("H1", 0.96, 0, 0.4), ("H2", -0.24, 0.93, 0.4)]
        )
    )
    lines = (ROOT / "data/helix.pqr").read_text().splitlines(keepends=True)
    (tmp_path / "a.pqr").write_text("".join(s for s in lines if s.startswith("ATOM")) + water)
    bare, screened = (probe("a.pqr", f"dielectric={e}", "-nogpu")["energy"] for e in (1, 80))
    assert screened == pytest.approx(bare / 80, rel=1e-4)


@pytest.mark.parametrize(
    ("files", "exclude", "expected"),
    [
        ("gromacs/adk_oplsaa.tpr gromacs/adk_oplsaa.xtc", "bonded", -147372.593),
        ("amber/tz2.truncoct.parm7.gz amber/tz2.truncoct.nc", "none", -403795.817),
        ("amber/tz2.truncoct.parm7.gz amber/tz2.truncoct.nc", "bonded", -21564.368),
    ],
)
def test_energies_of_real_simulations(darkfield, real_data, files, exclude, expected):
    paths = [real_data(f"periodic/{name}") for name in files.split()]
    keys = "frames=0", f"exclude={exclude}", "field=0", "units=kcal/mol/e", "-nogpu", "--json"
    energy = darkfield("run", "probe", *paths, *keys).json["energy"]
    assert energy == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("spce_sample_config", -4883.226862), ("spce_triclinic_sample", -6890.756083)],
)
def test_nists_water(darkfield, way, real_data, tmp_path, name, expected):
    lines = real_data(f"periodic/nist/{name}_periodic1.xyz").read_text().splitlines()
    x, y, z, xy, xz, yz = np.r_[np.array(lines[1].split()[1:], float), 0, 0, 0][:6]
    xyz = np.array([line.split()[1:4] for line in lines[2:] if line.strip()], float)
    atoms = [("OW", -0.8476), ("HW1", 0.4238), ("HW2", 0.4238)]
    (tmp_path / "a.pqr").write_text(
        "".join(
            "ATOM {} {} SOL {} {:.8f} {:.8f} {:.8f} {} 1\n".format(
                i + 1, atoms[i % 3][0], i // 3 + 1, *position, atoms[i % 3][1]
            )
            for i, position in enumerate(xyz)
        )
    )
    keys = cell_key([[x, 0, 0], [xy, y, 0], [xz, yz, z]]), "exclude=molecule", "tolerance=1e-5"
    report = darkfield("run", "probe", "a.pqr", *keys, "units=kJ/mol/e", *way, "--json").json
    assert report["energy"] == pytest.approx(expected, rel=1e-5)

"""The job pb: its maps, points, pictures and energies, against Born's and Kirkwood's solutions."""

import csv

import gridData
import numpy as np
import pytest
from environments import LOGGED, SHIM, take_calls
from kirkwood import COULOMB, SALINE, Medium, Sphere, born
from PIL import Image
from reference import grid_points, read_pqr, relative_error, write_dcd

SPHERE = Sphere(4, [[1.5, 0.4, 0.3, 1], [-0.8, 1.3, -0.6, -0.5]], centre=(3.1, -2.2, 0.7))
SEPARATIONS = [7, 9, 12]


def table(path):
    """The columns of a CSV, by their names without units."""
    header, *rows = csv.reader(path.read_text().splitlines())
    return {name.split()[0]: [row[i] for row in rows] for i, name in enumerate(header)}


def numbers(path, column):
    return np.array(table(path)[column], float)


def pair(separation):
    return (
        "ATOM 1 N REC A 1 0 0 0 1 2.45\n"
        f"ATOM 2 O LIG B 2 {separation} 0 0 -1 1.95\n"
        "ATOM 3 C REC A 1 0 0.5 0 0 1\n"
    )


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "sphere.pqr").write_text(SPHERE.pqr())
    (tmp_path / "pair.pqr").write_text(pair(SEPARATIONS[0]))
    write_dcd(
        tmp_path / "pair.dcd", np.array([[[0, 0, 0], [x, 0, 0], [0, 0.5, 0]] for x in SEPARATIONS])
    )


@pytest.fixture
def pb(darkfield):
    def run(*words, job="pb", **more):
        device = [] if {"-i", "-nogpu"} & set(words) else ["-nogpu"]
        return darkfield("run", job, *words, *device, "--json", **more).json

    return run


def test_a_map_and_its_energy_need_no_key(pb, backend, tmp_path):
    report = pb("sphere.pqr", *backend, "-o", "a.dx", "-o", "a.npy")
    assert report["solvation_energy"] == pytest.approx(SPHERE.energy(), rel=3e-3)
    assert (report["converged"], report["radii"], report["units"]) == (True, "file", "kT/e")
    assert report["iterations"] > 0 and not report["fallback"]
    points, values = grid_points(report["grid"])[::3, ::3, ::3], np.load(tmp_path / "a.npy")
    outside = np.linalg.norm(points - SPHERE.centre, axis=-1) > 5
    assert relative_error(values[::3, ::3, ::3][outside], SPHERE.potential(points[outside])) < 0.025
    assert np.allclose(gridData.Grid(str(tmp_path / "a.dx")).grid, values, rtol=1e-5)
    assert pb("sphere.pqr", *backend)["solvation_energy"] == report["solvation_energy"]


def test_the_medium_and_the_units_at_points(pb, tmp_path):
    medium = Medium(4, 40, 0.05, 1, 320)
    sphere = Sphere(4, np.column_stack([SPHERE.offsets, SPHERE.q]), medium, SPHERE.centre)
    points = sphere.centre + np.array([[0, 0, 2], [6, 0, 0], [0, -9, 3], sphere.offsets[0] + 2e-4])
    np.savetxt(tmp_path / "points.txt", points)
    keys = [*medium.arguments(), "units=kJ/mol/e", "-o", "a.csv"]
    report = pb("sphere.pqr", "points.txt", *keys, job="pb-probe")
    points[3] -= 2e-4  # it is that atom, but for rounding
    assert np.allclose(report["potentials"], sphere.potential(points) * medium.kt, rtol=0.03)
    assert np.allclose(numbers(tmp_path / "a.csv", "potential"), report["potentials"])
    assert report["solvation_energy"] == pytest.approx(sphere.energy(), rel=3e-3)


@pytest.mark.parametrize(
    ("keys", "spacing"),
    [("spacing=0.8", 0.8), ("spacing=1.5", 0.75), ("spacing=2 pb.spacing=0.4", 0.4)],
)
def test_the_solvers_lattice_holds_the_maps(pb, keys, spacing):
    report = pb("sphere.pqr", *keys.split())
    assert report["solver_grid"]["spacing"] == [spacing] * 3
    steps = np.subtract(report["solver_grid"]["origin"], report["grid"]["origin"]) / spacing
    assert np.allclose(steps, steps.round())


def test_extrapolation(pb):
    report = pb("sphere.pqr", "extrapolate=1")
    limit = report["extrapolated"]
    assert limit["spacings"] == pytest.approx([0.5, 0.5**1.5, 0.25])
    assert limit["energies"][0] == report["solvation_energy"]
    assert limit["energies"][2] == pytest.approx(
        pb("sphere.pqr", "pb.spacing=0.25")["solvation_energy"]
    )
    line = np.polyfit(np.power(limit["spacings"], 1.25), limit["energies"], 1)
    assert limit["solvation_energy"] == pytest.approx(line[1])
    assert limit["solvation_energy"] == pytest.approx(SPHERE.energy(), abs=limit["error"])
    assert abs(line[1] - limit["energies"][2]) <= limit["error"] < 2e-3 * abs(SPHERE.energy())


def test_distant_ions_bind_by_the_screened_law(pb, backend, tmp_path):
    (tmp_path / "far.pqr").write_text(pair(14))
    keys = ["binding=resname LIG", "ionic_strength=0", "-o", "residues:a.csv"]
    report = pb("far.pqr", *backend, *keys)
    binding, water = report["binding"], Medium(ionic_strength=0)
    assert binding["coulomb"] == pytest.approx(-COULOMB / 2 / 14, rel=1e-9)
    assert binding["total"] == pytest.approx(binding["solvation"] + binding["coulomb"])
    assert binding["total"] == pytest.approx(-COULOMB / 78.54 / 14, abs=0.03)
    alone = np.array([born(1, 2.45, water), born(1, 1.95, water)])
    shares = numbers(tmp_path / "a.csv", "solvation_energy")
    assert table(tmp_path / "a.csv")["resname"][:2] == ["REC", "LIG"]
    assert np.allclose(shares[:2], alone + binding["solvation"] / 2, rtol=5e-3)


@pytest.mark.parametrize("nonlinear", [0, 1])
def test_the_residues_add_up(pb, tmp_path, nonlinear):
    report = pb("pair.pqr", "binding=chain B", f"nonlinear={nonlinear}", "-o", "a.csv")
    wholes = {f"binding_{key}": value for key, value in report["binding"].items()}
    for column, whole in (wholes | {"solvation_energy": report["solvation_energy"]}).items():
        assert numbers(tmp_path / "a.csv", column).sum() == pytest.approx(whole, rel=1e-6)
    assert ("salt" in table(tmp_path / "a.csv")["resname"]) == nonlinear


FRAMES = ["pair.pqr", "pair.dcd", "align=none", "binding=resname LIG", "spacing=1", "margin=8"]


def test_a_trajectory_gives_each_frames_energies_and_the_mean_map(pb, tmp_path):
    outputs = ["-o", "e.csv", "-o", "mean.npy", "-o", "std:std.npy", "-o", "f%d.npy"]
    report = pb(*FRAMES, *outputs, "-o", "residues:r.csv")
    maps = [np.load(tmp_path / f"f{i}.npy") for i in range(3)]
    assert np.allclose(np.load(tmp_path / "mean.npy"), np.mean(maps, 0), atol=1e-4)
    assert np.allclose(np.load(tmp_path / "std.npy"), np.std(maps, 0), atol=1e-4)
    energies = numbers(tmp_path / "e.csv", "solvation_energy")
    assert energies[2] == pytest.approx(pb(*FRAMES, "frames=2")["solvation_energy"], rel=1e-5)
    assert np.allclose(
        numbers(tmp_path / "e.csv", "binding_coulomb"), -COULOMB / 2 / np.array(SEPARATIONS)
    )
    assert report["solvation_energy"] == pytest.approx(energies.mean())
    assert report["solvation_energy_std"] == pytest.approx(energies.std(), rel=1e-5)
    assert numbers(tmp_path / "r.csv", "solvation_energy").sum() == pytest.approx(energies.mean())


def test_frames_are_shared(pb, shared, tmp_path):
    def outputs(stem):
        return ["-o", f"{stem}.npy", "-o", f"{stem}.csv", "-o", f"residues:{stem}.r.csv"]

    alone = pb(*FRAMES, *outputs("one"))
    report = shared("run", "pb", *FRAMES, *outputs("two"), "--json").json
    assert report["binding"] == pytest.approx(alone["binding"], abs=0.01)
    assert relative_error(np.load(tmp_path / "two.npy"), np.load(tmp_path / "one.npy")) < 1e-4
    for suffix in ".csv", ".r.csv":
        one, two = (
            numbers(tmp_path / (stem + suffix), "solvation_energy") for stem in ("one", "two")
        )
        assert np.allclose(one, two, rtol=1e-4)


def test_the_cpu_takes_over_a_trajectory(pb, tmp_path):
    expected = pb(*FRAMES, "-o", "cpu.npy")
    report = pb(*FRAMES, "-i", 0, "-o", "a.npy", env=SHIM | {"CL_FAULTS_FROM": 900})
    assert report["fallback"]
    assert report["binding"] == pytest.approx(expected["binding"], abs=0.01)
    assert relative_error(np.load(tmp_path / "a.npy"), np.load(tmp_path / "cpu.npy")) < 1e-4


def test_the_cpu_solves_again_if_the_device_fails_before_the_map(pb, tmp_path):
    keys = ["sphere.pqr", "spacing=1", "margin=6"]
    pb(*keys, "-o", "cpu.npy")
    pb(*keys, "-i", 0, "-o", "a.npy")  # so that the kernels are cached for both runs below
    solved = pb(*keys, "-i", 0, env=LOGGED)
    env = SHIM | {"CL_FAULTS_FROM": len(take_calls(tmp_path)) + 1}
    report = pb(*keys, "-i", 0, "-o", "a.npy", env=env)
    assert report["fallback"] and report["solvation_energy"] == solved["solvation_energy"]
    assert np.array_equal(np.load(tmp_path / "a.npy"), np.load(tmp_path / "cpu.npy"))


def shallow_frames(tmp_path, depths, central=0):
    """Arguments for frames in which a charge lies at these depths in a sphere."""
    (tmp_path / "s.pqr").write_text(Sphere(3, [[1, 0, 0, 1], [0, 0, 0, central]]).pqr())
    write_dcd(tmp_path / "s.dcd", np.array([[[0, 0, 0], [3 - d, 0, 0], [0, 0, 0]] for d in depths]))
    return ["s.pqr", "s.dcd", "align=none", "check_order=0", "spacing=1"]


def test_every_frame_has_the_first_frames_spacing(pb, shared, tmp_path):
    files = shallow_frames(tmp_path, [1.1, 2.5, 2.2, 2])
    spacing = pb(*files, "frames=0")["solver_spacing"]
    assert spacing < pb(*files, "frames=1")["solver_spacing"]
    pb(*files, f"pb.spacing={spacing}", "-o", "fixed.csv")
    pb(*files, "-o", "one.csv")
    shared("run", "pb", *files, "-o", "two.csv")
    fixed = numbers(tmp_path / "fixed.csv", "solvation_energy")
    for name in "one.csv", "two.csv":
        assert np.allclose(numbers(tmp_path / name, "solvation_energy"), fixed, rtol=3e-5)


def test_only_the_first_doubt_is_told(darkfield, shared, tmp_path):
    words = ["run", "pb", *shallow_frames(tmp_path, [2.5, 0.84, 0.82, 0.8], central=2)]
    for result in darkfield(*words, "-nogpu", "extrapolate=1"), shared(*words):
        (warning,) = (line for line in result.stderr.splitlines() if "atom 2" in line)
        assert "frame 1" in warning


def test_points_ride_on_atoms(pb, tmp_path):
    keys = ["points.select=resname LIG", "pb.spacing=1", "-o", "series:a.csv"]
    report = pb("pair.pqr", "pair.dcd", *keys, job="pb-probe")
    *_, values = table(tmp_path / "a.csv").values()
    assert report["potentials"] == pytest.approx([np.array(values, float).mean()])
    assert report["potentials"][0] == pytest.approx(-2 * born(1, 1.95) / SALINE.kt, rel=0.02)


def surface_of(path):
    return np.asarray(Image.open(path).convert("RGB"), float)[140:760, 40:820]


def test_the_surface_is_coloured_by_the_solution(pb, tmp_path):
    """Water screens one charge to a tint, where any vacuum law would saturate the scale."""

    def tint(*keys):
        pb("ion.pqr", "spacing=1", "margin=5", *keys, "-o", "a.png")
        red, _, blue = surface_of(tmp_path / "a.png")[300:320, 380:400].mean((0, 1))
        return blue - red

    (tmp_path / "ion.pqr").write_text("ATOM 1 N ION 1 0 0 0 1 3\n")
    usual = tint()
    assert 10 < usual < 0.6 * tint("surface_range=1")
    assert tint("units=V") == pytest.approx(usual, abs=1)
    assert tint("ionic_strength=0") > 1.3 * usual


def test_a_picture_has_the_probe_and_the_first_frame(pb, tmp_path):
    def drawn(*keys):
        pb("pair.pqr", "spacing=1", "margin=8", *keys, "-o", "a.png")
        return surface_of(tmp_path / "a.png")

    first = drawn()
    assert np.abs(drawn("pair.dcd", "align=none") - first).max() <= 1
    assert (drawn("probe_radius=5") < 250).sum() > 1.03 * (first < 250).sum()


def test_ions_start_from_the_solution_and_are_screened(pb, tmp_path):
    (tmp_path / "ions.cfg").write_text("[net]\n[atoms]\n[grid]\nspacing=1\n[pb]\n[ions]\ncount=2\n")
    pb("sphere.pqr", "spacing=1", "-o", "before.npy")
    report = pb("sphere.pqr", "-o", "after.npy", "-o", "ions.pqr", job="ions.cfg")
    points, before = grid_points(report["grid"]), np.load(tmp_path / "before.npy")
    free = np.linalg.norm(points[..., None, :] - SPHERE.atoms()[0], axis=-1).min(-1) >= 6
    assert np.allclose(report["ions"][0], points[free][before[free].argmax()])
    assert list(read_pqr(tmp_path / "ions.pqr")[1]) == [-1, -1]
    r = np.linalg.norm(points[..., None, :] - np.array(report["ions"]), axis=-1)
    clear = r.min(-1) > 0.5
    added = -COULOMB / 78.54 / SALINE.kt * (np.exp(-SALINE.kappa * r[clear]) / r[clear]).sum(-1)
    assert np.allclose((np.load(tmp_path / "after.npy") - before)[clear], added, atol=1e-3)


def test_an_unconverged_solve_exits_3(darkfield, tmp_path):
    keys = ["max_iterations=1", "-nogpu", "-o", "a.npy", "--json"]
    result = darkfield("run", "pb", "sphere.pqr", *keys, status=3)
    assert not result.json["converged"] and "max_iterations" in result.stderr
    assert (tmp_path / "a.npy").exists()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["pb", "binding=resname DRG"], 1, "matches none of the solute's 3 atoms"),
        (["pb", "binding=all"], 1, "matches all"),
        (["pb", "element_radii=Fe"], 2, "an element and a radius"),
        (["pb", "boundary=periodic"], 2, "no key"),
        (["pb", "-o", "std:a.dx"], 1, "needs a trajectory"),
        (["pb-probe", "bond=name N -> name C"], 1, "no field along a bond"),
    ],
)
def test_wrong_keys(darkfield, words, status, message):
    assert message in darkfield("run", words[0], "pair.pqr", *words[1:], status=status).stderr

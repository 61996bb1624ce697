"""The resp job, against published charges and against a fit in numpy."""

import gzip
import json
from decimal import Decimal

import esp_files as esp
import MDAnalysis
import numpy as np
import pytest
from esp_files import BOHR, PROPANOATE, equal, total
from PIL import Image
from reference import peak_bytes

ONE, TWO = esp.conformer(0), esp.conformer(1, 333)
GAUSSIAN, ESPOT = esp.gaussian(*ONE), esp.espot(*ONE)
ONE_FILE = {"m.esp": GAUSSIAN}
GEOMETRY = {"m.xyz": esp.xyz_file(ONE[0])}
STANDARD = esp.two_stages([ONE])
WHOLE = total(range(1, 11), -1)
STAGE1 = [0] * 9 + [9]
STAGE2 = [0, 0, 2, 2, 0, 0, 6, -99, -99, -99]
DMSO = "dmso/dmso_opt_c1_o1.esp dmso/dmso_opt_c1_o1.xyz dmso/dmso_opt_c1_o2.esp"
DMSO += " dmso/dmso_opt_c1_o2.xyz"
LEVULINIC = "levulinic/levulinic_acid.1.esp levulinic/levulinic_acid.2.esp"
LEVULINIC_STAGES = "levulinic/stage1.in levulinic/stage2.in levulinic/lva.charge"


@pytest.fixture
def fit(darkfield, tmp_path):
    """Writes `files`, and fits to them in that order."""

    def run(files, *arguments, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return darkfield("train", "resp", *files, *arguments, "--json", **options)

    return run


def assert_charges(result, expected, within=2e-6):
    assert result.stderr == ""
    assert result.json["charges"] == pytest.approx(expected, abs=within)


@pytest.mark.parametrize(
    "case, arguments",
    [
        ("ethylene", "ethylene/esp.dat ethylene/stage1.in"),
        ("ethylene", "ethylene/esp.dat charge=free restraint=0.0005"),
        ("peptoid", "peptoid/esp.dat peptoid/stage1.in peptoid/stage2.in"),
        ("levulinic_2conf", f"{LEVULINIC} levulinic/levulinic_acid.1.ac frozen=12:-0.6"),
        ("levulinic_2conf", f"{LEVULINIC} {LEVULINIC_STAGES}"),
        ("peptoid", "peptoid/esp.dat peptoid/stage2.in peptoid/stage1.chg"),
        ("methane_esp", "methane/methane_mk.esp restraint=0"),
        ("methane_resp", "methane/methane_mk.esp"),
        ("dmso_espA1", f"{DMSO} restraint=0 equal=1,7 equal=2-4,8-10"),
        ("dmso_respA2", f"{DMSO} restraint=0.01"),
        ("dmso_respA1", DMSO),
    ],
)
def test_published_charges(fit, real_data, case, arguments):
    expected = json.loads(real_data("resp/cases.json").read_text())[case]
    words = [word if "=" in word else real_data(f"resp/{word}") for word in arguments.split()]
    result = fit({}, *words)
    assert_charges(result, expected["reference"], 2e-5)
    assert result.json["rrms"] == pytest.approx(expected["rrms"], abs=2e-5)


def test_a_quantum_cube_agrees_with_the_points_of_the_same_molecule(fit, real_data):
    points = fit({}, real_data("resp/methane/methane_mk.esp"), "restraint=0").json["charges"]
    assert_charges(fit({}, real_data("maps/methane_esp.cub"), "restraint=0"), points, 0.06)
    assert "a density" in fit({}, real_data("maps/cubegen_h2o_5points.cube"), status=1).stderr


def formats():
    _, points, values = ONE
    rows = np.column_stack([points, values])
    csv = "x,y,z,ESP\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    windows = "\ufeff" + GAUSSIAN.replace("\n", "\r\n")
    touching = esp.numbers(np.column_stack([values, points / BOHR]), "{:+.8E}")
    return {
        "gaussian": ONE_FILE,
        "windows": {"m.gesp": windows},
        "gzip": {"m.esp.gz": gzip.compress(windows.encode())},
        "espot": {"espot": ESPOT} | GEOMETRY,
        "table": {"m.esp": "! remark\n" + esp.table(*ONE)} | GEOMETRY,
        "touching": {"m.dat": touching} | GEOMETRY,
        "csv": {"m.csv": csv} | GEOMETRY,
        "psi4": {"grid_esp.dat": esp.numbers(values[:, None]), "grid.dat": esp.numbers(points)}
        | GEOMETRY,
    }


@pytest.mark.parametrize("name", formats())
def test_every_format_gives_the_standard_two_stages(fit, name):
    result = fit(formats()[name])
    assert_charges(result, STANDARD)
    error = esp.design(*ONE[:2]) @ STANDARD - ONE[2]
    assert result.json["rrms"] == pytest.approx(np.linalg.norm(error) / np.linalg.norm(ONE[2]))
    masses = [{"H": 1.008, "C": 12.011, "O": 15.999}[symbol] for symbol in PROPANOATE[0]]
    dipole = 4.803205 * STANDARD @ (ONE[0] - np.average(ONE[0], 0, masses))
    assert result.json["dipole"] == pytest.approx(np.linalg.norm(dipole), rel=1e-3)


def test_the_device_and_the_threads_change_no_bit(fit):
    on_device, serial = fit(ONE_FILE, "-i", "0"), fit(ONE_FILE, "-nogpu", "--threads", "1")
    assert on_device.json["charges"] == serial.json["charges"]


def test_resuming_a_least_squares_fit_warns_and_solves_it_whole(fit):
    result = fit(ONE_FILE, "--resume")
    assert "keeps no checkpoint" in result.stderr
    assert result.json["charges"] == pytest.approx(STANDARD, abs=2e-6)


def test_espot_counts_with_no_space_between(fit):
    large = esp.conformer(2, 10_000)
    result = fit({"esp.dat": esp.espot(*large)}, "elements=" + ",".join(PROPANOATE[0]))
    assert_charges(result, esp.two_stages([large]))


def test_conformers_in_one_file_or_several_and_twice(fit):
    expected = esp.two_stages([ONE, TWO])
    assert_charges(fit({"both.esp": GAUSSIAN + esp.gaussian(*TWO)}), expected)
    tables = {"a.esp": esp.table(*ONE), "b.esp": esp.table(*TWO)}
    assert_charges(fit(tables | {"all.xyz": esp.xyz_file(ONE[0]) + esp.xyz_file(TWO[0])}), expected)
    by_name = tables | {"b.xyz": esp.xyz_file(TWO[0]), "a.xyz": esp.xyz_file(ONE[0])}
    assert_charges(fit(by_name), expected)
    assert_charges(fit(by_name, "a.esp", "a.xyz"), expected)


@pytest.mark.unsanitized
def test_memory_does_not_grow_with_conformers(tmp_path):
    text = esp.gaussian(*esp.conformer(2, 10_000))
    peaks = []
    for count in (2, 20):
        blocks = (text.replace("D-01", f"{i}D-01", 1) for i in range(count))
        (tmp_path / "m.esp").write_text("".join(blocks))
        peaks.append(peak_bytes("train", "resp", tmp_path / "m.esp", "-nogpu"))
    assert peaks[1] - peaks[0] < 2e6  # they would take 5.8 MB


def test_user_constraints_may_be_redundant(fit):
    keys = ["restraint=0.002", "symmetry=0", "equal=2-4 3, 4", "sum=8-10:-0.9", "sum=1-7:-0.1"]
    rows = WHOLE + equal(2, 3, 4) + total([8, 9, 10], -0.9) + total([5], 0.1)
    result = fit(ONE_FILE, *keys, "frozen=5:0.1")
    assert_charges(result, esp.resp([ONE], 0.002, rows))


def test_user_constraints_override_symmetry(fit):
    result = fit(ONE_FILE, "frozen=9:-0.8 10:-0.7")
    assert "atoms 9,10 are left unequal" in result.stderr
    assert result.json["charges"][8:] == pytest.approx([-0.8, -0.7], abs=1e-12)


def test_control_files_of_one_molecule_or_several(fit):
    potentials = {"esp.dat": ESPOT + esp.espot(*TWO)}
    for copies in (1, 2):
        stages = {
            "1.in": esp.control(STAGE1, copies=copies),
            "2.in": esp.control(STAGE2, "iqopt=2, qwt=1.0D-3", copies),
        }
        assert_charges(fit(potentials | stages), esp.two_stages([ONE, TWO]))


def test_control_files_with_weights_and_starting_charges(fit):
    stage = esp.control([0] * 9 + [-1], "iqopt = 2, qwt = 0", 2, weights=[1, 2])
    files = {"esp.dat": ESPOT + esp.espot(*TWO), "1.in": stage}
    assert "atom 10 at 1.in:17 has no charge to keep" in fit(files, status=1).stderr
    expected = esp.resp([ONE] + [TWO] * 4, 0, WHOLE + total([10], -0.75))
    assert_charges(fit(files | {"qin": "  0.000000" * 9 + " -0.750000\n"}), expected)


def test_molecules_that_a_control_file_does_not_equivalence_get_separate_charges(fit):
    stage = esp.control([0] * 10, copies=2).split("\n\n\n")[0]
    result = fit({"esp.dat": ESPOT + esp.espot(*TWO), "1.in": stage})
    assert_charges(result, [*esp.resp([ONE], 5e-4, WHOLE), *esp.resp([TWO], 5e-4, WHOLE)])
    first, second = result.json["molecules"]
    assert first["charges"] + second["charges"] == result.json["charges"]
    alone = fit({"esp.dat": esp.espot(*TWO), "1.in": esp.control([0] * 10)})
    assert second["dipole"] == pytest.approx(alone.json["dipole"])


def test_outputs_keep_the_total_exact(fit, darkfield, tmp_path):
    outputs = ["-o", "q.mol2", "-o", "q.pqr", "-o", "q.csv", "-o", "q.png"]
    charges = fit(ONE_FILE, *outputs).json["charges"]
    written = [Decimal(row.split(",")[-1]) for row in (tmp_path / "q.csv").read_text().split()[1:]]
    assert sum(written) == -1 and len(set(written[1:4])) == 1
    assert list(map(float, written)) == pytest.approx(charges, abs=3e-6)
    for name in ("q.pqr", "q.mol2"):
        atoms = MDAnalysis.Universe(tmp_path / name).atoms
        assert atoms.charges == pytest.approx(list(map(float, written)), abs=1e-7)
        assert np.allclose(atoms.positions, ONE[0], atol=1e-4)
    assert len(atoms.bonds) == 9 and list(atoms.types[7:]) == ["C.2", "O.co2", "O.co2"]
    assert np.asarray(Image.open(tmp_path / "q.png").convert("L")).std() > 5
    printed = darkfield("train", "resp", "m.esp").stdout
    assert all(str(word) in printed for word in [*written, "rrms", "dipole"])


def test_a_mol2_input_keeps_its_names_types_and_bonds(fit, tmp_path):
    fit(ONE_FILE, "restraint=0", "-o", "first.mol2")
    typed = (tmp_path / "first.mol2").read_text().replace("O.co2", "o    ").replace("C3 ", "CX ")
    fit({"esp.dat": ESPOT, "typed.mol2": typed}, "-o", "out.mol2")
    before, after = typed.splitlines(), (tmp_path / "out.mol2").read_text().splitlines()
    assert [s.split()[:8] for s in after] == [s.split()[:8] for s in before]
    charges = [float(s.split()[8]) for s in after[7:17]]
    assert charges == pytest.approx(STANDARD, abs=3e-6)


def test_extra_atoms_of_a_molecule_file_are_off_centre_sites(fit):
    xyz, points, _ = ONE
    sites, charges = np.vstack([xyz, xyz[8] + [0.5, 0, 0]]), [*esp.CHARGES, -0.25]
    values = esp.design(sites, points) @ charges
    sites_file = esp.xyz_file(sites, [*PROPANOATE[0], "X"])
    for files in (
        {"m.esp": esp.espot(xyz, points, values), "m.xyz": sites_file},
        {"m.esp": esp.table(xyz, points, values), **GEOMETRY, "sites.xyz": sites_file},
    ):
        assert_charges(fit(files, "restraint=0", "charge=free"), charges)


def test_units_that_look_wrong_are_refused(fit):
    xyz, points, values = ONE
    in_angstroms = {"m.esp": esp.table(xyz, points * BOHR, values)} | GEOMETRY
    assert "length_unit=angstrom" in fit(in_angstroms, status=1).stderr
    assert_charges(fit(in_angstroms, "length_unit=angstrom"), STANDARD)
    psi4 = {"grid.dat": esp.numbers(points / BOHR), "grid_esp.dat": esp.numbers(values[:, None])}
    assert "length_unit=bohr" in fit(psi4 | GEOMETRY, status=1).stderr
    assert "taken for Å" in fit(psi4 | GEOMETRY, "length_unit=angstrom", status=1).stderr
    in_bohr = {"m.esp": esp.table(*ONE), "m.xyz": esp.xyz_file(xyz / BOHR)}
    assert "m.xyz: read in Å" in fit(in_bohr, status=1).stderr
    in_volts = {"m.esp": esp.table(xyz, points, 27.211386246 * values)} | GEOMETRY
    assert "units=" in fit(in_volts, status=1).stderr
    assert_charges(fit(in_volts, "units=V"), STANDARD)


@pytest.mark.parametrize(
    "files, keys, message",
    [
        (ONE_FILE, "sum=1,2:0.5 sum=1,2:0", "sum=1,2:0 contradicts sum=1,2:0.5"),
        (ONE_FILE, "equal=1,5 frozen=1:0 frozen=5:1", "equal=1,5 together with frozen=1:0"),
        ({"m.esp": ESPOT, "1.in": esp.control(STAGE1)}, "charge=0", "total charge -1 at 1.in:7"),
        ({"m.esp": ESPOT}, "", "m.esp: the file names no elements"),
        ({"m.esp": esp.table(*ONE)}, "", "m.esp: the file has no atoms"),
        ({"m.esp": GAUSSIAN.replace("     400", "99999999999")}, "", "m.esp:414: the file ends"),
        ({"m.esp": GAUSSIAN.replace("     400", "     399")}, "", "m.esp:414: found"),
        ({"m.esp": ESPOT.replace("   10", "   11", 1)}, "", "m.esp:12: expected atom 11"),
        ({"m.esp": GAUSSIAN[:-9] + "NaN\n"}, "", "m.esp:414: z is"),
        (ONE_FILE | {"b.esp": GAUSSIAN.replace("  O ", "  N ", 1)}, "", "atom 9 is N in b.esp"),
        ({"m.esp": GAUSSIAN, "m.xyz": esp.xyz_file(ONE[0], "OHHHCHHCOC")}, "", "atom 1 is C in"),
        ({"m.esp": ESPOT, "1.in": esp.control(STAGE1, copies=2)}, "", "1.in has nmol = 2"),
        ({"m.esp": ESPOT, "1.in": esp.control(STAGE1, "ipol=5")}, "", "1.in:3: ipol = 5"),
        ({"m.esp": esp.gaussian(*esp.conformer(0, 4))}, "", "4 points cannot determine"),
        ({"m.csv": "x,y,z,V\n#DIV/0!,2,3,4\n", **GEOMETRY}, "", "m.csv:2: x is"),
        ({"m.esp": GAUSSIAN, "qin": "0.1 " * 9}, "", "qin: the file has charges for 9 atoms"),
        ({"m.esp": GAUSSIAN, "qin": "0.1 " * 20}, "", "qin: the file has charges for 20 atoms"),
        ({"m.esp": GAUSSIAN, "qin": "CHARGE 0.1 20"}, "", "qin: there is no atom 20"),
        ({"esp.dat": ""}, "", "esp.dat: the file holds no potential"),
        ({"grid_esp.dat": "0.1\n0.2\n"}, "", "add the grid.dat"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(fit, tmp_path, files, keys, message):
    (line,) = fit(files, *keys.split(), "-o", "q.csv", status=1).stderr.splitlines()
    assert message in line and not (tmp_path / "q.csv").exists()


@pytest.mark.parametrize(
    "key",
    "equal=1,11 equal=3 sum=1,2 frozen=0 restraint=-1 equal=2,3;6,7 equal=2,3/6,7 sum=1=0".split(),
)
def test_a_bad_key_is_wrong_usage(fit, key):
    assert key in fit(ONE_FILE, key, status=2).stderr


def test_ranges_are_bounded_in_total(fit):
    key = "equal=1-900000,1-900000"
    assert "more atoms than a fit" in fit(ONE_FILE, key, status=2).stderr


def test_hydrogens_may_be_restrained(fit):
    keys = ["restraint=0.01", "symmetry=0", "restrain_hydrogens=1"]
    assert_charges(fit(ONE_FILE, *keys), esp.resp([ONE], 0.01, WHOLE, ["C"] * 10))


@pytest.mark.parametrize("potential, swap", [(GAUSSIAN, [0, 4]), (ESPOT, [0, 1])], ids=["CC", "CH"])
def test_a_molecule_in_another_order_is_refused(fit, potential, swap):
    order = np.arange(10)
    order[swap] = swap[::-1]
    molecule = esp.xyz_file(ONE[0][order], np.array(PROPANOATE[0])[order])
    error = fit({"m.esp": potential, "m.xyz": molecule}, status=1).stderr
    assert any(f"atom {atom + 1} is bonded to" in error for atom in swap)


def test_a_molecule_may_be_in_another_frame_but_not_of_other_elements(fit):
    assert_charges(fit({"m.esp": ESPOT, "m.xyz": esp.xyz_file(TWO[0][:, ::-1] + 5)}), STANDARD)
    chlorine = esp.xyz_file(ONE[0], ["Cl", *PROPANOATE[0][1:]])
    assert "but Cl in m.xyz" in fit({"m.esp": GAUSSIAN, "m.xyz": chlorine}, status=1).stderr
    mislabelled = {"m.esp": ESPOT, "m.xyz": esp.xyz_file(ONE[0], "HCHHCHHCOO")}
    assert "m.xyz: atom 1 is a hydrogen with 3 bonds" in fit(mislabelled, status=1).stderr


def test_an_ac_file_has_its_elements_from_the_types(fit):
    lines = (
        f"ATOM{i + 1:7}  {symbol + 'a':4}MOL     1    {x:8.3f}{y:8.3f}{z:8.3f} 0 {symbol.lower()}\n"
        for i, (symbol, (x, y, z)) in enumerate(zip(PROPANOATE[0], ONE[0], strict=True))
    )
    assert_charges(fit({"m.esp": ESPOT, "m.ac": "".join(lines)}), STANDARD)


@pytest.mark.parametrize("key", ["sum=1-4:0", "frozen=2:0.1 8:0.15"])
def test_symmetry_is_dropped_between_methyls_before_within_them(fit, real_data, key):
    result = fit({}, *(real_data(f"resp/{name}") for name in DMSO.split()), key)
    q = result.json["charges"]
    assert q[1:4] == pytest.approx([q[1]] * 3) and q[7:] == pytest.approx([q[7]] * 3)
    assert "2-4,8-10 are left unequal" in result.stderr and result.stderr.count("equivalent") == 1


def test_charge_lines_freeze_their_atoms(fit):
    frozen = fit({"qinghaosu.esp": GAUSSIAN}, "frozen=5:0.25").json["charges"]
    assert frozen[4] == pytest.approx(0.25)
    assert_charges(fit({"m.esp": GAUSSIAN, "m.charge": "CHARGE 0.25 5 C2\n"}), frozen)


def test_units_in_a_title_and_orcas_table(fit):
    xyz, points, values = ONE
    title = "# energy in Hartree\n# potential in eV\n# points in Angstrom\n"
    table = title + esp.table(xyz, points * BOHR, 27.211386246 * values)
    assert_charges(fit({"m.esp": table} | GEOMETRY), STANDARD)
    rows = esp.numbers(np.column_stack([points / BOHR, values]))
    assert "'x y z V (bohr)'" in fit({"m.out": "400\n" + rows} | GEOMETRY, status=1).stderr
    assert_charges(fit({"m.out": "x y z V (bohr)\n" + rows} | GEOMETRY), STANDARD)


def test_atoms_that_do_not_move_must_lie_on_the_nuclei(fit):
    keys = ["optimizer=adam", "max_batches=2", "restraint=0", "learn=charges,positions"]
    files = {"m.esp": GAUSSIAN, "m.xyz": esp.xyz_file(ONE[0] + 0.3)}
    assert "atom 1 of m.xyz does not move" in fit(files, *keys, "move=name O1", status=1).stderr


def test_hints_for_swapped_stages_and_a_missing_cost(fit, darkfield, tmp_path):
    files = {"m.esp": ESPOT, "2.in": esp.control(STAGE2, "iqopt=2"), "1.in": esp.control(STAGE1)}
    assert "if 1.in is the first stage, swap" in fit(files, status=1).stderr
    (tmp_path / "a.cfg").write_text("[net]\n[atoms]\nlearn=charges\n[points]\n[coulomb]\n")
    assert "a fit needs [cost]" in darkfield("train", "a.cfg", "m.esp", status=1).stderr


def test_no_negative_zero_is_written(darkfield, tmp_path):
    xyz = np.array([[0, 0, -1e-7], [0.757, 0.586, -1e-7], [-0.757, 0.586, -2e-7]])
    points = esp.shell_points(xyz, 50)
    values = esp.design(xyz, points) @ [-0.8, 0.4, 0.4]
    (tmp_path / "w.esp").write_text(esp.espot(xyz, points, values))
    printed = darkfield("train", "resp", "w.esp", "elements=O,H,H", "-o", "w.mol2").stdout
    assert "-0.0000" not in printed + (tmp_path / "w.mol2").read_text()

"""Potentials, geometries and totals that do not go together give no charges."""

import esp_files as esp
import numpy as np
import pytest

XYZ, POINTS, VALUES = esp.conformer(0)
GEOMETRY = {"m.xyz": esp.xyz_file(XYZ)}
GAUSSIAN = {"m.esp": esp.gaussian(XYZ, POINTS, VALUES)}
ESPOT = {"m.esp": esp.espot(XYZ, POINTS, VALUES)}
DESCENT = "optimizer=adam max_batches=2 restraint=0"

TURNED = XYZ.copy()  # the methyl, by 60 degrees
TURNED[1:4, 1:] = XYZ[1:4, 1:] @ [[0.5, 0.866], [-0.866, 0.5]]
SWAPPED = XYZ[[0, 5, 2, 3, 4, 1, 6, 7, 8, 9]]
WATER = np.array([[0, 0, 0], [0.757, 0.586, 0], [-0.757, 0.586, 0]])


def table(values=VALUES, xyz=XYZ):
    return {"m.esp": esp.table(xyz, POINTS, values), "m.xyz": esp.xyz_file(xyz)}


def water(scale=1, noise=0):
    points = esp.shell_points(WATER, 100)
    values = scale * esp.design(WATER, points) @ [-0.8, 0.4, 0.4]
    values += np.resize([noise, -noise], len(values))
    return {"m.esp": esp.table(WATER, points, values), "m.xyz": esp.xyz_file(WATER, "OHH")}


@pytest.fixture
def fit(darkfield, tmp_path):
    def run(files, keys="", **options):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return darkfield("train", "resp", *files, *keys.split(), "-nogpu", "--json", **options)

    return run


REFUSED = {
    "moved": (table(xyz=XYZ + 2), "", "go with this geometry"),
    "conformer": (table(xyz=TURNED), "", "m.esp does not go with m.xyz"),
    "nm": (table() | {"m.xyz": esp.xyz_file(XYZ / 10)}, "", "seem to be in nm"),
    "total": (GAUSSIAN, "charge=0", "total charge of -1.00 e, but the fit has 0"),
    "total by descent": (GAUSSIAN, f"charge=0 {DESCENT}", "total charge of -1.00"),
    "total of a control file": (ESPOT | {"1.in": esp.control([0] * 10, charge=0)}, "", "-1.00"),
    "no whole total": (table(0.7 * VALUES), "", "no whole number"),
    "sign": (table(-VALUES), "", "change its sign"),
    "sign by descent": (water(-1, 1e-3), DESCENT, "change its sign"),
    "Rydberg": (water(2), "", "too much"),
    "eV": (water(27.2), "", "units="),
    "not in eV": (water(), "units=V", "too little"),
    "Ry": (water() | {"m.esp": "# potential in Ry\n" + water()["m.esp"]}, "", "is in Rydberg"),
    "noise": (table(np.resize([0.01, -0.01], len(VALUES))), "", "no charges on these atoms"),
    "elements": (ESPOT, "elements=H,C,H,H,C,H,H,C,O,O", "hydrogen with 3 bonds"),
    "oxygen": (ESPOT, "elements=O,H,H,H,C,H,H,C,O,C", "oxygen with 4 bonds"),
    "carbonyl": (ESPOT, "elements=C,H,H,H,C,H,H,O,C,O", "a carbonyl's oxygen"),
    "order": (GAUSSIAN | {"b.esp": esp.gaussian(SWAPPED, POINTS, VALUES)}, "", "same order"),
    "stages": (ESPOT | dict.fromkeys(["1.in", "2.in"], esp.control([0] * 10)), "", "iqopt = 2"),
    "constraints": (water(), "frozen=1:0.8", "check the constraints"),
    "unfinished descent": (water(), DESCENT, "raise max_batches"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_no_charges_are_written(fit, tmp_path, name):
    files, keys, cause = REFUSED[name]
    assert cause in fit(files, f"{keys} -o q.csv", status=1).stderr
    assert not (tmp_path / "q.csv").exists()


def test_a_model_that_is_no_molecule_can_be_asked_for(fit):
    result = fit(water(-2), "restraint=0 accept=any")
    assert result.json["charges"] == pytest.approx([1.6, -0.8, -0.8], abs=1e-5)


@pytest.mark.parametrize("keys, total", [("charge=-0.75", -0.75), ("equal=1-7", -1)])
def test_strong_constraints_are_no_fault(fit, keys, total):
    result = fit(GAUSSIAN, keys)
    assert result.stderr == "" and result.json["total_charge"] == total


def test_a_weak_potential_may_be_missed_altogether(fit):
    nitrogen = np.array([[0, 0, -0.55], [0, 0, 0.55]])
    points = esp.shell_points(nitrogen, 200)
    quadrupole = esp.design(np.array([*nitrogen, [0, 0, 0]]), points) @ [-0.4, -0.4, 0.8]
    files = {"m.esp": esp.table(nitrogen, points, quadrupole)}
    report = fit(files | {"m.xyz": esp.xyz_file(nitrogen, "NN")}).json
    assert report["charges"] == pytest.approx([0, 0], abs=1e-9) and report["rrms"] > 0.99


def test_a_map_must_hold_the_shells(darkfield, tmp_path):
    (tmp_path / "w.txt").write_text("0 0 0 -0.8\n0.757 0.586 0 0.4\n-0.757 0.586 0 0.4\n")
    (tmp_path / "w.xyz").write_text(esp.xyz_file(WATER, "OHH"))
    for margin in (1.8, 4):
        keys = [f"margin={margin}", "temperature=400", "-o", f"{margin}.dx"]
        darkfield("run", "potential", "w.txt", "-nogpu", *keys)
    assert "shells=" in darkfield("train", "resp", "1.8.dx", "w.xyz", status=1).stderr
    report = darkfield("train", "resp", "4.dx", "w.xyz", "restraint=0", "--json").json
    assert report["charges"] == pytest.approx([-0.8, 0.4, 0.4], abs=1e-4)


@pytest.mark.parametrize("first", ["   10  400   -1 MOL       10  400      1", "10 400 -1 MOL"])
@pytest.mark.parametrize("indent", [" " * 17, ""])
def test_espot_may_go_on_after_its_counts(fit, first, indent):
    text = ESPOT["m.esp"].split("\n", 1)[1].replace(" " * 17, indent)
    charges = fit({"m.esp": f"{first}\n{text}"} | GEOMETRY).json["charges"]
    assert charges == pytest.approx(esp.two_stages([(XYZ, POINTS, VALUES)]), abs=2e-6)

"""Potentials, geometries and totals that do not go together give no charges."""

import esp_files as esp
import numpy as np
import pytest
from esp_files import WATER

XYZ, POINTS, VALUES = esp.conformer(0)
GEOMETRY = {"m.xyz": esp.xyz_file(XYZ)}
GAUSSIAN = {"m.esp": esp.gaussian(XYZ, POINTS, VALUES)}
ESPOT = {"m.esp": esp.espot(XYZ, POINTS, VALUES)}
DESCENT = "optimizer=adam max_batches=2 restraint=0"

TURNED = XYZ.copy()  # the methyl, by 60 degrees
TURNED[1:4, 1:] = XYZ[1:4, 1:] @ [[0.5, 0.866], [-0.866, 0.5]]
SWAPPED = XYZ[[0, 5, 2, 3, 4, 1, 6, 7, 8, 9]]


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
    "hydroxyl": (water(0.3, 0.006), "", "with a hydroxyl group"),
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


def turned(xyz, degrees, first=0, end=None):
    """About the x axis, which is the methyl's bond."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    xyz = xyz.copy()
    xyz[first:end, 1:] = xyz[first:end, 1:] @ [[cos, sin], [-sin, cos]]
    return xyz


def fit_at(fit, points, xyz, **options):
    values = esp.design(XYZ, points) @ esp.CHARGES
    return fit({"m.esp": esp.table(XYZ, points, values), "m.xyz": esp.xyz_file(xyz)}, **options)


@pytest.mark.parametrize("density", [1, 6])
@pytest.mark.parametrize("xyz", [turned(XYZ, 10), turned(XYZ, 15, 1, 4), XYZ + 0.1])
def test_shells_reveal_a_geometry_that_is_slightly_off(fit, density, xyz):
    points = esp.merz_kollman_points(XYZ, density)
    assert "where no atom is" in fit_at(fit, points, xyz, status=1).stderr


@pytest.mark.parametrize("scales", [[2], [1.8, 2, 2.2]])
def test_distant_shells_reveal_another_conformer(fit, scales):
    points = esp.merz_kollman_points(XYZ, 1, scales)
    assert "where no atom is" in fit_at(fit, points, turned(XYZ, 60, 1, 4), status=1).stderr


@pytest.mark.parametrize("scheme", ["shells", "lattice", "thin lattice", "isodensity"])
def test_every_point_scheme_accepts_its_rounded_geometry(fit, scheme):
    def distances(points):
        return np.linalg.norm(points[:, None] - XYZ, axis=2)

    points = esp.merz_kollman_points(XYZ, 6)
    if scheme == "lattice":
        points = turned(np.mgrid[-6:8, -7:7, -7:7].reshape(3, -1).T * 1.0, 25)
        points = points[abs(distances(points).min(1) - 2.3) < 0.7]
    if scheme == "thin lattice":
        points = np.mgrid[-4:7:0.3, -6:5:0.3, -4:4:0.3].reshape(3, -1).T
        points = points[abs(distances(points).min(1) - 1.77) < 0.07]
    for _ in range(30 if scheme == "isodensity" else 0):
        weights = np.exp(-3 * (distances(points) - 1.8))
        outward = (weights[:, :, None] * (points[:, None] - XYZ)).sum(1)
        outward /= np.linalg.norm(outward, axis=1)[:, None]
        points += outward * np.log(weights.sum(1))[:, None] / 3
    assert fit_at(fit, points, XYZ.round(2)).json["rrms"] < 0.03


def test_accept_any_allows_unphysical_charges(fit):
    result = fit(water(-2), "restraint=0 accept=any")
    assert result.json["charges"] == pytest.approx([1.6, -0.8, -0.8], abs=1e-5)


@pytest.mark.parametrize("keys, total", [("charge=-0.75", -0.75), ("equal=1-7", -1)])
def test_strong_constraints_are_not_refused(fit, keys, total):
    result = fit(GAUSSIAN, keys)
    assert result.stderr == "" and result.json["total_charge"] == total


def test_a_poor_fit_of_a_weak_potential_is_accepted(fit):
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
def test_espot_may_have_more_fields_after_its_counts(fit, first, indent):
    text = ESPOT["m.esp"].split("\n", 1)[1].replace(" " * 17, indent)
    charges = fit({"m.esp": f"{first}\n{text}"} | GEOMETRY).json["charges"]
    assert charges == pytest.approx(esp.two_stages([(XYZ, POINTS, VALUES)]), abs=2e-6)

"""The potential across a membrane, against Fourier's series."""

import numpy as np
import pytest
from periodic_reference import SKEWED, VOLTS, cell_key, plane_means
from periodic_systems import bilayer
from reference import KT_PER_E, relative_error
from scipy.special import erf

LIPIDS = 48  # atoms, which come first


@pytest.fixture
def profile(darkfield):
    return lambda *words, **more: darkfield("run", "profile", *words, "-nogpu", **more)


def read_csv(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def expected_frames(run, count, q=None):
    """[frame, potential or density, plane], each frame centred on a circular mean."""
    rows, fractions = [], np.arange(count) / count - 0.5
    for xyz, cell in zip(run.frames, run.cells, strict=True):
        turns = np.exp(2j * np.pi * xyz[:LIPIDS] @ np.linalg.inv(cell)[:, 2])
        middle = np.angle(turns.mean()) / (2 * np.pi)
        rows.append(plane_means(xyz, run.q if q is None else q, cell, 2, middle, fractions, 1))
    return np.array(rows)


@pytest.mark.parametrize(
    ("axis", "smearing", "spacing"), [(0, 1, 0.25), (1, 0.05, 1), (2, 3, 0.1), (2, 0.5, 5)]
)
def test_a_charged_skewed_cell_along_each_normal(profile, tmp_path, axis, smearing, spacing):
    random = np.random.default_rng(axis)
    xyz, q = random.uniform(-2, 3, (40, 3)) @ SKEWED, random.normal(size=40)
    np.save(tmp_path / "a.npy", np.column_stack([xyz, q]))
    keys = f"axis={'xyz'[axis]}", f"smearing={smearing}", f"spacing={spacing}", "temperature=350"
    got = profile("a.npy", cell_key(SKEWED), *keys, "--json").json["profile"]
    fractions = np.array(got["positions"]) * np.linalg.norm(np.linalg.inv(SKEWED)[:, axis])
    assert fractions == pytest.approx(np.arange(len(fractions)) / len(fractions) - 0.5)
    assert 0.7 * spacing < np.diff(got["positions"]).max() < spacing + 1e-9
    potential, density = plane_means(xyz, q, SKEWED, axis, 0.5, fractions, smearing)
    assert relative_error(got["potentials"], potential * KT_PER_E * 298.15 / 350) < 1e-8
    assert relative_error(got["charge_densities"], density) < 1e-7


def test_a_drifting_bilayer_in_a_changing_cell(profile, tmp_path):
    run, _ = bilayer(tmp_path, frames=6)
    outputs = "-o", "p.csv", "-o", "f%d.txt", "-o", "p.png"
    report = profile(*run.files, "units=V", "blocks=3", *outputs, "--json").json
    table = read_csv(tmp_path / "p.csv")
    assert table.dtype.names == ("position", "potential", "potential_error", "charge_density")
    frames = expected_frames(run, len(table))
    blocks = VOLTS * frames[:, 0].reshape(3, 2, -1).mean(axis=1)
    assert table["position"][0] == pytest.approx(-run.cells[:, 2, 2].mean() / 2)
    assert relative_error(table["potential"], blocks.mean(axis=0)) < 1e-7
    assert relative_error(table["potential_error"], blocks.std(axis=0, ddof=1) / 3**0.5) < 1e-5
    assert relative_error(table["charge_density"], frames[:, 1].mean(axis=0)) < 1e-6
    assert relative_error(np.loadtxt(tmp_path / "f4.txt")[:, 1], VOLTS * frames[4, 0]) < 1e-6
    assert report["profile"]["potentials"] == pytest.approx(table["potential"], abs=1e-8)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_the_shares_of_groups_add_up(profile, tmp_path):
    run, _ = bilayer(tmp_path, frames=2)
    reports = [profile(*run.files, f"select={s}", "--json").json for s in ("water", "not water")]
    assert [report["boundary"] for report in reports] == ["periodic"] * 2
    water, rest = (np.array(report["profile"]["potentials"]) / KT_PER_E for report in reports)
    wet = run.q * (np.arange(len(run.q)) >= LIPIDS)
    assert relative_error(water, expected_frames(run, len(water), q=wet)[:, 0].mean(0)) < 1e-7
    assert relative_error(water + rest, expected_frames(run, len(water))[:, 0].mean(0)) < 1e-7


@pytest.mark.parametrize("half", [15, 16, 22])
@pytest.mark.parametrize("centre", [[], ["centre=name P"]], ids=["lipids", "phosphorus"])
def test_a_thick_bilayer_is_not_centred_on_its_water(profile, tmp_path, half, centre):
    """Near a quarter of the cell a circular mean is noise, and past that it points away."""
    run, _ = bilayer(tmp_path, half=half, frames=3)
    got = profile(*run.files, *centre, "select=name P", "--json").json["profile"]
    weights, positions = np.array(got["charge_densities"]), np.array(got["positions"])
    for side in positions < 0, positions > 0:
        peak = np.average(positions[side], weights=weights[side])
        assert abs(peak) == pytest.approx(half, abs=0.3)


def test_the_summary_compares_the_centre_with_the_water(profile, tmp_path):
    run, _ = bilayer(tmp_path)
    keys = *run.files, "select=not water", "units=V"
    # Two sheets of dipoles, each of 8 times 0.6 e Å, with their positive sides out.
    areas = np.linalg.det(run.cells[:, :2, :2])
    expected = -4 * np.pi * VOLTS * np.mean(8 * 0.6 / areas)
    assert profile(*keys, "--json").json["profile"]["centre"] == pytest.approx(expected, rel=0.05)
    assert " V below the water" in profile(*keys, "-o", "p.csv", "-q").stdout


def test_a_slab_is_open(profile, tmp_path):
    random = np.random.default_rng(0)
    xyz, q = random.uniform(-9, 12, (30, 3)), random.normal(size=30)
    np.save(tmp_path / "a.npy", np.column_stack([xyz, q]))
    keys = "a.npy", cell_key(SKEWED), "boundary=slab", "centre=all", "units=V"
    z, potential, _ = np.loadtxt(profile(*keys, "-q").stdout.splitlines()).T
    apart = (z + xyz[:, 2].mean())[:, None] - xyz[:, 2]
    assert apart[0].max() < -4 and apart[-1].min() > 4
    sheets = apart * erf(apart / 2**0.5) + (2 / np.pi) ** 0.5 * np.exp(-(apart**2) / 2)
    assert relative_error(potential, -2 * np.pi * VOLTS / (14 * 13) * sheets @ q) < 1e-5
    assert "along z" in profile(*keys, "axis=x", status=2).stderr


def test_shared_frames_give_the_same_blocks(profile, shared, tmp_path):
    run, _ = bilayer(tmp_path)
    one = profile(*run.files, "--json").json["profile"]
    two = shared("run", "profile", *run.files, "--json").json["profile"]
    for key, values in one.items():
        assert two[key] == pytest.approx(values, rel=1e-9, abs=1e-9)


def test_what_has_no_profile_is_refused(profile, small_pqr, tmp_path):
    run, _ = bilayer(tmp_path, frames=1)
    assert "cell" in profile(small_pqr, status=1).stderr
    assert "write centre=" in profile(*run.files, "center=name P", status=2).stderr
    assert "matches no atom" in profile(*run.files, "centre=name XX", status=1).stderr
    assert "screen twice" in profile(*run.files, "dielectric=2", status=1).stderr
    assert "units must be" in profile(*run.files, "units=MV/cm", status=2).stderr


def test_every_frame_is_held_to_the_limit(profile, tmp_path):
    frame = '1\nLattice="9 0 0 0 9 0 0 0 {}"\nNa 0 0 0 1\n'
    (tmp_path / "a.xyz").write_text(frame.format(9) + frame.format(9e6))
    assert "too small for frame 1" in profile("a.xyz", status=1).stderr


def test_a_real_membrane(profile, real_data):
    files = [real_data(f"periodic/membrane/ua.{kind}") for kind in ("tpr", "xtc")]
    got = profile(*files, "units=V", "--json").json["profile"]
    assert got["centre"] == pytest.approx(0.57, abs=0.02)
    assert 0.005 < got["centre_error"] < 0.04

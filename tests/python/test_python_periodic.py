"""darkfield.coulomb, and darkfield.potential in a cell, against lattice sums in float64."""

import numpy as np
import pytest
from periodic_reference import SKEWED, VOLTS, ewald, excluded_shares, nearest_shares, slab
from reference import relative_error

import darkfield as df

pytestmark = pytest.mark.usefixtures("module_on_cpu")


def dimers(count=15, cell=SKEWED, seed=0):
    """Charged pairs of atoms, 1 Å apart but for whole steps along a and b."""
    random = np.random.default_rng(seed)
    sites = random.permutation(np.indices((4, 4, 4)).reshape(3, -1).T)[:count]
    xyz = np.repeat((sites + random.uniform(0.4, 0.6, (count, 3))) / 4 @ cell, 2, axis=0)
    xyz[1::2] += [0.6, 0, 0.8]
    xyz += random.integers(-2, 3, (2 * count, 2)) @ cell[:2]
    return xyz, random.normal(0.1, 0.6, 2 * count)


def pair_mask(pairs, atoms):
    mask = np.zeros((atoms, atoms), bool)
    mask[tuple(np.reshape(pairs, (-1, 2)).astype(int).T)] = True
    return mask | mask.T


def assert_result(got, q, rows):
    rows = VOLTS * rows
    assert relative_error(got.potentials, rows[:, 0]) < 1e-4
    assert relative_error(got.forces, q[:, None] * rows[:, 1:]) < 1e-4
    assert got.energy == pytest.approx(q @ rows[:, 0] / 2, rel=2e-4)


@pytest.mark.parametrize("boundary", ["periodic", "slab", "open"])
@pytest.mark.parametrize("method", ["auto", "fast"])
def test_energy_forces_and_virial(device, boundary, method):
    xyz, q = dimers()
    got = df.coulomb(xyz, q, SKEWED, boundary=boundary, method=method, units="V")
    if boundary == "open":
        assert_result(got, q, nearest_shares(xyz, q, None, xyz).sum(axis=1))
    else:
        assert_result(got, q, (ewald if boundary == "periodic" else slab)(xyz, q, SKEWED, xyz))
    assert np.trace(got.virial) == pytest.approx(got.energy, rel=1e-3)


def test_forces_and_virial_are_the_energys_derivatives():
    xyz, q = dimers()
    keys = {"smearing": 0.8, "exclude": [[0, 1], [4, 5]], "tolerance": 1e-5, "units": "V"}
    got, h = df.coulomb(xyz, q, SKEWED, **keys), 2e-3
    shift, strain = got.forces / np.abs(got.forces).max(), got.virial / np.abs(got.virial).max()

    def slope(shift=0, strain=0):
        stretches = [(step, np.eye(3) + step * strain) for step in (h, -h)]
        ends = [df.coulomb((xyz + t * shift) @ s, q, SKEWED @ s, **keys) for t, s in stretches]
        return (ends[0].energy - ends[1].energy) / (2 * h)

    assert slope(shift=shift) == pytest.approx(-np.vdot(got.forces, shift), rel=2e-3)
    assert slope(strain=strain) == pytest.approx(-np.vdot(got.virial, strain), rel=2e-3)


@pytest.mark.parametrize(
    "cell",
    [
        [5.64 / 2**0.5] * 3 + [60] * 3,
        2.82 * (1 - np.eye(3)),
        2.82 * np.eye(3)[[1, 0, 2]] @ (1 - np.eye(3)),
        2.82 * np.array([[1, 0, 0], [4, 1, 0], [-3, 5, 1]]) @ (1 - np.eye(3)),
    ],
    ids=["angles", "rows", "left-handed", "unreduced"],
)
def test_rock_salt_in_any_form_of_its_cell(cell):
    anion = [5.64 / 2**0.5, 5.64 / 6**0.5, 5.64 / 12**0.5] if np.ndim(cell) == 1 else [2.82, 0, 0]
    got = df.coulomb([[0, 0, 0], anion], [1, -1], cell, units="V")
    assert got.energy * 2.82 / VOLTS == pytest.approx(-1.747564594633, rel=1e-5)
    assert np.abs(got.forces).max() < 1e-5


def test_a_call_keeps_nothing_of_the_last(device):
    """These calls share their keys, and so one object of the library."""
    keys = {"method": "fast", "units": "V"}
    cases = [(15, SKEWED, 4), (15, SKEWED, 0), (15, 1.3 * SKEWED[[1, 0, 2]], 9), (6, SKEWED, 2)]
    for seed, (count, cell, excluded) in enumerate(cases):
        xyz, q = dimers(count, cell, seed)
        pairs = np.arange(2 * excluded).reshape(-1, 2)
        got = df.coulomb(xyz, q, cell, exclude=pairs if excluded else None, **keys)
        left_out = excluded_shares(xyz, q, cell, pair_mask(pairs, len(q)))
        assert_result(got, q, ewald(xyz, q, cell, xyz) - left_out)
    assert_result(df.coulomb(xyz, q, **keys), q, nearest_shares(xyz, q, None, xyz).sum(axis=1))


@pytest.mark.parametrize(("exclude", "reach"), [("bonded", 3), ("molecule", 6)])
def test_exclusions_from_bonds(exclude, reach):
    i = np.arange(8)
    xyz = np.column_stack([1.1 * i + 10, 0.8 * (i % 2), 4 * (i == 7)])
    q, bonds = np.random.default_rng(0).normal(size=8), np.column_stack([i[:6], i[1:7]])
    inside = xyz @ np.linalg.inv(SKEWED) % 1 @ SKEWED
    got = df.coulomb(inside, q, SKEWED, exclude=exclude, bonds=bonds, units="V")
    mask = (abs(i[:, None] - i) <= reach) & (np.maximum(i[:, None], i) < 7)
    assert_result(got, q, ewald(xyz, q, SKEWED, xyz) - excluded_shares(xyz, q, SKEWED, mask))


@pytest.mark.parametrize("smearing", [0, 0.5, 2])
def test_far_pairs_are_left_out_at_their_nearest_image(device, smearing):
    """The second list is as long as the first, which a device has kept."""
    xyz, q = dimers()
    keys = {"smearing": smearing, "units": "V"}
    for seed in range(2):
        pairs = np.random.default_rng(seed).integers(0, len(q), (60, 2))
        got = df.coulomb(xyz, q, SKEWED, exclude=pairs, method="fast", **keys)
        exact = df.coulomb(xyz, q, SKEWED, exclude=pairs, method="direct", **keys)
        for name in ("potentials", "forces", "virial"):
            assert relative_error(getattr(got, name), getattr(exact, name)) < 3e-4


def test_a_pair_is_left_out_once():
    xyz, q = dimers()
    once = df.coulomb(xyz, q, SKEWED, exclude=[[0, 1]])
    assert df.coulomb(xyz, q, SKEWED, exclude=[[0, 1], [1, 0], [2, 2]]).energy == once.energy


@pytest.mark.parametrize("smearing", [0, 1.5])
def test_maps_and_points_in_a_cell(device, smearing):
    xyz, q = dimers()
    keys = {"cell": SKEWED, "smearing": smearing, "method": "fast", "units": "V"}
    values = df.potential(xyz, q, size=(4, 5, 6), **keys)
    steps = values.spacing[:, None] * values.axes
    assert steps * np.array(values.shape)[:, None] == pytest.approx(SKEWED)
    points = values.origin + np.moveaxis(np.indices(values.shape), 0, -1) @ steps
    expected = VOLTS * ewald(xyz, q, SKEWED, points.reshape(-1, 3), smearing)[:, 0]
    assert relative_error(np.ravel(values), expected) < 1e-4
    at_images = df.potential(xyz, q, points=points + [3, -2, 1] @ SKEWED, **keys)
    assert relative_error(at_images.ravel(), expected) < 1e-4


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cell": [9, 9]}, "cell must have shape"),
        ({"cell": [9, 9, -9]}, "above 0"),
        ({"cell": [9, 9, 9, 10, 10, 90]}, "no cell"),
        ({"cell": np.ones((3, 3))}, "no cell"),
        ({"cell": None, "boundary": "periodic"}, "needs a cell"),
        ({"softening": 1}, "not for a periodic sum"),
        ({"exclude": [[0, 30]]}, "atoms run from 0 to 29"),
        ({"exclude": [[0, -1]]}, "atoms run from 0 to 29"),
        ({"exclude": [[0, 1.5]]}, "whole numbers"),
        ({"exclude": "bonded"}, "need bonds"),
        ({"exclude": "residue"}, "no residues"),
        ({"exclude": [[0, 1]], "bonds": [[0, 1]]}, "not for a list of pairs"),
    ],
)
def test_a_refusal_spoils_no_later_call(keys, message):
    xyz, q = dimers()
    with pytest.raises(df.UsageError, match=message):
        df.coulomb(xyz, q, **{"cell": SKEWED, "units": "V"} | keys)
    assert_result(df.coulomb(xyz, q, SKEWED, units="V"), q, ewald(xyz, q, SKEWED, xyz))


def test_a_slab_needs_no_third_edge():
    xyz, q = [[0, 0, 0], [1.5, 1.5, 2]], [1, -1]
    tall = df.coulomb(xyz, q, [3, 3, 40], boundary="slab").energy
    for flat in ([3, 3, 0], np.diag([3, 3, 0])):
        assert df.coulomb(xyz, q, flat, boundary="slab").energy == pytest.approx(tall)

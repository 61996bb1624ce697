"""The Poisson-Boltzmann solver on real molecules, and on shapes that are hard for its surface."""

import itertools

import numpy as np
import pytest
from kirkwood import COULOMB, Medium, Sphere, born, scattered
from reference import APBS, read_spheres, relative_error
from scipy.integrate import solve_bvp

import darkfield as df

pytestmark = [pytest.mark.usefixtures("module_on_cpu"), pytest.mark.filterwarnings("error")]

# Solvation energies at zero spacing, from a separate solver in float64.
LIMITS = {
    "hca-bind/acet.pqr": -170.34,
    "bem/test_proteins/1ajj.pqr": -2343.4,
    "pbsam-barn_bars/barnase.pqr": -2564,
}


def molecule(name):
    return read_spheres(APBS / name)


def moved(xyz, seed):
    random = np.random.default_rng(seed)
    return xyz @ np.linalg.qr(random.normal(size=(3, 3)))[0] + random.uniform(-9e3, 9e3, 3)


@pytest.mark.parametrize("name", LIMITS)
def test_molecules_are_near_their_limits_however_they_lie(name):
    xyz, q, radii = molecule(name)
    energies = np.array([df.solvation(moved(xyz, seed), q, radii).energy for seed in range(5)])
    assert np.allclose(energies, LIMITS[name], rtol=8e-3)
    assert np.ptp(energies) < 1e-3 * abs(LIMITS[name])


@pytest.mark.parametrize(
    "keys", [{}, {"nonlinear": True}, {"probe_radius": 0, "ionic_strength": 0}]
)
def test_a_device_agrees_with_the_cpu(keys):
    protein = molecule("bem/test_proteins/1ajj.pqr")
    keys = {"spacing": 0.9, "margin": 14, **keys}
    got, expected = (df.pb(*protein, gpu_index=index, **keys) for index in (0, -1))
    assert got.solvation_energy == pytest.approx(expected.solvation_energy, rel=2e-5)
    assert relative_error(got, expected) < 2e-4


@pytest.mark.parametrize("seed", range(4))
def test_kirkwoods_spheres(seed):
    sphere = scattered(seed=seed, centre=np.random.default_rng(seed).normal(size=3))
    assert df.solvation(*sphere.atoms()).energy == pytest.approx(sphere.energy(), rel=3e-3)


@pytest.mark.parametrize("salt", [0, 0.005, 0.15, 0.6])
def test_the_potential_keeps_its_accuracy_far_away(salt):
    medium = Medium(ionic_strength=salt)
    sphere = Sphere(4, [[1.5, 0.4, 0.3, 1], [-0.8, 1.3, -0.6, -0.5]], medium, (3.1, -2.2, 0.7))
    ways = np.random.default_rng(0).normal(size=(6, 50, 3))
    ways *= (
        np.array([4.2, 7, 10, 16, 25, 50])[:, None, None] / np.linalg.norm(ways, axis=2)[..., None]
    )
    got = df.pb(*sphere.atoms(), points=sphere.centre + ways, **vars(medium))
    for shell, exact in zip(got, sphere.potential(sphere.centre + ways), strict=True):
        assert relative_error(shell, exact) < 0.03


@pytest.mark.parametrize(("salt", "furthest"), [(0.15, 50), (0.01, 110), (0.001, 400), (1e-5, 400)])
def test_the_nonlinear_potential_of_a_large_charge(salt, furthest):
    medium, charge, closest = Medium(ionic_strength=salt), -60, 12
    pull = COULOMB / medium.dielectric / medium.kt * charge / closest**2
    mesh = closest - 1 + np.geomspace(1, 14 / medium.kappa, 400)
    values = np.zeros((2, len(mesh)))
    for share in np.linspace(0.1, 1, 10):
        radial = solve_bvp(
            lambda r, y: [y[1], medium.kappa**2 * np.sinh(y[0]) - 2 * y[1] / r],
            lambda near, far, share=share: [near[1] + share * pull, far[0]],
            mesh,
            values,
            tol=1e-5,
        )
        values = radial.sol(mesh)
    r = np.linspace(13, furthest, 200)
    points = r[:, None, None] * np.array([[1, 0, 0], [0.6, 0.48, 0.64]])
    keys = {"nonlinear": True, "spacing": 1, **vars(medium)}
    got = df.pb([[0, 0, 0]], [charge], [10], points=points, **keys)
    assert np.allclose(got, radial.sol(r)[0][:, None], rtol=0.025, atol=1e-3)


@pytest.mark.parametrize("way", [[0, 0, 1], [0.6, 0.48, 0.64]])
@pytest.mark.parametrize("salt", [1e-3, 1e-4])
def test_a_long_rod_in_weak_salt(way, salt):
    along, medium = np.linspace(0, 120, 42), Medium(78.54, 78.54, salt, 0)
    apart = np.abs(along[:, None] - along) + 1e-9
    expected = COULOMB / medium.dielectric / 2 * (np.expm1(-medium.kappa * apart) / apart).sum()
    rod = along[:, None] * way, np.full(42, -1), np.full(42, 0.9)
    assert df.solvation(*rod, spacing=1, **vars(medium)).energy == pytest.approx(expected, rel=5e-3)


def test_copies_of_an_atom_and_atoms_within_it_change_nothing(device):
    xyz, q, radii = molecule("hca-bind/acet.pqr")
    alone = df.solvation(xyz, q, radii).energy
    thrice = (
        np.vstack([xyz, xyz, xyz + 0.05]),
        np.r_[q / 2, q / 2, 0 * q],
        np.r_[radii, radii, radii / 2],
    )
    assert df.solvation(*thrice).energy == pytest.approx(alone, rel=1e-4)


CUBE = np.array(list(itertools.product(range(3), repeat=3)), float)
RING = np.exp(2j * np.pi * np.arange(6) / 6)[:, None].view(float) @ np.eye(2, 3)


@pytest.mark.parametrize(
    "xyz",
    [2 * CUBE, 3 * CUBE, 2.5 * RING, 1.5 * CUBE[:3]],
    ids=["tight", "touching", "ring", "rod"],
)
def test_symmetric_shapes_where_a_probe_touches_many_atoms_at_once(device, xyz):
    q, radii = np.resize([0.5, -0.2, 0.3, 0.1], len(xyz)), np.full(len(xyz), 1.5)
    shaken = xyz + np.random.default_rng(0).normal(0, 1e-3, xyz.shape)
    expected = df.solvation(moved(shaken, 0), q, radii).energy
    assert df.solvation(xyz, q, radii).energy == pytest.approx(expected, rel=3e-3)


def test_a_buried_cavity_is_solvent_only_if_it_holds_the_probe():
    turns = np.pi * (3 - 5**0.5) * np.arange(200)
    z = np.linspace(-0.995, 0.995, 200)
    ways = np.column_stack(
        [np.sqrt(1 - z * z) * np.cos(turns), np.sqrt(1 - z * z) * np.sin(turns), z]
    )

    def energy(hollow, filled):
        xyz = np.vstack([(hollow + 2) * ways, [[0, 0, 0]]])
        radii = np.r_[np.full(200, 2.0), hollow + 1 if filled else 0]
        return df.solvation(xyz, np.eye(201)[0], radii).energy

    assert energy(1.3, False) == pytest.approx(energy(1.3, True), rel=1e-4)
    assert energy(1.5, False) < 1.02 * energy(1.5, True)


@pytest.mark.parametrize("depth", [0.6, 0.5, 0.35])
def test_a_shallow_charge_gets_a_finer_spacing(depth):
    sphere = Sphere(3, [[3 - depth, 0, 0, 1]])
    got = df.solvation(*sphere.atoms())
    assert got.spacing < 0.5
    assert got.energy == pytest.approx(sphere.energy(), rel=1e-2)


def test_a_charge_that_no_spacing_resolves_is_refused():
    with pytest.raises(df.Error, match=r"atom 2 .* under the surface"):
        df.solvation([[0, 0, 0], [1.9, 0, 0]], [0, 1], [2, 0])


@pytest.mark.parametrize("radius", [0.3, 25])
def test_small_and_large_ions(radius):
    got = df.solvation([[0.1, 0.2, 0.3]], [1], [radius]).energy
    assert got == pytest.approx(born(1, radius), rel=2e-3)

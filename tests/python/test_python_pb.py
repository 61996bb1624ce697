"""darkfield.pb and darkfield.solvation, against Kirkwood's and Born's exact spheres."""

import copy
import itertools
import pickle

import numpy as np
import pytest
from decks import deck, elec
from kirkwood import COULOMB, SALINE, Medium, Sphere, born, scattered
from reference import APBS, read_spheres, relative_error
from scipy.integrate import solve_bvp

import darkfield as df

pytestmark = [pytest.mark.usefixtures("module_on_cpu"), pytest.mark.filterwarnings("error")]

SPHERE = scattered(centre=(3.1, -20.2, 7.7))
ION = [[0, 0, 0]], [1], [2]
PAIR = [[0, 0, 0], [9, 0.2, 0.1]], [1, -1], [2, 2.5]
# With the error that the energy may have at 0.5 Å.
MEDIA = [(SALINE, 3e-3), (Medium(ionic_strength=0), 3e-3), (Medium(4, 40, 0.5, 1, 330), 4e-3)]


@pytest.mark.parametrize(("medium", "error"), MEDIA, ids=["saline", "pure", "other"])
def test_a_spheres_energy_shares_and_map(device, medium, error):
    sphere = scattered(centre=SPHERE.centre, medium=medium)
    phi = df.pb(*sphere.atoms(), **vars(medium))
    assert isinstance(phi, df.Map) and phi.dtype == np.float32
    assert phi.solvation_energy == pytest.approx(sphere.energy(), rel=error)
    assert relative_error(phi.solvation.shares, sphere.shares()) < 5e-3
    assert phi.solvation.shares.sum() == pytest.approx(phi.solvation_energy)
    assert (phi.solvation.spacing, phi.solvation.binding, phi.solvation.limit) == (0.5, None, None)

    indices = np.random.default_rng(0).integers(0, phi.shape, (3000, 3))
    nodes = phi.origin + phi.spacing * indices
    got, exact = np.asarray(phi)[tuple(indices.T)], sphere.potential(nodes)
    outside = np.linalg.norm(nodes - sphere.centre, axis=1) > sphere.radius + 1
    inside = np.linalg.norm(nodes - sphere.centre, axis=1) < 3
    assert relative_error(got[outside], exact[outside]) < 2.5e-2
    assert relative_error(got[inside], exact[inside]) < 1e-2


@pytest.mark.parametrize("radius", [1.5, 2, 3])
def test_borns_ion_with_nodes_exactly_on_its_sphere(device, radius):
    ion = [[0, 0, 0]], [1], [radius]
    assert df.solvation(*ion).energy == pytest.approx(born(1, radius), rel=1e-3)
    assert df.solvation(*map(np.float32, ion)).energy == df.solvation(*ion).energy


def test_values_at_points_near_and_far_in_other_units(device):
    ways = np.random.default_rng(0).normal(size=(4, 20, 3))
    ways *= np.array([2, 6.5, 12, 25])[:, None, None] / np.linalg.norm(ways, axis=2, keepdims=True)
    got = df.pb(*SPHERE.atoms(), points=SPHERE.centre + ways, units="kJ/mol/e")
    assert got.shape == (4, 20) and not hasattr(got, "origin")
    for shell, exact in zip(got, SALINE.kt * SPHERE.potential(SPHERE.centre + ways), strict=True):
        assert relative_error(shell, exact) < 3e-2
    assert got.solvation_energy == df.solvation(*SPHERE.atoms()).energy
    assert df.pb(*ION, points=np.empty((0, 3))).shape == (0,)


def test_the_command_gives_the_same(tmp_path):
    sphere = Sphere(3, [[0.7, 0.3, 0, 1], [0, -0.5, 0.4, -0.5]])
    (tmp_path / "a.pqr").write_text(sphere.pqr())
    keys = {"spacing": 1, "margin": 4, "ionic_strength": 1, "nonlinear": True, "extrapolate": True}
    report = df.run("pb", tmp_path / "a.pqr", outputs=tmp_path / "a.npy", **keys)
    phi = df.pb(*sphere.atoms(), **keys)
    assert phi.solvation_energy == pytest.approx(report["solvation_energy"], rel=1e-5)
    limit = report["extrapolated"]["solvation_energy"]
    assert phi.solvation.limit.energy == pytest.approx(limit, rel=1e-4)
    assert relative_error(phi, np.load(tmp_path / "a.npy")) < 1e-4


@pytest.mark.parametrize("partner", [[1], [True, False]], ids=["indices", "mask"])
def test_two_ions_bind_as_debye_and_huckel_say(device, partner):
    phi = df.pb(*PAIR, binding=partner, ion_radius=0, ionic_strength=0.01)
    binding, apart = phi.solvation.binding, np.linalg.norm(PAIR[0][1])
    kappa = Medium(ionic_strength=0.01).kappa
    screened = np.exp(-kappa * (apart - 4.5)) / (1 + 2 * kappa) / (1 + 2.5 * kappa)
    assert binding.coulomb == pytest.approx(-COULOMB / 2 / apart, rel=1e-6)
    # The law leaves out each cavity's polarisation by the other ion, which is 2% here.
    assert binding.total == pytest.approx(-COULOMB / 78.54 / apart * screened, rel=0.04)
    assert [binding.solvation + binding.coulomb, binding.shares.sum()] == pytest.approx(
        [binding.total] * 2, abs=1e-4
    )
    plain = df.pb(*PAIR, ion_radius=0, ionic_strength=0.01)
    assert plain.solvation.binding is None
    assert relative_error(phi, plain) < 1e-3
    assert phi.solvation_energy == pytest.approx(plain.solvation_energy, rel=1e-4)


def test_extrapolation_comes_nearer_and_keeps_the_map():
    keys = {"spacing": 0.8, "margin": 4, "ionic_strength": 1}
    phi = df.pb(*SPHERE.atoms(), extrapolate=True, **keys)
    limit, exact = phi.solvation.limit, scattered(medium=Medium(ionic_strength=1)).energy()
    assert abs(limit.energy - exact) < min(abs(phi.solvation_energy - exact), limit.error)
    assert limit.error < 5e-3 * abs(exact)
    assert np.array_equal(phi, df.pb(*SPHERE.atoms(), **keys))
    binding = df.solvation(*PAIR, binding=[0], extrapolate=True, spacing=1).binding
    assert binding.limit.energy == pytest.approx(binding.total, rel=0.05)
    assert binding.limit.energy != binding.total


def test_the_limits_error_covers_spheres_with_shallow_charges():
    random, errors = np.random.default_rng(2), []
    for radius, depth in itertools.product([1.5, 2, 2.5, 3], [0.8, 0.9, 1, 1.2]):
        way = random.normal(size=3)
        charge = [*(radius - depth) * way / np.linalg.norm(way), 1]
        sphere = Sphere(radius, [charge], centre=random.normal(size=3))
        got, exact = df.solvation(*sphere.atoms(), extrapolate=True), sphere.energy()
        assert abs(got.limit.energy - exact) < got.limit.error < 0.01 * abs(exact)
        errors.append([got.limit.energy / exact - 1, got.energy / exact - 1])
    extrapolated, plain = np.median(np.abs(errors), 0)
    assert extrapolated < plain / 2


# The limits are from a separate solver in float64.
@pytest.mark.parametrize(
    ("name", "exact"), [("hca-bind/acet.pqr", -170.34), ("bem/test_proteins/1ajj.pqr", -2343.4)]
)
def test_the_limits_error_covers_molecules(name, exact):
    got = df.solvation(*read_spheres(APBS / name), extrapolate=True)
    assert abs(got.limit.energy - exact) < got.limit.error < 2e-3 * abs(exact)
    assert abs(got.limit.energy - exact) < abs(got.energy - exact) / 3


def test_each_call_warns_once_of_a_doubt():
    atoms = Sphere(3, [[2.6, 0, 0, 1], [0, 0, 0, 2]]).atoms()
    for extrapolate in False, True:
        with pytest.warns(df.DarkfieldWarning, match="atom 2") as warned:
            df.pb(*atoms, extrapolate=extrapolate, size=8, **{"pb.spacing": 0.5})
        assert len(warned) == 1


def radial_energy(charge, radius):
    """Of a central charge by the nonlinear equation: the work of charging it, by quadrature."""
    b, bjerrum = radius + SALINE.ion_radius, COULOMB / SALINE.dielectric / SALINE.kt
    r = b + np.geomspace(1, 120, 200) - 1
    guess, work = np.zeros((2, len(r))), 0
    for node, weight in zip(*np.polynomial.legendre.leggauss(8), strict=True):
        q = charge * (node + 1) / 2
        solution = solve_bvp(
            lambda r, y: [y[1], SALINE.kappa**2 * np.sinh(y[0]) - 2 * y[1] / r],
            lambda near, far, q=q: [near[1] + bjerrum * q / b**2, far[0]],
            r,
            guess,
            tol=1e-6,
        )
        assert solution.success
        guess = solution.sol(r)
        work += weight * charge / 2 * (guess[0, 0] - bjerrum * q / b) * SALINE.kt
    return work + born(charge, radius, Medium(ionic_strength=0))


def test_the_nonlinear_equation(device):
    ion = [[0, 0, 0]], [10], [4]
    linear, got = df.solvation(*ion), df.solvation(*ion, nonlinear=True)
    assert got.energy == pytest.approx(radial_energy(10, 4), rel=3e-3)
    assert got.energy - linear.energy == pytest.approx(radial_energy(10, 4) - born(10, 4), rel=0.05)
    assert linear.salt_energy == 0 != got.salt_energy
    assert got.shares.sum() + got.salt_energy == pytest.approx(got.energy)


def test_a_repeated_call_forgets_the_last(device):
    first = df.pb(*SPHERE.atoms(), size=20)
    df.solvation(*PAIR, binding=[0], size=20)
    with pytest.raises(df.Error, match="outside"):
        df.pb([[0, 0, 0], [9, 0, 0]], [1, 1], [2, 0], size=20)
    reused = df.pb(*ION, size=20)
    again = df.pb(*SPHERE.atoms(), size=20, out=reused)
    assert np.shares_memory(again, reused) and np.array_equal(reused, first)
    assert reused.solvation_energy == first.solvation_energy
    assert not hasattr(df.potential(*ION[:2], size=20, out=reused), "solvation")
    assert not hasattr(reused, "solvation")


def test_copies_keep_the_energies_and_arithmetic_drops_them():
    phi = df.pb(*ION, size=8)
    for kept in phi.copy(), copy.deepcopy(phi), phi.astype(float), pickle.loads(pickle.dumps(phi)):
        assert kept.solvation_energy == phi.solvation_energy
    assert (phi - phi).origin.tolist() == phi.origin.tolist()
    assert not any(hasattr(other, "solvation_energy") for other in (phi - phi, 2 * phi, phi[1:]))


def test_the_solvers_spacing_follows_the_maps_unless_given():
    assert df.pb(*ION, spacing=1.6).solvation.spacing == 0.8
    phi = df.pb(*ION, spacing=1.6, **{"pb.spacing": 0.4})
    assert (phi.spacing.tolist(), phi.solvation.spacing) == ([1.6] * 3, 0.4)


def test_a_solve_that_does_not_converge_raises(device, tmp_path):
    for function in df.pb, df.solvation:
        with pytest.raises(df.ConvergenceError, match="max_iterations"):
            function(*SPHERE.atoms(), max_iterations=1)
    (tmp_path / "a.pqr").write_text(SPHERE.pqr())
    with pytest.raises(df.ConvergenceError) as raised:
        df.run("pb", tmp_path / "a.pqr", max_iterations=1)
    assert raised.value.report["converged"] is False


def test_a_deck_that_does_not_converge_raises(tmp_path):
    (tmp_path / "a.pqr").write_text(SPHERE.pqr())
    (tmp_path / "a.in").write_text(deck(elec(), elec(sdie=40)))
    with pytest.raises(df.ConvergenceError, match="calculation 1, 2") as raised:
        df.run(tmp_path / "a.in", max_iterations=1)
    assert raised.value.report["converged"] is False


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        ({"radii": [2]}, df.UsageError, r"radii must have shape \(2,\)"),
        ({"radii": None}, df.UsageError, "radii must be real numbers"),
        ({"radii": "bondi"}, df.UsageError, "standard set"),
        ({"radii": [2, -1]}, df.Error, "number 1 of radii is -1"),
        ({"radii": [np.nan, 2]}, df.Error, "number 0 of radii is nan"),
        ({"radii": [0, 0]}, df.Error, "radius"),
        ({"radii": [2, 0]}, df.Error, "outside"),
        ({"radii": [2, 1e6]}, df.Error, "nodes"),
        ({"q": [1, np.inf]}, df.Error, "number 1 of charges"),
        ({"xyz": [[0, 0], [1, 1]]}, df.UsageError, "shapes"),
        ({"points": [1, 2]}, df.UsageError, "points must have shape"),
        ({"points": [1, 2, np.nan]}, df.Error, "number 2 of points"),
        ({"binding": "resname LIG"}, df.UsageError, "indices or mask"),
        ({"binding": []}, df.UsageError, "no atoms"),
        ({"binding": [False, False]}, df.UsageError, "no atoms"),
        ({"binding": [True]}, df.UsageError, "2 booleans"),
        ({"binding": [0, 1]}, df.UsageError, "every atom"),
        ({"binding": [0, 0]}, df.UsageError, "atom 0 twice"),
        ({"binding": [2]}, df.UsageError, "atom 2, .* from 0 to 1"),
        ({"binding": [-1]}, df.UsageError, "atom -1"),
        ({"ionic_strength": -1}, df.UsageError, "ionic_strength"),
        ({"ionic_strenght": 1}, df.UsageError, "ionic_strength"),
        ({"cell": [30, 30, 30]}, df.UsageError, "no key .cell"),
        ({"element_radii": "Fe:1.3"}, df.UsageError, "no key .element_radii"),
        ({"out": np.zeros(3, np.float32)}, df.UsageError, "out must be"),
    ],
)
def test_bad_input_is_named(change, kind, words):
    with pytest.raises(kind, match=words):
        df.pb(**dict(zip(("xyz", "q", "radii"), PAIR, strict=True)) | change)

"""`converged` means that the bodies have the right velocities."""

import numpy as np
import pytest
from peers import fclib
from scipy import sparse

import darkfield as df

LAWS = ["cone", "box"]
FALL = [0.02, 0, -0.1, 0, 0, 0]


def columns(heights, law, friction=0.5, mass=1.0):
    """Columns of unit cubes that fall and drift, each on the four corners of the one below."""
    bodies, jacobian = [], []
    for below in (level > 0 for height in heights for level in range(height)):
        body = len(bodies) // 12
        for corner in [[x, y, 0] for x in (-0.5, 0.5) for y in (-0.5, 0.5)]:
            for axis in np.eye(3)[[2, 0, 1]]:
                arms = (np.add(corner, [0, 0, z]) for z in (-0.5, 0.5))
                own, other = (np.r_[axis, np.cross(arm, axis)] for arm in arms)
                bodies.append((body, body - 1 if below else -1))
                jacobian.append([own, -other * below])
    rows = np.arange(len(bodies))
    is_normal = rows % 3 == 0
    bounds = {
        "lo": np.where(is_normal, 0, -friction),
        "hi": np.where(is_normal, np.inf, friction),
        "normal": np.where(is_normal, -1, rows - rows % 3),
    }
    return {
        "mass": mass,
        "inertia": mass / 6 * np.eye(3),
        "velocity": np.tile(FALL, (sum(heights), 1)),
        "bodies": bodies,
        "jacobian": jacobian,
    } | ({"friction": friction} if law == "cone" else bounds)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("friction", [1e3, 1e6, 1e12, 1e60])
@pytest.mark.parametrize("mass", [1e-12, 1, 1e12])
def test_any_friction_and_mass_hold_a_column_up(device, law, friction, mass):
    for tolerance in 1e-2, 1e-6:
        solution = df.Solver(tolerance=tolerance).solve(**columns([2], law, friction, mass))
        assert solution.converged and solution.error <= tolerance
        assert np.abs(solution.velocities).max() < min(10 * tolerance, 0.02)


@pytest.mark.parametrize("friction", [1e3, 1e4])
def test_single_precision_holds_a_column_up_under_high_friction(device, friction):
    solution = df.Solver(tolerance=1e-2, precision="single").solve(**columns([1], "cone", friction))
    assert solution.converged and np.abs(solution.velocities).max() < 1e-3


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_fast_island_does_not_hide_a_slow_one(device, law, precision):
    problem = columns([1, 4], law)
    problem["velocity"][0] *= 1e9
    solution = df.Solver(tolerance=1e-4, precision=precision).solve(**problem)
    assert solution.converged and np.abs(solution.velocities[1:]).max() < 1e-3


@pytest.mark.parametrize("law", LAWS)
def test_a_warm_start_does_not_hide_a_new_body(device, law):
    problem, solver = columns([1] * 500, law), df.Solver(tolerance=0.05)
    start = solver.solve(**problem).impulses
    start[-12:] = 0
    solution = solver.solve(**problem, warm_start=start)
    assert solution.converged and np.abs(solution.velocities).max() < 5e-3


def test_an_unconverged_solve_warns(device):
    with pytest.warns(df.DarkfieldWarning, match="did not converge"):
        solution = df.Solver(sweeps=0).solve(**columns([1], "cone", 1e12))
    assert solution.error < 1e-8 and not solution.converged


def test_a_wide_gap_does_not_hide_a_contact_in_an_fclib_file(darkfield, backend, tmp_path):
    q = np.array([1e12, 0, 0, -1, 0.1, 0])
    fclib.write(tmp_path / "p.hdf5", fclib.LocalProblem(sparse.eye(6), q, np.array([0.5, 0.5])))
    command = "run", "contacts", "p.hdf5", *backend
    assert "velocities are off" in darkfield(*command, "sweeps=0", status=3).stderr
    darkfield(*command, "-o", "r.npy")
    assert np.allclose(np.load(tmp_path / "r.npy"), [0, 0, 0, 1, -0.1, 0], rtol=0, atol=1e-7)


def test_a_scenes_key_beside_a_file_is_refused(darkfield, tmp_path):
    darkfield("run", "contacts", "scene=wall", "bodies=2", "-o", "a.rows")
    (tmp_path / "a.cfg").write_text("[net]\n[constraints]\nfile=a.rows\nfriction=9\n[pgs]\n")
    assert "a.cfg:4: friction is for a scene" in darkfield("run", "a.cfg", status=1).stderr

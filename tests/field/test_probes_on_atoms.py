"""A point at an atom's rounded coordinates does not feel that atom's charge."""

import numpy as np
import pytest
from reference import KT_PER_E, potential, read_pqr, relative_error, write_dcd

import darkfield as df

pytestmark = pytest.mark.usefixtures("module_on_cpu")

ROUNDINGS = {
    "three decimals": lambda xyz: xyz.round(3),
    "two decimals": lambda xyz: xyz.round(2),
    "float32": lambda xyz: xyz.astype("f4"),
    "two decimals in float32": lambda xyz: xyz.round(2).astype("f4"),
}


@pytest.fixture
def molecule(small_pqr, tmp_path):
    xyz, q = read_pqr(small_pqr)
    xyz += np.random.default_rng(0).uniform(0, 0.01, xyz.shape) + np.array([0, -40, 3000])
    np.save(tmp_path / "a.npy", np.column_stack([xyz, q]))
    return xyz, q


@pytest.mark.parametrize("rounding", ROUNDINGS.values(), ids=ROUNDINGS)
@pytest.mark.parametrize("softening", [0, 0.5])
@pytest.mark.parametrize("method", ["direct", "fast"])
def test_rounded_atoms_get_the_atoms_values(molecule, rounding, softening, method):
    xyz, q = molecule
    expected = potential(xyz, q, xyz, law=lambda r: 1 / np.hypot(r, softening))
    for chosen in slice(None), slice(None, None, -3):
        points = rounding(xyz[chosen])
        values = df.potential(xyz, q, points=points, softening=softening, method=method)
        assert relative_error(values, expected[chosen]) < 1e-4


def test_a_table_keeps_its_points_and_gets_the_atoms_field(darkfield, backend, molecule, tmp_path):
    xyz, q = molecule
    points = np.vstack([xyz[50:10:-1].round(3), [[1, 2, 3]]])
    points[0, 0] += 0.001  # as another program might round it
    np.savetxt(tmp_path / "p.txt", points, "%.3f")
    darkfield("run", "probe", "a.npy", "points.file=p.txt", *backend, "-o", "v.txt")
    table = np.loadtxt(tmp_path / "v.txt")
    apart = np.vstack([xyz[50:10:-1], [[1, 2, 3]]])[:, None] - xyz
    r = np.linalg.norm(apart, axis=2, keepdims=True)
    r[r == 0] = np.inf
    assert np.allclose(table[:, :3], points, rtol=0, atol=1e-9)
    assert relative_error(table[:, 3], KT_PER_E / r[..., 0] @ q) < 1e-5
    assert relative_error(table[:, 4:], KT_PER_E * q @ (apart / r**3)) < 1e-5


def test_a_point_that_is_meant_to_be_close_feels_the_atom():
    x = np.array([0.001, 0.004, 0.01, 1])
    points = np.outer(x, [1, 0, 0])
    assert df.potential([[0, 0, 0]], [1], points=points) == pytest.approx(KT_PER_E / x, rel=1e-5)
    alone = df.potential([[0, 0, 0]], [1], points=points[0])
    assert alone == pytest.approx(1e3 * KT_PER_E, rel=1e-5)


def test_a_softened_scan_through_an_atom_has_no_hole():
    x = np.linspace(-1, 1, 5)
    values = df.potential([[0, 0, 0]], [1], points=np.outer(x, [1, 0, 0]), softening=2)
    assert values == pytest.approx(KT_PER_E / np.hypot(x, 2), rel=1e-5)


def test_a_point_between_two_atoms_is_refused_unless_points_follow_atom_order():
    xyz, q = np.array([[1.0002, 0, 0], [0.9997, 0, 0], [4, 0, 0]]), [1, -1, 2]
    with pytest.raises(df.Error, match="could be atom 1 or atom 2"):
        df.potential(xyz, q, points=[[1, 0, 0]])
    assert relative_error(df.potential(xyz, q, points=xyz.round(3)), potential(xyz, q, xyz)) < 1e-5


def test_points_on_atoms_that_move_are_refused(darkfield, small_pqr, tmp_path):
    xyz, q = read_pqr(small_pqr)
    first = (xyz + 3e-4).astype("f4")
    write_dcd(tmp_path / "run.dcd", [first, xyz + 0.2])
    command = "run", "probe", small_pqr, "run.dcd", f"points.file={small_pqr}"
    assert "frames=" in darkfield(*command, "-o", "v.npy", status=1).stderr
    assert not (tmp_path / "v.npy").exists()
    values = darkfield(*command, "frames=0", "--json").json["potentials"]
    assert relative_error(values, potential(first, q, first)) < 1e-5

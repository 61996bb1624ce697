"""Coordinates must list the topology's atoms in its order, and in Å."""

import numpy as np
import pytest
from reference import read_pqr, write_dcd


@pytest.fixture
def xyz(small_pqr):
    return read_pqr(small_pqr)[0]


@pytest.fixture
def run(darkfield, small_pqr, tmp_path):
    def with_parts(*parts, keys=(), topology=small_pqr, status=0):
        names = [f"{i}.dcd" for i in range(len(parts))]
        for name, frames in zip(names, parts, strict=True):
            write_dcd(tmp_path / name, frames)
        command = ["run", "potential", topology, *names, "size=2", "-nogpu", "--json", *keys]
        return darkfield(*command, status=status)

    return with_parts


def test_two_atoms_swapped_in_a_later_part(run, xyz):
    swapped = xyz[[0, 4, 2, 3, 1, *range(5, len(xyz))]]
    message = run([xyz], [swapped], status=1).stderr
    assert "1.dcd does not list the atoms" in message and "atom 2 (H of ALA 1)" in message
    assert run([xyz], [swapped], keys=["check_order=0"]).json["frames"] == 2


def test_distant_atoms_swapped(run, xyz):
    far = np.linalg.norm(xyz - xyz[1], axis=1).argmax()
    xyz[[1, far]] = xyz[[far, 1]]
    assert "are crossed" in run([xyz], status=1).stderr


def test_another_order_in_a_later_frame(run, xyz):
    shuffled = np.random.default_rng(0).permutation(xyz)
    assert "in frame 2, most bonds" in run([xyz, xyz, shuffled], status=1).stderr


@pytest.mark.parametrize(
    ("unit", "cause"), [(10, "0.dcd: neighbouring atoms"), (0.529177, "seem to be in Bohr")]
)
def test_nanometres_and_bohr(run, xyz, unit, cause):
    assert cause in run([xyz / unit], status=1).stderr


@pytest.mark.parametrize("noise", [0.3, 0.5, 1, 3])
def test_noise_is_not_taken_for_another_order(run, xyz, noise):
    frames = xyz + np.random.default_rng(0).normal(0, noise, (3, *xyz.shape))
    assert run(frames).json["frames"] == 3


def test_wrapped_atoms_are_in_order(run, xyz):
    assert run([xyz % 40], keys=["cell=40,40,40", "boundary=open"]).json["frames"] == 1


def test_atoms_at_random_have_no_order(run, tmp_path):
    first, second = np.random.default_rng(0).uniform(0, 12, (2, 200, 3))
    rows = (f"ATOM 1 C{i} LIG 1 {x} {y} {z} 0.1 1.5\n" for i, (x, y, z) in enumerate(first))
    (tmp_path / "a.pqr").write_text("".join(rows))
    assert run([second], topology="a.pqr").json["atoms"] == 200


def write_psf(path, atoms, bonds):
    rows = "".join(f"1 A 1 RES {name} T 0.25 {mass} 0\n" for name, mass in atoms)
    pairs = "".join(f"{a} {b}\n" for a, b in bonds)
    path.write_text(f"PSF\n{len(atoms)} !NATOM\n{rows}\n{len(bonds)} !NBOND\n{pairs}")


def test_water_with_its_oxygen_in_the_middle(run, tmp_path):
    bonds = [(i + a, i + b) for i in (0, 3) for a, b in [(1, 2), (1, 3), (2, 3)]]
    write_psf(tmp_path / "a.psf", 2 * [("OH2", 15.999), ("H1", 1.008), ("H2", 1.008)], bonds)
    water = np.array([[0, 0, 0], [0.757, 0.586, 0], [-0.757, 0.586, 0]])
    pair = np.vstack([water, water + 3])
    assert run([pair], topology="a.psf").json["atoms"] == 6
    assert "2 of 4 bonds" in run([pair[[1, 0, 2, 4, 3, 5]]], topology="a.psf", status=1).stderr


@pytest.mark.parametrize("mass", [72.0, 12.011])
def test_beads_have_long_bonds(run, tmp_path, mass):
    write_psf(tmp_path / "a.psf", [(f"C{i}", mass) for i in range(5)], [(1, 2), (2, 3), (3, 4)])
    assert run([np.outer(range(5), [4.7, 0, 0])], topology="a.psf").json["atoms"] == 5


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([["CA", "N", "CB"]], "its atom 1 is CA of ALA 1, not N of ALA 1"),
        ([["N", "CB", "CA"]], "its atom 2 is CB of ALA 1, not CA of ALA 1"),
        ([["N", "CA", "CB"], ["N", "CB", "CA"]], "b.pdb:6: frame 1 has another atom"),
    ],
)
def test_names_in_another_order(darkfield, tmp_path, frames, cause):
    atoms = [("N", -0.5, 14.007), ("CA", 0.1, 12.011), ("CB", -0.3, 12.011)]
    rows = "".join(f"1 A 1 ALA {name} T {q} {mass} 0\n" for name, q, mass in atoms)
    (tmp_path / "a.psf").write_text(f"PSF\n3 !NATOM\n{rows}")
    line = "ATOM      1  {:<3} ALA A   1    {:8.3f}   0.000   0.000\n"
    texts = ("".join(line.format(name, i) for i, name in enumerate(names)) for names in frames)
    (tmp_path / "b.pdb").write_text("END\n".join(texts))
    assert cause in darkfield("check", "probe", "a.psf", "b.pdb", status=1).stderr


def test_trajectories_joined_by_cat(darkfield, small_pqr, xyz, tmp_path):
    write_dcd(tmp_path / "a.dcd", [xyz, xyz])
    (tmp_path / "a.dcd").write_bytes(2 * (tmp_path / "a.dcd").read_bytes())
    assert "is damaged" in darkfield("check", "probe", small_pqr, "a.dcd", status=1).stderr


def test_two_atoms_cannot_fix_a_rotation(run, xyz):
    keys = ["align=chain A and resid 1 and name N CA"]
    assert "three to fix a rotation" in run([xyz, xyz], keys=keys, status=1).stderr

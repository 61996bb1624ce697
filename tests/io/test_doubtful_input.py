"""Input that can be used, but may not be what was meant."""

import numpy as np
import pytest
from reference import KT_PER_E

NAMES = ["N", "HN", "CA", "HB1", "OT1"]


def pdb(names, charges=None):
    return "".join(
        f"ATOM  {i + 1:5} {' ' + name:4} ALA A   1    {1.1 * i:8.3f}{0:8.3f}{0:8.3f}"
        f"{charges[i] if charges else 1:6.2f}{1.5:6.2f}\n"
        for i, name in enumerate(names)
    )


@pytest.fixture
def probe(darkfield, tmp_path):
    (tmp_path / "a.pqr").write_text(pdb(NAMES, [-0.5, 0.3, 0.1, 0.1, -0.7]))
    return lambda *keys, **options: darkfield("run", "probe", *keys, "--json", **options)


def test_other_names_for_the_same_atoms_pass(probe, tmp_path):
    (tmp_path / "b.pdb").write_text(pdb(["N", "H", "CA", "3HB", "OXT"]))
    assert probe("a.pqr", "b.pdb").stderr == ""


def test_a_structure_of_another_size_may_be_meant_as_points(probe, tmp_path):
    (tmp_path / "b.pdb").write_text(pdb(["C1"]))
    assert "points.file=b.pdb" in probe("a.pqr", "b.pdb", status=1).stderr


def test_a_fourth_column_of_points_needs_a_name(probe, tmp_path):
    (tmp_path / "ion.txt").write_text("0 0 0 1\n")
    (tmp_path / "p.txt").write_text("7 0 0 2\n")
    (tmp_path / "p.csv").write_text("id,x,y,z\n7,0,0,2\n")
    np.save(tmp_path / "p.npy", [[7, 0, 0, 2]])
    assert probe("ion.txt", "points.file=p.csv").json["potentials"] == pytest.approx([KT_PER_E / 2])
    assert "put a header" in probe("ion.txt", "points.file=p.txt", status=1).stderr
    assert "shape (N, 3)" in probe("ion.txt", "points.file=p.npy", status=1).stderr


@pytest.mark.parametrize(
    ("keys", "limit"),
    [
        ("spacing=1e-3", "1,099,511,627,776 points in all"),
        ("spacing=1e-4,1e4,1e4 margin=1e4", "100,000,000 points a side"),
    ],
)
def test_a_grid_that_is_too_large(darkfield, small_pqr, keys, limit):
    message = darkfield("run", "potential", small_pqr, *keys.split(), status=1).stderr
    assert f"the limit is {limit}; use a larger spacing" in message


def test_an_output_without_its_flag(darkfield, small_pqr):
    refused = darkfield("run", "potential", small_pqr, "out.dx", status=2)
    assert "out.dx: there is no such file; an output needs -o" in refused.stderr


def test_a_decimal_comma_is_not_two_stages(darkfield, small_pqr, tmp_path):
    (tmp_path / "a.esp").write_text("V x y z\n0.1 40 0 0\n")
    refused = darkfield("train", "resp", small_pqr, "a.esp", "restraint=0,0005", status=2)
    assert "write decimals with a point" in refused.stderr

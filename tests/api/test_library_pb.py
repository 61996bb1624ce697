"""Poisson-Boltzmann from C and C++, against Kirkwood's and Born's exact spheres."""

import json

import numpy as np
import pytest
from kirkwood import COULOMB, Medium, Sphere, born
from programs import build, output
from reference import ROOT, relative_error

OK, ERROR, USAGE, NOT_CONVERGED = 0, 1, 2, 6


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(ROOT / "tests/api/pb.cpp", tmp_path_factory.mktemp("pb"))


def test_the_example(tmp_path):
    ion = Sphere(2, [[0, 0, 0, -1]], Medium(ionic_strength=0.1))
    expected = f"{ion.energy():.0f} kJ/mol, {ion.potential([5, 0, 0]):.1f} kT/e\n"
    assert output(build(ROOT / "examples/pb.c", tmp_path)) == expected


@pytest.mark.parametrize("index", [-1, 0], ids=["native", "opencl"])
def test_energies_potentials_and_statuses(program, index):
    got = json.loads(output(program, f"gpu_index={index}"))
    sphere = Sphere(4, [[1, 0, 2, 1], [-2, 1, 0, -0.5]])
    alone, both = got["energies"]
    assert alone == pytest.approx(sphere.energy(), rel=3e-3)
    assert relative_error(got["shares"], sphere.shares()) < 3e-3
    nodes = got["origin"] + 3 * np.indices((5, 5, 5)).reshape(3, -1).T
    assert relative_error(got["map"], sphere.potential(nodes)) < 5e-3
    inside, outside = sphere.potential([[0, 0, 1], [0, 7, 0]])
    assert got["points"] == [pytest.approx(inside, rel=3e-3), pytest.approx(outside, abs=0.015)]

    solvation, coulomb, total = got["binding"]
    apart = np.linalg.norm(sphere.offsets - [12, 0, 0], axis=1)
    assert coulomb == pytest.approx(-COULOMB / 2 * (sphere.q / apart).sum(), rel=1e-6)
    assert both - solvation == pytest.approx(sphere.energy() + born(-1, 2), rel=3e-3)
    assert [solvation + coulomb, sum(got["binding_shares"])] == pytest.approx([total] * 2, abs=1e-4)
    assert got["absent"] == [1, 1]

    before_solving = [OK, USAGE, USAGE, OK, USAGE, USAGE, USAGE, OK, USAGE, OK]
    assert got["statuses"] == [*before_solving, NOT_CONVERGED, ERROR, OK, OK, USAGE, USAGE]
    assert got["unconverged"] == [pytest.approx(alone, rel=0.2), 2]

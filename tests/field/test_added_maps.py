"""The units and contents of a map that add= sums onto."""

import numpy as np
import pytest
from reference import KT_PER_E

KT_PER_HARTREE = KT_PER_E / 0.529177210903
SIGNED, FALLING = [0.01, -0.02], [1e-9, 0.3]


def cube(comments, values, atoms="1", orbitals=""):
    axes = "1 1 0 0\n1 0 1 0\n2 0 0 1\n"
    return f"{comments}\n{atoms} 0 0 0\n{axes}1 1 9 9 9\n{orbitals}{values[0]} {values[1]}\n"


def dx(comment, values):
    return (
        f"# {comment}\nobject 1 class gridpositions counts 1 1 2\norigin 0 0 0\ndelta 1 0 0\n"
        f"delta 0 1 0\ndelta 0 0 1\nobject 3 class array data follows\n{values[0]} {values[1]}\n"
    )


@pytest.fixture
def run(darkfield, tmp_path):
    (tmp_path / "ion.txt").write_text("900 0 0 1\n")
    return lambda *keys, **more: darkfield("run", "potential", "ion.txt", "-nogpu", *keys, **more)


@pytest.mark.parametrize(
    ("name", "text", "keys", "factor"),
    [
        ("a.cube", cube("t\nElectrostatic potential from SCF Density", SIGNED), [], KT_PER_HARTREE),
        ("a.cube", cube("written by\nsome program", SIGNED), [], KT_PER_HARTREE),
        ("a.cube", cube("t\npotential in eV", SIGNED), ["units=V"], 1),
        ("a.cube", cube("written by\nsome program", SIGNED), ["add_units=kT/e"], 1),
        ("a.dx", dx("POTENTIAL (kT/e)", SIGNED), ["temperature=350"], 1),
        ("a.dx", dx("Potential (kT/e at 596.3K)", SIGNED), [], 2),
        ("a.dx", dx("no units", SIGNED), ["add_units=au"], KT_PER_HARTREE),
    ],
)
def test_values_are_converted(run, tmp_path, name, text, keys, factor):
    (tmp_path / name).write_text(text)
    run(f"like={name}", *(key for key in keys if "add_" not in key), "-o", "alone.npy")
    run(f"like={name}", f"add={name}", *keys, "-o", "sum.npy")
    added = np.load(tmp_path / "sum.npy") - np.load(tmp_path / "alone.npy")
    assert added.ravel() == pytest.approx(np.multiply(SIGNED, factor), rel=1e-4)


@pytest.mark.parametrize("name", ["hot.dx", "hot.mrc", "hot.cube"])
def test_our_maps_keep_their_temperature(run, tmp_path, name):
    run("size=2", "temperature=400", "-o", name)
    run(f"like={name}", "-o", "alone.npy")
    run(f"like={name}", f"add={name}", "-o", "sum.npy")
    assert np.load(tmp_path / "sum.npy") == pytest.approx(2 * np.load(tmp_path / "alone.npy"), 1e-5)


@pytest.mark.parametrize(
    ("name", "text", "keys", "cause"),
    [
        ("a.cube", cube("potential scan\nElectron density", SIGNED), [], "holds a density"),
        ("a.cube", cube("written by\nsome program", FALLING), [], "holds a density"),
        ("a.cube", cube("written by\nsome program", SIGNED, "-1", "1 5\n"), [], "an orbital"),
        ("a.cube", cube("t\nHARTREE POTENTIAL", SIGNED), [], "an electron's"),
        ("a.cube", cube("CPMD CUBE FILE.\nOUTER LOOP: X", SIGNED), [], "states no units"),
        ("a.dx", dx("CHARGE DISTRIBUTION (e)", SIGNED), [], "states no units"),
        ("a.dx", dx("POTENTIAL (kT/e)", SIGNED), ["add_units=V"], "states kT/e"),
    ],
)
def test_what_is_no_known_potential_is_refused(run, tmp_path, name, text, keys, cause):
    (tmp_path / name).write_text(text)
    error = run(f"like={name}", f"add={name}", *keys, "-o", "sum.npy", status=1).stderr
    assert cause in error and "add_units" in error and not (tmp_path / "sum.npy").exists()

"""What extended XYZ and LAMMPS dumps declare, and may change from frame to frame."""

import numpy as np
import pytest
from periodic_reference import VOLTS, ewald

XYZ = np.array([[1.0, 1, 1], [4, 1, 1]])
PERIODIC = VOLTS * ewald(XYZ, [1, -1], 20 * np.eye(3), XYZ)[:, 0] @ [1, -1] / 2


def rows(names, with_charges=True):
    atoms = zip(names.split(), XYZ, (1, -1), strict=True)
    return "".join(f"{name} {x} {y} {z}{f' {q}' * with_charges}\n" for name, (x, y, z), q in atoms)


def xyz_frame(names="Na Cl", repeats="T T T"):
    return f'2\nLattice="20 0 0 0 20 0 0 0 20" pbc="{repeats}"\n{rows(names)}'


def dump_frame(names="Na Cl", repeats="T T T", with_charges=True):
    lines = rows(names, with_charges).splitlines(keepends=True)
    numbered = "".join(f"{i} {line}" for i, line in enumerate(lines, 1))
    flags = repeats.replace("T", "pp").replace("F", "ff")
    return (
        f"ITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS {flags}\n0 20\n0 20\n0 20\n"
        f"ITEM: ATOMS id element x y z{' q' * with_charges}\n{numbered}"
    )


@pytest.fixture(params=[("a.xyz", xyz_frame), ("a.lammpstrj", dump_frame)], ids=["xyz", "dump"])
def probe(request, darkfield, tmp_path):
    """Runs on a usual frame and a second one that has `changes`."""
    name, frame = request.param

    def command(*words, status=0, **changes):
        (tmp_path / name).write_text(frame() + frame(**changes))
        return darkfield("run", "probe", name, *words, "units=V", "-nogpu", "--json", status=status)

    return command


def test_a_declared_cell_is_periodic_however_empty(probe):
    assert probe().json["energy"] == pytest.approx(PERIODIC, rel=1e-4)


@pytest.mark.parametrize("repeats", ["F F F", "T T F"])
def test_frames_share_their_boundary(probe, repeats):
    assert "frame 1 repeats along other edges" in probe(repeats=repeats, status=1).stderr
    assert probe("boundary=periodic", repeats=repeats).json["energy"] == pytest.approx(
        PERIODIC, rel=1e-4
    )


def test_species_may_change_unless_they_are_used(probe):
    assert probe(names="Cl Na").json["energy"] == pytest.approx(PERIODIC, rel=1e-4)
    for key in "select=element Na", "points.select=element Na", "exclude=molecule":
        assert "types change by frame 1" in probe(key, names="Cl Na", status=1).stderr


def test_a_topologys_charges_are_not_for_other_types(darkfield, tmp_path):
    (tmp_path / "a.data").write_text("salt\n2 atoms\nAtoms # charge\n1 1 1 1 1 1\n2 2 -1 4 1 1\n")
    frames = (dump_frame(names, with_charges=False) for names in ("Na Cl", "Cl Na"))
    (tmp_path / "a.dump").write_text("".join(frames))
    command = "run", "probe", "a.data", "a.dump", "units=V", "-nogpu", "--json"
    assert "write each frame's charges" in darkfield(*command, status=1).stderr
    assert darkfield(*command, "check_order=0").json["energy"] == pytest.approx(PERIODIC, rel=1e-4)

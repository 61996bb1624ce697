"""Wrapped and tumbling solutes are made whole, gathered and superposed."""

import numpy as np
import pytest
from periodic_reference import cell_key
from reference import KT_PER_E, read_pqr, write_dcd
from wrapped_systems import (
    DODECAHEDRON,
    IMAGES,
    nearest_distances,
    placed,
    pqr_text,
    turned,
    water_rows,
    water_sites,
    wrapped,
)

CELL = DODECAHEDRON


@pytest.fixture
def xyz(small_pqr):
    return read_pqr(small_pqr)[0]


def assert_same_but_for_the_lattice(got, expected, cell=CELL):
    shift = ((got - expected).mean(0) @ np.linalg.inv(cell)).round() @ cell
    assert np.abs(got - expected - shift).max() < 3e-3


def tumbling(xyz, count=6):
    random = np.random.default_rng(4)
    return [turned(xyz, random) + random.uniform(0, 50, 3) for _ in range(count)]


def test_a_wrapped_tumbling_dimer(darkfield, small_pqr, xyz, tmp_path):
    frames = tumbling(xyz)
    write_dcd(tmp_path / "a.dcd", [wrapped(f, CELL) for f in frames], [CELL] * 6)
    report, got = placed(darkfield, tmp_path, small_pqr, "a.dcd")
    assert report["boundary"] == "open" and report["aligned"]
    assert_same_but_for_the_lattice(got[0], frames[0])
    assert np.abs(got - got[0]).max() < 1e-3
    report, got = placed(darkfield, tmp_path, small_pqr, "a.dcd", "align=none")
    assert not report["aligned"]
    for one, expected in zip(got, frames, strict=True):
        assert_same_but_for_the_lattice(one, expected)


def test_frames_without_a_cell_are_superposed(darkfield, small_pqr, xyz, tmp_path):
    frames = tumbling(xyz, 3)
    write_dcd(tmp_path / "a.dcd", frames)
    assert np.abs(placed(darkfield, tmp_path, small_pqr, "a.dcd")[1] - frames[0]).max() < 1e-3


def test_a_wrapped_file_without_bonds(darkfield, small_pqr, xyz, tmp_path):
    lines = [line.split() for line in small_pqr.read_text().splitlines() if line[:4] == "ATOM"]
    rows = zip(lines, wrapped(xyz, CELL), strict=True)
    text = "".join(
        " ".join([*line[:6], *map("{:.3f}".format, p), *line[9:], "\n"]) for line, p in rows
    )
    (tmp_path / "a.pqr").write_text(text)
    message = darkfield("run", "probe", "a.pqr", status=1).stderr
    assert "split a molecule in frame 0" in message and "cell=" in message
    got = placed(darkfield, tmp_path, "a.pqr", cell_key(CELL), "boundary=open")[1]
    assert_same_but_for_the_lattice(got[0], xyz)
    darkfield("check", "probe", "a.pqr", "check_order=0")


def test_a_split_or_a_jump_in_a_later_frame(darkfield, small_pqr, xyz, tmp_path):
    command = "run", "probe", small_pqr, "a.dcd", "-nogpu"
    write_dcd(tmp_path / "a.dcd", [xyz, xyz, wrapped(xyz, CELL)])
    assert "split a molecule in frame 2" in darkfield(*command, status=1).stderr
    jumped = xyz + np.outer(np.arange(len(xyz)) >= len(xyz) // 2, CELL[0])
    write_dcd(tmp_path / "a.dcd", [xyz, jumped])
    assert "jumped from" in darkfield(*command, status=1).stderr
    got = placed(darkfield, tmp_path, *command[2:4], cell_key(CELL), "select=protein")[1]
    assert np.abs(got - xyz).max() < 1e-3


def test_what_is_right_keeps_every_bit(darkfield, small_pqr, xyz, tmp_path):
    frames = [f + np.array([40 * i, 0, 0]) for i, f in enumerate([xyz] * 2)]
    write_dcd(tmp_path / "a.dcd", frames, [CELL] * 2)
    write_dcd(tmp_path / "b.dcd", frames)
    (tmp_path / "p.txt").write_text("1 2 30\n")
    keys = "p.txt", "align=none", "-nogpu", "--json"
    a, b = (darkfield("run", "probe", small_pqr, f, *keys).json for f in ("a.dcd", "b.dcd"))
    assert a["potentials"] == b["potentials"]


def test_a_solute_at_a_face_stays_at_home_without_superposition(
    darkfield, small_pqr, xyz, tmp_path
):
    write_dcd(tmp_path / "a.dcd", [xyz, xyz + CELL[2] + 1], [CELL] * 2)
    got = placed(darkfield, tmp_path, small_pqr, "a.dcd", "align=none")[1]
    assert np.abs(got - [xyz, xyz + 1]).max() < 1e-3


def test_chains_gather_by_their_contacts_and_ions_by_distance(darkfield, tmp_path):
    """The second rod's tip lies nearer to an image of the first than its side does to the first."""
    cell = np.diag([66.0, 30, 30])
    rod = np.outer(np.arange(25), [1.5, 0, 0])
    rods = np.vstack([rod, rod + np.array([28, 3.8, 0])])
    rods[-2:, 1] = 3.0, 2.0
    ions = np.random.default_rng(0).uniform(0, 30, (12, 3))
    rows = [(f"C{i % 25 or 'A'}", "GLY", 2 * (i // 25), p, 0.1) for i, p in enumerate(rods)]
    rows += [("NA", "NA", 5 + i, p, 1) for i, p in enumerate(ions)]
    (tmp_path / "a.pqr").write_text(pqr_text(rows))
    write_dcd(tmp_path / "a.dcd", [wrapped(np.vstack([rods, ions]) - 20, cell)], [cell])
    got = placed(darkfield, tmp_path, "a.pqr", "a.dcd")[1][0]
    assert_same_but_for_the_lattice(got[:50], rods - 20, cell)
    distances = np.linalg.norm(got[50:, None] - got[:50], axis=2).min(axis=1)
    assert distances == pytest.approx(nearest_distances(ions, rods, cell), abs=2e-3)


def test_a_cell_that_the_protein_has_outgrown_is_ignored(darkfield, small_pqr, xyz, tmp_path):
    write_dcd(tmp_path / "a.dcd", [xyz], [np.diag([6, 20, 20])])
    report, got = placed(darkfield, tmp_path, small_pqr, "a.dcd")
    assert "cell" not in report and np.abs(got - xyz).max() < 1e-3
    assert "do not fit" in darkfield("check", "probe", small_pqr, "a.dcd").stdout
    assert "do not fit" in darkfield("check", "profile", small_pqr, "a.dcd", status=1).stderr


def test_water_that_was_turned_without_its_cell_is_refused(darkfield, tmp_path):
    cell = 18.6 * np.eye(3)
    rows = water_rows(water_sites(cell))
    xyz = np.array([row[3] for row in rows])
    (tmp_path / "a.pqr").write_text(pqr_text(rows))
    frames = [xyz, turned(xyz, np.random.default_rng(3))]
    write_dcd(tmp_path / "a.dcd", frames, [cell] * 2)
    message = darkfield("run", "probe", "a.pqr", "a.dcd", "-nogpu", status=1).stderr
    assert "in frame 1" in message and "turned without it" in message


@pytest.fixture
def fitted(tmp_path):
    """Water with an ion at each end of a diagonal. Its second frame is turned by 7° in its cell."""
    cell = 40 * np.eye(3)
    rows = [("NA", "NA", 1, (3, 3, 3), 1), ("CL", "CL", 2, (37, 37, 37), -1)]
    sites = water_sites(cell).reshape(13, -1, 3)
    sites[..., 0] += np.random.default_rng(2).uniform(-1.5, 1.5, 169)  # as rough as a liquid's face
    rows += water_rows(sites.reshape(-1, 3))
    xyz = np.array([row[3] for row in rows])
    cos, sin = np.cos(0.12), np.sin(0.12)
    frames = [xyz, (xyz - 20) @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]] + 20]
    (tmp_path / "a.pqr").write_text(pqr_text(rows))
    write_dcd(tmp_path / "a.dcd", frames, [cell] * 2)
    write_dcd(tmp_path / "one.dcd", frames[1:], [cell])
    return frames


def test_a_slight_fit_is_found_in_any_frame(darkfield, fitted):
    check = "check", "probe", "a.pqr"
    assert "turned without it" in darkfield(*check, "a.dcd", "frames=1", status=1).stderr
    assert "overlap" in darkfield(*check, "one.dcd").stderr
    assert darkfield(*check, "a.dcd", "frames=0").stderr == ""


def test_a_fit_is_found_after_wrapping_too(darkfield, fitted, tmp_path):
    cell = 40 * np.eye(3)
    write_dcd(tmp_path / "a.dcd", [wrapped(frame, cell) for frame in fitted], [cell] * 2)
    check = "check", "probe", "a.pqr", "a.dcd"
    assert "turned without it" in darkfield(*check, "frames=1", status=1).stderr
    assert darkfield(*check, "frames=0").stderr == ""
    darkfield(*check, "frames=1", "check_order=0")


def test_a_virtual_site_does_not_overlap_its_oxygen(darkfield, tmp_path):
    cell = 18.6 * np.eye(3)
    rows = []
    for name, residue, number, xyz, q in water_rows(water_sites(cell)):
        rows.append((name, residue, number, xyz, q))
        if name.startswith("O"):
            rows.append(("OM", residue, number, xyz + 0.1, 0))
    (tmp_path / "a.pqr").write_text(pqr_text(rows))
    assert darkfield("check", "probe", "a.pqr", cell_key(cell)).stderr == ""


def test_a_cell_that_a_fit_left_behind_moves_nothing(darkfield, fitted, tmp_path):
    _, got = placed(darkfield, tmp_path, "a.pqr", "a.dcd", "select=ions", "align=none")
    assert np.abs(got - np.array(fitted)[:, :2]).max() < 1e-3


def test_a_shell_from_a_simulation_is_not_screened_again(darkfield, small_pqr, xyz, tmp_path):
    sites = water_sites(36 * np.eye(3)) + xyz.mean(0) - 18
    sites = sites[np.linalg.norm(sites[:, None] - xyz, axis=2).min(axis=1) > 2.8]
    lines = [line for line in small_pqr.read_text().splitlines(True) if line.startswith("ATOM")]
    (tmp_path / "a.pqr").write_text("".join(lines) + pqr_text(water_rows(sites)))
    check = "check", "potential", "a.pqr", "dielectric=78"
    assert "twice" in darkfield(*check, "select=protein or resid 1000:1059", status=1).stderr
    darkfield(*check, "select=protein or resid 1000:1005")


@pytest.mark.parametrize("reach", [0.5, 3, 9.5, 14])
@pytest.mark.parametrize("cell", [CELL / 2, np.array([[8.0, 0, 0], [3, 30, 0], [-2, 9, 25]])])
def test_within_by_cell_list_and_by_tree(darkfield, tmp_path, reach, cell):
    xyz = np.random.default_rng(5).uniform(-1, 2, (400, 3)) @ cell
    np.savetxt(tmp_path / "a.txt", np.column_stack([xyz, np.arange(400) - 99.5]))
    keys = cell_key(cell), f"select=within {reach} of index 0:2"
    report = darkfield("check", "probe", "a.txt", *keys, "--json").json
    near = np.flatnonzero(nearest_distances(xyz, xyz[:3], cell) <= reach)
    assert (report["atoms"], report["total_charge"]) == (len(near), (near - 99.5).sum())


def test_a_droplet_is_gathered_but_not_turned(darkfield, tmp_path):
    sites = water_sites(CELL) - CELL.sum(axis=0) / 2
    rows = water_rows(sites[np.linalg.norm(sites, axis=1) < 9])
    xyz = np.array([row[3] for row in rows])
    frames = [xyz, turned(xyz, np.random.default_rng(1)) + 2]
    (tmp_path / "a.pqr").write_text(pqr_text(rows))
    write_dcd(tmp_path / "a.dcd", [wrapped(f, CELL) for f in frames], [CELL] * 2)
    report, got = placed(darkfield, tmp_path, "a.pqr", "a.dcd")
    assert not report["aligned"]
    assert_same_but_for_the_lattice(np.vstack(got), np.vstack(frames))


@pytest.mark.parametrize("names", ["NA", "C O", "O1 C O2", "C1 N H1 H2"])
def test_tiny_and_linear_solutes_are_superposed(darkfield, tmp_path, names):
    names = names.split()
    xyz = np.array([[0, 0, 0], [1.2, 0, 0], [2.4, 0, 0]])[: len(names)]
    if len(names) == 4:
        xyz = np.array([[0, 0, 0], [1.3, 0, 0], [-0.6, 0.9, 0], [-0.6, -0.9, 0]])
    rows = [(name, "LIG", 1, p, 0.5) for name, p in zip(names, xyz, strict=True)]
    (tmp_path / "a.pqr").write_text(pqr_text(rows))
    frames = tumbling(xyz.astype(float), 3)
    write_dcd(tmp_path / "a.dcd", frames)
    assert np.abs(placed(darkfield, tmp_path, "a.pqr", "a.dcd")[1] - frames[0]).max() < 1e-3


def test_align_turns_a_periodic_system_with_its_cell(darkfield, small_pqr, xyz, tmp_path):
    frames = [wrapped(f, CELL) for f in tumbling(xyz, 3)]
    write_dcd(tmp_path / "a.dcd", frames, [CELL] * 3)
    command = darkfield, tmp_path, small_pqr, "a.dcd", "boundary=periodic"
    plain, got = placed(*command)
    assert not plain["aligned"] and np.abs(got - frames).max() < 1e-3
    fitted, got = placed(*command, "align=protein")
    assert np.abs(got - got[0]).max() < 1e-3
    assert fitted["energy"] == pytest.approx(plain["energy"], rel=1e-5)


def test_a_slab_is_joined_and_a_capacitor_is_not(darkfield, tmp_path):
    cell = np.array([[12.4, 0, 0], [3, 12, 0], [2, 1, 40]])
    sites = water_sites(cell)
    rows = water_rows(sites[sites[:, 2] < 12])
    xyz = np.array([row[3] for row in rows])
    (tmp_path / "a.pqr").write_text(pqr_text(rows))
    drifts = np.array([-8.0, -4, -16])
    frames = [wrapped(xyz + np.array([0, 0, dz]), cell) for dz in drifts]
    write_dcd(tmp_path / "a.dcd", frames, [cell] * 3)
    got = placed(darkfield, tmp_path, "a.pqr", "a.dcd", "boundary=slab")[1]
    assert np.abs(got[:, :, 2] - xyz[:, 2] - drifts[:, None] - 40).max() < 1e-3

    plates = [(x, y, z, q) for x in range(12) for y in range(12) for z, q in [(1, 1), (39, -1)]]
    np.savetxt(tmp_path / "plates.txt", plates)
    got = placed(darkfield, tmp_path, "plates.txt", cell_key(cell), "boundary=slab")[1]
    assert np.array_equal(got[0], np.array(plates)[:, :3])


@pytest.fixture
def ion_in_water(tmp_path):
    """A sodium ion that crosses a face while the water moves. Returns whole frames, and charges."""
    cell = np.array([[19.0, 0, 0], [5, 18, 0], [4, -6, 18]])
    random = np.random.default_rng(5)
    rows = [("NA", "NA", 1, np.zeros(3), 1), *water_rows(water_sites(cell, 3.8))]
    xyz = np.array([row[3] for row in rows])
    frames = np.array([xyz] * 4)
    frames[:, 1:] += np.repeat(random.normal(0, 0.25, (4, len(xyz) // 3, 3)), 3, axis=1)
    frames[:, 0] += np.outer(np.arange(4), [-3.7, 0.3, 0.2])
    (tmp_path / "a.pqr").write_text(pqr_text(rows))
    write_dcd(tmp_path / "a.dcd", [wrapped(f, cell) for f in frames], [cell] * 4)
    return frames, np.array([row[4] for row in rows]), cell


@pytest.mark.parametrize("threads", [1, 3])
def test_within_selects_anew_in_each_frame(darkfield, ion_in_water, tmp_path, threads):
    frames, q, cell = ion_in_water
    (tmp_path / "p.txt").write_text("0.3 0.2 0.1\n")
    expected, counts = [], []
    for frame in frames:
        molecules = (frame[1:] - frame[0]).reshape(-1, 1, 3, 3) + (IMAGES @ cell)[:, None]
        near = molecules[np.linalg.norm(molecules, axis=3).min(axis=2) <= 5]
        expected.append((q[1:4] / np.linalg.norm(near - [0.3, 0.2, 0.1], axis=2)).sum())
        counts.append(3 * len(near))
    assert len(set(counts)) > 1
    keys = "p.txt", "select=water and same residue as within 5 of ions", "-nogpu", "--json"
    env = {"OMP_NUM_THREADS": str(threads)}
    report = darkfield("run", "probe", "a.pqr", "a.dcd", *keys, env=env).json
    assert (report["atoms"], report["boundary"]) == (counts[0], "open")
    assert report["potentials"] == pytest.approx([KT_PER_E * np.mean(expected)], abs=2e-3)


def test_a_probe_follows_an_atom_that_is_not_counted(darkfield, ion_in_water):
    frames, q, cell = ion_in_water
    expected = []
    for frame in frames:
        images = frame[1:4] - frame[0] + (IMAGES @ cell)[:, None]
        distances = np.linalg.norm(images, axis=2)
        expected.append((q[1:4] / distances[distances.min(axis=1).argmin()]).sum())
    keys = "atoms.select=resid 1000", "points.select=ions", "-nogpu", "--json"
    report = darkfield("run", "probe", "a.pqr", "a.dcd", *keys).json
    assert report["potentials"] == pytest.approx([KT_PER_E * np.mean(expected)], abs=2e-3)


def test_each_frame_has_its_own_charges(darkfield, tmp_path):
    header = "3\nProperties=species:S:1:pos:R:3:charges:R:1\n"
    text = "".join(
        f"{header}O 0 0 0 {o}\nH 0.96 0 0 {h}\nH -0.24 0.93 0 0.5\n"
        for o, h in [(-0.5, 0.25), (-1, 1.25)]
    )
    (tmp_path / "a.xyz").write_text(text)
    (tmp_path / "p.txt").write_text("0 0 4\n")
    report = darkfield(
        "run", "probe", "a.xyz", "p.txt", "select=element O", "-nogpu", "--json"
    ).json
    assert report["potentials"] == pytest.approx([KT_PER_E * (0.25 + 0.75) / 2 / 4], rel=1e-5)


def test_a_real_protein_is_whole_in_every_frame(darkfield, real_data, tmp_path):
    files = [real_data(f"periodic/gromacs/adk_oplsaa.{kind}") for kind in ("tpr", "xtc")]
    got = placed(darkfield, tmp_path, *files, "select=name CA")[1]
    assert np.linalg.norm(np.diff(got, axis=1), axis=2).max() < 4.1
    assert np.sqrt(((got - got[0]) ** 2).sum(axis=2).mean(axis=1)).max() < 3


def test_a_map_of_a_shell_lies_round_the_first_frames(darkfield, ion_in_water):
    command = "run", "potential", "a.pqr", "a.dcd", "select=same residue as within 4 of ions"
    keys = "spacing=2", "-nogpu", "--json"
    mean, first = darkfield(*command, *keys), darkfield(*command, *keys, "frames=0")
    assert mean.json["grid"] == first.json["grid"] and mean.stderr == ""


def test_results_do_not_depend_on_the_reading_threads(darkfield, real_data, tmp_path):
    files = [real_data(f"periodic/membrane/ua.{kind}") for kind in ("tpr", "xtc")]
    keys = "select=same residue as within 4 of resid 5", "frames=::5", "spacing=4", "-nogpu"
    for threads in "15":
        command = "run", "potential", *files, *keys, "-o", f"{threads}.npy"
        darkfield(*command, env={"OMP_NUM_THREADS": threads})
    assert (tmp_path / "1.npy").read_bytes() == (tmp_path / "5.npy").read_bytes()


def test_loose_atoms_of_a_declared_cell_stay_in_an_open_sum(darkfield, tmp_path):
    title = 'Lattice="20 0 0 0 20 0 0 0 20" Properties=species:S:1:pos:R:3:charges:R:1'
    (tmp_path / "a.xyz").write_text(f"2\n{title}\nNa 1 1 1 1\nCl 17 1 1 -1\n")
    _, got = placed(darkfield, tmp_path, "a.xyz", "boundary=open")
    assert np.array_equal(got[0], [[1, 1, 1], [17, 1, 1]])

"""Means, deviations and maps for each frame."""

import numpy as np
import pytest
from reference import grid_points, peak_bytes, potential, read_pqr, relative_error, write_dcd

COARSE = ["spacing=3.1", "method=direct"]


@pytest.fixture
def system(small_pqr, tmp_path):
    """The files of a six-frame trajectory, its frames and its charges."""
    xyz, q = read_pqr(small_pqr)
    noise = np.random.default_rng(1).normal(0, 0.2, (6, *xyz.shape))
    frames = (xyz + noise).astype("f4").astype(float)
    write_dcd(tmp_path / "run.dcd", frames)
    return ["run", "potential", "run.dcd", small_pqr, "align=none"], frames, q


@pytest.mark.parametrize("method", ["direct", "fast"])
def test_mean_deviation_and_each_frame(darkfield, backend, system, tmp_path, method):
    command, frames, q = system
    outputs = ["-o", "mean.npy", "-o", "std:spread.npy", "-o", "f%03d.npy"]
    result = darkfield(*command, "spacing=3.1", f"method={method}", *backend, *outputs, "--json")
    assert result.json["frames"] == 6 and result.stderr == ""
    assert result.json["grid"]["origin"] == pytest.approx(frames[0].min(0) - 10)
    maps = np.array([potential(f, q, grid_points(result.json["grid"])) for f in frames])
    limit = 1e-6 if method == "direct" else 1e-4
    assert relative_error(np.load(tmp_path / "mean.npy"), maps.mean(0)) < limit
    assert relative_error(np.load(tmp_path / "spread.npy"), maps.std(0)) < 5 * limit
    for index, expected in enumerate(maps):
        assert relative_error(np.load(tmp_path / f"f{index:03}.npy"), expected) < limit


@pytest.mark.parametrize(
    ("text", "chosen"),
    [("1:5:2", [1, 3, 5]), ("4", [4]), ("-2:", [4, 5]), ("::4", [0, 4]), ("3:99", [3, 4, 5])],
)
def test_frames(darkfield, system, tmp_path, text, chosen):
    command, frames, q = system
    report = darkfield(*command, *COARSE, f"frames={text}", "-o", "m.npy", "--json").json
    assert report["frames"] == len(chosen)
    assert report["grid"]["origin"] == pytest.approx(frames[chosen[0]].min(0) - 10)
    maps = [potential(frames[i], q, grid_points(report["grid"])) for i in chosen]
    assert relative_error(np.load(tmp_path / "m.npy"), np.mean(maps, 0)) < 1e-6


@pytest.mark.parametrize(("text", "status"), [("6", 1), ("3:2", 1), ("0:5:0", 2), ("a:b", 2)])
def test_bad_frames(darkfield, system, text, status):
    assert f"frames={text}" in darkfield(*system[0], f"frames={text}", status=status).stderr


def test_align_undoes_tumbling_by_atoms_outside_the_selection(darkfield, system, tmp_path):
    command, frames, _ = system
    turn = np.array([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]])
    write_dcd(tmp_path / "run.dcd", [frames[0], frames[0] @ turn + 30, frames[0] @ turn.T - 9])
    keys = [*COARSE, "select=chain B"]
    assert "left the grid" in darkfield(*command, *keys).stderr
    darkfield(*command, *keys, "frames=0", "-o", "first.npy")
    assert darkfield(*command[:-1], *keys, "align=chain A and name CA", "-o", "m.npy").stderr == ""
    assert relative_error(np.load(tmp_path / "m.npy"), np.load(tmp_path / "first.npy")) < 1e-4


def test_probe_tables_and_energy_name_their_statistic(darkfield, system, tmp_path):
    command, frames, q = system
    outputs = ["-o", "mean.txt", "-o", "std:spread.txt", "-o", "std:spread.csv"]
    printed = darkfield("run", "probe", *command[2:], *outputs, "-q").stdout
    values = np.array([potential(f, q, f) for f in frames])
    assert float(printed.split()[1]) == pytest.approx(values.mean(0) @ q / 2, rel=1e-5)
    assert "kT, the mean of 6 frames" in printed
    for name, header, expected in [
        ("mean.txt", "(mean of 6 frames)", values.mean(0)),
        ("spread.txt", "(standard deviation over 6 frames)", values.std(0)),
        ("spread.csv", "x,y,z,potential_std,", values.std(0)),
    ]:
        first, *rows = (tmp_path / name).read_text().splitlines()
        table = np.loadtxt([row.replace(",", " ") for row in rows], usecols=range(4))
        assert header in first and np.allclose(table[:, :3], frames[0], atol=1e-4)
        assert relative_error(table[:, 3], expected) < 1e-4


def test_a_cut_off_trajectory_gives_its_whole_frames(darkfield, system, tmp_path):
    path = tmp_path / "run.dcd"
    path.write_bytes(path.read_bytes()[:-100])
    result = darkfield(*system[0], *COARSE, "--json")
    assert result.json["frames"] == 5 and "warning" in result.stderr


def test_a_bad_frame_stops_the_run_and_keeps_the_old_output(darkfield, system, tmp_path):
    command, frames, _ = system
    frames[4, 7, 1] = np.nan
    write_dcd(tmp_path / "run.dcd", frames)
    (tmp_path / "m.dx").write_text("old")
    assert "run.dcd" in darkfield(*command, *COARSE, "-o", "m.dx", status=1).stderr
    assert (tmp_path / "m.dx").read_text() == "old"


@pytest.mark.unsanitized
def test_memory_does_not_grow_with_frames(system, small_pqr, tmp_path):
    write_dcd(tmp_path / "run.dcd", [system[1][0]] * 3000)
    command = ["run", "potential", small_pqr, tmp_path / "run.dcd", "size=12", "-nogpu"]
    assert peak_bytes(*command) < peak_bytes(*command, "frames=0:9") + 3e6

"""Usage, refusals, and outputs that must stay whole."""

import gzip
import resource
import signal
import subprocess

import pytest
from programs import python
from reference import PROGRAM, ROOT

ATOM = "ATOM 1 N ALA 1 0.0 0.0 0.0 1.0 1.5\n"


@pytest.mark.parametrize(
    ("text", "keys", "status", "message"),
    [
        ("", [], 1, "a.pqr: no ATOM"),
        (ATOM + ATOM.replace("1.0", "1.O"), [], 1, "a.pqr:2: the charge is '1.O'"),
        (ATOM.replace("0.0", "nan", 1), [], 1, "a.pqr:1: x is 'nan'"),
        (ATOM, ["spacing=0"], 2, "spacing must be"),
        (ATOM, ["size=9000"], 1, "of memory"),
        (ATOM, ["spacing=0.0001"], 1, "of memory"),
        (ATOM, ["-o", "absent/m.dx"], 1, "absent/m.dx: cannot write"),
        (ATOM, ["-o", "m.xyz"], 2, "it writes .dx"),
        (ATOM, ["-o", "%s.dx"], 2, "it writes nothing for each input\n"),
        (ATOM, ["-o", "std:s.dx"], 1, "several frames"),
        (ATOM, ["ionic_strength=0.1"], 2, "dielectric"),
        (ATOM, ["tolerance=1e-7"], 2, "from 1e-05 to 0.01"),
        (ATOM, ["origin=0,0,0"], 2, "origin needs size"),
        (ATOM, ["select=chain Z"], 1, "matches none"),
        (ATOM, ["missing.dcd"], 1, "missing.dcd: cannot open"),
        (ATOM, ["select=resid", "1:10"], 2, "put quotes round"),
        (ATOM, ["-o", "./a.pqr"], 2, "an input of the job"),
        (ATOM, ["--jsno"], 2, "did you mean '--json'"),
        (ATOM, ["-i", "x"], 2, "the device must be"),
    ],
)
def test_bad_input_is_one_line_and_loses_nothing(darkfield, tmp_path, text, keys, status, message):
    (tmp_path / "a.pqr").write_text(text)
    (tmp_path / "m.dx").write_text("old")
    result = darkfield("run", "potential", "a.pqr", "-o", "m.dx", *keys, status=status)
    assert message in result.stderr and result.stderr.count("\n") == 1 and result.stdout == ""
    assert (tmp_path / "m.dx").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.pqr", "m.dx"]


def test_wrong_usage(darkfield, small_pqr):
    assert "did you mean 'run'" in darkfield("rnu", status=2).stderr
    assert "did you mean 'potential'" in darkfield("run", "potental", status=2).stderr
    assert "the job comes before" in darkfield("run", small_pqr, status=2).stderr
    assert "for jobs" in darkfield("devices", "-o", "a.json", status=2).stderr
    contacts = "run", "contacts", "scene=wall"
    assert "for potentials" in darkfield(*contacts, "--verify", status=2).stderr
    assert "needs a molecule" in darkfield("run", "potential", status=2).stderr


@pytest.mark.parametrize("option", ["-o", "--output", "-i", "--tune", "--threads"])
def test_an_option_without_its_value(darkfield, small_pqr, option):
    result = darkfield("run", "potential", small_pqr, option, status=2)
    assert result.stderr == f"darkfield: error: {option} needs a value after it\n"


@pytest.mark.parametrize("side", [8, 33])
def test_a_failed_write_changes_no_output(darkfield, small_pqr, tmp_path, side):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6 * side**3,) * 2)

    (tmp_path / "m.npy").write_text("old")
    outputs = ["-o", "m.npy", "-o", "m.dx"]  # the first fits and the second does not
    command = "run", "potential", small_pqr, f"size={side}"
    result = darkfield(*command, *outputs, status=1, preexec_fn=limit)
    assert "m.dx: cannot write" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_long_run_shows_progress_and_can_be_interrupted(achbp, tmp_path):
    command = [PROGRAM, "run", "potential", achbp, "size=500", "method=direct", "-nogpu"]
    with subprocess.Popen(
        [*command, "--threads", "1", "-o", "m.dx"], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        line = process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait() == -signal.SIGTERM
    assert "%" in line and "left" in line
    assert list(tmp_path.iterdir()) == []


def test_a_printed_job_runs_as_a_file_with_the_same_bits(darkfield, small_pqr, tmp_path):
    (tmp_path / "potential").mkdir()  # a folder is never a job
    (tmp_path / "mine.cfg").write_text(darkfield("help", "potential").stdout)
    (tmp_path / "é a=b.PQR.gz").write_bytes(gzip.compress(small_pqr.read_bytes()))
    darkfield("run", "potential", small_pqr, "-o", "a.dx")
    summary = darkfield("run", "mine.cfg", "é a=b.PQR.gz", "--threads", "1", "-o", "b.dx").stdout
    assert (tmp_path / "a.dx").read_bytes() == (tmp_path / "b.dx").read_bytes()
    for word in ("atoms", "charge", "grid", "device", "evaluations a second"):
        assert word in summary


def test_check_plans_without_running(darkfield, small_pqr, tmp_path):
    report = darkfield("check", "ions", small_pqr, "size=100", "-o", "m.pdb", "--json").json
    assert [layer["type"] for layer in report["layers"]] == ["atoms", "grid", "coulomb", "ions"]
    assert report["layers"][2]["from"] == [0, 1] and report["layers"][2]["bytes"] >= 4e6
    assert report["frames"] == 1 and report["flops"] > 0
    assert list(tmp_path.iterdir()) == []


def test_bench_gives_json(darkfield, small_pqr):
    (row,) = darkfield("bench", "fast", small_pqr, "-nogpu", "--json").json["results"]
    assert row["seconds"] > 0 and row["error"] < 1e-4


def test_generated_files_are_current(darkfield, small_pqr):
    assert darkfield("help", "reference").stdout == (ROOT / "docs/reference.md").read_text()
    assert python(ROOT / "scripts/make_helix.py").stdout == small_pqr.read_text()

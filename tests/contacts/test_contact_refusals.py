"""Contact problems that are refused: in one line, by name and row, with nothing written."""

import resource
import signal

import h5py
import numpy as np
import pytest
from peers import fclib, rigid_scenes

BALL = """\
body 2  0.2 0.2 0.2 0 0 0  1 0 -1 0 0 0
# the normal, then friction
row 0 -1  0 0 1 0 0 0     0 0 0 0 0 0  0 0 0 inf -1
row 0 -1  1 0 0 0 -0.5 0  0 0 0 0 0 0  0 0 -0.1 0.1 0
"""


@pytest.fixture
def refusal(darkfield, tmp_path):
    def run(*arguments, status=1, **options):
        (tmp_path / "out.hdf5").write_text("old")
        before = set(tmp_path.iterdir())
        command = "run", "contacts", *arguments, "-o", "out.hdf5"
        result = darkfield(*command, status=status, **options)
        assert result.stderr.count("\n") == 1
        assert (tmp_path / "out.hdf5").read_text() == "old" and set(tmp_path.iterdir()) == before
        return result.stderr

    return run


def test_the_row_format_accepts_bom_case_tabs_and_crlf(darkfield, tmp_path):
    odd = "\ufeff" + BALL.upper().replace("  ", "\t").replace(" -1\n", " -1.0e+00 # last\n")
    for text in BALL, odd.replace("\n", "\r\n").rstrip():
        (tmp_path / "ball.rows").write_text(text)
        darkfield("run", "contacts", "ball.rows", "tolerance=1e-14", "-o", "v.npy")
        assert np.allclose(np.load(tmp_path / "v.npy"), [0.9, 0, 0, 0, 0.5, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.5", "nan", ":4: row 1: NaN in the Jacobian"),
        ("-0.5", "1e200", ":4: row 1: 1e+200 in the Jacobian is beyond"),
        ("-0.5", "-0,5", ":4: row 1: '-0,5' in the Jacobian is not a number"),
        ("0 inf", "0 -NaN", ":3: row 0: NaN in hi"),
        ("0 inf", "inf inf", ":3: row 0: the bounds inf to inf leave no finite impulse"),
        ("0 inf", "2 1", ":3: row 0: lo (2) is above hi (1)"),
        ("-0.1 0.1", "0.1 -0.1", ":4: row 1: negative friction"),
        ("0 0 -0.1", "0 -1 -0.1", ":4: row 1: negative cfm"),
        ("-1  0 0 1", "-1  0 0 0", ":3: row 0: zero diagonal"),
        ("0 -1  1 0 0", "1 -1  1 0 0", ":4: row 1: the body index 1 is out of range"),
        ("0 -1  1 0 0", "0 -2  1 0 0", ":4: row 1: the body index -2 is out of range"),
        ("0 -1  1 0 0", "4294967296 -1  1 0 0", ":4: row 1: the body index 4294967296 is out"),
        ("0 -1  1 0 0", "0 0  1 0 0", ":4: row 1: it joins body 0 to itself"),
        ("0.1 0\n", "0.1 2\n", ":4: row 1: the friction index 2 is out of range"),
        ("0.1 0\n", "0.1 1\n", ":4: row 1: the friction index is its own row"),
        ("0.1 0\n", "0.1", ":4: row 1: the line has 18 numbers, and needs 19"),
        ("body 2", "body 0", ":1: body 0: the mass must be above 0"),
        ("0.2 0 0 0", "0.2 1 0 0", ":1: body 0: the inertia is not positive definite"),
        ("body", "box", ":1: a line starts with 'body', 'row' or '#'"),
        ("body", "version 2\nbody", ":1: this is version '2' of the row format"),
        ("body", "version 1\nbody", ":1: this line must read"),
        (BALL, "", ": the file has no bodies and no rows"),
    ],
)
def test_bad_rows(refusal, tmp_path, old, new, message):
    (tmp_path / "bad.rows").write_text(BALL.replace(old, new, 1))
    assert "bad.rows" + message in refusal("bad.rows")


def test_a_saved_scene_that_is_cut_off(darkfield, refusal, tmp_path):
    darkfield("run", "contacts", "scene=columns", "bodies=2", "-o", "cut.rows")
    lines = (tmp_path / "cut.rows").read_text().splitlines(keepends=True)
    (tmp_path / "cut.rows").write_text("".join(lines[:-3]))
    assert "states bodies 2 rows 24, and has 2 and 21" in refusal("cut.rows")


def test_values_beyond_single_precision(refusal, tmp_path):
    for old, new in ("0 0 0 inf", "1e45 0 0 inf"), ("0 inf", "1e45 inf"):
        (tmp_path / "big.rows").write_text(BALL.replace(old, new, 1))
        error = refusal("big.rows", "precision=single")
        assert "row 0: " in error and "single precision" in error


@pytest.fixture
def files(tmp_path):
    problem = rigid_scenes.columns(1, 2).with_cones()
    fclib.write(tmp_path / "global.hdf5", problem, "coo")
    fclib.write(tmp_path / "local.hdf5", problem.local())


@pytest.mark.parametrize(
    ("dataset", "index", "value", "message"),
    [
        ("local/vectors/q", 7, np.nan, "row 7: NaN in q"),
        ("local/vectors/mu", 2, -0.1, "row 6 (contact 2): negative friction"),
        ("local/vectors/mu", 2, np.nan, "row 6 (contact 2): NaN in mu"),
        ("local/vectors/mu", None, [0.5], "q has 24 numbers, and needs 3"),
        ("local/vectors/mu_r", None, [0, 0.1], "(contact 1): rolling friction"),
        ("local/W/x", slice(None), 0, "row 0 (contact 0): zero diagonal"),
        ("local/W/x", slice(None), np.inf, "infinity in W"),
        ("local/W/i", 0, 24, "row 0, column 24: this index is out of range in W"),
        ("local/W/p", 3, -1, "row 3: this index is out of range"),
        ("local/W/p", -1, 2**31 - 1, "the matrix claims 2147483647"),
        ("local/W/m", 0, 2**31 - 1, "the matrix claims 2147483648"),
        ("local/W/nz", 0, -3, "nz must be -2, -1 or a count"),
        ("local/W/x", None, "text", "must hold numbers"),
        ("local/spacedim", 0, 2, "spacedim is 2"),
        ("global/vectors/f", 3, np.nan, "row 3: NaN in f"),
        ("global/M/x", 0, 0, "row 0: zero diagonal in M"),
        ("global/M/m", 0, 2**31 - 1, "M is 2147483647 x 12"),
        ("global/H/i", 0, -1, "row -1, column 0: this index is out of range in H"),
        ("global/H/nz", 0, 10**9, "the matrix claims 1000000000"),
        ("global/G/nz", None, [0], "equality constraints"),
    ],
)
def test_bad_fclib_files(refusal, files, tmp_path, dataset, index, value, message):
    name = dataset.split("/")[0] + ".hdf5"
    with h5py.File(tmp_path / name, "a") as file:
        if index is None:
            file.pop("fclib_" + dataset, None)
            file["fclib_" + dataset] = value
        else:
            file["fclib_" + dataset][index] = value
    error = refusal(name)
    assert f"{name}: " in error and message in error


def test_damaged_and_foreign_files(refusal, files, tmp_path):
    (tmp_path / "cut.hdf5").write_bytes((tmp_path / "local.hdf5").read_bytes()[:3000])
    assert "cut.hdf5: not a whole HDF5 file: truncated" in refusal("cut.hdf5")
    h5py.File(tmp_path / "other.h5", "w").close()
    assert "not an FCLib problem" in refusal("other.h5")
    with h5py.File(tmp_path / "local.hdf5", "a") as file:
        del file["fclib_local/vectors/q"]
    assert "/fclib_local/vectors/q is missing" in refusal("local.hdf5")
    with h5py.File(tmp_path / "local.hdf5", "a") as file:
        file.create_dataset("fclib_local/vectors/q", (10**11,), float, chunks=(1000,))
    assert "more than the file holds" in refusal("local.hdf5")


def test_a_singular_mass(refusal, tmp_path):
    problem = rigid_scenes.columns(1, 2).with_cones()
    problem.m = problem.m.tolil()
    problem.m[0, 6] = problem.m[6, 0] = 1
    fclib.write(tmp_path / "singular.hdf5", problem)
    assert "M is singular" in refusal("singular.hdf5")


def test_real_rolling_friction(refusal, real_data):
    assert "rolling friction" in refusal(real_data("contacts/Chute-ndof-768-nc-4-3.hdf5"))


def test_wrong_commands(refusal, files, tmp_path):
    assert "needs a problem" in refusal(status=2)
    assert "not both" in refusal("local.hdf5", "scene=wall", status=2)
    assert "is for a scene" in refusal("local.hdf5", "friction=0.3", status=2)
    assert "takes no height" in refusal("scene=tray", "height=2", status=2)
    assert "has no v" in refusal("local.hdf5", "-o", "v.npy", status=2)
    assert "is an input" in refusal("local.hdf5", "-o", "%s.hdf5", status=2)
    np.save(tmp_path / "r.npy", np.zeros(5))
    assert "r.npy: the warm start has 5 impulses" in refusal("local.hdf5", "warm_start=r.npy")


def test_a_full_disk_leaves_the_old_file(refusal):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    assert "out.hdf5: cannot write" in refusal("scene=columns", "height=1", preexec_fn=limit)

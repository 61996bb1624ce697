"""The contacts job: its answers against ODE and Siconos, its files, and a device that fails."""

import h5py
import numpy as np
import pytest
from conftest import call_peer
from environments import LOGGED, SHIM, take_calls
from peers import fclib, ode, rigid_scenes, siconos
from PIL import Image
from scipy import sparse
from test_contact_refusals import BALL

RUN = "run", "contacts"


def solution(path):
    with h5py.File(path) as file:
        return {name: dataset[:] for name, dataset in file["solution"].items()}


def assert_solves(problem, answer):
    local = problem.local()
    unit = np.linalg.norm(local.q)
    assert local.error(answer["r"]) < 1.01e-8
    assert np.linalg.norm(local.w @ answer["r"] + local.q - answer["u"]) < 1e-10 * unit
    if problem is local:
        assert "v" not in answer
    else:
        unbalanced = problem.m @ answer["v"] - problem.h @ answer["r"] - problem.f
        assert np.linalg.norm(unbalanced) < 1e-10 * np.linalg.norm(problem.f)


def resting_columns():
    scene = rigid_scenes.columns(2, 3)
    scene.cfm = 0
    return scene


def sliding_wall():
    scene = rigid_scenes.wall(3, 2)
    scene.cfm = 1e-4  # which makes the impulses, and so the friction bounds, unique
    for body in scene.bodies:
        body.velocity[:2] = 0.3 * body.position[2], 0.1
    scene.contacts[0].depth = 1e-4
    return scene


@pytest.mark.parametrize(
    "scene",
    [resting_columns(), sliding_wall(), rigid_scenes.jumble(1, 9, 14, 0.3)],
    ids=["resting", "sliding", "jumble"],
)
def test_velocities_match_ode(darkfield, backend, scene, tmp_path):
    world = call_peer(ode.World, scene)
    world.step(20_000)
    scene.write_rows(tmp_path / "scene.rows")
    darkfield(*RUN, "scene.rows", "tolerance=1e-12", "-o", "v.npy", *backend)
    assert np.abs(np.load(tmp_path / "v.npy") - world.velocities()).max() < 1e-8


def test_the_generated_wall_matches_ode(darkfield, tmp_path):
    scene = rigid_scenes.wall(4, 3)
    scene.cfm = 1e-4
    for body in scene.bodies:
        body.velocity[0] = 7 * rigid_scenes.STEP
    world = call_peer(ode.World, scene)
    world.step(20_000)
    keys = "scene=wall", "bodies=12", "height=3", "push=7", "cfm=0.01"
    darkfield(*RUN, *keys, "tolerance=1e-12", "-o", "v.npy", "-o", "wall.rows")
    darkfield(*RUN, "wall.rows", "tolerance=1e-12", "-o", "again.v.npy")
    assert world.velocities()[0] > 0.01
    for name in "v.npy", "again.v.npy":
        assert np.abs(np.load(tmp_path / name) - world.velocities()).max() < 1e-8


def test_a_resting_column_carries_its_weight(darkfield, tmp_path):
    report = darkfield(*RUN, "scene=columns", "bodies=10", "-o", "r.npy", "--json").json
    assert report["converged"] and report["error"] <= 1e-8 and report["rows"] == 120
    loads = np.load(tmp_path / "r.npy")[::3].reshape(10, 4).sum(axis=1)
    assert np.allclose(loads, 9.81 * 0.01 * np.arange(10, 0, -1), rtol=1e-5)


def made_problems():
    rigid = rigid_scenes.jumble(2, 11, 17, 0.4).with_cones()
    m, h, f, w, mu = vars(rigid).values()
    springs = sparse.diags([-0.02, 0.1, -0.03], [-7, 0, 7], m.shape)
    order = np.random.default_rng(0).permutation(len(f))
    third = sparse.coo_matrix(([0.5] * 3, ([0, 6, 12], [0] * 3)), h.shape)
    many = rigid_scenes.jumble(3, 40, 30, 0.3).with_cones()
    return {
        "local": rigid.local(),
        "rigid": rigid,
        "coupled": fclib.GlobalProblem(m + springs, h, f, w + 0.1, mu),
        "shuffled": fclib.GlobalProblem(m[order][:, order], h.tocsr()[order], f[order], w, mu),
        "three bodies": fclib.GlobalProblem(m, h + third, f, w, mu),
        "odd size": fclib.GlobalProblem(
            many.m[1:, 1:], many.h.tocsr()[1:], many.f[1:], many.w, many.mu
        ),
    }


@pytest.mark.parametrize("storage", ["csr", "csc", "coo"])
def test_every_form_and_storage_matches_siconos(darkfield, backend, storage, tmp_path):
    problems = made_problems()
    for name, problem in problems.items():
        fclib.write(tmp_path / f"{name}.hdf5", problem, storage)
    darkfield(*RUN, *(f"{name}.hdf5" for name in problems), "-o", "%s-solved.h5", *backend)
    for name, problem in problems.items():
        answer, local = solution(tmp_path / f"{name}-solved.h5"), problem.local()
        assert_solves(problem, answer)
        theirs = call_peer(siconos.solve, local, tmp_path)
        assert theirs.error < 1e-8
        assert np.linalg.norm(answer["u"] - theirs.u) < 1e-6 * np.linalg.norm(local.q), name


@pytest.mark.parametrize("name", ["Box_Stacks-i0122-82-5", "Capsules-i125-1213", "CubeH8"])
def test_real_problems_match_siconos(darkfield, backend, real_data, name, tmp_path):
    path = real_data(f"contacts/{name}.hdf5")
    darkfield(*RUN, path, "-o", "solved.hdf5", *backend)
    problem, answer = fclib.read(tmp_path / "solved.hdf5"), solution(tmp_path / "solved.hdf5")
    assert_solves(problem, answer)
    theirs = np.load(real_data(f"contacts/{name}.u.npy"))
    assert np.linalg.norm(answer["u"] - theirs) < 1e-6 * np.linalg.norm(problem.local().q)


@pytest.mark.parametrize("name", ["local_problem_test", "spheres-in-a-box-98-i10000-256-10"])
def test_real_problems_that_plain_sweeps_stall_on(darkfield, real_data, name, tmp_path):
    path = real_data(f"contacts/{name}.hdf5")
    darkfield(*RUN, path, "-o", "solved.hdf5", "-nogpu")
    assert_solves(fclib.read(path), solution(tmp_path / "solved.hdf5"))


@pytest.fixture
def problem(tmp_path):
    made = rigid_scenes.jumble(4, 13, 25, 0.4).with_cones()
    fclib.write(tmp_path / "p.hdf5", made)
    return made


def test_outputs_agree_and_reruns_give_the_same_bytes(darkfield, backend, problem, tmp_path):
    with h5py.File(tmp_path / "p.hdf5", "a") as file:
        file["solution/r"], file["notes"] = np.zeros(3), "kept"
    before = (tmp_path / "p.hdf5").read_bytes()
    outputs = "a.hdf5", "plain.npy", "p.u.npy", "p.v.npy", "error.png"
    darkfield(*RUN, "p.hdf5", *(f"-o{name}" for name in outputs), *backend)
    darkfield(*RUN, "p.hdf5", "-o", "b.hdf5", "--threads", "1", *backend)
    assert (tmp_path / "p.hdf5").read_bytes() == before
    assert (tmp_path / "a.hdf5").read_bytes() == (tmp_path / "b.hdf5").read_bytes()
    with h5py.File(tmp_path / "a.hdf5") as file:
        assert file["notes"][()] == b"kept"
        for key, name in zip("ruv", outputs[1:], strict=False):
            assert np.array_equal(file["solution"][key], np.load(tmp_path / name))
    # The first series is blue, and falls from the top left to the bottom right.
    plot = np.asarray(Image.open(tmp_path / "error.png"))[:, :900]
    y, x = np.nonzero((plot == (0, 115, 179)).all(-1))
    assert np.corrcoef(x, y)[0, 1] > 0.8 and np.ptp(y) > 300


def test_no_convergence_is_status_3_and_a_warm_start_continues(darkfield, problem, tmp_path):
    short = darkfield(*RUN, "p.hdf5", "sweeps=13", "-o", "short.hdf5", "--json", status=3)
    assert not short.json["converged"] and short.json["sweeps"] == 13
    assert "did not converge" in short.stderr
    r = solution(tmp_path / "short.hdf5")["r"]
    assert problem.local().error(r) == pytest.approx(short.json["error"])
    cold = darkfield(*RUN, "p.hdf5", "-o", "r.npy", "--json").json
    warm = darkfield(*RUN, "p.hdf5", "warm_start=short.hdf5", "--json").json
    assert 0 < warm["sweeps"] < cold["sweeps"]
    assert darkfield(*RUN, "p.hdf5", "warm_start=r.npy", "--json").json["sweeps"] == 0
    with h5py.File(tmp_path / "p.hdf5", "a") as file:
        file["guesses/1/r"] = np.load(tmp_path / "r.npy")
    assert darkfield(*RUN, "p.hdf5", "warm_start=guess", "--json").json["sweeps"] == 0


def test_a_batch_reports_each_problem(darkfield, problem, tmp_path):
    rigid_scenes.columns(1, 8).write_rows(tmp_path / "tall.rows")
    command = *RUN, "tall.rows", "p.hdf5", "sweeps=400", "-o", "%s.npy", "-o", "all.npy", "--json"
    report = darkfield(*command, status=3).json
    assert [each["converged"] for each in report["problems"]] == [False, True]
    assert report["error"] == report["problems"][0]["error"] and report["sweeps"] == 400
    parts = [np.load(tmp_path / name) for name in ("tall.npy", "p.npy")]
    assert np.array_equal(np.concatenate(parts), np.load(tmp_path / "all.npy"))
    assert "%s" in darkfield(*RUN, "tall.rows", "p.hdf5", "-o", "one.hdf5", status=2).stderr


def test_check_sizes_a_scene_without_making_it(darkfield):
    report = darkfield("check", "contacts", "scene=wall", "bodies=20000000", "--json").json
    assert report["rows"] > 470e6 and report["bytes"] < 400 * report["rows"]


def test_a_device_that_fails_loses_nothing(darkfield, problem, tmp_path):
    short_pieces = "--tune", "launch_evaluations=1e5"
    command = *RUN, "p.hdf5", "tolerance=1e-12", "-i", "0", *short_pieces, "-o", "u.npy", "--json"
    darkfield(*command)
    darkfield(*command, env=LOGGED)
    calls, good = take_calls(tmp_path), np.load(tmp_path / "u.npy")
    for kind in "clCreateBuffer", "clEnqueueNDRangeKernel", "clEnqueueReadBuffer":
        places = [n for n, name in enumerate(calls, 1) if name == kind]
        for number in places[len(places) // 2], places[-1]:
            result = darkfield(*command, env=SHIM | {"CL_FAULTS_FROM": number})
            assert result.json["fallback"] and result.json["converged"]
            assert np.allclose(np.load(tmp_path / "u.npy"), good, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("row", "spin"), [("1e9 0 -0.1 0.1", 0.5), ("-1e9 0 0 9", 0)], ids=["saturated", "slack"]
)
def test_a_row_at_its_bound_does_not_loosen_the_tolerance(darkfield, backend, row, spin, tmp_path):
    (tmp_path / "ball.rows").write_text(f"{BALL}row 0 -1  0 0 0 0 0 1  0 0 0 0 0 0  {row} -1\n")
    darkfield(*RUN, "ball.rows", "-o", "v.npy", *backend)
    assert np.allclose(np.load(tmp_path / "v.npy"), [0.9, 0, 0, 0, 0.5, spin], rtol=0, atol=1e-7)


def test_a_start_that_is_exact_up_to_rounding_converges(darkfield):
    rows = "body 1 1 1 1 0 0 0  0.1 0.2 0 0 0 0\nrow 0 -1  1 1 0 0 0 0  0 0 0 0 0 0  0.3 0 -9 9 -1"
    assert darkfield(*RUN, "file=/dev/stdin", "--json", input=rows).json["sweeps"] == 0


def test_single_precision_stops_when_it_stagnates(darkfield, backend, real_data, tmp_path):
    path = real_data("contacts/Box_Stacks-i0122-82-5.hdf5")
    command = *RUN, path, "precision=single", "-o", "r.npy", "--json", *backend
    early = darkfield(*command, "sweeps=40", status=3).json
    report = darkfield(*command, status=3).json
    assert report["error"] <= min(early["error"], 1e-6) and report["sweeps"] < 20_000
    assert not report["fallback"]
    error = fclib.read(path).local().error(np.load(tmp_path / "r.npy"))
    assert error == pytest.approx(report["error"], rel=1e-3)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_the_cpu_takes_over_from_wrong_numbers(darkfield, problem, precision, tmp_path):
    shim = SHIM | {"CL_FAULTS_PERCENT": 5}
    keys = f"precision={precision}", "tolerance=1e-5", "sweeps=2000"
    result = darkfield(*RUN, "p.hdf5", *keys, "-i", "0", "-o", "r.npy", "--json", env=shim)
    assert result.json["fallback"] and "wrong numbers" in result.stderr
    assert problem.local().error(np.load(tmp_path / "r.npy")) < 1.01e-5


def test_light_bodies_get_the_same_velocities(darkfield, real_data, tmp_path):
    light = fclib.read(real_data("contacts/Capsules-i125-1213.hdf5"))
    fclib.write(tmp_path / "light.hdf5", fclib.LocalProblem(light.w * 1e6, light.q, light.mu))
    report = darkfield(*RUN, "light.hdf5", "-o", "u.npy", "-nogpu", "--json").json
    theirs = np.load(real_data("contacts/Capsules-i125-1213.u.npy"))
    assert report["scaled_error"] <= 2e-7
    assert np.linalg.norm(np.load(tmp_path / "u.npy") - theirs) < 1e-6 * np.linalg.norm(light.q)


def test_only_exact_file_names_select_velocities(darkfield, problem, tmp_path):
    names = "r.npy", "run_v2.npy", "v.r.npy", "run.u.npy"
    result = darkfield(*RUN, "p.hdf5", *(f"-o{name}" for name in names), "--json")
    assert [result.json["contents"][name][0] for name in names] == list("rrru")
    for name in "velocity.npy", "run_u.npy":
        assert "NAME.v.npy" in darkfield(*RUN, "p.hdf5", "-o", name, status=2).stderr
        assert not (tmp_path / name).exists()
    refused = darkfield(*RUN, "p.hdf5", "warm_start=run.u.npy", status=2)
    assert "needs the impulses" in refused.stderr


def test_a_new_folder_gets_the_solution_and_its_figures(darkfield, problem, tmp_path):
    with h5py.File(tmp_path / "p.hdf5", "a") as file:
        file["fclib_global/vectors/mu_r"] = np.zeros(len(problem.mu))
    report = darkfield(*RUN, "p.hdf5", "-o", "solved/%s.hdf5", "--json").json
    answer = solution(tmp_path / "solved/p.hdf5")
    assert_solves(problem, answer)
    assert all(answer[key] == report[key] for key in ("error", "sweeps", "converged"))


def test_leftover_degrees_of_freedom_still_use_the_body_form(darkfield, problem, tmp_path):
    m, h, f, w, mu = vars(problem).values()
    h = sparse.vstack([h, sparse.coo_matrix((2, len(w)))])
    spare = fclib.GlobalProblem(sparse.block_diag([m, 2, 4]), h, np.append(f, [1, 1]), w, mu)
    fclib.write(tmp_path / "spare.hdf5", spare)
    assert darkfield(*RUN, "spare.hdf5", "-o", "out.hdf5", "--json").json["bodies"] == 14
    assert_solves(spare, solution(tmp_path / "out.hdf5"))


def test_a_large_matrix_is_warned_of(darkfield, tmp_path):
    rows = 960
    h = sparse.coo_matrix(np.ones((2, rows)))
    m = sparse.coo_matrix([[2.0, 0.5], [0.1, 2.0]])
    dense = fclib.GlobalProblem(m, h, np.ones(2), np.zeros(rows), np.ones(rows // 3))
    fclib.write(tmp_path / "dense.hdf5", dense)
    assert "W was formed, with 102,400 blocks" in darkfield(*RUN, "dense.hdf5").stderr

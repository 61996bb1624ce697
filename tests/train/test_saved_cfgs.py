"""The cfg that training saves means what the run did, and goes back to that run alone."""

import esp_files as esp
from training_files import LEARNER, learner


def test_a_fit_resumes_with_the_keys_of_its_own_checkpoint(darkfield, tmp_path):
    (tmp_path / "m.esp").write_text(esp.gaussian(*esp.conformer(count=60)))
    fit = ["train", "resp", "m.esp", "-nogpu", "--json"]
    loop = ["restraint=0.01", "optimizer=adam"]
    whole = darkfield(*fit, *loop, "max_batches=6").json["charges"]

    # This one's checkpoint has the name of the job.
    darkfield(*fit, *loop, "max_batches=3", "charge=-0.8", "-o", "resp.mol2")
    for keys in (loop, []):
        darkfield(*fit, *loop, "max_batches=3", "-o", "a.mol2")
        resumed = darkfield(*fit, *keys, "max_batches=6", "-o", "a.mol2", "--resume")
        assert resumed.json["charges"] == whole


def test_the_saved_cfg_keeps_an_optimizer_that_overruled_adam(darkfield, tmp_path):
    learner(tmp_path, LEARNER.replace("batch=4", "batch=4 adam=1"))
    darkfield("train", "m.cfg", "optimizer=sgd", "max_batches=3", "-nogpu", "-o", "a.weights")
    darkfield("train", "a.cfg", "-nogpu", "-o", "b.weights")
    assert (tmp_path / "b.weights").read_bytes() == (tmp_path / "a.weights").read_bytes()

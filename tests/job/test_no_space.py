import tempfile

from rollcall_worker.job.learner import Learner
from tests.support.disks import fill, small_disk


def test_a_job_that_cannot_save_fails_clearly_and_another_goes_on_from_it(bench, tmp_path, monkeypatch):
    save = Learner.save

    def fill_once_it_has_learned(learner, folder):
        if outcome.job.trained_tokens:
            fill(disk)
        save(learner, folder)

    outcome = bench.create(max_steps=4)
    with small_disk(tmp_path / "disk") as disk, monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(disk))
        patch.setattr(Learner, "save", fill_once_it_has_learned)
        bench.work()
    assert outcome.job.error.code == "disk_full"
    assert f"{disk} is full" in outcome.job.error.message

    [last] = bench.api.client.fine_tuning.jobs.checkpoints.list(outcome.id)
    assert bench.run(model=last.fine_tuned_model_checkpoint).job.status == "succeeded"

import pytest

from tests.models.tiny import SETTINGS
from tests.pipelines.training.faulty import DyingTask
from viscoref.pipelines.runtime.storage import Storage
from viscoref.pipelines.training.ray_train import fit


@pytest.mark.slow
def test_a_killed_worker_resumes_and_the_best_checkpoint_is_kept(tmp_path):
    settings = SETTINGS.train_dialog.model_copy(update={"steps": 6, "validate_every": 2, "batch_size": 1})
    (tmp_path / "log").touch()
    fitted = fit(DyingTask(settings, tmp_path / "log"), Storage.at(tmp_path), tmp_path / "best")
    assert (tmp_path / "log").read_text().split() == list("01232345")
    assert [point["step"] for point in fitted.curve] == [1, 2, 3, 4, 5, 6]
    assert fitted.best["step"] == 2 and (tmp_path / "best" / "state").read_text().startswith("2 ")

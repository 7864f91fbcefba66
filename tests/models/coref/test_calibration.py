import numpy as np
import pytest
from scipy.special import expit

from viscoref.core.errors import InputError
from viscoref.models.coref.calibration import Calibration, Decision


def test_an_overconfident_model_is_brought_to_its_true_chances():
    draw = np.random.default_rng(0)
    decisions = [
        Decision(expit(3 * one + 1), linked, bool(draw.random() < expit(one if linked else -2)))
        for one in draw.normal(1, 1.5, 4000)
        for linked in (True, False)
    ]
    calibration = Calibration.fitted(decisions)
    for true in (-1, 0, 2):
        assert calibration.confidence(expit(3 * true + 1), True) == pytest.approx(expit(true), abs=0.03)
    assert calibration.confidence(0.99, False) == pytest.approx(expit(-2), abs=0.03)
    # A wrong rewrite costs as much as two right ones gain.
    assert calibration.min_confidence == pytest.approx(2 / 3, abs=0.07)


def test_few_decisions_change_little_and_never_reverse_the_order():
    assert Calibration.fitted([]).confidence(0.7, True) == pytest.approx(0.7)
    reversed_ = Calibration.fitted([Decision(0.1, True, True), Decision(1.0, True, False)] * 200)
    assert reversed_.confidence(0.0, True) < reversed_.confidence(1.0, True)


def test_it_is_saved_and_a_damaged_file_is_named(tmp_path):
    assert Calibration.saved(tmp_path).confidence(0.3, True) == 0.3
    calibration = Calibration(linked=(0.5, 1.0), unlinked=(2.0, 0.0), min_confidence=0.6)
    calibration.save(tmp_path)
    assert Calibration.saved(tmp_path) == calibration
    (tmp_path / "calibration.json").write_text('{"format": 1, "linked": [0.5')
    with pytest.raises(InputError, match=r"calibration\.json is damaged"):
        Calibration.saved(tmp_path)


def test_a_file_of_format_1_keeps_its_lines_and_has_no_threshold(tmp_path):
    (tmp_path / "calibration.json").write_text('{"format": 1, "linked": [2.0, 0.0], "unlinked": [1.0, 0.0]}')
    calibration = Calibration.saved(tmp_path)
    assert (calibration.confidence(0.75, True), calibration.min_confidence) == (pytest.approx(0.9), 0)

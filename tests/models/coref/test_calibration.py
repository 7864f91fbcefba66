import numpy as np
import pytest
from scipy.special import expit

from viscoref.core.errors import InputError
from viscoref.corpora.records import PronounType
from viscoref.models.coref.calibration import Calibration, Decision
from viscoref.models.coref.referents import Referent


def referent(confidence, linked=True):
    return Referent(9, PronounType(0 if linked else 2), [(0, 1)] * linked, None, confidence)


def test_an_overconfident_model_is_brought_to_its_true_chances():
    draw = np.random.default_rng(0)
    odds = draw.normal(1, 1.5, 4000)
    decisions = [
        Decision(referent(expit(3 * one + 1), linked), draw.random() < expit(one if linked else -2))
        for one in odds
        for linked in (True, False)
    ]
    calibration = Calibration.fitted(decisions)
    for true in (-1, 0, 2):
        assert calibration.applied_to(referent(expit(3 * true + 1))).confidence == pytest.approx(
            expit(true), abs=0.03
        )
    assert calibration.applied_to(referent(0.99, linked=False)).confidence == pytest.approx(
        expit(-2), abs=0.03
    )


def test_few_decisions_change_little_and_never_reverse_the_order():
    assert Calibration.fitted([]).applied_to(referent(0.7)).confidence == pytest.approx(0.7)
    reversed_ = Calibration.fitted([Decision(referent(0.1), True), Decision(referent(1.0), False)] * 200)
    assert reversed_.applied_to(referent(0.0)).confidence < reversed_.applied_to(referent(1.0)).confidence


def test_it_is_saved_and_a_damaged_file_is_named(tmp_path):
    assert Calibration.saved(tmp_path) is None
    calibration = Calibration(linked=(0.5, 1.0), unlinked=(2.0, 0.0))
    calibration.save(tmp_path)
    assert Calibration.saved(tmp_path) == calibration
    (tmp_path / "calibration.json").write_text('{"format": 1, "linked": [0.5')
    with pytest.raises(InputError, match=r"calibration\.json is damaged"):
        Calibration.saved(tmp_path)

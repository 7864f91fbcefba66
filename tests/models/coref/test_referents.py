from types import SimpleNamespace

import numpy as np
import pytest

from tests.models.coref.resolving import made_up
from tests.models.tiny import SETTINGS
from viscoref.models.coref.predictions import Decoded
from viscoref.models.coref.referents import find_referents

SONG, ALBUM, TRACK, IT = (0, 1), (2, 3), (4, 5), (7, 7)


@pytest.mark.parametrize(
    ("threshold", "kept"), [(0.0, [TRACK, SONG, ALBUM]), (0.7, [TRACK, SONG]), (1.0, [TRACK])]
)
def test_doubtful_antecedents_are_left_out_but_never_the_likeliest(threshold, kept):
    same = np.eye(4, dtype=np.float32)
    same[3, :3] = same[:3, 3] = 0.8, 0.4, 0.9
    settings = SETTINGS.train_coref.model_copy(update={"further_antecedent_threshold": threshold})
    model = SimpleNamespace(
        info=SimpleNamespace(settings=settings),
        pointer=None,
        decode=lambda *_: [Decoded([SONG, ALBUM, TRACK, IT], same, [[0, 1, 2, 3]], None, None)],
    )
    [[found]] = find_referents(model, [made_up("music", "a song an album a track", "play it")])
    assert found.antecedents == kept and found.confidence == pytest.approx(0.9)

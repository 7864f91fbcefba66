"""The weights that come with the package, on their real encoders."""

import re
from pathlib import Path

import pytest

from viscoref import Dialog, Resolver
from viscoref.core.model_info import READY_MODELS

README = Path(__file__).parents[1] / "README.md"


def test_their_weights_take_at_most_15_megabytes():
    files = [path for folder in READY_MODELS.values() for path in folder.glob("*.safetensors")]
    assert 0 < sum(path.stat().st_size for path in files) <= 15_000_000


@pytest.mark.slow
def test_the_readmes_first_program_prints_what_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    program = re.search(r"```python\n(.*?)```", README.read_text(), re.DOTALL)[1]
    exec(program)
    assert capsys.readouterr().out == program.rpartition("# ")[2]


@pytest.mark.slow
@pytest.mark.parametrize("name", READY_MODELS)
def test_everyday_turns_are_rewritten_or_left(name):
    expected = {
        ("I saw Dr. Patel today.", "How was the visit?", "What did she say?"): "What did Dr. Patel say?",
        ("What is diabetes?", "A chronic condition.", "Can it be cured?"): "Can diabetes be cured?",
        ("Where is my parcel?", "In the depot.", "Got it, thanks!"): "Got it, thanks!",
    }
    dialogs = [Dialog([f"User: {a}", f"Assistant: {b}", f"User: {c}"]) for a, b, c in expected]
    assert [one.standalone for one in Resolver(name).resolve_all(dialogs)] == list(expected.values())

import gzip
import json

import pytest

from tests.corpora import samples
from viscoref.core.errors import InputError
from viscoref.core.json_stream import json_items
from viscoref.corpora.own_dialogs import open_dialogs

DEEP = b"[" * 20_000 + b"]" * 20_000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            b'{"data": {"questions": ["a"], "answers": ["b"], "dialogs": ' + DEEP + b"}}",
            "nested more than 100",
        ),
        (gzip.compress(b'{"data": {"questions": ["' + b"a" * (32 << 20) + b'"]}}'), "more than 1 MiB"),
    ],
    ids=["deep", "long"],
)
def test_a_small_file_that_would_cost_much_is_refused(tmp_path, content, cause):
    (tmp_path / "visdial.json").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        list(open_dialogs(tmp_path / "visdial.json").records())


def test_a_deep_line_costs_only_its_own_dialog(tmp_path):
    lines = [b'{"more": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", json.dumps(samples.own_dialog()).encode()]
    (tmp_path / "dialogs.jsonl").write_bytes(b"\n".join(lines))
    rejection, dialog = open_dialogs(tmp_path / "dialogs.jsonl").records()
    assert (rejection.place, dialog.picture) == ("line 1", "walk")


def test_brackets_and_escapes_in_strings_are_not_nesting_wherever_a_read_ends(tmp_path):
    texts = [f'{"[" * 150}\\"{"{" * (number % 7)}\\' for number in range(5000)]
    assert list(json_items(samples.save_json(tmp_path / "texts.json", texts), "item")) == texts

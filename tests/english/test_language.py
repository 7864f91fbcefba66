import pytest

from viscoref.english.language import english_turns


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Ayer he comprado una bicicleta nueva", "Ya he pagado"], [False, False]),
        (["Wo kommt das Paket eigentlich her?", "Is that late?"], [False, True]),
        (
            ["I ordered the kettle that you showed me", "Kom hierher en geef mij her boek terug"],
            [True, False],
        ),
        (["Wo ist mein Paket?", "Gib mal her"], [False, False]),
        (["Hvor bor du?", "Jeg bor her"], [False, False]),
        (["uninstall it", "run kubectl apply with it", "teh thing brok, can u fix it"], [True] * 3),
        (["Ask Oluwaseun Adeyemi", "is `parse_args` in argv_utils.py? does it segfault"], [True, True]),
    ],
)
def test_turns_in_another_language_are_told_from_sloppy_or_technical_english(texts, expected):
    assert english_turns(texts) == expected

"""Resolutions and rankings as a person reads them in a terminal."""

import re
from itertools import cycle

from rich.table import Table
from rich.text import Text

from viscoref.cli.console import out
from viscoref.dialogs.dialog import Dialog, turns_of
from viscoref.resolving.results import Mention, Pronoun, Ranking, Resolution

_ANSWERS_SHOWN = 10
_BAR_WIDTH = 20
_LABELS = {"caption": "Caption", "question": "Q", "answer": "A"}
_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")
_WITHOUT_ANTECEDENT = {"unlisted": "(something not named)", "non_referential": "(nothing)"}


def show_resolution(dialog: Dialog, resolution: Resolution) -> None:
    turns, colours = turns_of(dialog), _chain_colours(resolution.pronouns)
    texts = [_text(turn.text) for turn in turns]
    for mention, colour in colours.items():
        texts[mention.turn].stylize(f"bold {colour}", mention.start, mention.end)
    lines = Table.grid(padding=(0, 1))
    for justify in ("right", "right", "left"):
        lines.add_column(justify=justify, overflow="fold")
    for number, (turn, rewritten) in enumerate(zip(turns, resolution.rewritten, strict=True)):
        lines.add_row(Text(str(number), "dim"), Text(f"{_LABELS[turn.role]}:", "dim"), texts[number])
        if rewritten != turn.text:
            lines.add_row("", Text("->", "dim"), _text(rewritten, "italic"))
    out.print(lines, "", sep="\n", soft_wrap=False)
    if resolution.pronouns:
        out.print(_pronoun_table(resolution.pronouns, colours), soft_wrap=False)
    else:
        out.print("The dialog has no third-person pronouns.")


def show_ranking(ranking: Ranking) -> None:
    out.print(Text.assemble(("Q: ", "dim"), _text(ranking.question, "bold")))
    table = Table.grid(padding=(0, 2))
    for justify in ("right", "left", "right", "left"):
        table.add_column(justify=justify, overflow="fold")
    for rank, answer in enumerate(ranking.answers[:_ANSWERS_SHOWN], 1):
        bar = Text("#" * round(_BAR_WIDTH * answer.probability), "cyan")
        table.add_row(Text(f"{rank:3}", "dim"), _text(answer.text), f"{answer.probability:.1%}", bar)
    out.print(table, soft_wrap=False)
    if len(ranking.answers) > _ANSWERS_SHOWN:
        out.print(f"--json lists all {len(ranking.answers)}.", style="dim")


def _pronoun_table(pronouns: list[Pronoun], colours: dict[Mention, str]) -> Table:
    has_objects = any(pronoun.object for pronoun in pronouns)
    table = Table(box=None, pad_edge=False)
    for heading in ("Turn", "Pronoun", "Refers to", "Confidence", *["In the picture"] * has_objects):
        table.add_column(heading, justify="right" if heading in ("Turn", "Confidence") else "left")
    for pronoun in pronouns:
        phrases = ", ".join(dict.fromkeys(antecedent.text for antecedent in pronoun.antecedents))
        phrases = f"{pronoun.name}, by the picture" if pronoun.named_from == "picture" else phrases
        seen = Text("\n").join(_text(f"{one.label} at {one.box}") for one in pronoun.objects)
        # It is no news that a pronoun without an antecedent stays.
        kept = f" (not rewritten: {pronoun.unchanged.replace('_', ' ')})" if pronoun.unchanged else ""
        table.add_row(
            str(pronoun.turn),
            Text(pronoun.text, f"bold {colours.get(_place(pronoun), '')}"),
            _text(phrases) + Text(kept, "dim") if phrases else Text(_WITHOUT_ANTECEDENT[pronoun.type], "dim"),
            f"{pronoun.confidence:.0%}",
            *[seen] * has_objects,
        )
    return table


def _chain_colours(pronouns: list[Pronoun]) -> dict[Mention, str]:
    colours: dict[Mention, str] = {}
    unused = cycle(_COLOURS)
    for pronoun in pronouns:
        if pronoun.antecedents:
            colour = colours.get(pronoun.antecedents[0]) or next(unused)
            colours |= dict.fromkeys([*pronoun.antecedents, _place(pronoun)], colour)
    return colours


def _place(pronoun: Pronoun) -> Mention:
    return Mention(pronoun.turn, pronoun.start, pronoun.end, pronoun.text)


def _text(written: str, style: str = "") -> Text:
    """What the terminal would obey, or can't encode, gives way to one character, which keeps the offsets."""
    printable = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", written)
    return Text(printable.encode(out.encoding, "replace").decode(out.encoding), style)

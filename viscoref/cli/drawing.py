"""Drawing a resolution's boxes on its picture."""

from collections import defaultdict
from itertools import cycle
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from viscoref.core.errors import InputError
from viscoref.core.files import users_path, whole_file
from viscoref.core.outputs import Output
from viscoref.resolving.results import Resolution

# Okabe and Ito's colours, which people with colour blindness can tell apart.
_COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#F0E442", "#CC79A7", "#D55E00")
_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


def check_drawing(target: Path, file: Path, picture: object, overwrite: bool) -> Output:
    """Refuse at once what would fail after the models have loaded."""
    if picture is None:
        raise InputError("--draw needs the dialog's picture; give it with --image")
    if target.suffix.lower() not in _FORMATS or target.is_dir():
        raise InputError(f"--draw {target} should be a file whose name ends in .png or .jpg")
    return picture_output(target, "resolve --draw", file, picture, overwrite)


def picture_output(target: Path, command: str, file: Path, picture: object, overwrite: bool) -> Output:
    inputs = {file: "the dialog itself"}
    if isinstance(picture, str | Path):
        inputs[users_path(picture)] = "the dialog's own picture"
    output = Output(target, command, inputs, overwrite)
    output.check()
    return output


def draw_boxes(picture: Image.Image, number: int, resolution: Resolution, output: Output) -> None:
    """Each box is labelled with the first phrase and the pronouns that stand for it."""
    names: dict[tuple[int, ...], dict[str, None]] = defaultdict(dict)
    for pronoun in resolution.pronouns:
        for one in (one for one in pronoun.objects if one.picture == number):
            phrase = pronoun.antecedents[0].text if pronoun.antecedents else one.label
            names[tuple(one.box)] |= dict.fromkeys([phrase, pronoun.text.lower()])
    picture, colours = picture.copy(), defaultdict[str, str](cycle(_COLOURS).__next__)
    pen, size = ImageDraw.Draw(picture), max(12, max(picture.size) // 32)
    font = ImageFont.load_default(size)
    for box, words in names.items():
        pen.rectangle(box, outline=colours[next(iter(words))], width=max(2, size // 6))
    # The labels come last, so that no box crosses one.
    for box, words in names.items():
        label = " ".join(", ".join(words).split())
        width = font.getlength(label) + 6
        left, top = max(0, min(box[0], picture.width - width)), min(box[1], picture.height - size - 6)
        pen.rectangle((left, top, left + width, top + size + 6), fill=colours[next(iter(words))])
        pen.text((left + 3, top + 1), label, fill="black", font=font)
    with output.writing(), whole_file(output.path) as draft:
        picture.save(draft, _FORMATS[output.path.suffix.lower()])

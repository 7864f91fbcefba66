"""Scenes, composed of pictures that scikit-image installs. All are CC0 or free of known restrictions.

cat: Stefan van der Walt. cup: Rachel Michetti. man: Lav Varshney. woman (Eileen Collins): NASA.
horse: Andreas Preuss. coins: Brooklyn Museum. grass: linolafett. gravel, bricks: CC0 Textures.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from random import Random

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

WIDTH, HEIGHT = 320, 256
SUBJECTS = ("cat", "woman", "man", "cup", "horse", "coins")

# The textures are grey: each has the colours of its shadows and its highlights.
BACKGROUNDS = {
    "grass": ("grass.png", "#1d5a14", "#b4f078"),
    "gravel": ("gravel.png", "#55503f", "#fff3d6"),
    "bricks": ("brick.png", "#8c1c0c", "#ffc9a8"),
}
# A subject's outline, as "x,y" in percent of its photograph.
_OUTLINES = {
    "cat": ("chelsea.png", "12,0 84,0 80,20 80,55 72,85 60,100 34,100 18,80 12,45"),
    "cup": ("coffee.png", "48,4 60,8 67,19 75,28 80,50 77,72 66,90 48,98 30,92 17,75 13,52 17,30 29,18 36,8"),
    "man": (
        "camera.png",
        "40,12 48,14 53,22 52,27 64,27 65,42 57,48 56,58 48,61 40,58 29,73 30,100 0,100 0,50 10,33 20,25 "
        "30,20 33,15",
    ),
    "woman": (
        "astronaut.png",
        "44,2 55,6 59,17 53,28 52,36 60,44 69,52 71,68 60,75 55,88 55,100 5,100 4,75 8,55 20,42 26,32 "
        "35,28 30,15 34,5",
    ),
}
_NIGHT_BRIGHTNESS = 0.42


@dataclass(frozen=True)
class Scene:
    image_id: int
    subject: str
    """The caption names this, and nothing else about the scene."""
    other: str | None
    background: str
    night: bool
    in_color: bool
    subject_on_left: bool


def random_scene(image_id: int, random: Random) -> Scene:
    subject, other = random.sample(SUBJECTS, 2)
    return Scene(
        image_id,
        subject,
        other=other if random.random() < 0.85 else None,
        background=random.choice(list(BACKGROUNDS)),
        night=random.random() < 0.5,
        in_color=random.random() < 0.5,
        subject_on_left=random.random() < 0.5,
    )


def draw(scene: Scene, random: Random) -> Image.Image:
    texture = _texture(scene.background)
    left, top = random.randrange(texture.width - WIDTH), random.randrange(texture.height - HEIGHT)
    picture = texture.crop((left, top, left + WIDTH, top + HEIGHT))
    if scene.other:
        _paste(picture, scene.other, not scene.subject_on_left, random)
    _paste(picture, scene.subject, scene.subject_on_left, random)
    brightness = random.uniform(0.95, 1.15) * (_NIGHT_BRIGHTNESS if scene.night else 1)
    picture = ImageEnhance.Brightness(picture).enhance(brightness)
    return picture if scene.in_color else picture.convert("L").convert("RGB")


def _paste(picture: Image.Image, subject: str, on_left: bool, random: Random) -> None:
    scale = random.uniform(0.88, 1)
    half = WIDTH // 2
    cutout = ImageOps.contain(_cutout(subject), (round(half * scale), round(0.8 * HEIGHT * scale)))
    if random.random() < 0.5:
        cutout = ImageOps.mirror(cutout)
    left = random.randint(0, half - cutout.width) + (0 if on_left else half)
    room = HEIGHT - cutout.height
    # The people's photographs end at the waist or knee, so they stand on the frame.
    top = room if subject in ("man", "woman") else random.randint(room // 4, room)
    picture.paste(cutout, (left, top), cutout)


def _open(name: str) -> Image.Image:
    # Not through skimage.data, whose loaders may turn to a download.
    with (files("skimage") / "data" / name).open("rb") as stream:
        return Image.open(stream).convert("RGB")


@cache
def _texture(background: str) -> Image.Image:
    name, shadow, highlight = BACKGROUNDS[background]
    return ImageOps.colorize(ImageOps.autocontrast(_open(name).convert("L"), cutoff=1), shadow, highlight)


@cache
def _cutout(subject: str) -> Image.Image:
    if subject == "horse":
        mask = ImageOps.invert(_open("horse.png").convert("L"))
        photo = ImageOps.colorize(Image.linear_gradient("L").resize(mask.size), "#6b3a17", "#1e0f06")
    elif subject == "coins":
        # They keep their dark ground: cut out, they vanish among the gravel.
        grey = _open("coins.png").convert("L").crop((10, 90, 184, 294))
        photo = ImageOps.colorize(grey, "#000000", "#ffe066", blackpoint=70, whitepoint=200)
        mask = Image.new("L", photo.size, 255)
    else:
        name, outline = _OUTLINES[subject]
        photo = _open(name)
        corners = [corner.split(",") for corner in outline.split()]
        mask = Image.new("L", photo.size)
        points = [(int(x) * photo.width / 100, int(y) * photo.height / 100) for x, y in corners]
        ImageDraw.Draw(mask).polygon(points, fill=255)
    photo.putalpha(mask.filter(ImageFilter.GaussianBlur(2)))
    return photo.crop(mask.getbbox())

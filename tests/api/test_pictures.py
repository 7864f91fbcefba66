"""A picture is read alike from a path, bytes, a data URI and a Pillow image."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from viscoref import ViscorefError
from viscoref.resolving.pictures import open_picture


def as_png(image):
    content = io.BytesIO()
    image.save(content, "PNG")
    return content.getvalue()


def every_source(content, folder):
    (folder / "picture.png").write_bytes(content)
    uri = f"data:image/png;base64,{base64.b64encode(content).decode()}"
    return [folder / "picture.png", content, uri, Image.open(io.BytesIO(content))]


@pytest.mark.parametrize(
    ("image", "colour"),
    [
        (Image.fromarray(np.full((8, 8), 0x4000, np.uint16)), (64, 64, 64)),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), (255, 255, 255)),
    ],
    ids=["16-bit grey", "transparent"],
)
def test_every_source_gives_the_same_colours(image, colour, tmp_path):
    sources = [image, *every_source(as_png(image), tmp_path)]
    assert [open_picture(source).getpixel((0, 0)) for source in sources] == [colour] * 5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (as_png(Image.linear_gradient("L"))[:-200], "damaged or cut short"),
        (as_png(Image.new("RGB", (3000, 1))), "narrower than 20:1"),
    ],
    ids=["truncated", "3000x1"],
)
def test_every_source_is_refused_for_the_same_cause(content, cause, tmp_path):
    for source in every_source(content, tmp_path):
        with pytest.raises(ViscorefError, match=cause):
            open_picture(source)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("data:image/png;base64," + "?" * 50_000, "not whole base64"),
        ("x" * 50_000, "can't be read"),
        ("http://127.0.0.1:9/dog.jpg", "never fetched"),
    ],
    ids=["broken data URI", "long name", "address"],
)
def test_a_bad_source_gets_a_short_message(source, cause):
    with pytest.raises(ViscorefError, match=cause) as refusal:
        open_picture(source)
    assert len(str(refusal.value)) < 300

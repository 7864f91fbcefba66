"""What one pass of a detector says about one picture. Importing this loads no torch."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

REGION_COUNT = 36


@dataclass(frozen=True, eq=False)
class Regions:
    """Rows run from the best score down. Classes are COCO's sparse ids.

    If the detector finds too few, the last rows are the whole picture, with score 0 and class 0.
    """

    labels: list[int]  # sorted and distinct: every class detected at or above the label threshold
    boxes: NDArray[np.float32]  # [36, 4]: x1, y1, x2, y2 as shares of the width and height
    scores: NDArray[np.float32]  # [36]
    classes: NDArray[np.int16]  # [36]
    class_probabilities: NDArray[np.float16]  # [36, 91]: column 0 is "no object"; rows sum to 1
    features: NDArray[np.float16]  # [36, D]: the backbone's last feature map, averaged over each box
    picture_vector: NDArray[np.float16]  # [D]: the same map, averaged over the picture
    # [37, E]: the picture encoder's unit embeddings of the picture and of each box, named as they are stored
    view: NDArray[np.float16] | None = None


class RegionLookup(Protocol):
    """Regions by the name of their picture. The detect stage's output is one, and so is a dict."""

    def __contains__(self, picture: str, /) -> bool: ...

    def get(self, picture: str, /) -> Regions | None: ...

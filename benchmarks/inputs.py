"""Finding the real data that a benchmark is given."""

import sys
from pathlib import Path

from viscoref._formats.catalog import Catalog
from viscoref._formats.visdial import VisDialFile


def val_file(folder: Path) -> VisDialFile:
    catalog = Catalog()
    catalog.add_folder(folder)
    for file in catalog.files.values():
        if (file.kind, file.split) == ("visdial", "val"):
            return VisDialFile(Path(file.path))
    sys.exit(f"error: {folder} has no visdial_1.0_val.json; name a folder that has")

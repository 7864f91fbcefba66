"""A resolver that is ready for `resolve`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from viscoref.core.errors import loading_for_every_dialog
from viscoref.core.model_info import CorefInfo, read_info
from viscoref.core.resolver_settings import FineTunedSettings, TrainedResolverSettings
from viscoref.core.resources import may_use_gpu
from viscoref.models.coref.calibration import Calibration
from viscoref.models.coref.pointer.choosing import Pointer
from viscoref.models.coref.pointer.exported import ExportedPointer, Item, Result, exported_pointer

if TYPE_CHECKING:
    from viscoref.models.coref.interface import ResolverNetwork
    from viscoref.models.coref.object_choice import ObjectChooser


@dataclass(frozen=True)
class LoadedResolver:
    info: CorefInfo[TrainedResolverSettings]
    reader: "Pointer | ResolverNetwork"
    calibration: Calibration
    exported: ExportedPointer | None = None  # if `reader` is its pointer
    folder: Path | None = None

    @classmethod
    def of(cls, network: "ResolverNetwork", calibration: Calibration) -> Self:
        return cls(network.info, network.pointer or network, calibration)

    @classmethod
    def saved(cls, folder: Path) -> Self:
        """On a CPU, a pointer runs in int8 through ONNX Runtime. Everything else runs in torch."""
        info, calibration = read_info(folder, CorefInfo), Calibration.saved(folder)
        network = cache(partial(_network, folder))
        has_pointer = isinstance(info.settings, FineTunedSettings) and info.settings.pointer_share
        wants_export = has_pointer and not (may_use_gpu() and _has_gpu())
        if wants_export and (exported := exported_pointer(folder, lambda: _graph(network()))):
            return cls(
                cast(CorefInfo[FineTunedSettings], info), exported.pointer, calibration, exported, folder
            )
        return replace(cls.of(network(), calibration), folder=folder)

    def with_pointer(self, work: Callable[[Pointer, Item], Result], items: Sequence[Item]) -> list[Result]:
        assert isinstance(self.reader, Pointer)
        return self.exported.map(work, items) if self.exported else [work(self.reader, one) for one in items]

    @cached_property
    def object_chooser(self) -> "ObjectChooser | None":
        """Loaded at the first picture, because it needs torch."""
        from viscoref.models.coref.object_choice import ObjectChooser

        with loading_for_every_dialog():
            return ObjectChooser.saved(self.folder) if self.folder else None

    @property
    def uses_pictures(self) -> bool:
        """The pointer's links don't depend on the picture, but their words are enough to find boxes by."""
        return bool(
            isinstance(self.reader, Pointer) or self.info.settings.visual_weight or self.info.picture_width
        )


def _network(folder: Path) -> "ResolverNetwork":
    from viscoref.models.coref.systems import load_resolver

    return load_resolver(folder)


def _has_gpu() -> bool:
    from viscoref.models.precision import best_device

    return best_device().type != "cpu"


def _graph(network: "ResolverNetwork") -> bytes | None:
    from viscoref.models.coref.pointer_export import exported_graph

    return exported_graph(network)

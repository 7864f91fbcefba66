"""A resolver that is ready for `resolve`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from viscoref.core.model_info import CorefInfo
from viscoref.core.resolver_settings import TrainedResolverSettings
from viscoref.models.coref.calibration import Calibration
from viscoref.models.coref.pointer.choosing import Pointer

if TYPE_CHECKING:
    from viscoref.models.coref.interface import ResolverNetwork


@dataclass(frozen=True)
class LoadedResolver:
    info: CorefInfo[TrainedResolverSettings]
    reader: "Pointer | ResolverNetwork"
    calibration: Calibration

    @classmethod
    def of(cls, network: "ResolverNetwork", calibration: Calibration) -> Self:
        return cls(network.info, network.pointer or network, calibration)

    @classmethod
    def saved(cls, folder: Path) -> Self:
        from viscoref.models.coref.systems import load_resolver

        return cls.of(load_resolver(folder), Calibration.saved(folder))

    @property
    def reads_captions(self) -> bool:
        return isinstance(self.reader, Pointer) or "caption" in self.info.settings.protocols

    @property
    def uses_pictures(self) -> bool:
        """The pointer's links don't depend on the picture, but their words are enough to find boxes by."""
        return bool(
            isinstance(self.reader, Pointer) or self.info.settings.visual_weight or self.info.picture_width
        )

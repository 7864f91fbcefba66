"""The training loop. It knows torch.distributed but not Ray, so it also runs in a plain process."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, distributed
from torch.utils.data import DataLoader, Dataset

from viscoref.core.errors import InputError, SettingsError, ViscorefError
from viscoref.core.files import folder_digest, read_json, seed_from, write_json
from viscoref.core.settings import TrainSettings
from viscoref.models.base import EncoderModel, to_device
from viscoref.models.gpu import explaining_full_memory, is_gpu
from viscoref.models.precision import training_precision
from viscoref.pipelines.training.averaging import WeightAverage
from viscoref.pipelines.training.gradients import copy_first_workers_state, sum_gradients_over_workers
from viscoref.pipelines.training.task import Rank, TrainingTask

MODEL_FOLDER = "model"
OUT_OF_MEMORY = "out_of_memory"  # in a point: how often that has happened so far
_PROGRESS_FILE = "progress.json"
_LAST_WEIGHTS_FILE = "last-weights.safetensors"  # beside a model that has averaged ones
_MAX_GRADIENT_NORM = 1.0
_WEIGHT_DECAY = 0.01
_CURVE_POINTS = 100
_MAX_STEPS_PER_POINT = 100
_MIN_LOADERS, _MAX_LOADERS = 3, 6  # for each GPU

# One point of the curves: its step, and the values there.
Point = dict[str, float]


class Learner:
    @explaining_full_memory()
    def __init__(self, task: TrainingTask, rank: Rank, device: torch.device) -> None:
        self.task, self.rank, self.device = task, rank, device
        torch.manual_seed(task.settings.seed)
        self.model = task.build_model().to(device).train()
        self.step = 0
        self.curve: list[Point] = []
        self._optimiser = _optimiser(self.model, task.settings)
        self._average = WeightAverage(self.model, task.settings)
        # At first the worker's whole share of a batch. It is halved whenever a pass runs out of memory.
        self.dialogs_in_pass = len(rank.share(range(task.settings.batch_size)))
        self._halvings = 0
        if rank.count > 1:
            copy_first_workers_state(self.model)

    def batches(self) -> Iterator[list[Any]]:
        """Yield this worker's share of each remaining batch, in passes. For a GPU, they are made ahead."""
        on_gpu = is_gpu(self.device)
        steps = range(self.step, self.task.settings.steps)
        loader = DataLoader(
            _Batches(self.task, self.model, self.rank, self.dialogs_in_pass),
            batch_size=None,
            sampler=steps,
            num_workers=min(max(torch.get_num_threads() - 1, _MIN_LOADERS), _MAX_LOADERS) * on_gpu,
            multiprocessing_context="fork" if on_gpu else None,
            pin_memory=self.device.type == "cuda",
        )
        for batch in loader:
            if isinstance(batch, ViscorefError):
                raise batch
            yield batch

    def backward(self, passes: Sequence[Any]) -> dict[str, Tensor]:
        """Compute the gradient of the whole batch's mean loss, and return this worker's part of each loss."""
        losses = self._accumulate(passes)
        self._share_gradients()
        return losses

    def steps(self) -> Iterator[dict[str, Tensor]]:
        """Take the remaining steps, and yield each one's losses. Nothing here waits for the device."""
        while self.step < self.task.settings.steps:
            for passes in self.batches():
                try:
                    losses = self._accumulate(passes)
                except torch.OutOfMemoryError:
                    if self.dialogs_in_pass <= 1:
                        raise
                    # The other workers have seen nothing of this step yet, so this one may begin it again.
                    self.dialogs_in_pass = -(-self.dialogs_in_pass // 2)
                    self._halvings += 1
                    break
                self._share_gradients()
                self._update()
                yield losses
            else:
                return
            # Only now that the error has let go of its tensors. Beside a full cache, cuBLAS can't start.
            self._optimiser.zero_grad()
            torch.cuda.empty_cache()

    @explaining_full_memory()
    def fit(self, on_point: Callable[[], None], on_validation: Callable[[Point], None]) -> None:
        settings = self.task.settings
        interval = min(max(settings.steps // _CURVE_POINTS, 1), _MAX_STEPS_PER_POINT)
        sums: Counter[str] = Counter()
        since, started = self.step, time.perf_counter()
        for losses in self.steps():
            sums.update(losses)
            validating = self.step % settings.validate_every == 0 or self.step == settings.steps
            if validating or self.step % interval == 0:
                point = self._point(sums, self.step - since, time.perf_counter() - started)
                self.curve.append(point | self._validate() if validating else point)
                on_point()
                if validating:
                    on_validation(self.curve[-1])
                sums, since, started = Counter(), self.step, time.perf_counter()

    def save(self, folder: Path) -> None:
        with self._average.in_the_model():
            self.model.save(folder / MODEL_FOLDER)
            if self._average.spare:
                save_file(self._average.spare, folder / _LAST_WEIGHTS_FILE)
        state = self._optimiser.state_dict()["state"]
        tensors = {
            f"{index}/{name}": value for index, values in state.items() for name, value in values.items()
        }
        save_file(tensors, folder / "optimiser.safetensors")
        progress = {"format": 1, "step": self.step, "curve": self.curve}
        write_json(folder / _PROGRESS_FILE, progress | {"model": folder_digest(folder / MODEL_FOLDER)})

    @explaining_full_memory()
    def restore(self, folder: Path) -> None:
        try:
            progress, tensors = (
                read_json(folder / _PROGRESS_FILE),
                load_file(folder / "optimiser.safetensors"),
            )
            self.model.load_weights(folder / MODEL_FOLDER)
            if self._average.has_begun(progress["step"]):
                self._average.restore(load_file(folder / _LAST_WEIGHTS_FILE))
        except (OSError, ValueError, SafetensorError, InputError) as error:
            raise InputError(f"the checkpoint {folder} is damaged") from error
        self.step, self.curve = progress["step"], progress["curve"]
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            index, name = key.split("/")
            state.setdefault(int(index), {})[name] = value
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})

    def _accumulate(self, passes: Sequence[Any]) -> dict[str, Tensor]:
        self._optimiser.zero_grad()
        torch.manual_seed(seed_from(self.task.settings.seed, self.step, self.rank.index))
        totals: dict[str, Tensor] = {}
        for batch in passes:
            with training_precision(self.device, self.task.settings):
                sums = self.model(to_device(batch, self.device))
            losses = {name: loss / self.task.settings.batch_size for name, loss in sums.items()}
            torch.stack(list(losses.values())).sum().backward()
            totals |= {name: loss.detach() + totals.get(name, 0) for name, loss in losses.items()}
        return totals

    def _share_gradients(self) -> None:
        if self.rank.count > 1:
            sum_gradients_over_workers(self.model)

    def _update(self) -> None:
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak_lr"] * schedule(self.step, self.task.settings)
        self._optimiser.step()
        self.step += 1
        self._average.add(self.step)

    def _point(self, sums: Counter[str], steps: int, seconds: float) -> Point:
        losses = self._summed_over_workers(
            Counter({name: float(total) / steps for name, total in sums.items()})
        )
        if not torch.tensor(losses.total()).isfinite():
            raise SettingsError(
                f"params.yaml: the loss is not finite by step {self.step}; lower the learning rates"
            )
        halvings = self._summed_over_workers(Counter(all=self._halvings))["all"]
        return {
            "step": self.step,
            "loss": losses.total(),
            **{f"loss/{name}": loss for name, loss in losses.items()},
            "learning_rate": self._optimiser.param_groups[0]["lr"],
            "dialogs_per_second": steps * self.task.settings.batch_size / seconds,
            **({OUT_OF_MEMORY: halvings} if halvings else {}),
        }

    def _validate(self) -> Point:
        started = time.perf_counter()
        with self._average.in_the_model():
            counts = self._summed_over_workers(self.task.validate(self.model.eval(), self.rank))
        self.model.train()
        scores = {f"val/{name}": score for name, score in self.task.scores(counts).items()}
        return scores | {"validation_seconds": time.perf_counter() - started}

    def _summed_over_workers(self, counts: Counter[Any]) -> Counter[Any]:
        if self.rank.count == 1:
            return counts
        parts: list[Any] = [None] * self.rank.count
        distributed.all_gather_object(parts, counts)
        total: Counter[Any] = Counter()
        for part in parts:
            total.update(part)
        return total


class _Batches(Dataset[Any]):
    def __init__(self, task: TrainingTask, model: EncoderModel, rank: Rank, dialogs_in_pass: int) -> None:
        self._task, self._model, self._rank, self._dialogs_in_pass = task, model, rank, dialogs_in_pass

    def __getitem__(self, step: int) -> Any:
        size = self._task.settings.batch_size
        positions = self._rank.share(range(step * size, (step + 1) * size))
        try:
            return [
                self._task.batch(self._model, step, positions[first : first + self._dialogs_in_pass])
                for first in range(0, len(positions), self._dialogs_in_pass)
            ]
        except ViscorefError as error:
            return error  # raised in a loader's process, it would come back wrapped in a traceback


def model_is_whole(checkpoint: Path) -> bool:
    try:
        return bool(
            read_json(checkpoint / _PROGRESS_FILE)["model"] == folder_digest(checkpoint / MODEL_FOLDER)
        )
    except (OSError, ValueError):
        return False


def schedule(step: int, settings: TrainSettings) -> float:
    """The share of the peak learning rate at this step: a linear warm-up, then a linear decay."""
    warmup = settings.warmup_share * settings.steps
    height = min((step + 1) / max(warmup, 1), (settings.steps - step) / max(settings.steps - warmup, 1), 1)
    return settings.min_learning_rate_share + (1 - settings.min_learning_rate_share) * height


def _optimiser(model: EncoderModel, settings: TrainSettings) -> torch.optim.AdamW:
    groups = [
        {
            "params": [
                parameter
                for name, parameter in model.named_parameters()
                if parameter.requires_grad
                and name.startswith("encoder.") == pretrained
                and (parameter.ndim > 1) == decays
            ],
            "peak_lr": settings.learning_rate if pretrained else settings.head_learning_rate,
            "weight_decay": _WEIGHT_DECAY * decays,
        }
        for pretrained in (True, False)
        for decays in (True, False)
    ]
    return torch.optim.AdamW(groups, fused=True)

"""A training task that Ray's workers can import: one weight, a score that peaks early, and one death."""

import os
import signal
from collections import Counter

import psutil
import ray.train
import torch

from viscoref.pipelines.training.task import TrainingTask


class Dial(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.steps = torch.nn.Buffer(torch.zeros(()))

    def forward(self, batch):
        self.steps += 1
        return {"answer": -self.weight * batch.sum()}

    def save(self, folder):
        folder.mkdir(parents=True)
        (folder / "state").write_text(f"{self.steps.item():.0f} {self.weight.item()}")

    def load_weights(self, folder):
        self.steps.data, self.weight.data = (
            torch.tensor(float(part)) for part in (folder / "state").read_text().split()
        )


class DyingTask(TrainingTask):
    criterion = "score"

    def __init__(self, settings, log):
        self.settings, self.log = settings, log

    def build_model(self):
        return Dial()

    def batch(self, model, step, positions):
        first_time = str(step) not in self.log.read_text().split()
        self.log.write_text(f"{self.log.read_text()} {step}")
        if step == 3 and first_time:
            # Waits until Ray has recorded the checkpoint of step 2.
            ray.train.get_all_reported_checkpoints()
            os.kill(os.getpid(), signal.SIGKILL)
        return torch.ones(len(positions))

    def validate(self, model, rank):
        return Counter(steps=int(model.steps))

    def scores(self, counts):
        return {"score": -abs(counts["steps"] - 2.5)}


class ListeningTask(DyingTask):
    """Each worker notes the addresses that it listens on, and the interface that NCCL would take."""

    def batch(self, model, step, positions):
        own = {one.laddr.ip for one in psutil.Process().net_connections() if one.status == "LISTEN"}
        with self.log.open("a") as log:
            print(*own, os.environ.get("NCCL_SOCKET_IFNAME"), file=log)
        return torch.ones(len(positions))

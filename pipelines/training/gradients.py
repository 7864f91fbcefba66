"""Keeping data-parallel workers in step.

DistributedDataParallel would talk to the other workers during the backward pass. A worker that ran out of
memory there could not begin its step again in smaller passes, so gradients are summed after the last pass.
"""

import torch
from torch import distributed, nn

from viscoref.models.base import to_device


def copy_first_workers_state(model: nn.Module) -> None:
    """All workers build the model from one seed, but machines may round differently."""
    for tensor in model.state_dict().values():
        contiguous = tensor.contiguous()
        distributed.broadcast(contiguous, 0)
        tensor.copy_(contiguous)


def sum_gradients_over_workers(model: nn.Module) -> None:
    """A parameter that no worker used keeps no gradient, so the optimiser skips it, as with one worker."""
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    is_used = [parameter.grad is not None for parameter in parameters]
    own = [(torch.zeros_like(one) if one.grad is None else one.grad).flatten() for one in parameters]
    own.append(to_device(torch.tensor(is_used, dtype=torch.float32), parameters[0].device))
    joined = torch.cat(own)
    distributed.all_reduce(joined)
    *sums, users = joined.split([len(part) for part in own])
    if not all(is_used):
        # Only now does the host wait for the device: after a batch with no picture, for example.
        is_used = users.bool().tolist()
    for parameter, total, used in zip(parameters, sums, is_used, strict=True):
        parameter.grad = total.view_as(parameter) if used else None

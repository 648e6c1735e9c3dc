"""The callback that stops runs which would otherwise "succeed" with nonsense."""

import math
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import TensorDict
from allennlp.data.fields import LabelField
from allennlp.training import GradientDescentTrainer, TrainerCallback

from lt_plugin.data.batching.sampler import CostBucketSampler
from lt_plugin.data.errors import InputError
from lt_plugin.data.readers.example import Example
from lt_plugin.data.readers.reader import RowReader


class NotFiniteError(ArithmeticError):
    """A loss or gradient was infinite or NaN. The weights have not seen it."""


@TrainerCallback.register("guard")
class Guard(TrainerCallback):
    """Refuses data without labels, and stops at a loss or gradient that is not finite.

    No callback runs between the loss and the trainer's own check of it, nor between the gradients
    and the optimizer's step, so this one wraps the two methods that the trainer calls there.
    """

    def on_start(self, trainer: GradientDescentTrainer, is_primary: bool = True, **_: Any) -> None:
        super().on_start(trainer, is_primary)
        for loader in (trainer.data_loader, trainer._validation_data_loader):
            if loader is not None:
                _check_loader(loader, trainer._distributed)
        batch_outputs, rescale_gradients = trainer.batch_outputs, trainer.rescale_gradients
        batches: list[TensorDict] = []

        def checked_outputs(batch: TensorDict, for_training: bool) -> dict[str, torch.Tensor]:
            outputs = batch_outputs(batch, for_training)
            if "loss" in outputs:
                _check_finite("the loss", outputs["loss"].item(), [batch])
            if for_training:
                batches.append(batch)
            return outputs

        def checked_gradients() -> float | None:
            norm = rescale_gradients()
            if trainer._scaler is None:  # A GradScaler overflows by design, and skips the step.
                size = _largest_gradient(trainer.model) if norm is None else norm
                _check_finite("the gradient", size, batches)
            batches.clear()
            return norm

        trainer.batch_outputs = checked_outputs  # type: ignore[method-assign]
        trainer.rescale_gradients = checked_gradients  # type: ignore[method-assign]


def _check_loader(loader: Any, distributed: bool) -> None:
    labels = (instance.fields.get("label") for instance in loader.iter_instances())
    if not any(not isinstance(label, LabelField) or label.label != -1 for label in labels):
        raise InputError(str(getattr(loader, "data_path", "the data")), None, "no row has a label")
    shared_out = isinstance(getattr(loader, "batch_sampler", None), CostBucketSampler)
    if distributed and isinstance(getattr(loader, "reader", None), RowReader):
        if not shared_out:
            raise ConfigurationError(
                "every rank would see every row: distributed runs need the cost_bucket sampler"
            )
        if loader.max_instances_in_memory and loader.num_workers:
            raise ConfigurationError(
                "distributed runs cannot have both num_workers and max_instances_in_memory"
            )


def _largest_gradient(model: torch.nn.Module) -> float:
    gradients = (p.grad for p in model.parameters() if p.grad is not None)
    dense = (g.coalesce().values() if g.is_sparse else g for g in gradients)
    return torch.stack([g.abs().max() for g in dense if g.numel()]).max().item()


def _check_finite(what: str, value: float, batches: list[TensorDict]) -> None:
    if math.isfinite(value):
        return
    lines: dict[str, list[int]] = {}
    for batch in batches:
        for example in batch.get("metadata", ()):
            if isinstance(example, Example):
                lines.setdefault(example.file, []).append(example.line)
    rows = "; ".join(f"{file}, lines {', '.join(map(str, sorted(lines[file])))}" for file in lines)
    raise NotFiniteError(f"{what} is {value} on {rows or 'this batch'}. The weights are unchanged")

"""A callback, for --include-package, that writes down what each rank trains on."""

import json
from pathlib import Path

import torch
from allennlp.training import TrainerCallback
from torch import distributed as dist


@TrainerCallback.register("recorder")
class Recorder(TrainerCallback):
    def on_batch(self, trainer, inputs, outputs, metrics, epoch, *_, is_training, **__):
        if is_training:
            step = {"epoch": epoch, "beam": trainer.model.encoder.training_beam_size}
            step["seed"] = torch.initial_seed()
            step["lines"] = [example.line for example in inputs[0]["metadata"]]
            with Path(self.serialization_dir, f"rank_{dist.get_rank()}.jsonl").open("a") as file:
                print(json.dumps(step), file=file)

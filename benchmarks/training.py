"""Where AllenNLP's trainer spends a step: `python -m benchmarks.training [--stock] MODEL…`.

It trains on SNLI on one thread, at the final beam size, with the vocabulary filled up to 100,000
words. `--stock` takes AllenNLP's own optimizer and collator, and trains every row of the embedding.
"""

import argparse
import logging
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from allennlp.commands.train import TrainModel
from allennlp.common import Params
from allennlp.common.util import prepare_environment
from allennlp.data import Vocabulary

from benchmarks.measure import print_header, print_row
from benchmarks.steps import load_kernels
from lt_plugin.data.readers.vocabulary import GloveVocabulary
from lt_plugin.study.experiments import experiment

PARTS = ("encoder", "optimizer", "clipping", "batching")


@Vocabulary.register("filled", constructor="filled")
class FilledVocabulary(GloveVocabulary):
    @classmethod
    def filled(cls, instances: Any, pretrained_file: str) -> Vocabulary:
        vocabulary = cls.from_instances_and_vectors(instances, pretrained_file)
        missing = 100_000 - vocabulary.get_vocab_size()
        vocabulary.add_tokens_to_namespace([f"filler {k}" for k in range(missing)])
        return vocabulary


def new_trainer(model: str, steps: int, stock: bool, folder: str) -> Any:
    config = experiment(model, "snli", seed=1)
    config["vocabulary"] = {
        "type": "filled",
        "pretrained_file": config["vocabulary"]["pretrained_file"],
    }
    config["dataset_reader"]["max_instances"] = 46_149  # More would only take longer to read.
    config["data_loader"]["batches_per_epoch"] = steps
    del config["validation_data_path"]
    trainer = config["trainer"]
    trainer |= {"num_epochs": 1, "patience": None, "checkpointer": None, "cuda_device": -1}
    trainer["callbacks"] = [c for c in trainer["callbacks"] if c["type"] != "beam_schedule"]
    if stock:
        del config["data_loader"]["collate_fn"]
        trainer["optimizer"]["type"] = "adam"
        config["model"]["text_field_embedder"]["token_embedders"]["tokens"]["train_unseen"] = True
    prepare_environment(params := Params(config))
    return TrainModel.from_params(params, serialization_dir=folder, local_rank=0).trainer


def profile(trainer: Any) -> tuple[int, Counter]:
    """The pairs in one epoch, and its seconds in all and in each of `PARTS`."""
    spent: Counter = Counter()
    sizes = []

    def time_calls(owner: Any, name: str, part: str) -> None:
        function: Callable = getattr(owner, name)

        def timed(*args: Any, **kwargs: Any) -> Any:
            spent[part] -= time.perf_counter()
            result = function(*args, **kwargs)
            spent[part] += time.perf_counter()
            return result

        setattr(owner, name, timed)

    def time_encoder(encode: Callable) -> Callable:
        def timed(tokens: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
            sizes.append(len(tokens) // 2)
            result = encode(tokens, *args, **kwargs)
            vectors = getattr(result, "vectors", result)
            vectors.register_hook(lambda _: spent.subtract(encoder=time.perf_counter()))
            tokens.register_hook(lambda _: spent.update(encoder=time.perf_counter()))
            return result

        return timed

    encoder = trainer.model.encoder
    method = "parse" if hasattr(encoder, "parse") else "forward"
    setattr(encoder, method, time_encoder(getattr(encoder, method)))
    time_calls(encoder, method, "encoder")
    time_calls(trainer.optimizer, "step", "optimizer")
    time_calls(trainer, "rescale_gradients", "clipping")
    time_calls(trainer.data_loader, "collate_fn", "batching")
    time_calls(trainer, "_train_epoch", "all")
    trainer.train()
    return sum(sizes), spent


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--stock", action="store_true")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    load_kernels()
    print_header("Model", "Pairs a second", "ms a step", *PARTS, "other")
    for model in args.models:
        with tempfile.TemporaryDirectory() as folder:
            pairs, spent = profile(new_trainer(model, args.steps, args.stock, folder))
        parts = [spent["all"], *(spent[part] for part in PARTS), 2 * spent["all"] - spent.total()]
        print_row(
            model, round(pairs / spent["all"]), *(f"{1000 * s / args.steps:.1f}" for s in parts)
        )

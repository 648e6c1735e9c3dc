"""Finding the tree encoders in any model."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import torch
from allennlp.data import TextFieldTensors
from allennlp.modules import TextFieldEmbedder

from lt_plugin.nn import Parse, TreeEncoder
from lt_plugin.pipeline.limits import traits
from lt_plugin.text.sentence import Sentence


@runtime_checkable
class ParsesText(Protocol):
    """An AllenNLP model that gives a `Parse` for a batch of sentences, and their tensors."""

    def parse_text(
        self, text: TextFieldTensors, sentences: Sequence[Sentence], nodes: bool
    ) -> Parse: ...


def tree_encoders(model: torch.nn.Module) -> list[TreeEncoder]:
    """A model's tree encoders of words. Those inside an embedder work on characters."""
    embedders = (module for module in model.modules() if isinstance(module, TextFieldEmbedder))
    embedding = {module for embedder in embedders for module in embedder.modules()}
    return [m for m in model.modules() if isinstance(m, TreeEncoder) and m not in embedding]


def costliest_encoder(model: torch.nn.Module) -> torch.nn.Module | None:
    """The part of a model whose `traits` and `max_length` limit its input."""
    if isinstance(model, ParsesText):
        return getattr(model, "encoder", model)
    return max(tree_encoders(model), key=lambda each: traits(each).cost_exponent, default=model)

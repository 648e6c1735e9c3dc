"""From a reader's sentences to a call of any encoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from allennlp.modules import Seq2VecEncoder, TextFieldEmbedder
from torch import Tensor

from lt_plugin.files.errors import InputError
from lt_plugin.nn import Parse, Traits, TreeEncoder
from lt_plugin.pipeline.sentence import Sentence


def traits(encoder: Any) -> Traits:
    """A stock encoder has the default ones."""
    return getattr(encoder, "traits", Traits())


def tree_encoders(model: torch.nn.Module) -> list[TreeEncoder]:
    """A model's tree encoders of words. Those inside an embedder work on characters."""
    embedders = (module for module in model.modules() if isinstance(module, TextFieldEmbedder))
    embedding = {module for embedder in embedders for module in embedder.modules()}
    return [m for m in model.modules() if isinstance(m, TreeEncoder) and m not in embedding]


def costliest_encoder(model: torch.nn.Module) -> Any:
    """The part of a model whose `traits` and `max_length` limit its input."""
    own = getattr(model, "encoder", model) if hasattr(model, "parse_text") else None
    by_cost = sorted(tree_encoders(model), key=lambda encoder: -traits(encoder).cost_exponent)
    return next(part for part in (own, *by_cost, model) if part is not None)


def needs_gold(encoder: Any) -> bool:
    """Whether the encoder needs given trees in the mode that it is in."""
    gold = traits(encoder).gold
    return gold == "always" or (gold == "training" and encoder.training)


def check_length(encoder: Any, sentence: Sentence, name: str, file: str, line: int | None) -> None:
    length = len(sentence.tokens)
    if length > getattr(encoder, "max_length", length):
        cause = (
            f"the {name} has {length} tokens, and the encoder's max_length is {encoder.max_length}"
        )
        raise InputError(file, line, cause)


def check_sentence(
    encoder: Any, sentence: Sentence, name: str, file: str, line: int | None
) -> None:
    """Refuses a sentence that the encoder would refuse, and says where it is."""
    check_length(encoder, sentence, name, file, line)
    if needs_gold(encoder) and not sentence.has_binary_tree:
        raise InputError(file, line, f"given trees are needed, and the {name} has no binary tree")


def encode(
    encoder: Seq2VecEncoder,
    tokens: Tensor,
    mask: Tensor | None,
    sentences: Sequence[Sentence],
    nodes: bool = False,
) -> Parse:
    """`encoder.parse`, or for a stock encoder the same with no trees.

    With no `mask`, the lengths are those of `sentences`, and nothing is read from the device.
    """
    if not isinstance(encoder, TreeEncoder):
        return Parse(encoder(tokens, mask), torch.empty(len(tokens), 0, 2), [0] * len(tokens))
    # The encoder checks gold trees on the host, and uploads them itself.
    gold = gold_spans(sentences, torch.device("cpu")) if needs_gold(encoder) else None
    options: dict[str, Any] = {"nodes": True} if nodes else {}
    if mask is None:
        options["lengths"] = [len(sentence.tokens) for sentence in sentences]
    return encoder.parse(tokens, mask, gold, **options)


def gold_spans(sentences: Sequence[Sentence], device: torch.device) -> Tensor | None:
    """The corpus's trees as `Parse.spans`, if every sentence has a binary one."""
    trees = [sentence.spans or () for sentence in sentences if sentence.has_binary_tree]
    if not trees or len(trees) < len(sentences):
        return None
    gaps = max(map(len, trees)) // 2
    gold = np.full((len(sentences), 2 * gaps), -1, np.int64)
    for row, spans in zip(gold, trees, strict=True):
        row[: len(spans)] = spans
    return torch.from_numpy(gold).view(len(sentences), gaps, 2).to(device)

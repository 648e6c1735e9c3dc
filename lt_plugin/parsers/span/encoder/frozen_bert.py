"""Runs a frozen BERT or RoBERTa quickly: without padding and, if allowed, in 8-bit integers."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional as F

from lt_plugin.nn.integer_linear import IntegerLinear, has_integer_kernels
from lt_plugin.parsers.span.encoder.files import CONFIG, WEIGHTS, EncoderFiles
from lt_plugin.parsers.span.encoder.weight_file import WeightFile

Linear = Callable[[Tensor], Tensor]

_ROBERTAS = ("roberta", "xlm-roberta", "camembert")
_PIECES = "embeddings.word_embeddings.weight"
_POSITIONS = "embeddings.position_embeddings.weight"
_TYPES = "embeddings.token_type_embeddings.weight"
_ATTENTION = [f"attention.self.{name}" for name in ("query", "key", "value")]
_OTHERS = ["attention.output.dense", "attention.output.LayerNorm", "intermediate.dense"]
_OTHERS += ["output.dense", "output.LayerNorm"]
_ROWS_AT_A_TIME, _TYPICAL_PIECES, _ROWS_IN_A_STEP = 4096, 64, 32


def is_plain_bert(config: Mapping[str, Any]) -> bool:
    """Whether `FrozenBert` computes just what transformers does with these settings."""
    usual = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    sizes = {"hidden_size", "num_hidden_layers", "num_attention_heads", "max_position_embeddings"}
    is_usual = all(config.get(name, value) == value for name, value in usual.items())
    return config.get("model_type") in ("bert", *_ROBERTAS) and is_usual and sizes <= config.keys()


class FrozenBert:
    """The first `depth` layers of an encoder for which `is_plain_bert` holds.

    It has the methods of `TransformersEncoder`. The table of word pieces, which is most of the
    weights, stays on disk.
    """

    def __init__(self, files: EncoderFiles, depth: int, integers: bool) -> None:
        self._files, self._depth, self._integers = files, depth, integers
        config = self.config = files.config | {"num_hidden_layers": depth}
        self._heads = config["num_attention_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        self._first = config.get("pad_token_id", 1) + 1 if config["model_type"] in _ROBERTAS else 0
        with self._reading():
            self._file = WeightFile(files.folder / WEIGHTS)
        stored = {_plain_name(name): name for name in self._file.entries}
        parts = [f"encoder.layer.{k}.{p}" for k in range(depth) for p in (*_ATTENTION, *_OTHERS)]
        pairs = [
            f"{p}.{kind}" for p in ("embeddings.LayerNorm", *parts) for kind in ("weight", "bias")
        ]
        needed = [_PIECES, _POSITIONS, _TYPES, *pairs]
        if missing := [name for name in needed if name not in stored]:
            raise files.error(f"the weight {missing[0]} is missing")
        self._names = {name: stored[name] for name in needed}
        self._ready: dict[torch.device, tuple[list[Tensor], list[_Layer]]] = {}

    def weights(self) -> Iterator[tuple[str, Iterable[Tensor]]]:
        """Each weight's name, and its rows a block at a time."""

        def blocks(name: str) -> Iterator[Tensor]:
            rows = range(self._file.shape(self._names[name])[0])
            for start in rows[::_ROWS_AT_A_TIME]:
                yield self._read(name, [rows[start : start + _ROWS_AT_A_TIME]])

        return ((name, blocks(name)) for name in self._names)

    def save(self, folder: Path) -> None:
        config = {name: value for name, value in self.config.items() if name != "_name_or_path"}
        (folder / CONFIG).write_text(json.dumps(config, indent=1))
        safetensors.torch.save_file(
            {name: self._read(name) for name in self._names}, folder / WEIGHTS, {"format": "pt"}
        )

    @torch.no_grad()
    def encode(
        self, windows: Sequence[Sequence[int]], layers: Sequence[int], device: torch.device
    ) -> Iterable[tuple[Tensor, Tensor]]:
        if device not in self._ready:
            self._prepare(device)
        # oneDNN keeps code for every number of rows that it meets, so a filler rounds that up.
        filler = [0] * (_ROWS_IN_A_STEP - sum(map(len, windows)) % _ROWS_IN_A_STEP)
        filled = [*windows, filler[: self.config["max_position_embeddings"] - self._first]]
        sizes = list(map(len, filled))
        states, kept = self._embed(filled, self._ready[device][0]), {}
        for number, layer in enumerate(self._ready[device][1][: max(layers)], 1):
            states, attention = layer(states, sizes)
            if number in layers:
                kept[number] = states, attention
        mean = sum((kept[number][0] for number in layers), torch.tensor(0)) / len(layers)
        attentions = zip(*(kept[number][1] for number in layers), strict=True)
        return list(zip(mean.split(sizes), map(torch.cat, attentions), strict=True))[:-1]

    def _prepare(self, device: torch.device) -> None:
        """Reads the layers. For integers, each sees some typical input first."""
        names = _POSITIONS, _TYPES, "embeddings.LayerNorm.weight", "embeddings.LayerNorm.bias"
        embeddings, layers = [self._read(name).to(device) for name in names], []
        typical = None
        if self._integers and device.type == "cpu" and has_integer_kernels():
            pieces = self._file.shape(self._names[_PIECES])[0]
            count = min(_TYPICAL_PIECES, len(embeddings[0]) - self._first)
            # Vocabularies start with their commonest pieces.
            typical = self._embed([[k * k % pieces for k in range(count)]], embeddings)

        def read(number: int, part: str) -> tuple[Tensor, Tensor]:
            prefix = f"encoder.layer.{number}.{part}"
            weight, bias = self._read(f"{prefix}.weight"), self._read(f"{prefix}.bias")
            return weight.to(device), bias.to(device)

        for number in range(self._depth):
            layers.append(_Layer(partial(read, number), self._heads, self._epsilon))
            if typical is not None:
                typical = layers[-1].to_integers(typical)
        self._ready = {device: (embeddings, layers)}

    def _embed(self, windows: Sequence[Sequence[int]], embeddings: list[Tensor]) -> Tensor:
        positions, types, *norm = embeddings
        pieces = self._read(_PIECES, [range(k, k + 1) for window in windows for k in window])
        places = torch.cat([positions[self._first :][: len(window)] for window in windows])
        states = pieces.to(places.device) + types[0] + places
        return F.layer_norm(states, states.shape[1:], norm[0], norm[1], self._epsilon)

    def _read(self, name: str, runs: Sequence[range] | None = None) -> Tensor:
        with self._reading():
            return self._file.read(self._names[name], runs)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError) as error:
            raise self._files.damaged(WEIGHTS, error) from error


class _Layer:
    """Self-attention and a feed-forward network, over windows that lie end to end."""

    def __init__(
        self, read: Callable[[str], tuple[Tensor, Tensor]], heads: int, epsilon: float
    ) -> None:
        self._heads, self._epsilon = heads, epsilon
        weight, bias = map(torch.cat, zip(*map(read, _ATTENTION), strict=True))
        mix, norm, widen, narrow, last_norm = map(read, _OTHERS)
        self._norms, self._weights = (norm, last_norm), [(weight, bias), mix, widen, narrow]
        self._linears: list[Linear] = [
            partial(F.linear, weight=w, bias=b) for w, b in self._weights
        ]

    def __call__(self, states: Tensor, sizes: list[int]) -> tuple[Tensor, list[Tensor]]:
        """The next states (pieces, size), and each window's attention (heads, from, to)."""
        project, mix, widen, narrow = self._linears
        attentions, contexts = [], []
        for window in project(states).split(sizes):
            # shape: (heads, pieces, a head's size), each
            query, key, value = window.view(len(window), 3, self._heads, -1).permute(1, 2, 0, 3)
            scores = query @ key.mT.contiguous()  # The copy takes less time than it saves.
            attentions.append(scores.mul_(query.size(2) ** -0.5).softmax(-1))
            contexts.append((attentions[-1] @ value).transpose(0, 1).flatten(1))
        states = self._normed(mix(torch.cat(contexts)).add_(states), 0)
        wide = torch.ops.aten.gelu_(widen(states))
        return self._normed(narrow(wide).add_(states), 1), attentions

    def to_integers(self, typical: Tensor) -> Tensor:
        """Makes each linear layer an `IntegerLinear`, and gives the output for that input."""
        made: list[Linear] = []

        def converting(step: int, rows: Tensor) -> Tensor:
            weight, bias = self._weights[step]
            is_normed, follows_gelu = step in (0, 2), step == 3
            zero = 16 if follows_gelu else 128
            made.append(IntegerLinear(weight, bias, rows if is_normed else None, zero))
            return made[-1](rows)

        self._linears = [partial(converting, step) for step in range(4)]
        output, _ = self(typical, [len(typical)])
        self._linears, self._weights = made, []
        return output

    def _normed(self, states: Tensor, which: int) -> Tensor:
        return F.layer_norm(states, states.shape[1:], *self._norms[which], self._epsilon)


def _plain_name(name: str) -> str:
    """A stored weight's name in a model without a head. Early ones end in `gamma` or `beta`."""
    name = name.removeprefix("bert.").removeprefix("roberta.")
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")

"""Words' vectors and their attention to each other, from a pretrained transformer."""

import hashlib
import math
import os
import zlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, reduce
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from lt_plugin.errors import SettingError
from lt_plugin.nn.span_parser import Features
from lt_plugin.parsers.span.encoder.files import TOKENIZER, WEIGHTS, EncoderFiles
from lt_plugin.parsers.span.encoder.frozen_bert import FrozenBert, is_plain_bert
from lt_plugin.parsers.span.encoder.pieces import Splitter
from lt_plugin.parsers.span.encoder.transformers_encoder import TransformersEncoder
from lt_plugin.pipeline.batches import cut_by_cost

DEFAULT_MODEL = "FacebookAI/xlm-roberta-base"

PRECISIONS = ("float32", "int8")

_LONGEST_WINDOW, _PIECES_IN_A_BATCH = 512, 384


class PretrainedFeatures(torch.nn.Module):
    """Gives each word the mean of some layers of a Hugging Face encoder, over the word's pieces.

    It also gives the attention of each head in those layers, from each word to each word.
    A sentence that is longer than the encoder's window is read in windows that overlap.

    # Parameters

    model_name, revision :
        A name on the Hugging Face Hub and its commit, by default the latest; or a folder.
    layers :
        The layers to average, from 1. By default the middle third: 5 to 8 of 12. The layers after
        them are never loaded.
    trainable :
        Whether the encoder is fine-tuned. If not, it is loaded when first used, and its weights
        are no part of `state_dict`.
    has_weights :
        False for the folder of a fine-tuned export, whose weights are kept with the parser's.
    fingerprint :
        What `identify` gave when the parser was trained. Any other encoder is refused.
    precision :
        `int8` lets a frozen BERT or RoBERTa multiply in integers on an x86 processor.
    """

    _anchor: Tensor

    def __init__(
        self,
        model_name: str | os.PathLike = DEFAULT_MODEL,
        layers: Sequence[int] | None = None,
        trainable: bool = False,
        has_weights: bool = True,
        revision: str | None = None,
        fingerprint: str | None = None,
        precision: str = "float32",
    ) -> None:
        super().__init__()
        if precision not in PRECISIONS:
            raise SettingError(f"precision must be float32 or int8, not {precision!r}")
        self.model_name, self.trainable, self.has_weights = str(model_name), trainable, has_weights
        self._files = files = EncoderFiles(self.model_name, revision)
        self.revision, self.fingerprint, self.precision = files.commit, fingerprint, precision
        is_plain = is_plain_bert(files.config)
        config = SimpleNamespace(**files.config) if is_plain else files.load("AutoConfig")
        needed = ("num_hidden_layers", "hidden_size", "num_attention_heads")
        if not all(hasattr(config, name) for name in needed) or hasattr(config, "attention_window"):
            raise SettingError(f"{model_name} lacks attention between all words, which is needed")
        depth = config.num_hidden_layers
        self.layers = list(layers or range(depth // 3 + 1, max(1, round(2 * depth / 3)) + 1))
        if not 0 < min(self.layers) <= max(self.layers) <= depth:
            raise SettingError(f"{model_name} has layers 1 to {depth}, not {self.layers}")
        self.output_dim: int = config.hidden_size
        heads = config.num_attention_heads // getattr(config, "head_ratio", 1)  # As in ConvBERT.
        self.heads: int = len(self.layers) * max(1, heads)
        # RoBERTa's positions start at 2, and XLNet says -1 for no limit.
        positions = getattr(config, "max_position_embeddings", -1)
        self._window = min(_LONGEST_WINDOW, positions - 2) if positions > 0 else _LONGEST_WINDOW
        self.register_buffer("_anchor", torch.empty(0), persistent=False)
        if trainable:
            self.fine_tuned = cast(TransformersEncoder, self._loaded.encoder).module.train()

    def __getstate__(self) -> dict[str, Any]:
        """Another process opens a frozen encoder's files again."""
        return {k: v for k, v in vars(self).items() if k != "_loaded" or self.trainable}

    @property
    def is_on_hub(self) -> bool:
        return bool(self.revision) and not self.trainable

    def identify(self) -> str:
        """Loads the encoder, and gives a digest of its word pieces and of its frozen weights."""
        return self._loaded.fingerprint

    def check_looks_ahead(self) -> None:
        """Refuses an encoder in which no word attends to a later one, such as GPT-2."""
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            ((_, attention),) = self._loaded.encoder.encode(
                [[5, 6]], self.layers, self._anchor.device
            )
        if not attention[:, 0, 1].any():
            raise SettingError(
                f"{self.model_name} is causal, and a parser must see later words too"
            )

    def forward(self, sentences: Sequence[Sequence[str]]) -> Features:
        splitter, encoder, _ = self._loaded
        windows = [
            (row, each) for row, words in enumerate(sentences) for each in splitter.windows(words)
        ]
        longest, zeros = max(map(len, sentences)), self._anchor.new_zeros
        vectors = zeros(len(sentences), longest, self.output_dim)
        attention = zeros(len(sentences), longest, longest, self.heads)
        counts, sizes = zeros(len(sentences), longest, 1), [len(each.ids) for _, each in windows]
        for batch in cut_by_cost(range(len(sizes)), sizes, len(sizes), _PIECES_IN_A_BATCH, 1):
            with torch.set_grad_enabled(self.trainable and torch.is_grad_enabled()):
                encoded = encoder.encode(
                    [windows[k][1].ids for k in batch], self.layers, zeros(0).device
                )
            for k, (states, paid) in zip(batch, encoded, strict=True):
                row, window = windows[k]
                shares = window.shares.to(vectors)
                words = len(shares)
                vectors[row, :words] += shares @ states.to(vectors)
                received = paid.to(vectors) @ (shares / shares.sum(0).clamp(min=1)).T
                attention[row, :words, :words] += (shares @ received).permute(1, 2, 0)
                counts[row, :words] += shares.sum(1, keepdim=True)
        counts = counts.clamp(min=1)
        return Features(vectors / counts, attention / counts[..., None])

    @torch.no_grad()
    def of_pieces(
        self, texts: Sequence[str], layer: int
    ) -> list[tuple[Tensor, list[tuple[int, int]]]]:
        """For each short text, one layer's vectors (pieces, dim), and where each piece is in it."""
        splitter, encoder, _ = self._loaded
        ids, offsets = zip(*map(splitter.of_text, texts), strict=True)
        encoded = encoder.encode(ids, [layer], self._anchor.device)
        return [(states, own) for (states, _), own in zip(encoded, offsets, strict=True)]

    def rarity(self, word: str) -> float:
        """About minus the word's log-probability, as a vocabulary lists its pieces by frequency."""
        encoded = self._loaded.splitter.tokenizer.encode(word, add_special_tokens=False)
        return sum(math.log(10 * (1 + id)) for id in encoded.ids)

    def unread(self, words: Sequence[str]) -> set[int]:
        """The places of the words that the encoder does not know, or reads only the start of."""
        return self._loaded.splitter.unread(words)

    def export_files(self, folder: Path) -> dict[str, Any]:
        """Saves the encoder and its tokenizer, and returns the arguments that load them."""
        splitter, encoder, fingerprint = self._loaded
        folder.mkdir()
        if isinstance(encoder, FrozenBert):
            encoder.save(folder)
        else:
            encoder.save(folder, with_weights=not self.trainable)
        (folder / TOKENIZER).write_text(splitter.tokenizer.to_str(), encoding="utf-8")
        return {
            "model_name": folder,
            "has_weights": not self.trainable,
            "revision": None,
            "fingerprint": fingerprint,
        }

    @cached_property
    def _loaded(self) -> "_Loaded":
        files, depth = self._files, max(self.layers)
        encoder: FrozenBert | TransformersEncoder
        if is_plain_bert(files.config) and not self.trainable and files.file(WEIGHTS):
            encoder = FrozenBert(files, depth, integers=self.precision == "int8")
        else:
            encoder = TransformersEncoder(files, depth, self.has_weights)
        with ThreadPoolExecutor(1) as other_thread:  # Reading and checksums leave Python free.
            of_weights = other_thread.submit(
                _checksums, () if self.trainable else encoder.weights()
            )
            tokenizer = files.tokenizer()
            pieces = "\n".join(
                map(str, map(tokenizer.id_to_token, range(tokenizer.get_vocab_size())))
            )
        whole = f"{self.heads} {of_weights.result()} {pieces}".encode()
        fingerprint = hashlib.blake2b(whole, digest_size=16).hexdigest()
        if self.fingerprint not in (None, fingerprint):
            raise SettingError(
                f"the encoder {self.model_name} has changed: it is not the one that this parser "
                f"learnt with. {files.remedy(TOKENIZER, WEIGHTS) or 'Restore it, or train again'}"
            )
        self.fingerprint = fingerprint
        return _Loaded(Splitter(tokenizer, self._window), encoder, fingerprint)


class _Loaded(NamedTuple):
    splitter: Splitter
    encoder: FrozenBert | TransformersEncoder
    fingerprint: str


def _checksums(weights: Iterable[tuple[str, Iterable[Tensor]]]) -> list[tuple[str, int]]:
    def add(checksum: int, block: Tensor) -> int:
        return zlib.crc32(block.detach().cpu().contiguous().numpy().data, checksum)

    return sorted((name, reduce(add, blocks, 0)) for name, blocks in weights)

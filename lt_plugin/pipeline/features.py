"""A vector for each word, from the middle layers of a pretrained transformer."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lt_plugin.errors import SettingError
from lt_plugin.pipeline.batches import cut_by_cost
from lt_plugin.trees.brackets import unescape

DEFAULT_MODEL = "FacebookAI/xlm-roberta-base"

_LONGEST_WINDOW, _PIECES_IN_A_BATCH = 512, 1024
# Thai, Lao, Tibetan, Myanmar, Khmer, Chinese and Japanese, with their full-width forms.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"
_JOINS_PREVIOUS = re.compile(rf"[{_UNSPACED}].*|[-/,.;:!?%)\]}}”’]+|n't|'(s|m|d|re|ve|ll)", re.I)
_JOINS_NEXT = re.compile(rf".*[{_UNSPACED}]|[-/(\[{{“‘¿¡]")


def as_written(words: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """The text with spaces where people write them, and each word's start and end in it.

    >>> as_written(["Dogs", "(", "all", ")", "bark", "."])[0]
    'Dogs (all) bark.'
    >>> as_written(["犬", "が", "走る"])
    ('犬が走る', [(0, 1), (1, 2), (2, 4)])
    """
    text, places, words = "", [], list(map(unescape, words))
    for previous, word in zip(["(", *words], words, strict=False):
        if not (_JOINS_NEXT.fullmatch(previous) or _JOINS_PREVIOUS.fullmatch(word)):
            text += " "
        start, text = len(text), text + word
        places.append((start, len(text)))
    return text, places


class PretrainedFeatures(torch.nn.Module):
    """Gives each word the mean of some layers of a Hugging Face encoder, over the word's pieces.

    A sentence that is longer than the encoder's window is read in windows that overlap.

    # Parameters

    model_name :
        A name on the Hugging Face hub, or a folder.
    layers :
        The layers to average, from 1. By default the middle third: 5 to 8 of 12. The layers after
        them are never loaded.
    trainable :
        Whether the encoder is fine-tuned. If not, it is loaded when first used, and its weights
        are no part of `state_dict`.
    """

    _anchor: Tensor

    def __init__(
        self,
        model_name: str = DEFAULT_MODEL,
        layers: Sequence[int] | None = None,
        trainable: bool = False,
    ) -> None:
        super().__init__()
        self.model_name, self.trainable = str(model_name), trainable
        config = self._load("AutoConfig")
        depth = config.num_hidden_layers
        self.layers = list(layers or range(depth // 3 + 1, max(1, round(2 * depth / 3)) + 1))
        if not 0 < min(self.layers) <= max(self.layers) <= depth:
            raise SettingError(f"{model_name} has layers 1 to {depth}, not {self.layers}")
        self.output_dim: int = config.hidden_size
        # RoBERTa's positions start at 2.
        self._window = min(_LONGEST_WINDOW, getattr(config, "max_position_embeddings", 514) - 2)
        self.register_buffer("_anchor", torch.empty(0), persistent=False)
        if trainable:
            self.fine_tuned = self._encoder.train()

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """The words' vectors, (batch, longest, `output_dim`), with zeros for padding."""
        texts, places = zip(*map(as_written, sentences), strict=True)
        windows = self._tokenizer(
            list(texts),
            truncation=True,
            max_length=self._window,
            stride=self._window // 4,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        pieces, rows = windows["input_ids"], windows["overflow_to_sample_mapping"]
        firsts = [0, *accumulate(map(len, sentences))]
        sums = self._anchor.new_zeros(firsts[-1], self.output_dim)
        counts = self._anchor.new_zeros(firsts[-1], 1)
        sizes = [len(window) for window in pieces]
        for batch in cut_by_cost(range(len(sizes)), sizes, len(sizes), _PIECES_IN_A_BATCH, 1):
            for k, states in zip(batch, self._encode([pieces[k] for k in batch]), strict=True):
                shares = _overlaps(places[rows[k]], windows["offset_mapping"][k]).to(sums)
                words = slice(firsts[rows[k]], firsts[rows[k] + 1])
                sums[words] += shares @ states[: sizes[k]].to(sums)
                counts[words] += shares.sum(1, keepdim=True)
        means = (sums / counts.clamp(min=1)).split([len(words) for words in sentences])
        return pad_sequence(list(means), batch_first=True)

    def export_files(self, folder: Path) -> dict[str, Any]:
        """Saves the encoder and its tokenizer, and returns the arguments that load them."""
        self._encoder.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)
        return {"model_name": folder}

    def _encode(self, windows: list[list[int]]) -> Tensor:
        """The mean of the layers for each piece, (windows, longest, `output_dim`)."""
        device = self._anchor.device
        rows = [torch.tensor(window) for window in windows]
        ids = pad_sequence(rows, True, self._tokenizer.pad_token_id or 0).to(device)
        mask = pad_sequence([torch.ones_like(row) for row in rows], True).to(device)
        encoder = self._encoder if self._encoder.device == device else self._encoder.to(device)
        with torch.set_grad_enabled(self.trainable and torch.is_grad_enabled()):
            states = encoder(ids, attention_mask=mask, output_hidden_states=True).hidden_states
        return torch.stack([states[layer] for layer in self.layers]).mean(0)

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = self._load("AutoTokenizer")
        if not tokenizer.is_fast:
            raise SettingError(f"{self.model_name} has no tokenizer that gives character offsets")
        return tokenizer

    @cached_property
    def _encoder(self) -> Any:
        # Loading draws random numbers, and when it happens depends on what has been cached.
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            model = self._load("AutoModel", num_hidden_layers=max(self.layers))
        return model.get_encoder() if model.config.is_encoder_decoder else model

    def _load(self, loader: str, **settings: Any) -> Any:
        import transformers

        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()  # It would list the layers that are cut off.
        try:
            return getattr(transformers, loader).from_pretrained(self.model_name, **settings)
        except (OSError, ValueError) as error:
            raise SettingError(f"cannot load the model {self.model_name!r}: {error}") from error
        finally:
            transformers.logging.set_verbosity(verbosity)


def _overlaps(words: Sequence[tuple[int, int]], pieces: Sequence[tuple[int, int]]) -> Tensor:
    """Whether each word shares a character with each piece, (words, pieces)."""
    word, piece = torch.tensor(words)[:, None], torch.tensor(pieces)[None]
    return torch.maximum(word[..., 0], piece[..., 0]) < torch.minimum(word[..., 1], piece[..., 1])

"""Words' vectors and their attention to each other, from a pretrained transformer."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from lt_plugin.errors import SettingError
from lt_plugin.nn.span_parser import Features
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

    It also gives the attention of each head in those layers, from each word to each word.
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
    has_weights :
        False for the folder of a fine-tuned export, whose weights are kept with the parser's.
    """

    _anchor: Tensor

    def __init__(
        self,
        model_name: str = DEFAULT_MODEL,
        layers: Sequence[int] | None = None,
        trainable: bool = False,
        has_weights: bool = True,
    ) -> None:
        super().__init__()
        self.model_name, self.trainable, self.has_weights = str(model_name), trainable, has_weights
        config = self._load("AutoConfig")
        depth = config.num_hidden_layers
        self.layers = list(layers or range(depth // 3 + 1, max(1, round(2 * depth / 3)) + 1))
        if not 0 < min(self.layers) <= max(self.layers) <= depth:
            raise SettingError(f"{model_name} has layers 1 to {depth}, not {self.layers}")
        self.output_dim: int = config.hidden_size
        if not hasattr(config, "num_attention_heads") or hasattr(config, "attention_window"):
            raise SettingError(f"{model_name} lacks attention between all words, which is needed")
        heads = config.num_attention_heads // getattr(config, "head_ratio", 1)  # As in ConvBERT.
        self.heads: int = len(self.layers) * max(1, heads)
        # RoBERTa's positions start at 2.
        self._window = min(_LONGEST_WINDOW, getattr(config, "max_position_embeddings", 514) - 2)
        self.register_buffer("_anchor", torch.empty(0), persistent=False)
        if trainable:
            self.fine_tuned = self._encoder.train()

    def forward(self, sentences: Sequence[Sequence[str]], rough: bool = False) -> Features:
        """With `rough`, the encoder runs in bfloat16 if the device is quick at that."""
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
        longest, zeros = max(map(len, sentences)), self._anchor.new_zeros
        vectors = zeros(len(sentences), longest, self.output_dim)
        attention = zeros(len(sentences), longest, longest, self.heads)
        counts, sizes = zeros(len(sentences), longest, 1), [len(window) for window in pieces]
        for batch in cut_by_cost(range(len(sizes)), sizes, len(sizes), _PIECES_IN_A_BATCH, 1):
            encoded = self._encode([pieces[k] for k in batch], rough)
            for k, states, paid in zip(batch, *encoded, strict=True):
                shares = _overlaps(places[rows[k]], windows["offset_mapping"][k]).to(vectors)
                row, (words, size) = rows[k], shares.shape
                vectors[row, :words] += shares @ states[:size]
                received = paid[:, :size, :size] @ (shares / shares.sum(0).clamp(min=1)).T
                attention[row, :words, :words] += (shares @ received).permute(1, 2, 0)
                counts[row, :words] += shares.sum(1, keepdim=True)
        counts = counts.clamp(min=1)
        return Features(vectors / counts, attention / counts[..., None])

    def export_files(self, folder: Path) -> dict[str, Any]:
        """Saves the encoder and its tokenizer, and returns the arguments that load them."""
        (self._encoder.config if self.trainable else self._encoder).save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)
        return {"model_name": folder, "has_weights": not self.trainable}

    def _encode(self, windows: list[list[int]], rough: bool) -> tuple[Tensor, Tensor]:
        """The pieces' vectors, (windows, n, size), and attention, (windows, `heads`, n, n)."""
        device = self._anchor.device
        rows = [torch.tensor(window) for window in windows]
        ids = pad_sequence(rows, True, self._tokenizer.pad_token_id or 0).to(device)
        mask = pad_sequence([torch.ones_like(row) for row in rows], True).to(device)
        encoder = self._encoder if self._encoder.device == device else self._encoder.to(device)
        with (
            torch.set_grad_enabled(self.trainable and torch.is_grad_enabled()),
            torch.autocast(device.type, torch.bfloat16)
            if rough and is_quick_at_bfloat16(device)
            else nullcontext(),
        ):
            found = encoder(
                ids, attention_mask=mask, output_hidden_states=True, output_attentions=True
            )
        states = torch.stack([found.hidden_states[layer] for layer in self.layers])
        attention = torch.cat([found.attentions[layer - 1] for layer in self.layers], 1)
        return states.to(self._anchor).mean(0), attention.detach().to(self._anchor)

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = self._load("AutoTokenizer")
        if not tokenizer.is_fast:
            raise SettingError(f"{self.model_name} has no tokenizer that gives character offsets")
        return tokenizer

    @cached_property
    def _encoder(self) -> Any:
        import transformers

        depth = max(self.layers)
        config = self._load("AutoConfig", num_hidden_layers=depth, attn_implementation="eager")
        # Loading draws random numbers, and when it happens depends on what has been cached.
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            if self.has_weights:
                model = self._load("AutoModel", config=config)
            else:
                model = transformers.AutoModel.from_config(config)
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


def is_quick_at_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Elsewhere that is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def _overlaps(words: Sequence[tuple[int, int]], pieces: Sequence[tuple[int, int]]) -> Tensor:
    """Whether each word shares a character with each piece, (words, pieces)."""
    word, piece = torch.tensor(words)[:, None], torch.tensor(pieces)[None]
    return torch.maximum(word[..., 0], piece[..., 0]) < torch.minimum(word[..., 1], piece[..., 1])

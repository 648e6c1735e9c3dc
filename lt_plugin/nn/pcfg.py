"""A neural grammar that learns from raw text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from lt_plugin.nn.backend import Call, Operation, numba_kernel
from lt_plugin.nn.chart.inside import inside
from lt_plugin.nn.encoder import check_choice, check_positive
from lt_plugin.nn.layout import ChartIndex, Sentences
from lt_plugin.nn.layout.autograd import eager
from lt_plugin.nn.parse import Parse
from lt_plugin.nn.selection import precise
from lt_plugin.nn.traits import Traits

MAX_LENGTH = 512


class Rules(NamedTuple):
    """A grammar's probabilities. The N nonterminals are numbered before the M preterminals.

    # Attributes

    root : `(N + M,)`
        log P(symbol | S).
    children : `(N + M, 2, N)`
        P(symbol | parent), as the left and as the right child.
    words : `(vocabulary, M)`
        log P(word | preterminal).
    """

    root: Tensor
    children: Tensor
    words: Tensor


@dataclass
class GrammarParse(Parse):
    """A `Parse` whose `vectors` have no columns, and whose `log_prob` is each sentence's.

    # Attributes

    marginals : `(batch, longest, longest + 1)`
        At `[row, start, end]`, the probability that the span is a constituent.
    categories : like `marginals`
        Its likeliest symbol if it is one, or -1 where the grammar has no say.
    """

    marginals: Tensor | None = None
    categories: Tensor | None = None


class _Residual(torch.nn.Sequential):
    """v + ReLU(W·v), or with two `layers` v + ReLU(W′·ReLU(W·v))."""

    def __init__(self, size: int, layers: int) -> None:
        pairs = ((torch.nn.Linear(size, size), torch.nn.ReLU()) for _ in range(layers))
        super().__init__(*(module for pair in pairs for module in pair))

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors + super().forward(vectors)


class Pcfg(torch.nn.Module):
    """The simple PCFG of Liu et al. (2023): two children are independent given their parent.

    Takes O(n²N² + n³N) time and O(n²N) memory.

    # Parameters

    vocab_size :
        Words are the numbers below it.
    nonterminals, preterminals :
        How many symbols rewrite as two symbols, and how many as a word.
    symbol_dim :
        The size of a symbol's embedding.
    word_dim :
        The size of a word's embedding in `word_vectors`. To use pretrained ones, copy them there,
        and freeze it.
    max_length :
        A sentence with more words is refused.
    backend :
        `"auto"`, `"portable"` or `"fused"`, as for the encoders. The kernels are for a CPU.
    """

    operation = Operation("pcfg", inside, numba_kernel("pcfg"))
    traits = Traits(cost_exponent=3)

    def __init__(
        self,
        vocab_size: int,
        nonterminals: int = 128,
        preterminals: int = 128,
        symbol_dim: int = 128,
        word_dim: int = 100,
        max_length: int = MAX_LENGTH,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        check_choice("backend", backend, self.operation.backends)
        check_positive(vocab_size=vocab_size, nonterminals=nonterminals, preterminals=preterminals)
        check_positive(symbol_dim=symbol_dim, word_dim=word_dim, max_length=max_length)
        self.nonterminals, self.preterminals = nonterminals, preterminals
        self.max_length, self.backend = max_length, backend
        linear, symbols = partial(torch.nn.Linear, symbol_dim), nonterminals + preterminals
        self.start = torch.nn.Parameter(torch.empty(1, symbol_dim))
        self.symbols = torch.nn.Parameter(torch.empty(symbols, symbol_dim))
        self.word_vectors = torch.nn.Parameter(torch.empty(vocab_size, word_dim))
        self.to_root = torch.nn.Sequential(
            linear(symbol_dim), _Residual(symbol_dim, 2), linear(symbols)
        )
        self.as_parent, self.as_left, self.as_right = (_Residual(symbol_dim, 1) for _ in range(3))
        self.to_word = torch.nn.Sequential(
            linear(symbol_dim), _Residual(symbol_dim, 2), _Residual(symbol_dim, 2), linear(word_dim)
        )
        for weight in self.parameters():
            if weight.dim() == 2:
                torch.nn.init.xavier_uniform_(weight)

    def rules(self) -> Rules:
        parents = self.as_parent(self.symbols[: self.nonterminals])
        children = torch.cat([self.as_left(self.symbols), self.as_right(self.symbols)])
        by_parent = precise(parents @ children.T).view(len(parents), 2, -1).softmax(-1)
        words = self.to_word(self.symbols[self.nonterminals :]) @ self.word_vectors.T
        return Rules(
            root=precise(self.to_root(self.start)[0]).log_softmax(-1),
            children=by_parent.permute(2, 1, 0).contiguous(),
            words=precise(words).log_softmax(-1).T,
        )

    def forward(
        self, words: Tensor, lengths: Sequence[int] | None = None, potentials: Tensor | None = None
    ) -> Tensor:
        """log P(sentence), (batch,), of `words` (batch, width). A row's first `lengths` count.

        `potentials[row, start, end]` is added to the log-score of each tree that has that span.
        """
        sentences = self._sentences(words, lengths)
        rules, index = self.rules(), ChartIndex(sentences)
        emitted = _emitted(rules, index, sentences.pack(words))
        added = None if potentials is None else potentials[_places(sentences, index)]
        return sentences.restore(self._inside(sentences, index, emitted, rules, added))

    @torch.inference_mode(False)
    @torch.enable_grad()
    def marginals(
        self, words: Tensor, lengths: Sequence[int] | None = None, potentials: Tensor | None = None
    ) -> Tensor:
        """At `[row, start, end]`, the probability that the span is a constituent."""
        sentences = self._sentences(words, lengths)
        with torch.no_grad():
            rules, index = self.rules(), ChartIndex(sentences)
        emitted, places = _emitted(rules, index, sentences.pack(words)), _places(sentences, index)
        added = emitted.new_zeros(index.cells) if potentials is None else potentials[places]
        added = added.detach().clone().requires_grad_()
        log_prob = self._inside(sentences, index, emitted, rules, added)
        marginals = emitted.new_zeros(len(words), sentences.longest, sentences.longest + 1)
        marginals[places] = torch.autograd.grad(log_prob.sum(), added)[0].clamp(max=1)
        return marginals

    def parse(
        self,
        words: Tensor,
        lengths: Sequence[int] | None = None,
        final_marks: Sequence[bool] | None = None,
    ) -> GrammarParse:
        """The binary trees with the largest sums of marginals. Nothing has a gradient.

        Where `final_marks` is true, a row's last word is left out, and joined at the root.
        """
        whole = self._sentences(words, lengths)
        marks = final_marks or [False] * len(words)
        marks = [mark and length > 1 for mark, length in zip(marks, whole.row_lengths, strict=True)]
        sentences = self._sentences(
            words, [n - k for n, k in zip(whole.row_lengths, marks, strict=True)]
        )
        index = ChartIndex(sentences)
        log_prob, marginal, category = self._posteriors(sentences, index, sentences.pack(words))

        batch, longest = len(words), whole.longest
        spans = category.new_full((batch, longest - 1, 2), -1)
        best = index.spans(_best_splits(sentences, index, marginal))
        best = best.masked_fill(~sentences.gap_mask()[..., None], -1)
        spans[:, : best.size(1)] = sentences.restore(best, fill=-1)
        marginals = marginal.new_zeros(batch, longest, longest + 1)
        categories = torch.full_like(marginals, -1, dtype=torch.long)
        sentence, start, end = index.coordinates()
        rows = sentences.tensor(sentences.rows)[sentence]
        marginals[rows, start, end], categories[rows, start, end] = marginal, category
        for row, length in enumerate(whole.row_lengths):
            if marks[row]:
                spans[row, length - 2, 0], spans[row, length - 2, 1] = 0, length
                marginals[row, 0, length] = marginals[row, length - 1, length] = 1
        return GrammarParse(
            marginal.new_zeros(batch, 0),
            spans,
            whole.row_lengths,
            log_prob=sentences.restore(log_prob),
            marginals=marginals,
            categories=categories,
        )

    def category_name(self, category: int) -> str:
        """`NT0`, `NT1`, … for the nonterminals, and `T0`, `T1`, … for the preterminals."""
        is_word = category >= self.nonterminals
        return f"T{category - self.nonterminals}" if is_word else f"NT{category}"

    @eager
    def _inside(
        self,
        sentences: Sentences,
        index: ChartIndex,
        emitted: Tensor,
        rules: Rules,
        potentials: Tensor | None = None,
        probe: Tensor | None = None,
    ) -> Tensor:
        if potentials is not None:
            emitted = emitted + potentials[: len(emitted), None]
        call = Call(self.backend, emitted.device, emitted.dtype)
        return self.operation(
            call, sentences, index, emitted, rules.children, rules.root, potentials, probe
        )

    @torch.inference_mode(False)
    @torch.enable_grad()
    def _posteriors(
        self, sentences: Sentences, index: ChartIndex, words: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each sentence's log P; then each cell's marginal and likeliest symbol."""
        with torch.no_grad():
            rules = self.rules()
        emitted = _emitted(rules, index, words).requires_grad_()
        probe = emitted.new_zeros(index.cells - len(words), self.nonterminals, requires_grad=True)
        log_prob = self._inside(sentences, index, emitted, rules, None, probe)
        total = log_prob.sum() + probe[:0].sum()  # Sentences of one word leave the probe unused.
        of_words, of_spans = torch.autograd.grad(total, (emitted, probe))
        marginals = torch.cat([of_words.sum(-1), of_spans.sum(-1)]).clamp(max=1)
        categories = torch.cat([self.nonterminals + of_words.argmax(-1), of_spans.argmax(-1)])
        return log_prob.detach(), marginals, categories

    def _sentences(self, words: Tensor, lengths: Sequence[int] | None) -> Sentences:
        if words.dim() != 2:
            raise ValueError(f"words must have shape (batch, width), not {tuple(words.shape)}")
        batch, width = words.shape
        lengths = [width] * batch if lengths is None else lengths
        if not batch or len(lengths) != batch or not all(0 < n <= width for n in lengths):
            raise ValueError(f"lengths must be {batch} integers from 1 to {width}")
        if max(lengths) > self.max_length:
            raise ValueError(
                f"a sentence has {max(lengths)} tokens, and max_length is {self.max_length}"
            )
        return Sentences(lengths, words.device)


def _places(sentences: Sentences, index: ChartIndex) -> tuple[Tensor, Tensor, Tensor]:
    """Each cell's row of the batch, start and end."""
    sentence, start, end = index.coordinates()
    return sentences.tensor(sentences.rows)[sentence], start, end


def _emitted(rules: Rules, index: ChartIndex, words: Tensor) -> Tensor:
    """log P(word | preterminal) of the packed `words`, in the order of their cells."""
    # Unlike indexing, `index_select` has a gradient that repeats on several threads.
    return rules.words.index_select(0, words[index.first_words])


def _best_splits(sentences: Sentences, index: ChartIndex, marginals: Tensor) -> Tensor:
    """For each cell, the width of the left child in the subtree with the largest sum."""
    best, left_widths = marginals.clone(), torch.zeros_like(marginals, dtype=torch.long)
    for width in range(2, sentences.longest + 1):
        left, right = index.children(width)
        total, split = (best[left] + best[right]).max(-1)
        best[index.of_width(width)] += total
        left_widths[index.of_width(width)] = split + 1
    return left_widths

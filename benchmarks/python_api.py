"""What `encode` adds to the encoder and the tokenizer: `python -m benchmarks.python_api`.

It encodes the first 10,000 sentences of SNLI's dev set. The encoder alone gets the same sentences
already embedded, in batches sorted by length. Times are CPU seconds, the least of three runs.
"""

import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import torch
from more_itertools import chunked

import lt_plugin
from benchmarks.measure import print_header, print_row
from benchmarks.untrained import write_untrained
from lt_plugin.data.readers.nli import NliReader
from lt_plugin.data.readers.tokenizer import NliTokenizer
from lt_plugin.files.sources.corpora import locate
from lt_plugin.text.words import _split

SENTENCES, RUNS = 10_000, 3


def cpu_seconds(work: Callable[[], object]) -> float:
    _split.cache_clear()
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(folder: Path, sentences: list[str]) -> list[float]:
    """Seconds for tokenising, the encoder, and `encode`."""
    model, tokenize = lt_plugin.load(folder), NliTokenizer().tokenize
    encoder = model.model.encoder
    batches = [
        (torch.randn(len(lengths), lengths[-1], encoder.get_input_dim()), lengths)
        for lengths in chunked(sorted(len(tokenize(s)) for s in sentences), model.batch_size)
    ]

    @torch.no_grad()
    def encoder_alone() -> None:
        for tokens, lengths in batches:
            encoder.parse(tokens, lengths=lengths)

    works = [lambda: [*map(tokenize, sentences)], encoder_alone, lambda: model.encode(sentences)]
    runs = [[cpu_seconds(work) for work in works] for _ in range(RUNS)]
    return [min(times) for times in zip(*runs, strict=True)]


if __name__ == "__main__":
    torch.set_num_threads(1)
    rows = islice(NliReader().input.rows(locate("snli/dev")), SENTENCES // 2)
    sentences = [row.fields[key] for row in rows for key in ("sentence1", "sentence2")]
    words = [token.text.lower() for s in sentences for token in NliTokenizer().tokenize(s)]
    print_header("Encoder", "Tokenising", "Encoder alone", "`encode`", "Ratio")
    with tempfile.TemporaryDirectory() as temporary:
        for name in ("bssr", "cky"):
            folder = write_untrained(Path(temporary, name), f"{name}_snli", words)
            tokenising, alone, whole = times = measure(folder, sentences)
            print_row(name, *(f"{t:.2f} s" for t in times), f"{whole / (tokenising + alone):.2f}")

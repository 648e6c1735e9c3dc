"""The memory for a corpus of MultiNLI+'s size: `python -m benchmarks.loading`.

It repeats the MultiNLI and SNLI training files in the full corpora's proportions. Every row gets
a tree and an id, as in those corpora.
"""

import json
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from allennlp.data.data_loaders import MultiProcessDataLoader

from benchmarks.measure import peak_megabytes
from lt_plugin.data.batching.sampler import CostBucketSampler
from lt_plugin.data.readers.nli import NliReader
from lt_plugin.data.readers.vocabulary import GloveVocabulary
from lt_plugin.files.sources.corpora import locate
from lt_plugin.trees import balanced

ROWS = {"multinli/train": 392_702, "snli/train": 549_367}


def write_corpus(path: Path) -> None:
    reader = NliReader()
    with path.open("w") as file:
        for name, size in ROWS.items():
            lines = []
            for row in islice(reader.input.rows(locate(name)), 30_000):
                fields = {
                    "pairID": f"{row.line}.jpg#0r1n",
                    "gold_label": reader.targets.label(row) or "neutral",
                }
                for k, sentence in enumerate(reader.input.example(row).sentences, 1):
                    fields[f"sentence{k}_binary_parse"] = str(balanced(sentence.words))
                lines.append(json.dumps(fields) + "\n")
            file.writelines(islice(cycle(lines), size))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_corpus(path := Path(folder, "train.jsonl"))
        start = time.perf_counter()
        loader = MultiProcessDataLoader(NliReader(), path, batch_sampler=CostBucketSampler(64))
        loader.index_with(GloveVocabulary.from_instances_and_vectors(loader.iter_instances()))
        batches = len(loader)
    seconds = time.perf_counter() - start
    print(f"{batches} batches in {seconds:.0f} s; the process peaked at {peak_megabytes():.0f} MB")

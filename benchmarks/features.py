"""The pretrained encoder in float32 and in bfloat16: `python -m benchmarks.features TREES`.

Both encode the file's first 100 sentences on one thread, in turns.
"""

import sys
from functools import partial
from itertools import islice

import torch

from benchmarks.measure import in_turns, print_header, print_row
from lt_plugin.files.formats.tree_files import read_trees
from lt_plugin.files.sources.corpora import locate
from lt_plugin.pipeline.span.features import PretrainedFeatures, is_quick_at_bfloat16

SENTENCES = 100


def main(path: str) -> None:
    if not is_quick_at_bfloat16(torch.device("cpu")):
        sys.exit("This processor lacks bfloat16, so the encoder always runs in float32.")
    torch.set_num_threads(1)
    records = islice(read_trees(locate(path)), SENTENCES)
    sentences = [record.tree.tokens for record in records if record.tree]
    features = PretrainedFeatures()
    exact, rough = (partial(features, sentences, rough) for rough in (False, True))
    rates = [1000 * len(sentences) / ms for ms in in_turns(exact, rough, turns=3)]
    vectors = exact().vectors
    error = vectors.dist(rough().vectors) / vectors.norm()
    print_header("float32, sentences a second", "bfloat16", "Speed-up", "Error of the vectors")
    print_row(*(f"{rate:.0f}" for rate in rates), f"{rates[1] / rates[0]:.1f}×", f"{error:.1%}")


if __name__ == "__main__":
    main(sys.argv[1])

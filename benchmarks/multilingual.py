"""How good the trees, labels, tags and probabilities of a multilingual parser are.

    python -m benchmarks.multilingual MODEL treebanks/en_masc/dev dependencies/fr_gsd ...

It takes the last 500 trees of each corpus, with the labels that `multilingual.jsonnet` gives them.
"""

import argparse
from itertools import pairwise

import numpy as np
from allennlp.common import Params
from allennlp.data import DatasetReader

import lt_plugin
from lt_plugin.files.formats.conll import conllu_tree
from lt_plugin.files.formats.tree_files import read_trees
from lt_plugin.files.output.text_table import TextTable
from lt_plugin.files.row import HEADS
from lt_plugin.files.sources.corpora import config_folder, locate
from lt_plugin.parsers.span.targets import outcomes
from lt_plugin.parsers.span.training.reader import relabelled
from lt_plugin.pipeline.parser import TrainedParser
from lt_plugin.pipeline.running import parse_rows
from lt_plugin.text.sentence import Sentence
from lt_plugin.trees import CONVENTIONS, Tree, labelled_scores
from lt_plugin.trees.scoring import TreeScorer

SENTENCES = 500
BANDS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.01)


def new_labels() -> dict[str, str]:
    """The parser's label for each of the treebanks' own."""
    settings = Params.from_file(config_folder() / "multilingual.jsonnet")["dataset_reader"]
    return DatasetReader.from_params(settings).new_labels


def gold_trees(name: str) -> list[Tree]:
    records, names = list(read_trees(locate(name)))[-SENTENCES:], new_labels()
    as_written = (conllu_tree(r.row, True) if HEADS in r.row.fields else r.tree for r in records)
    return [relabelled(tree, names) for tree in as_written]


def scores(trees: list[Tree], gold: list[Tree]) -> tuple[float, float, float, float]:
    """Kim's F1; labelled F1 without single words or whole sentences, and EVALB's; and tags."""
    scorer = TreeScorer(gold, gold, CONVENTIONS["kim"])
    bare = [Tree(tree.tokens, tree.spans) for tree in trees]
    f1 = scorer.f1(scorer.constituents(bare), scorer.constituents(gold))
    kim, shared, size = CONVENTIONS["kim"].fitted_to(gold), 0, 0
    for pair in zip(trees, gold, strict=True):
        places = kim.places(pair[1])
        found, wanted = (
            {
                (chain, places[a], places[b])
                for (a, b), chain in tree.labels.items()
                if 1 < places[b] - places[a] < places[-1]
            }
            for tree in pair
        )
        shared, size = shared + 2 * len(found & wanted), size + len(found) + len(wanted)
    evalb = labelled_scores(trees, gold)
    return f1, 100 * shared / size, 100 * evalb.f1, 100 * evalb.tagging_accuracy


def report(parser: TrainedParser, corpora: list[str]) -> str:
    rows, cases = [], []
    for name in corpora:
        gold = gold_trees(name)
        parses = parse_rows(parser, [(Sentence.from_words(tree.tokens),) for tree in gold], 32)
        rows.append(scores([parsed.tree for parsed in parses], gold))
        cases += [case for pair in zip(parses, gold, strict=True) for case in outcomes(*pair)]
    figures = [[f"{x:.1f}" for x in row] for row in (*rows, np.mean(rows, 0))]
    named = [[name, *row] for name, row in zip([*corpora, "mean"], figures, strict=True)]
    said, right = np.array(cases).T
    bands = [
        [
            f"{low} to {min(high, 1)}",
            f"{within.sum():,}",
            f"{said[within].mean():.2f}",
            f"{right[within].mean():.2f}",
        ]
        for low, high in pairwise(BANDS)
        if (within := (low <= said) & (said < high)).any()
    ]
    tables = (
        TextTable("Trees", "", ["Corpus", "F1", "Labelled", "EVALB", "Tags"], named),
        TextTable("Probabilities", "", ["Band", "Phrases", "Mean probability", "Right"], bands),
    )
    return "\n\n".join(table.markdown() for table in tables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("-o", "--overrides", default="")
    args = parser.parse_args()
    print(report(lt_plugin.load(args.model, overrides=args.overrides).parser, args.corpora))


if __name__ == "__main__":
    main()

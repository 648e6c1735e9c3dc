"""How well a parser with a segmenter reads raw text, beside the rules.

    python -m benchmarks.raw_text segments MODEL dependencies/fr_gsd ...
    python -m benchmarks.raw_text phrases MODEL dependencies/fr_gsd treebanks/id_icon/dev ...

`segments` joins the last 150 sentences of each file into paragraphs, and gives the F1 of whole
words and whole sentences. `phrases` takes 100 held-out sentences of each file, one at a time, and
gives the F1 of labelled phrases, as spans of characters.
"""

import argparse
from collections.abc import Sequence

import numpy as np

import lt_plugin
from benchmarks.multilingual import new_labels
from lt_plugin.files.formats.conll import conllu_tree
from lt_plugin.files.formats.tree_files import read_trees
from lt_plugin.files.output.text_table import TextTable
from lt_plugin.files.row import WRITTEN
from lt_plugin.files.sources.corpora import locate
from lt_plugin.parsers.span.encoder.pieces import as_written
from lt_plugin.parsers.span.segmenter.paragraphs import agreement
from lt_plugin.parsers.span.training.reader import relabelled
from lt_plugin.parsers.span.training.segmenter_reader import ParagraphsReader
from lt_plugin.pipeline.trained_model import TrainedModel
from lt_plugin.text.prose import SentenceSplitter
from lt_plugin.text.segments import RuleSegmenter, Segments
from lt_plugin.text.unwrapped import segmented
from lt_plugin.text.words import WordTokenizer
from lt_plugin.trees import Tree, is_mark
from lt_plugin.trees.written import Written

LAST_SENTENCES, PARSED_SENTENCES = 150, 100


def segments(model: TrainedModel, name: str) -> list[float]:
    paragraphs = ParagraphsReader("last", LAST_SENTENCES).paragraphs(locate(name))
    scores = []
    for split in (SentenceSplitter("en").sentences_in, model.split):
        counts = [agreement(_segments(split(text)), true).values() for text, true in paragraphs]
        right, total = np.array([list(each) for each in counts]).sum(0).T
        scores.append(100 * right / total)
    return np.ravel(scores, "F").tolist()


def _segments(sentences: Sequence[Written]) -> Segments:
    words = [(each.start + a, each.start + b) for each in sentences for a, b in each.offsets]
    return Segments(words, {each.start for each in sentences})


def phrases(model: TrainedModel, name: str) -> list[float]:
    gold, true = zip(*_held_out(name), strict=True)
    rules = RuleSegmenter(WordTokenizer(any_script=True))
    by_rules, learnt = (
        segmented(list(map(str, gold)), segmenter) for segmenter in (rules, model.parser.segmenter)
    )
    wanted = list(map(_phrases, gold, true))
    scores = []
    for sentences in (gold, by_rules, learnt):
        pairs = list(zip(map(_phrases, sentences, model.parse(sentences)), wanted, strict=True))
        scores.append(
            200 * sum(len(a & b) for a, b in pairs) / sum(len([*a, *b]) for a, b in pairs)
        )
    return scores


def _held_out(name: str) -> list[tuple[Written, Tree]]:
    """Every tenth sentence of CoNLL-U, or a treebank's first, with its words joined by rule."""
    records, names, found = list(read_trees(locate(name))), new_labels(), []
    is_conllu = WRITTEN in records[0].row.fields
    for record in (records[9::10] if is_conllu else records)[:PARSED_SENTENCES]:
        if is_conllu:
            tree, text = conllu_tree(record.row, as_written=True), record.row.fields[WRITTEN]
            offsets = dict.fromkeys(text.offsets)
        else:
            tree, (text, offsets) = record.tree, as_written(record.tree.tokens)
        found.append((Written(text, tree.tokens, offsets), relabelled(tree, names)))
    return found


def _phrases(sentence: Written, tree: Tree) -> set[tuple]:
    """Each phrase's label and characters, without marks at its edges. The root does not count."""
    found = set()
    for (start, end), label in tree.labels.items():
        words = [k for k in range(start, end) if not is_mark(tree.tokens[k])]
        if words and end - start < len(tree):
            first, last = sentence.characters((words[0], words[-1] + 1))
            found.add((label, sentence.start + first, sentence.start + last))
    return found


TABLES = {
    "segments": (segments, ["Words: rules", "learnt", "Sentences: rules", "learnt"]),
    "phrases": (phrases, ["The treebank's words", "Rules", "Learnt"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("model")
    parser.add_argument("corpora", nargs="+")
    args = parser.parse_args()
    (measure, headings), model = TABLES[args.table], lt_plugin.load(args.model)
    rows = [measure(model, name) for name in args.corpora]
    named = zip([*args.corpora, "mean"], [*rows, np.mean(rows, 0)], strict=True)
    cells = [[name, *(f"{figure:.1f}" for figure in row)] for name, row in named]
    print(TextTable("F1", "", ["Corpus", *headings], cells).markdown())


if __name__ == "__main__":
    main()

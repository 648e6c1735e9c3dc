"""A whole induction, from text to a parser and its report."""

import logging
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from allennlp.common import Tqdm
from more_itertools import chunked

from lt_plugin.errors import SettingError
from lt_plugin.files.formats.tree_files import read_trees
from lt_plugin.files.output.atomic import atomic_write
from lt_plugin.files.row import TOKENS
from lt_plugin.files.sources.corpora import locate
from lt_plugin.induction import recipe, stage
from lt_plugin.induction.induced_folder import InducedFolder
from lt_plugin.induction.stage import Stage
from lt_plugin.induction.stage_report import write_report
from lt_plugin.induction.training_text import Text
from lt_plugin.induction.word_vectors import context_vectors, mean_features
from lt_plugin.pipeline.export.folder import write_folder
from lt_plugin.pipeline.grammar.grammar_parser import GrammarParser
from lt_plugin.pipeline.grammar.mark_handling import Cuts
from lt_plugin.pipeline.span.feature_store import FeatureStore
from lt_plugin.pipeline.span.features import PretrainedFeatures
from lt_plugin.pipeline.span.trained_span_parser import MAX_LENGTH
from lt_plugin.study import grid
from lt_plugin.text.corpus import prepare
from lt_plugin.text.text_input import TextInput
from lt_plugin.text.word_classes import choose_entries
from lt_plugin.text.words import WordTokenizer
from lt_plugin.training.launch import sole_run
from lt_plugin.trees import Tree

logger = logging.getLogger(__name__)

_SENTENCES_AT_A_TIME = 128


@dataclass
class Induction:
    """What `lt-plugin induce` is asked to do. Its `--help` describes the attributes."""

    text: Sequence[str]
    folder: Path
    model: str | None
    language: str = "en"
    input_format: str | None = None
    seed: int = 1
    direction: str | None = None
    trees: Sequence[str] = ()
    gold: str | None = None
    features: Path | None = None
    overrides: str = ""
    jobs: int | None = None
    cuda_devices: Sequence[int] | None = None
    packages: Sequence[str] = ()

    def run(self) -> dict[str, Any]:
        """Does what the folder still lacks, and returns the report's figures."""
        model = (
            os.path.abspath(self.model) if self.model and os.path.isdir(self.model) else self.model
        )
        settings = recipe.settings(
            self.overrides, model=model, language=self.language, seed=self.seed
        )
        # All input is checked before any long work.
        for name in self.trees:
            _trees_in(name)
        gold = _trees_in(self.gold) if self.gold else []
        encoder = PretrainedFeatures(model, settings["layers"]) if model else None
        corpus = prepare(self.text, self.language, self.input_format, **settings["text"])
        logger.info("%s", corpus.statement())
        text = Text([row.fields[TOKENS] for row in corpus.train], self.direction)
        logger.info("The language is taken to branch to the %s.", text.direction)
        held_out = Text([row.fields[TOKENS] for row in corpus.validation], text.direction)
        paths = [os.path.abspath(name) if os.path.exists(name) else name for name in self.trees]
        rounds = recipe.rounds(settings, paths)
        places = grid.worker_environments(max(map(len, rounds)), self.jobs, self.cuda_devices)

        with sole_run(self.folder):
            induced = InducedFolder(self.folder)
            words = (word for sentence in text.words for word in sentence)
            induced.begin(
                settings=settings | {"direction": text.direction},
                feature_file=self.features and os.path.abspath(self.features),
                vocabulary=choose_entries(words, **settings["vocabulary"]),
                sentences=text.sentences,
            )
            if not induced.word_vectors.exists():
                _write_word_vectors(induced, encoder and encoder.to(_torch(self._device(places))))
            del encoder  # The stages read its file, and need the memory.
            finished = []
            for each in rounds:
                stages = [Stage(name, "", self.seed, each[name], induced.stages) for name in each]
                finished += stages
                if pending := [each for each in stages if grid.needs_work(each, force=True)]:
                    induced.forget_stages_but([each.name for each in finished])
                    self._run_round(pending, places)
            report = write_report(induced, finished, corpus, held_out, gold)
            grammars = (each for each in finished if each.is_grammar)
            _publish(
                induced, finished[-1], max(grammars, key=lambda g: report["agreement"][g.name])
            )
            return report

    def _run_round(self, stages: list[Stage], places: list[dict[str, str]]) -> None:
        """With one stage to run or one place to run it in, no other process is started."""
        if min(len(stages), len(places)) > 1:
            grid.run_all(stages, places, True, self.packages, stage.__name__)
        else:
            for each in stages:
                started = time.monotonic()
                logger.info("%s: running", each.name)
                each.run_here(self._device(places))
                logger.info("%s: finished in %.0f s", each.name, time.monotonic() - started)
        for each in stages:
            if each.status() != "finished":
                raise SettingError(f"the stage {each.name}: {each.problem() or each.status()}")

    def _device(self, places: list[dict[str, str]]) -> int:
        """This process's GPU, or -1."""
        if not places[0]["CUDA_VISIBLE_DEVICES"]:
            return -1
        return next((device for device in self.cuda_devices or () if device >= 0), 0)


def _torch(device: int) -> torch.device:
    return torch.device("cpu" if device < 0 else device)


def _trees_in(name: str) -> list[Tree]:
    """The trees of a user's file. One that the parser could not take is refused."""
    records = list(read_trees(locate(name)))
    for record in records:
        if record.tree is None or len(record.tree) > MAX_LENGTH:
            raise record.row.error(f"a tree of up to {MAX_LENGTH} tokens is needed")
    return [record.tree for record in records if record.tree]


def _write_word_vectors(induced: InducedFolder, encoder: PretrainedFeatures | None) -> None:
    text, ids = induced.text, induced.word_ids(induced.text)
    shape = len(induced.record["vocabulary"]), induced.record["settings"]["word_dim"]
    if encoder is None:
        rows = zip(ids, text.pieces, strict=True)
        vectors = context_vectors((row[a:b] for row, p in rows for a, b in p.pieces), *shape)
    else:
        logger.info("Encoding the sentences with %s.", encoder.model_name)
        store = FeatureStore(induced.feature_file, encoder)
        vectors = mean_features(((ids[row], found) for row, found in _encoded(text, store)), *shape)
    with atomic_write(induced.word_vectors, "wb") as file:
        np.save(file, vectors.numpy())


def _encoded(text: Text, store: FeatureStore) -> Iterator[tuple[int, torch.Tensor]]:
    """Each sentence's number and its words' vectors. Those that the store lacks are added to it."""
    rows = sorted(range(len(text.words)), key=lambda row: sum(map(len, text.sentences[row])))
    for chunk in Tqdm.tqdm(list(chunked(rows, _SENTENCES_AT_A_TIME)), desc="encoding"):
        vectors = store([text.sentences[row] for row in chunk]).vectors
        for row, found in zip(chunk, vectors, strict=True):
            yield row, found[text.pieces[row].words]


def _publish(induced: InducedFolder, parser: Stage, grammar: Stage) -> None:
    """Puts a span parser's archive at the top of the folder, and exports a grammar there."""
    with (
        open(parser.folder / "model.tar.gz", "rb") as archive,
        atomic_write(induced.path / "model.tar.gz", "wb") as copy,
    ):
        shutil.copyfileobj(archive, copy)
    marks = Cuts(grammar.config["parses_with"], induced.text.direction)
    vocabulary = induced.record["vocabulary"]
    light = GrammarParser(grammar.trained().grammar, vocabulary, marks, word_classes=True)
    reader = TextInput(WordTokenizer(induced.record["settings"]["language"]))
    write_folder(induced.path / "grammar", light, reader, force=True)

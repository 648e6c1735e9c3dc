"""Gathering a study's runs into `results.json`."""

import json
import logging
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

from allennlp.common.checks import ConfigurationError

from lt_plugin.files.corpora import Source
from lt_plugin.files.errors import InputError
from lt_plugin.files.tree_alignment import aligned_trees
from lt_plugin.study.dev_set import TEST_SETS, ScoredRows, ScoredSets
from lt_plugin.study.run import FORMAT_VERSION, Run
from lt_plugin.training import scores
from lt_plugin.trees import Convention, Tree
from lt_plugin.trees.scoring import TreeScorer, summarise

logger = logging.getLogger(__name__)

_EXAMPLES = 6
_EXAMPLE_LENGTHS = range(6, 15)


class _Finished(NamedTuple):
    """A run that has a result, and the config that made it."""

    run: Run
    result: dict[str, Any]
    config: dict[str, Any]
    sets: ScoredSets

    def scored(self, path: Any = None) -> ScoredRows:
        """The rows of its dev set, or of another file."""
        return self.sets.read(self.run, self.config, path or self.config["validation_data_path"])


def gather(runs: Sequence[Run], sentences: Sequence[int] | None) -> dict[str, Any]:
    """All figures, with accuracy and F1 in percent. One that no finished run gives is `None`.

    `sentences` numbers, from 1, the scored dev sentences whose trees are included.
    """
    sets = ScoredSets()
    finished = {run.name: found for run in runs if (found := _finished(run, sets))}
    return {
        "version": FORMAT_VERSION,
        "convention": str(Convention()),
        "runs": [
            {"name": run.name, "model": run.model, "corpus": run.corpus, "seed": run.seed}
            | {"status": run.status(), "problem": run.problem()}
            | {"result": finished[run.name].result if run.name in finished else None}
            for run in runs
        ],
        "corpora": {
            corpus: _corpus([run for run in runs if run.corpus == corpus], finished, sentences)
            for corpus in dict.fromkeys(run.corpus for run in runs)
        },
    }


def _finished(run: Run, sets: ScoredSets) -> _Finished | None:
    result, settings = run.result(), run.stored_settings()
    if result is None or settings is None or run.status() == "changed":
        return None
    # Release 0.1.0 scored by accuracy alone.
    score = {"dev_score": result["dev_accuracy"], "test_score": result["test_accuracy"]}
    return _Finished(run, {"metric": "+accuracy", **score, **result}, settings["config"], sets)


def _corpus(
    runs: Sequence[Run], finished: dict[str, _Finished], sentences: Sequence[int] | None
) -> dict[str, Any]:
    groups = _groups(runs, finished)
    done = {name: [finished[r.name] for r in groups[name] if r.name in finished] for name in groups}
    models = {name: _scores(groups[name], done[name]) for name in groups}
    found = {
        "models": models,
        "inter_model": [{"models": pair, "f1": None} for pair in combinations(groups, 2)],
        "examples": [],
    } | dict.fromkeys(("sentences", "random", "baselines", "agreement", "tree_problem"))
    parsers = [
        (name, each)
        for name in groups
        for each in done[name]
        if (each.run.folder / "dev_trees.jsonl").stat().st_size
    ]
    if parsers:
        try:
            _add_tree_figures(found, parsers, sentences)
        except InputError as error:  # The user's configs may split the words differently.
            found["tree_problem"] = str(error)
    return found


def _groups(runs: Sequence[Run], finished: dict[str, _Finished]) -> dict[str, list[Run]]:
    """The runs of each model. Those that were made with different settings are never averaged."""
    groups: dict[str, list[Run]] = {}
    for model in dict.fromkeys(run.model for run in runs):
        of_model = [run for run in runs if run.model == model]
        changes = {run.name: run.differences() for run in of_model if run.name in finished}
        kinds = list(dict.fromkeys(map(json.dumps, changes.values())))
        earlier = [kind for kind in kinds if kind != "{}"]
        for run in of_model:
            name = model
            if len(kinds) > 1 and changes.get(run.name):
                number = earlier.index(json.dumps(changes[run.name])) + 1
                name += f" (earlier {number})" if len(earlier) > 1 else " (earlier)"
            groups.setdefault(name, []).append(run)
    return groups


def _scores(runs: Sequence[Run], done: Sequence[_Finished]) -> dict[str, Any]:
    metric = done[0].result["metric"] if done else scores.validation_metric(runs[0].config)
    sign, scale = int(f"{metric[0]}1"), 100 if scores.in_percent(metric[1:]) else 1
    results = [each.result for each in done]
    best = max(done, key=lambda each: sign * each.result["dev_score"], default=None)
    of_best = best.result if best else {}
    accuracies = [r["dev_accuracy"] for r in results if r["dev_accuracy"] is not None]
    by_genre = [scores.genres(result.get("dev_metrics", {})) for result in results]
    return {
        "model": runs[0].model,
        "planned": len(runs),
        "seeds": [each.run.seed for each in done],
        "differences": best.run.differences() if best else {},
        "metric": metric,
        "dev_score": summarise([scale * result["dev_score"] for result in results]),
        "dev_accuracy": summarise([100 * accuracy for accuracy in accuracies]),
        "dev_curves": [[scale * x for x in result["dev_curve"]] for result in results],
        "best_seed": best.run.seed if best else None,
        "test_score": _times(scale, of_best.get("test_score")),
        "test_accuracy": _times(100, of_best.get("test_accuracy")),
        "genres": {
            genre: {
                "rows": rows,
                "accuracy": summarise([100 * run[genre][0] for run in by_genre if genre in run]),
            }
            for genres in by_genre
            for genre, (_, rows) in genres.items()
        },
        "dev_metrics": of_best.get("dev_metrics"),
        "confusions": scores.confusions(of_best.get("dev_metrics", {})),
        "data": _data(best) if best else None,
        "trees": None,
    }


def _times(scale: int, value: float | None) -> float | None:
    return None if value is None else scale * value


def _data(each: _Finished) -> dict[str, Any]:
    result, config = each.result, each.config
    data = {name: result.get(name) for name in ("training_pairs", "dev_rows", "test_rows", "files")}
    if "dev_rows" not in result:  # Release 0.1.0 did not count these.
        data["dev_rows"] = each.scored().rows
        if result["test_score"] is not None:
            data["test_rows"] = each.scored(TEST_SETS[config["validation_data_path"]][0]).rows
    return data | {"max_epochs": config["trainer"].get("num_epochs")}


def _add_tree_figures(
    found: dict[str, Any], parsers: Sequence[tuple[str, _Finished]], sentences: Sequence[int] | None
) -> None:
    trees = aligned_trees([Source(str(each.run.folder / "dev_trees.jsonl")) for _, each in parsers])
    gold = _gold([each for _, each in parsers], trees[0])
    scorer = TreeScorer(trees[0], gold, Convention())
    f1 = scorer.agreement(trees)
    members: dict[str, list[int]] = {}
    best = {}
    for k, (name, each) in enumerate(parsers):
        members.setdefault(name, []).append(k)
        if each.run.seed == found["models"][name]["best_seed"]:
            best[name] = trees[k]
    for name, numbers in members.items():
        found["models"][name]["trees"] = scorer.summary([trees[k] for k in numbers])
    for pair in found["inter_model"]:
        first, second = (members.get(name) for name in pair["models"])
        if first and second:
            pair["f1"] = fmean(f1[a][b] for a in first for b in second)
    found |= {
        "sentences": len(trees[0]),
        "random": scorer.random_summary(),
        "baselines": {"right_with_final_mark": scorer.baseline_summary("right_with_final_mark")},
        "agreement": {"runs": [f"{name} {each.run.seed}" for name, each in parsers], "f1": f1},
        "examples": _examples(best | ({"gold": gold} if gold else {}), sentences),
    }


def _gold(parsers: Sequence[_Finished], scored: Sequence[Tree]) -> list[Tree] | None:
    """The gold trees of the `scored` sentences. A grammar's reader also keeps unlabelled rows."""
    for each in parsers:
        gold = each.scored().gold
        if gold and list(map(len, gold)) == list(map(len, scored)):
            return gold
    if any(each.scored().gold for each in parsers):
        logger.warning("The dev set's parses do not line up with %s", parsers[0].run.name)
    return None


def _examples(trees: dict[str, list[Tree]], numbers: Sequence[int] | None) -> list[dict[str, Any]]:
    """By default, sentences of a readable length, evenly spaced through the corpus."""
    first = next(iter(trees.values()))
    if numbers is None:
        readable = [k for k, tree in enumerate(first, 1) if len(tree) in _EXAMPLE_LENGTHS]
        readable = readable or list(range(1, len(first) + 1))
        numbers = readable[:: max(1, len(readable) // _EXAMPLES)][:_EXAMPLES]
    if max(numbers) > len(first):
        raise ConfigurationError(f"--sentences: the dev set has only {len(first)} sentences")
    return [
        {
            "number": number,
            "tokens": first[number - 1].tokens,
            "spans": {name: of_model[number - 1].spans for name, of_model in trees.items()},
        }
        for number in numbers
    ]

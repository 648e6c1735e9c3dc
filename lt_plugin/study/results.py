"""Gathering a study's runs into `results.json`."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

from allennlp.common.checks import ConfigurationError

from lt_plugin.data.readers.nli import NliReader
from lt_plugin.data.sources.corpora import Source, find
from lt_plugin.study.run import FORMAT_VERSION, Run
from lt_plugin.study.tree_scores import TreeScorer, aligned_trees, summarise
from lt_plugin.trees import Convention, Tree

_EXAMPLES = 6
_EXAMPLE_LENGTHS = range(6, 15)


def gather(runs: Sequence[Run], sentences: Sequence[int] | None) -> dict[str, Any]:
    """All figures, in percent. One that no finished run gives is `None`.

    `sentences` numbers, from 1, the scored dev sentences whose trees are included.
    """
    results = {run.name: run.result() if run.status() == "finished" else None for run in runs}
    return {
        "version": FORMAT_VERSION,
        "convention": str(Convention()),
        "runs": [
            {"name": run.name, "model": run.model, "corpus": run.corpus, "seed": run.seed}
            | {"status": run.status(), "problem": run.problem(), "result": results[run.name]}
            for run in runs
        ],
        "corpora": {
            corpus: _corpus([run for run in runs if run.corpus == corpus], results, sentences)
            for corpus in dict.fromkeys(run.corpus for run in runs)
        },
    }


def _corpus(
    runs: Sequence[Run], results: dict[str, Any], sentences: Sequence[int] | None
) -> dict[str, Any]:
    names = list(dict.fromkeys(run.model for run in runs))
    models = {name: _accuracy([r for r in runs if r.model == name], results) for name in names}
    parsers = [
        run
        for name in names
        for run in runs
        if run.model == name
        and results[run.name]
        and (run.folder / "dev_trees.jsonl").stat().st_size
    ]
    inter_model: list[dict[str, Any]] = [
        {"models": pair, "f1": None} for pair in combinations(names, 2)
    ]
    found = {"models": models, "inter_model": inter_model, "random": None}
    if not parsers:
        return found | {"agreement": None, "examples": []}

    files = [Source(str(run.folder / "dev_trees.jsonl")) for run in parsers]
    gold_file = _gold_file(parsers[0])
    trees = aligned_trees([*files, gold_file] if gold_file else files)
    gold = trees.pop() if gold_file else None
    scorer = TreeScorer(trees[0], gold, Convention())
    f1 = scorer.agreement(trees)
    of_model = {name: [k for k, run in enumerate(parsers) if run.model == name] for name in names}
    best = {}
    for name, members in of_model.items():
        if members:
            models[name]["trees"] = scorer.summary([trees[k] for k in members])
            best[name] = next(
                trees[k] for k in members if parsers[k].seed == models[name]["best_seed"]
            )
    for pair in inter_model:
        first, second = (of_model[name] for name in pair["models"])
        if first and second:
            pair["f1"] = fmean(f1[a][b] for a in first for b in second)
    return found | {
        "random": scorer.random_summary(),
        "agreement": {"runs": [f"{run.model} {run.seed}" for run in parsers], "f1": f1},
        "examples": _examples(best | ({"gold": gold} if gold else {}), sentences),
    }


def _accuracy(runs: Sequence[Run], results: dict[str, Any]) -> dict[str, Any]:
    finished = {run.seed: results[run.name] for run in runs if results[run.name]}
    best_seed = max(finished, key=lambda seed: finished[seed]["dev_accuracy"], default=None)
    test = data = None
    if best_seed is not None:
        best = finished[best_seed]
        test = None if best["test_accuracy"] is None else 100 * best["test_accuracy"]
        data = {name: best[name] for name in ("training_pairs", "files")}
        data["max_epochs"] = runs[0].config["trainer"].get("num_epochs")
    return {
        "planned": len(runs),
        "seeds": list(finished),
        "dev_accuracy": summarise([100 * result["dev_accuracy"] for result in finished.values()]),
        "dev_curves": [[100 * x for x in result["dev_curve"]] for result in finished.values()],
        "best_seed": best_seed,
        "test_accuracy": test,
        "data": data,
        "trees": None,
    }


def _gold_file(run: Run) -> Source | None:
    """The dev set, if it is at hand and all its rows have the parses that the run used."""
    name, settings = run.config["validation_data_path"], run.config["validation_dataset_reader"]
    source = find(name) if isinstance(name, str) else None
    if source is None or {"columns", "file_format", "use_parses"} & settings.keys():
        return None
    reader = NliReader()
    return source if all(map(reader.has_parses, reader.rows(source))) else None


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

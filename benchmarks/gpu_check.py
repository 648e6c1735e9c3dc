"""All that needs a GPU, in one run: `make gpu-check`. The logs go to out/gpu-check."""

import json
import subprocess
import sys
import time
from pathlib import Path

import torch

from benchmarks.measure import print_header, print_row

OUT = Path("out/gpu-check")
PAIR = {"premise": "A man sleeps on a couch.", "hypothesis": "Someone is resting."}
MODELS = ("bssr", "cky")


def commands() -> dict[str, list[str]]:
    """The arguments of `python -m` for each step."""
    steps = {
        "tests": ["pytest", "-q", "-k", "cuda or triton or gpu"],
        "doctor": ["lt_plugin.script", "doctor"],
        "benchmark": ["benchmarks.encoders", "--device", "cuda"],
    }
    plugin, one_epoch = ["--include-package", "lt_plugin"], ["-o", '{"trainer.num_epochs": 1}']
    for name in MODELS:
        config, run = f"training_configs/{name}_snli.jsonnet", OUT / name
        train = ["train", config, "-s", str(run), "--force", *one_epoch]
        predict = ["predict", f"{run}/model.tar.gz", f"{OUT}/pairs.jsonl", "--cuda-device", "0"]
        steps[f"train {name}"] = ["allennlp", *train, *plugin]
        steps[f"predict {name}"] = ["allennlp", *predict, *plugin]
    return steps


def run(name: str, arguments: list[str]) -> tuple[str, str, str, Path]:
    log, start = OUT / f"{name.replace(' ', '-')}.log", time.monotonic()
    with open(log, "wb") as file:
        status = subprocess.call([sys.executable, "-m", *arguments], stdout=file, stderr=file)
    outcome = f"FAILED ({status})" if status else "passed"
    if not status and name.startswith("train"):
        metrics = json.loads((OUT / name.split()[1] / "metrics.json").read_text())
        outcome += f": {metrics['best_validation_accuracy']:.1%} in {metrics['training_duration']}"
    return name, outcome, f"{time.monotonic() - start:.0f} s", log


def main() -> int:
    OUT.mkdir(parents=True, exist_ok=True)
    (OUT / "pairs.jsonl").write_text(json.dumps(PAIR) + "\n")
    print_header("Step", "Outcome", "Time", "Log")
    failed = False
    for step in commands().items():
        row = run(*step)
        print_row(*row)
        failed |= row[1].startswith("FAILED")
    for name in ("doctor", "benchmark"):
        print("\n" + (OUT / f"{name}.log").read_text(errors="replace"))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main() if torch.cuda.is_available() else "gpu-check needs a GPU that torch can use")

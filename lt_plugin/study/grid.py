"""Running models × corpora × seeds, in parallel and resumably."""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from queue import SimpleQueue

import torch
from allennlp.common.checks import ConfigurationError
from filelock import FileLock

from lt_plugin.data.sources.corpora import locate
from lt_plugin.study.configs import experiment
from lt_plugin.study.run import Run, write_json

logger = logging.getLogger(__name__)


def plan(
    folder: Path,
    models: Sequence[str],
    corpora: Sequence[str],
    seeds: Sequence[int],
    overrides: str,
) -> list[Run]:
    """The runs, seed by seed, so that a study that is cut short has some of everything."""
    return [
        Run(model, corpus, seed, experiment(model, corpus, seed, overrides), folder)
        for seed, corpus, model in dict.fromkeys(product(seeds, corpora, models))
    ]


def worker_environments(
    runs: int, jobs: int | None, cuda_devices: Sequence[int] | None
) -> list[dict[str, str]]:
    """The variables for each parallel process: by default one a GPU, or else one a core."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    devices = list(range(torch.cuda.device_count()) if cuda_devices is None else cuda_devices)
    if missing := [device for device in devices if device >= torch.cuda.device_count()]:
        raise ConfigurationError(f"there is no GPU {missing[0]}")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = [visible.split(",")[d] if visible else str(d) for d in devices if d >= 0]
    jobs = max(1, min(runs, jobs or len(gpus) or cores))
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, cores // jobs))
    return [
        {"OMP_NUM_THREADS": threads, "CUDA_VISIBLE_DEVICES": gpus[job % len(gpus)] if gpus else ""}
        for job in range(jobs)
    ]


def run_all(runs: Sequence[Run], environments: Sequence[dict[str, str]], force: bool) -> None:
    """Carries out the runs that are not finished. One that fails does not stop the others."""
    free: SimpleQueue[dict[str, str]] = SimpleQueue()
    for environment in environments:
        free.put(environment)
    processes: list[subprocess.Popen] = []

    def carry_out(run: Run) -> None:
        environment = free.get()
        try:
            run.folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{run.folder}.lock"):
                _carry_out(run, environment, force, processes)
        finally:
            free.put(environment)
        logger.info("%s: %s", run.name, run.status())

    pool = ThreadPoolExecutor(len(environments))
    try:
        list(pool.map(carry_out, runs))
    finally:  # After an interrupt, no run may go on unseen.
        pool.shutdown(wait=False, cancel_futures=True)
        for process in processes:
            process.kill()


def _carry_out(
    run: Run, environment: dict[str, str], force: bool, processes: list[subprocess.Popen]
) -> None:
    if force and run.status() == "changed":
        shutil.rmtree(run.folder)
    if run.status() in ("finished", "changed"):
        return
    run.folder.mkdir(exist_ok=True)
    error, log = run.folder / "error.txt", run.folder / "log.txt"
    error.unlink(missing_ok=True)
    try:
        for name in run.data_names():
            locate(name)  # Downloads it, so that the settings have its digest.
    except ConfigurationError as problem:
        error.write_text(f"{problem}\n", encoding="utf-8")
        return
    write_json(run.folder / "settings.json", run.settings())
    logger.info("%s: running, see %s", run.name, log)
    command = [sys.executable, "-m", "lt_plugin.study.worker", str(run.folder)]
    with open(log, "ab") as output:
        process = subprocess.Popen(
            command, env=os.environ | environment, stdout=output, stderr=output
        )
    processes.append(process)
    if status := process.wait():
        last = log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        cause = last if status > 0 else f"killed by signal {-status}"
        error.write_text(f"{cause} (see {run.name}/log.txt)\n", encoding="utf-8")

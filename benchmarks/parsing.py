"""How soon and how fast `lt-plugin parse` gives trees, and in how much memory.

    python -m benchmarks.parsing sentences.txt "lt-plugin parse multilingual" ...

Each command gets the file's first line alone, and then the whole file. It may be another install's.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.measure import print_header, print_row


def run(command: str, file: Path, threads: int) -> tuple[float, float, int]:
    """Seconds by the clock, peak GB, and the lines written."""
    start, environment = time.perf_counter(), os.environ | {"OMP_NUM_THREADS": str(threads)}
    arguments = [*shlex.split(command), str(file)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, env=environment) as process:
        lines = sum(1 for _ in process.stdout)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20, lines


def measure(command: str, file: Path, threads: int) -> tuple[float, float, float]:
    """Seconds to the first tree, sentences a second after it, and peak GB."""
    with tempfile.TemporaryDirectory() as folder:
        (one := Path(folder, "one.txt")).write_text(file.read_text().partition("\n")[0])
        first = min(run(command, one, threads)[0] for _ in range(2))
    seconds, gigabytes, lines = run(command, file, threads)
    return first, (lines - 1) / (seconds - first), gigabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("commands", nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    print_header("Command", "First tree, s", "Sentences a second", "Peak GB")
    for command in args.commands:
        first, speed, gigabytes = measure(command, args.file, args.threads)
        print_row(command, f"{first:.1f}", f"{speed:.0f}", f"{gigabytes:.2f}")


if __name__ == "__main__":
    main()

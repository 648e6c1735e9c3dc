"""Whether the kernels have proved right, and faster than the portable path, on a GPU."""

import hashlib
import json
import os
import subprocess
import sys
import warnings
from contextlib import ExitStack, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import torch

from lt_plugin.nn._kernels import source_digest

TIMEOUT = 300  # Seconds. Most of them go into compiling.
# Without AllenNLP, which is slow to import.
_CHILD = """
import sys
sys.modules["allennlp"] = None
from lt_plugin.nn._kernels.triton.self_check import check
print(check(sys.argv[1], int(sys.argv[2]), sys.argv[3]))
"""


class Verdict(NamedTuple):
    problem: str | None
    speed_up: float | None = None


@cache
def problem(operation: str, hidden_dim: int, device: torch.device) -> str | None:
    """Why `auto` must not take the kernels, with one warning. `None` if it may."""
    found = verdict(operation, hidden_dim, device).problem
    if found:
        warnings.warn(
            f"The GPU kernels for {operation} failed their self-check, so `auto` takes the "
            f"portable path: {found}. `lt-plugin doctor` runs the check again.",
            stacklevel=2,
        )
    return found


def verdict(operation: str, hidden_dim: int, device: torch.device, again: bool = False) -> Verdict:
    """The remembered verdict for this card, these versions and this source, or else a new one."""
    from filelock import FileLock  # Old releases of torch do not bring it.

    key = hashlib.sha256(repr([operation, hidden_dim, *_circumstances(device)]).encode())
    path = Path(torch.hub.get_dir()).parent / "lt_plugin" / f"{key.hexdigest()[:16]}.json"
    with ExitStack() as stack:
        with suppress(OSError):  # With no folder to write in, each process checks for itself.
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(f"{path}.lock"))
        if not again:
            with suppress(OSError, ValueError, TypeError):
                return Verdict(**json.loads(path.read_text(encoding="utf-8")))
        found = _run_child(operation, hidden_dim, device)
        with suppress(OSError):
            path.write_text(json.dumps(found._asdict()), encoding="utf-8")
        return found


def _circumstances(device: torch.device) -> list[object]:
    return [
        torch.cuda.get_device_name(device),
        torch.cuda.get_device_capability(device),
        torch.__version__,
        import_module("triton").__version__,
        source_digest(Path(__file__).parent),
    ]


def _run_child(operation: str, hidden_dim: int, device: torch.device) -> Verdict:
    """In a process of its own, since a bad kernel leaves its CUDA context unusable."""
    try:
        done = subprocess.run(
            [sys.executable, "-c", _CHILD, operation, str(hidden_dim), str(device)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT,
            check=True,
        )
        speed_up = float(done.stdout.split()[-1])
    except subprocess.TimeoutExpired:
        return Verdict(f"it took over {TIMEOUT} seconds")
    except subprocess.CalledProcessError as error:
        causes = [line for line in error.stderr.splitlines() if "Error" in line.partition(":")[0]]
        return Verdict(causes[-1].strip() if causes else f"it ended with status {error.returncode}")
    except (OSError, ValueError, IndexError) as error:
        return Verdict(f"it gave no answer ({error})")
    return Verdict(None if speed_up > 1 else "they are slower than the portable path", speed_up)

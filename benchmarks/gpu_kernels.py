"""What can be learnt of the Triton kernels without a GPU: `python -m benchmarks.gpu_kernels`.

This counts the launches of a training step, and compiles the kernels for three generations of GPU.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
import triton
from torch.utils._python_dispatch import TorchDispatchMode
from triton.backends.compiler import GPUTarget

from benchmarks.measure import print_header, print_row
from lt_plugin import nn
from lt_plugin.nn import backend
from lt_plugin.nn._kernels.triton import runtime

ARCHITECTURES = (75, 80, 90)
ENCODERS: dict[str, Callable[..., nn.TreeEncoder]] = {
    "cky": lambda d, **settings: nn.Cky(d, d, **settings),
    "soft_cky": lambda d, **settings: nn.Cky(d, d, "soft", **settings),
    "bssr, beam 5": lambda d, **settings: nn.Bssr(d, d, 5, renormalize=True, **settings),
    "bssr, beam 50": lambda d, **settings: nn.Bssr(d, d, 50, renormalize=True, **settings),
}
_NO_LAUNCH = ("empty", "new_empty", "_unsafe_view", "lift_fresh")


class _Launches(TorchDispatchMode):
    """Counts torch's operators, but for those that only allocate or make a view."""

    count = 0

    def __torch_dispatch__(self, operator: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count += not (operator.is_view or operator.__name__.startswith(_NO_LAUNCH))
        return operator(*args, **(kwargs or {}))


def dry_step(encoder: nn.TreeEncoder, lengths: list[int], launch: Callable, watcher: Any) -> None:
    """A training step on the meta device, where any read back to the host raises."""
    shape = len(lengths), max(lengths), encoder.input_dim
    words, encoder = torch.empty(shape, device="meta", requires_grad=True), encoder.to("meta")
    mask = torch.empty(shape[:2], dtype=torch.bool, device="meta")
    with (
        mock.patch.object(backend, "_why_not_triton", return_value=None),
        mock.patch.object(runtime, "launch", launch),
        watcher,
    ):
        encoder.parse(words, mask, lengths=lengths).vectors.sum().backward()


def launches(name: str, path: str, lengths: list[int]) -> int:
    """torch's and Triton's together, forward and backward."""
    launch, counter = mock.Mock(), _Launches()
    dry_step(ENCODERS[name](100, backend=path), lengths, launch, counter)
    return counter.count + launch.call_count


def print_launches() -> None:
    print("Launches in a forward and backward pass at 128 × 20")
    print_header("Encoder", "portable", "triton")
    for name in ENCODERS:
        print_row(name, *(launches(name, path, [20] * 128) for path in ("portable", "triton")))


def binaries(architecture: int, d: int, batches: list[list[int]]) -> dict[str, Any]:
    """What Triton compiles for training steps on `batches`, with a stand-in for the driver."""
    driver = SimpleNamespace(
        get_current_device=lambda: architecture,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("cuda", architecture, 32),
    )
    triton.runtime.driver.set_active(driver)
    found = {}

    def compile_only(kernel: Any, programs: int, *args: Any, **constants: Any) -> None:
        binary = kernel.run(*args, grid=(programs,), warmup=True, **constants)
        found.setdefault(binary.hash, (f"{name}: {binary.name}", binary))

    for name, make in ENCODERS.items():  # noqa: B007 (`compile_only` reads it)
        for lengths in batches:
            dry_step(make(d, backend="triton"), lengths, compile_only, nullcontext())
    return found


def resources(binary: Any) -> dict[str, Any]:
    """Registers and spilled bytes a thread, as ptxas reports them."""
    ptx = binary.asm["ptx"]
    ptxas = Path(triton.__file__).parent / "backends/nvidia/bin/ptxas"
    target = re.search(r"\.target (sm_\w+)", ptx)[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_text(ptx)
        command = [ptxas, "-v", f"--gpu-name={target}", "kernel.ptx"]
        report = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return {
        "registers": int(re.search(r"Used (\d+) registers", report.stderr)[1]),
        "spilled": int(re.search(r"(\d+) bytes spill stores", report.stderr)[1]),
        "shared": binary.metadata.shared,
        "atomic": bool(re.search(r"\b(atom|red)\.", ptx)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hidden-dim", type=int, default=100)
    parser.add_argument("--json", action="store_true", help="only the compiled kernels, as JSON")
    args = parser.parse_args()
    batches = [[3, 2], [1], [17] * 16, [2] * 3]
    compiled = {
        f"sm_{architecture}": [
            {"kernel": name, **resources(binary)}
            for name, binary in binaries(architecture, args.hidden_dim, batches).values()
        ]
        for architecture in ARCHITECTURES
    }
    if args.json:
        print(json.dumps(compiled))
        return
    print_launches()
    print(f"\nRegisters and spilled bytes a thread, d = {args.hidden_dim}")
    print_header("Kernel", *compiled)
    for row in zip(*compiled.values(), strict=True):
        print_row(row[0]["kernel"], *(f"{each['registers']}, {each['spilled']}" for each in row))


if __name__ == "__main__":
    main()

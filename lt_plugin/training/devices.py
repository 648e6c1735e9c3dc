"""Which device a config trains on, and whether this torch can use it."""

from typing import Any

import torch
from allennlp.common.checks import ConfigurationError, check_for_gpu


def training_device(config: dict[str, Any]) -> int:
    """The GPU that AllenNLP takes for `config` (of several, the first), or -1 for the CPU."""
    device = (config.get("distributed") or {}).get("cuda_devices")
    if device is None:
        device = (config.get("trainer") or {}).get("cuda_device")
    if isinstance(device, list):
        device = device[0] if device else None
    if device is None:
        return 0 if torch.cuda.device_count() else -1
    return int(device)


def gpu_problem(device: int) -> str | None:
    """Why a small operation fails on that GPU, or `None` if it works.

    Torch counts a card even when its build has no code for it, or the driver is too old.
    """
    try:
        torch.ones(2, device=f"cuda:{device}").sum().item()
    except Exception as error:  # Its type varies with the cause and with torch's version.
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def check_device(
    device: int, cpu_setting: str = "--overrides '{\"trainer.cuda_device\": -1}'"
) -> None:
    """Refuses a GPU that is absent or unusable. `cpu_setting` is how to ask for the CPU instead."""
    if 0 <= device < torch.cuda.device_count() and (problem := gpu_problem(device)):
        raise ConfigurationError(
            f"torch {torch.__version__} cannot use GPU {device} ({problem}). Install a torch build "
            f"that suits this card and driver, or train on the CPU with {cpu_setting}"
        )
    check_for_gpu(device)

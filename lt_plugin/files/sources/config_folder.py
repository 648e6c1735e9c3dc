"""Where the shipped training configs are."""

from pathlib import Path


def config_folder() -> Path:
    """The folder inside an installed package, or else the one in the checkout."""
    package = Path(__file__).resolve().parents[2]
    installed = package / "training_configs"
    return installed if installed.is_dir() else package.parent / "training_configs"

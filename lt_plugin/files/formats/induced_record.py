"""The record at the top of a folder that `induce` wrote."""

import json
from pathlib import Path
from typing import Any

from lt_plugin.files.errors import InputError

FORMAT_VERSION = 2
RECORD = "induced.json"


def read_record(folder: str | Path) -> dict[str, Any] | None:
    """The record, or `None` if the folder has none. One from a later release is refused."""
    if not (path := Path(folder, RECORD)).is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(str(path), None, f"the file is damaged: {error}") from error
    if record["version"] > FORMAT_VERSION:
        raise InputError(str(path), None, f"version {record['version']} is from a later lt_plugin")
    return record

"""Rows from Parquet files, as Hugging Face and pandas write them."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

from lt_plugin.files.errors import InputError
from lt_plugin.files.formats.json_rows import object_row
from lt_plugin.files.row import NO_CLASS, Row
from lt_plugin.files.sources.unpacking import random_access

MAGIC = b"PAR1\x15"
_BATCH = 1024


def parquet_rows(file: str, stream: BinaryIO) -> Iterator[Row]:
    """A row's number stands in for its line. A class label comes as its name, or as `NO_CLASS`."""
    import pyarrow.parquet  # Only Parquet files pay for this import.

    number = 0
    try:
        table = pyarrow.parquet.ParquetFile(random_access(stream))
        classes = _class_names(table.schema_arrow.metadata or {})
        schema = pyarrow.schema(map(_without_nanoseconds, table.schema_arrow))
        for batch in table.iter_batches(_BATCH, use_threads=False):
            for values in pyarrow.Table.from_batches([batch]).cast(schema).to_pylist():
                number += 1
                for column, value in values.items():
                    if column in classes:
                        values[column] = classes[column].get(value, value)
                    elif value != value:  # NaN, which data frames write for an empty cell.
                        values[column] = None
                    elif isinstance(value, bytes):
                        values[column] = value.decode(errors="surrogateescape")
                yield object_row(file, number, values)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        cause = f"the Parquet file is cut off or damaged ({error})"
        raise InputError(file, number + 1 if number else None, cause) from error


def _without_nanoseconds(field: Any) -> Any:
    """Makes times in nanoseconds text, and durations numbers: Python's types cannot hold them."""
    import pyarrow

    kind = field.type
    if "[ns" not in str(kind):
        return field
    if pyarrow.types.is_struct(kind):
        return field.with_type(pyarrow.struct(map(_without_nanoseconds, kind)))
    if hasattr(kind, "value_field"):
        return field.with_type(pyarrow.large_list(_without_nanoseconds(kind.value_field)))
    if pyarrow.types.is_temporal(kind):
        return field.with_type(pyarrow.int64() if "duration" in str(kind) else pyarrow.string())
    return field


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, dict[int, object]]:
    """For each `ClassLabel` column, the names of its numbers."""
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    return {
        column: {-1: NO_CLASS, **dict(enumerate(feature.get("names") or ()))}
        for column, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }

"""Lining up the sentences of several tree files."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lt_plugin.files.corpora import Source
from lt_plugin.files.errors import InputError, location
from lt_plugin.files.row import FileFormat
from lt_plugin.files.tree_files import TreeRecord, read_trees
from lt_plugin.trees import Tree
from lt_plugin.trees.brackets import unescape
from lt_plugin.trees.drawing import printable


def aligned_trees(
    sources: Sequence[Source],
    settings: FileFormat | None = None,
    input_formats: Sequence[str | None] = (),
) -> list[list[Tree]]:
    """Each file's trees for the sentences that count. Files that do not line up are refused.

    The sentences of pairs that any file marks as unlabelled do not count, unless that is all of
    them. A file may hold those sentences or leave them out. `input_formats` has one for each
    source, in place of that of `settings`.
    """
    aligned = aligned_records(sources, settings, input_formats, unlabelled=False)
    return [[record.tree for record in records if record.tree] for records in aligned]


def aligned_records(
    sources: Sequence[Source],
    settings: FileFormat | None = None,
    input_formats: Sequence[str | None] = (),
    unlabelled: bool = True,
) -> list[list[TreeRecord]]:
    """As `aligned_trees`. With `unlabelled`, such pairs stay if every file holds them."""
    settings = settings or FileFormat()
    formats = input_formats or [settings.input_format] * len(sources)
    files = [
        list(read_trees(source, replace(settings, input_format=format)))
        for source, format in zip(sources, formats, strict=True)
    ]
    for source, records in zip(sources, files, strict=True):
        if not records:
            raise InputError(str(source), None, "the file has no trees")
    whole = max(files, key=lambda records: (not all(r.labelled for r in records), len(records)))
    counts = [record.labelled for record in whole]
    if not any(counts) or (unlabelled and len(set(map(len, files))) == 1):
        counts = [True] * len(whole)
    counted = [record for record, count in zip(whole, counts, strict=True) if count]
    aligned = []
    for records in files:
        if len(records) == len(counted):
            _check_aligned(records, counted)
        else:
            _check_aligned(records, whole)
            records = [record for record, count in zip(records, counts, strict=True) if count]
        aligned.append(records)
    return aligned


def _check_aligned(records: Sequence[TreeRecord], expected: Sequence[TreeRecord]) -> None:
    for number, (record, other) in enumerate(zip(records, expected, strict=False), 1):
        ours, theirs = (r.tree.tokens if r.tree else () for r in (record, other))
        if ours != theirs and _comparable(ours) != _comparable(theirs):
            where = location(other.row.file, other.row.line)
            raise record.row.error(
                f"sentence {number} is {' '.join(ours)!r}, "
                f"but in {where} it is {' '.join(theirs)!r}"
            )
    if len(records) != len(expected):
        shorter, longer = sorted((records, expected), key=len)
        raise longer[len(shorter)].row.error(
            f"sentence {len(shorter) + 1} is missing from {shorter[0].row.file}, which is shorter"
        )


def _comparable(tokens: Sequence[str]) -> list[str]:
    """Parsers lower-case and escape tokens, as we do for a terminal, and that moves no span."""
    plain = (printable(unescape(token.upper()), keep="\t\r\n").upper() for token in tokens)
    return [re.sub(r"\s", "_", token) for token in plain]

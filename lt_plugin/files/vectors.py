"""Word vectors in GloVe's text format."""

import logging
import re
from collections.abc import Container, Iterator

import numpy as np

from lt_plugin.files.corpora import Source
from lt_plugin.files.errors import InputError
from lt_plugin.files.lines import (
    MAX_LINE_BYTES,
    UNDECODED,
    UNICODE,
    read_pieces,
    whole_lines,
)

logger = logging.getLogger(__name__)

# GloVe 840B has entries such as `at name@domain.com` and `. . .`.
_REST_OF_WORD = re.compile(r"((?![-+]?(\.?\d[-+\d.,e]*|nan|inf) )[^ ]+ +)+", re.IGNORECASE)


def read_words(source: Source) -> list[str]:
    """The file's words, in its order: most frequent first."""
    return [word for _, word, _ in _entries(source)]


def read_vectors(source: Source, wanted: Container[str], size: int) -> dict[str, np.ndarray]:
    """The vectors of the `wanted` words. The first of a word's entries counts."""
    vectors: dict[str, np.ndarray] = {}
    for index, (line, word, numbers) in enumerate(_entries(source)):
        if index and (word not in wanted or word in vectors):
            continue
        try:
            vector = np.array(numbers.split(), np.float32)
        except ValueError as error:
            raise InputError(str(source), line, f"bad vector for {word!r} ({error})") from error
        if len(vector) != size:
            cause = f"{word!r} has {len(vector)} numbers, and embedding_dim is {size}"
            raise InputError(str(source), line, cause)
        if not np.isfinite(vector).all():
            raise InputError(str(source), line, f"the vector for {word!r} is not finite")
        if word in wanted:
            vectors[word] = vector
    return vectors


def _entries(source: Source) -> Iterator[tuple[int, str, str]]:
    """word2vec cuts long words short in mid-character. Nothing can look those up."""
    count, size, broken = 0, 0, []
    for line in whole_lines(read_pieces(source, among=UNICODE), MAX_LINE_BYTES):
        text = line.text.replace("\t", " ").rstrip(" \n")
        if line.is_blank or (not count and re.fullmatch(r"\d+ +\d+", text)):  # word2vec's header.
            continue
        word, _, numbers = text.partition(" ")
        rest = _REST_OF_WORD.match(numbers)
        if rest and size in (0, len(numbers[rest.end() :].split())):
            word, numbers = f"{word} {rest[0]}".strip(" "), numbers[rest.end() :]
        size = size or len(numbers.split())
        if UNDECODED in word and numbers.isascii():
            broken.append(line.number)
        elif line.error:
            cause = "the line is not UTF-8 text; save the vectors as that" if text else line.error
            raise InputError(str(source), line.number, cause)
        else:
            count += 1
            yield line.number, word, numbers
    if not count:
        raise InputError(str(source), None, "the file has no vectors")
    logger.info("%s: %d vectors", source, count)
    if broken:
        message = "%s: words left out that are not UTF-8: %d, the first on line %d"
        logger.warning(message, source, len(broken), broken[0])

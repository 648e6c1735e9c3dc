"""Splitting text into words, as SNLI's parses do."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from lt_plugin.errors import SettingError

# spaCy's rules take quadratic time over a long run of punctuation.
_LONGEST_TO_SPLIT = 200
_MOST_REMEMBERED = 200_000  # spaCy keeps every word that it has seen.
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


class Word(NamedTuple):
    """A token: the `text` that a model looks up, and the `spelling` that the user wrote."""

    text: str
    spelling: str


@lru_cache(maxsize=1 << 18)
def word(spelling: str, text: str | None = None) -> Word:
    """The token for a word. Curly quotes are looked up as straight ones, as the corpora have."""
    return Word((text or spelling).translate(STRAIGHT_QUOTES), spelling)


class WordTokenizer:
    """spaCy's rules, which need no model. In English, hyphenated words are left whole.

    `language` is one of spaCy's codes. Equal tokens are one shared object, which must not be
    changed.

    >>> [token.text for token in WordTokenizer().tokenize("A T-shirt isn't (very) warm.")]
    ['A', 'T-shirt', 'is', "n't", '(', 'very', ')', 'warm', '.']
    """

    language = "en"
    token: Callable[..., Any] = staticmethod(word)

    def __init__(self, language: str = "en") -> None:
        self.language = language

    def tokenize(self, text: str) -> list[Any]:
        return [token for run in text.split() for token in _split(run, self.language, self.token)]


class PlainTokenizer(NamedTuple):
    """Splits at white space or, with `characters`, into characters. It respells nothing."""

    characters: bool = False

    def tokenize(self, text: str) -> list[Word]:
        return [Word(part, part) for part in (text if self.characters else text.split())]


@lru_cache(maxsize=1 << 18)
def _split(run: str, language: str, token: Callable[[str], Any]) -> list[Any]:
    """The tokens in a run of characters that has no space."""
    from spacy.tokenizer import Tokenizer

    tokenizer = _spacy_tokenizer(language)
    if len(tokenizer.vocab) > _MOST_REMEMBERED:
        _spacy_tokenizer.cache_clear()
    if len(run) > _LONGEST_TO_SPLIT and isinstance(tokenizer, Tokenizer):
        return [token(run)]
    pieces = tokenizer(run.translate(STRAIGHT_QUOTES))
    return [token(run[piece.idx : piece.idx + len(piece)]) for piece in pieces]


@cache
def _spacy_tokenizer(language: str) -> Any:
    import spacy
    from spacy.lang.char_classes import HYPHENS

    try:
        rules: Any = spacy.blank(language)
    except ImportError as error:
        raise SettingError(f"cannot tokenize the language {language!r}: {error}") from error
    if language == "en":
        infixes = [rule for rule in rules.Defaults.infixes if HYPHENS not in rule]
        rules.tokenizer.infix_finditer = spacy.util.compile_infix_regex(infixes).finditer
    return rules.tokenizer

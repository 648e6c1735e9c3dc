"""Splitting text into words."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

from lt_plugin.errors import SettingError
from lt_plugin.text import scripts
from lt_plugin.text.sentence import STRAIGHT_QUOTES, Token, Word, word
from lt_plugin.trees.spacing import is_unspaced

# spaCy's rules take quadratic time over a long run of punctuation.
_LONGEST_TO_SPLIT = 200
_MOST_REMEMBERED = 200_000  # spaCy keeps every word that it has seen.


class Tokenizer(Protocol):
    def tokenize(self, text: str) -> Sequence[Token]: ...


class WordTokenizer:
    """spaCy's rules, which need no model. In English, hyphenated words are left whole.

    >>> [token.text for token in WordTokenizer().tokenize("A T-shirt isn't (very) warm.")]
    ['A', 'T-shirt', 'is', "n't", '(', 'very', ')', 'warm', '.']

    # Parameters

    language :
        One of spaCy's codes.
    any_script :
        First cuts the text by Unicode's data, which finds the stops of all scripts, and the words
        of those without spaces. A language's own segmenter still comes first, if it is installed.
    """

    def __init__(self, language: str = "en", any_script: bool = False) -> None:
        self.language, self.any_script = language, any_script

    def tokenize(self, text: str) -> Sequence[Token]:
        split = _split_any_script if self.any_script else _split
        return [token for run in text.split() for token in split(run, self.language)]


class PlainTokenizer(NamedTuple):
    """Splits at white space or, with `characters`, into characters. It respells nothing."""

    characters: bool = False

    def tokenize(self, text: str) -> list[Word]:
        return [Word(part, part) for part in (text if self.characters else text.split())]


def prose_tokenizer(own: Tokenizer) -> WordTokenizer:
    """What finds the stops and words of any script, by the rules of a model's own language."""
    return WordTokenizer(own.language if isinstance(own, WordTokenizer) else "en", any_script=True)


def keeps_own_words(own: Tokenizer) -> bool:
    """Whether a model has learnt other units than `prose_tokenizer` finds, such as characters."""
    return not (isinstance(own, WordTokenizer) and (own.any_script or _is_rule_based(own.language)))


@lru_cache(maxsize=1 << 18)
def _split_any_script(run: str, language: str) -> list[Word]:
    rules = _installed_rules(language)
    if run.isascii() or not _is_rule_based(rules):
        return _split(run, rules)
    words: list[Word] = []
    for part in scripts.cut(run):
        is_word = is_unspaced(part) or scripts.EMOJI.fullmatch(part)
        words += [word(part)] if is_word else _split(part, rules)
    return words


@lru_cache(maxsize=1 << 18)
def _split(run: str, language: str) -> list[Word]:
    """The tokens in a run of characters that has no space."""
    tokenizer = _spacy_tokenizer(language)
    if len(tokenizer.vocab) > _MOST_REMEMBERED:
        _spacy_tokenizer.cache_clear()
    if len(run) > _LONGEST_TO_SPLIT and _is_rule_based(language):
        return [word(run)]
    pieces = tokenizer(run.translate(STRAIGHT_QUOTES))
    return [word(run[piece.idx : piece.idx + len(piece)]) for piece in pieces]


@cache
def _installed_rules(language: str) -> str:
    """The language or, if spaCy has no segmenter at hand that finds its words, English."""
    try:
        tokenizer = _spacy_tokenizer(language)
    except SettingError:
        if language.isalpha() and find_spec(f"spacy.lang.{language}"):
            return "en"
        raise
    return "en" if getattr(tokenizer, "segmenter", None) == "char" else language


def _is_rule_based(language: str) -> bool:
    import spacy

    return isinstance(_spacy_tokenizer(language), spacy.tokenizer.Tokenizer)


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

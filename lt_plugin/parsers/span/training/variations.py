"""Rewrites a treebank's sentences by rule, to show a segmenter what real text has besides."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from random import Random

from lt_plugin.files.row import HEADS, TOKENS, Row
from lt_plugin.parsers.span.segmenter.paragraphs import Paragraph, Token, tokens_of
from lt_plugin.text.scripts import is_stop
from lt_plugin.text.segments import Segments
from lt_plugin.trees.spacing import is_unspaced

Tokens = list[Token]

_QUOTES = ('""', '""', '""', "“”", "“”", "''", "‘’", "«»", "„“", "»«")
_CLITIC = re.compile(r"-\w")
_WIDE_QUOTES = ("「」", "“”", "『』")


class Variations:
    """Varies the sentences of one corpus, with names and verbs from that corpus."""

    def __init__(self, rows: Sequence[Row], random: Random) -> None:
        self._random = random
        words = [token for row in rows for token in tokens_of(row)]
        self._names = [word.text for word in words if word.tag == "PROPN"] or ["Li"]
        self._nouns = [w.text for w in words if w.tag == "NOUN" and w.text.isalpha()] or ["page"]
        self._pronouns = [word.text.lower() for word in words if word.tag == "PRON"] or self._names
        self._abbreviations = [pair for row in rows for pair in _abbreviations(row)]
        self._clitics = [
            b
            for a, b in pairwise(words)
            if not a.space and _CLITIC.match(b.text) and b.tag == "PRON"
        ]
        self._speech_verbs = [verb for row in rows for verb in _speech_verbs(row)]

    def __call__(self, tokens: Tokens) -> Tokens:
        """The sentence as it is or, by chance, changed in some ways."""
        if len(tokens) < 3 or not is_stop(tokens[-1].text):
            return tokens
        changes: dict[Callable[[Tokens], Tokens], float] = {
            self._with_usual_spaces: 0.5,
            self._with_stop_in_quotes: 0.4,
            self._with_reference: 0.04,
            self._with_abbreviation: 0.04,
            self._ending_in_a_number: 0.05,
            self._with_dash: 0.02,
            self._tokenised: 0.03,
            self._in_lower_case: 0.03,
        }
        if self._clitics:
            changes[self._with_clitic] = 0.15
        endings = [self._with_footnote, self._with_ellipsis, *[self._quoted] * 2, self._as_dialogue]
        changes[self._random.choice(endings)] = 0.18
        for change, chance in changes.items():
            if self._random.random() < chance:
                tokens = change(tokens)
        return tokens

    def _with_usual_spaces(self, tokens: Tokens) -> Tokens:
        """Some treebanks have a space before each comma and stop."""
        closed = [a._replace(space="") if b.text in ",.?!:;।" else a for a, b in pairwise(tokens)]
        return [*closed, tokens[-1]]

    def _with_stop_in_quotes(self, tokens: Tokens) -> Tokens:
        """She said "go!" and left."""
        for k, (word, mark) in enumerate(pairwise(tokens[:-2]), 1):
            if mark.text in '"”»」』' and word.text.isalpha() and not word.space:
                is_wide = not mark.space and is_unspaced(word.text)
                if mark.space or is_wide:
                    stop = self._random.choice("。。！？" if is_wide else "!?")
                    return [*tokens[:k], Token(stop, ""), *tokens[k:]]
        return tokens

    def _ending_in_a_number(self, tokens: Tokens) -> Tokens:
        """It is on p. 14."""
        *words, last, stop = tokens
        if stop.text != "." or not last.text.isalpha():
            return tokens
        short, number = self._place()
        before = self._random.choice(
            [[], [last._replace(space=" ")], [last._replace(space=" "), short]]
        )
        return [*words, *before, number._replace(space=last.space), stop]

    def _place(self) -> Tokens:
        """A noun that is cut short, and a number: Fig. 2"""
        choice = self._random.choice
        short = choice(self._nouns)[: choice([1, 2, 3, 3])]
        number = self._random.randrange(1, 40)
        return [Token(f"{choice([short.lower(), short.title()])}."), Token(str(number))]

    def _with_reference(self, tokens: Tokens) -> Tokens:
        """(Fig. 2), on p. 14, Lund et al. (2019), J. Lund"""
        choice, place = self._random.choice, self._place()
        name, year = Token(choice(self._names)), Token(str(self._random.randrange(1900, 2030)))
        cited = [name, *choice([[], [Token("et"), Token("al.")]]), *_between("()", [year])]
        initial = Token(f"{choice(self._names)[0]}.")
        return self._inserted(
            tokens, choice([place, _between("()", place), cited, [initial, name]])
        )

    def _with_abbreviation(self, tokens: Tokens) -> Tokens:
        """One of the corpus's own, with the word after it: Mr. Li, 3. Oktober"""
        if not self._abbreviations:
            return tokens
        short, (word, _, tag) = self._random.choice(self._abbreviations)
        if short[:-1].isdecimal():
            short = f"{self._random.randrange(1, 32)}."
        elif tag == "PROPN":
            word = self._random.choice(self._names)
        pair = [Token(short), Token(word)]
        opens = short[0].isupper() and self._random.random() < 0.3
        return [*pair, *tokens[1:]] if opens and tokens[0].space else self._inserted(tokens, pair)

    def _with_clitic(self, tokens: Tokens) -> Tokens:
        """A pronoun that the corpus joins to a verb by a hyphen, as in dit-il."""
        verbs = [k for k, token in enumerate(tokens[:-1]) if token.tag in ("VERB", "AUX")]
        if not verbs:
            return tokens
        k, clitic = self._random.choice(verbs), self._random.choice(self._clitics)
        pair = [tokens[k]._replace(space=""), clitic._replace(space=tokens[k].space)]
        return [*tokens[:k], *pair, *tokens[k + 1 :]]

    def _with_dash(self, tokens: Tokens) -> Tokens:
        """A dash or an ellipsis within the sentence, in place of a comma."""
        for k, token in enumerate(tokens[1:-1], 1):
            if token.text == "," and tokens[k + 1].text.islower():
                mark = self._random.choice([Token("—", ""), Token("--", ""), Token("...")])
                return [*tokens[:k], mark, *tokens[k + 1 :]]
        return tokens

    def _tokenised(self, tokens: Tokens) -> Tokens:
        if any(is_unspaced(token.text) for token in tokens):
            return tokens
        return [token._replace(space=" ") for token in tokens]

    def _in_lower_case(self, tokens: Tokens) -> Tokens:
        return [token._replace(text=token.text.lower()) for token in tokens]

    def _with_footnote(self, tokens: Tokens) -> Tokens:
        """It closed in 1931.[4][5]"""
        commas = [k for k, token in enumerate(tokens) if token.text == ","]
        place = self._random.choice([*commas[:1], len(tokens) - 1, len(tokens) - 1])
        numbers = self._random.sample(range(1, 99), self._random.choice([1, 1, 2]))
        notes = [Token(text, "") for number in numbers for text in ("[", str(number), "]")]
        notes[-1] = Token("]", tokens[place].space)
        return [*tokens[:place], tokens[place]._replace(space=""), *notes, *tokens[place + 1 :]]

    def _with_ellipsis(self, tokens: Tokens) -> Tokens:
        if tokens[-1].text != "." or not tokens[0].text[0].isupper():
            return tokens
        return [*tokens[:-1], Token(self._random.choice(["...", "...", "…"]))]

    def _quoted(self, tokens: Tokens) -> Tokens:
        """A sentence in quotes, which is whole: the next is another."""
        if tokens[-1].text == "。":
            return _between(self._random.choice(_WIDE_QUOTES), tokens)
        stop = Token(self._random.choice([tokens[-1].text, tokens[-1].text, "?", "!"]))
        return _between(self._random.choice([*_QUOTES, "()"]), [*tokens[:-1], stop])

    def _as_dialogue(self, tokens: Tokens) -> Tokens:
        """A question in quotes, and then who asked it: "Is that your boat?" Mara asked."""
        if not self._speech_verbs or tokens[-1].text != ".":
            return tokens
        choice = self._random.choice
        speaker = choice(choice([self._names, self._names, self._names, self._pronouns]))
        clause = [speaker, choice(self._speech_verbs)]
        first, last = clause if self._random.random() < 0.8 else clause[::-1]
        said = _between(choice(_QUOTES), [*tokens[:-1], Token(choice("??!,"))])
        commas = [k for k, token in enumerate(tokens) if token.text == ","]
        rest = tokens[commas[-1] :] if commas else tokens[-1:]  # Mara asked, turning away.
        return [*said, Token(first), Token(last, ""), *rest]

    def _inserted(self, tokens: Tokens, more: Tokens) -> Tokens:
        places = [k for k, token in enumerate(tokens[:-2], 1) if token.space]
        place = self._random.choice(places) if places else 0
        return [*tokens[:place], *more, *tokens[place:]] if place else tokens


def in_cipher(paragraph: Paragraph, random: Random) -> Paragraph:
    """The paragraph with its letters swapped, as if in an unknown language of the same script.

    There, spaces are all that a reader can go by. So no word holds one, and none ends between two
    letters.
    """
    text, (words, starts) = paragraph
    if is_unspaced(text):
        return paragraph
    letters = sorted({letter for letter in text if letter.isalpha() and not letter.isupper()})
    swaps = dict(zip(letters, random.sample(letters, len(letters)), strict=True))
    parts: list[tuple[int, int]] = []
    for start, end in words:
        for part in text[start:end].split(" "):
            goes_on = parts and parts[-1][1] == start and text[start - 1 : start + 1].isalpha()
            parts.append((parts.pop()[0] if goes_on else start, start + len(part)))
            start += len(part) + 1
    return Paragraph("".join(swaps.get(each, each) for each in text), Segments(parts, starts))


def _between(marks: str, tokens: Tokens) -> Tokens:
    return [Token(marks[0], ""), *tokens[:-1], tokens[-1]._replace(space=""), Token(marks[1])]


def _abbreviations(row: Row) -> list[tuple[str, Token]]:
    """Each word that ends in a stop, with the next word."""
    return [
        (short.text, word)
        for short, word in pairwise(tokens_of(row))
        if short.text.endswith(".") and short.text[0].isalnum() and word.text.isalpha()
    ]


def _speech_verbs(row: Row) -> list[str]:
    """The verbs that take a clause, and whose subject is a name or a noun: Mara `said` that…"""
    heads = row.fields.get(HEADS, ())
    with_clause = {word.head for word in heads if word.relation in ("ccomp", "parataxis")}
    named = {w.head for w in heads if w.relation == "nsubj" and w.tag in ("PROPN", "NOUN")}
    verbs = sorted(k for k in with_clause & named if k >= 0 and heads[k].tag == "VERB")
    return [row.fields[TOKENS][k].lower() for k in verbs]

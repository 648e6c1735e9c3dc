"""The formats with a word on each line: CoNLL-U, CoNLL-2012, and those that are only recognised."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from lt_plugin.files.errors import InputError
from lt_plugin.files.row import TEXT, TOKENS, PlainText, Row
from lt_plugin.files.sources.lines import Line
from lt_plugin.trees.brackets import escape, unescape

_CONLLU_WORD = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){5}\t(\d+|_)(\t[^\t]+){3}\s*$")
_CONLLU_COMMENT = re.compile(r"# *(newdoc|newpar|sent_id *=|global\.\w+ *=|meta::)")
_CONLL2012_WORD = re.compile(r"\S+\s+\d+\s+\d+\s+(\S+)\s+(\S+)\s+((?:\([^\s(*]+)*\*\)*)(\s|$)")
_CONLL2012_START = re.compile(r"# ?begin document")
_REFUSED = {
    "NEGRA's export format, whose trees can be discontinuous": r"#(BOS \d|FORMAT \d|BOT [A-Z])",
    "TIGER-XML or Alpino XML, whose trees can be discontinuous": r"\s*<(alpino_ds|corpus |graph )",
}
_CONVERT = "convert it to bracketed trees, such as with treetools or disco-dop"


def conll_format(file: str, sample: Sequence[Line]) -> str | None:
    """`conllu`, `conll2012` or `None`. A format that is known but not read is refused by name."""
    for name, start in _REFUSED.items():
        if found := [line for line in sample if re.match(start, line.text)]:
            raise InputError(file, found[0].number, f"this is {name}; {_CONVERT}")
    words = [line.text for line in sample if not line.text.startswith("#")]
    if 2 * sum(bool(_CONLL2012_WORD.match(text)) for text in words) > len(words):
        return "conll2012"
    if _CONLL2012_START.match(sample[0].text):
        cause = "this is a CoNLL-2012 file without the column of parses, which is its sixth"
        raise InputError(file, sample[0].number, cause)
    if 2 * sum(bool(_CONLLU_WORD.match(text)) for text in words) > len(words):
        return "conllu"
    return "conllu" if _CONLLU_COMMENT.match(sample[0].text) else None


def conllu_rows(
    file: str, lines: Iterable[Line], max_bytes: int, removed: Counter[str]
) -> Iterator[Row]:
    """Each sentence's words. A multiword token, such as `del`, gives its words, `de` and `el`."""
    for sentence in _sentences(lines, max_bytes):
        tokens: list[str] = []
        for number, text, error in sentence:
            cells = text.rstrip("\r\n").split("\t")
            if not error and (len(cells) < 2 or not cells[1].strip()):
                error = "a word of CoNLL-U needs its number and its form, with a tab between"
            if not error and re.fullmatch(r"\d+[-.]\d+", cells[0]):
                removed["empty nodes" if "." in cells[0] else "lines of multiword tokens"] += 1
            elif not error and cells[0] == str(len(tokens) + 1):
                tokens.append(cells[1])
            else:
                cause = f"word {len(tokens) + 1} is due here, or a blank line to end the sentence"
                yield Row(file, number, PlainText({TEXT: text}), error or cause)
                break
        else:
            words = list(map(unescape, tokens))
            fields = PlainText({TEXT: " ".join(words), TOKENS: words})
            yield Row(file, sentence[0].number, fields, None if words else "there is no word")


def conll2012_trees(lines: Iterable[Line], max_bytes: int) -> Iterator[Line]:
    """Each sentence's tree as text: the column of parses, with a tag and word for each `*`."""
    for sentence in _sentences(lines, max_bytes):
        parts = []
        for number, text, error in sentence:
            if error or not (cells := _CONLL2012_WORD.match(text)):
                cause = "the sixth column of CoNLL-2012 holds a part of a parse, such as (NP*"
                yield Line(number, text, error or cause)
                break
            parts.append(cells[3].replace("*", f" ({escape(cells[2])} {escape(cells[1])} )"))
        else:
            yield Line(sentence[0].number, " ".join(parts))


def _sentences(lines: Iterable[Line], max_bytes: int) -> Iterator[list[Line]]:
    """The lines between blank lines or comments. A sentence over the limit is never held."""
    sentence: list[Line] = []
    size = 0
    for line in lines:
        if line.is_blank or line.text.startswith("#"):
            yield from [sentence] if sentence else []
            sentence, size = [], 0
        elif size <= max_bytes:
            sentence.append(line)
            if (size := size + len(line.text)) > max_bytes:
                cause = f"the sentence is longer than max_line_bytes, {max_bytes}"
                sentence = [Line(sentence[0].number, "", cause)]
    yield from [sentence] if sentence else []

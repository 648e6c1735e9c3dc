"""Reads CoNLL-U and CoNLL-2012, and refuses by name the formats that it only recognises."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from lt_plugin.errors import InputError
from lt_plugin.files.row import HEADS, TAGS, TEXT, TOKENS, WRITTEN, PlainText, Row
from lt_plugin.files.sources.lines import Line
from lt_plugin.trees import Span, Tree
from lt_plugin.trees.brackets import escape, unescape
from lt_plugin.trees.dependencies import Dependent, phrase_tree
from lt_plugin.trees.written import Written

_CONLLU_WORD = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){5}\t(\d+|_)(\t[^\t]+){3}\s*$")
_CONLLU_COMMENT = re.compile(r"# *(newdoc|newpar|sent_id *=|global\.\w+ *=|meta::)")
_COLUMNS_COMMENT = re.compile(r"# *global\.columns *=(.*)")
_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_CONLL2009_WORD = re.compile(r"\d+(\s+\S+){7}\s+(\d+|_)\s+(\d+|_)(\s+\S+){2}\s+[Y_](\s|$)")
_CONLL2012_WORD = re.compile(r"\S+\s+\d+\s+\d+\s+(\S+)\s+(\S+)\s+((?:\([^\s(*]+)*\*\)*)(\s|$)")
_CONLL2012_START = re.compile(r"# ?begin document")
_NO_SPACE = "SpaceAfter=No"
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
    if any(_COLUMNS_COMMENT.match(line.text) for line in sample):
        return "conllu"
    words = [line.text for line in sample if not line.text.startswith("#")]
    if 2 * sum(bool(_CONLL2009_WORD.match(text)) for text in words) > len(words):
        cause = "this is CoNLL-2009, which cannot be read; convert it to CoNLL-U"
        raise InputError(file, sample[0].number, cause)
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
    """Each sentence's words, with their tags and heads if it has them.

    A multiword token, such as `del`, gives its words, `de` and `el`.
    """
    for sentence in _sentences(_in_usual_columns(file, lines), max_bytes):
        words: list[list[str]] = []
        joined: dict[range, str] = {}
        unspaced: set[int] = set()
        for number, text, error in sentence:
            cells = [cell.strip("\r\n ") for cell in text.split("\t")]
            if not error and (len(cells) < 2 or not cells[1].strip()):
                error = "a word of CoNLL-U needs its number and its form, with a tab between"
            if not error and (found := re.fullmatch(r"(\d+)([-.])(\d+)", cells[0])):
                removed["empty nodes" if found[2] == "." else "lines of multiword tokens"] += 1
                if found[2] == "-":
                    joined[range(int(found[1]) - 1, int(found[3]))] = unescape(cells[1])
                    if _NO_SPACE in cells[-1]:
                        unspaced.add(int(found[3]) - 1)
            elif not error and cells[0] == str(len(words) + 1):
                if _NO_SPACE in cells[-1]:
                    unspaced.add(len(words))
                words.append(cells + ["_"] * (8 - len(cells)))
            else:
                cause = f"word {len(words) + 1} is due here, or a blank line to end the sentence"
                yield Row(file, number, PlainText({TEXT: text}), error or cause)
                break
        else:
            problem = None if words else "there is no word"
            yield Row(file, sentence[0].number, _conllu_fields(words, joined, unspaced), problem)


def _in_usual_columns(file: str, lines: Iterable[Line]) -> Iterator[Line]:
    """Rewrites the words of CoNLL-U Plus, which names its own columns, in CoNLL-U's ten."""
    names = None
    for line in lines:
        if found := _COLUMNS_COMMENT.match(line.text):
            names = found[1].split()
            if "ID" not in names or "FORM" not in names:
                raise InputError(file, line.number, "global.columns needs both ID and FORM")
        elif names and not line.error and not line.is_blank:
            cells = line.text.rstrip("\n").split("\t")
            row = dict(zip(names, cells, strict=False))
            # A line that starts with # is a word, and no comment, if it has a number and all cells.
            if len(cells) == len(names) and not row["ID"].startswith("#"):
                line = line._replace(text="\t".join(row.get(name, "_") for name in _COLUMNS))
            elif not line.text.startswith("#"):
                cause = f"the word has {len(cells)} cells, and global.columns names {len(names)}"
                line = line._replace(error=cause)
        yield line


def _conllu_fields(
    words: list[list[str]], joined: dict[range, str], unspaced: set[int]
) -> PlainText:
    forms = [unescape(cells[1]) for cells in words]
    tags = [next((tag for tag in cells[3:5] if tag not in ("_", "")), None) for cells in words]
    fields = PlainText({TEXT: " ".join(forms), TOKENS: forms, TAGS: tags})
    fields[WRITTEN] = _written(forms, joined, unspaced)
    if all(cells[6].isdecimal() for cells in words):
        pairs = zip(tags, words, strict=True)
        fields[HEADS] = [Dependent(tag or "_", int(c[6]) - 1, c[7].lower()) for tag, c in pairs]
    return fields


def _written(words: list[str], joined: dict[range, str], unspaced: set[int]) -> Written:
    """The sentence's text. Words that do not spell their contraction each have all of it."""
    contractions = {places.start: (places.stop, form) for places, form in joined.items() if places}
    text = ""
    offsets: list[Span] = []
    while (first := len(offsets)) < len(words):
        stop, form = contractions.get(first, (first + 1, words[first]))
        parts = words[first:stop]
        if "".join(parts) == form:
            offsets += pairwise(accumulate(map(len, parts), initial=len(text)))
        else:
            offsets += [(len(text), len(text) + len(form))] * len(parts)
        text += form if stop - 1 in unspaced else f"{form} "
    return Written(text.removesuffix(" "), words, offsets)


def conllu_tree(row: Row, as_written: bool = False) -> Tree:
    """The phrases of a row that has `HEADS`.

    With `as_written`, a contraction is one token unless its words spell it. So French `du` stays
    whole, and English `didn't` is `did` and `n't`.
    """
    tokens, token_of = row.fields[TOKENS], None
    if as_written:
        written = row.fields[WRITTEN]
        places = {span: k for k, span in enumerate(dict.fromkeys(written.offsets))}
        tokens = [written[start:end] for start, end in places]
        token_of = [places[span] for span in written.offsets]
    try:
        return phrase_tree(tokens, row.fields[HEADS], token_of)
    except ValueError as error:
        raise row.error(str(error)) from error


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
            if sentence:
                yield sentence
            sentence, size = [], 0
        elif size <= max_bytes:
            sentence.append(line)
            if (size := size + len(line.text)) > max_bytes:
                cause = f"the sentence is longer than max_line_bytes, {max_bytes}"
                sentence = [Line(sentence[0].number, "", cause)]
    if sentence:
        yield sentence

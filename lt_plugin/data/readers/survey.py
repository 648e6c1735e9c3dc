"""Counts the labels that were read, and refuses rows that are no data, such as totals."""

import logging
import math
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterable

from lt_plugin.errors import InputError
from lt_plugin.files.formats.columns import USUAL_KEYS
from lt_plugin.files.formats.numbers import readings
from lt_plugin.files.row import column_key
from lt_plugin.text.sentence import Example

logger = logging.getLogger(__name__)

_MOST_LISTED = 12
_ROWS_TO_BE_SURE = 10
_MISSING = re.compile(r"#?n[/.]?a\.?|<na>|na[nt]|null|none|undefined|\\n|[-–—?.]+|#[\w/]+[!?]")
_TOTAL = re.compile(
    r"(grand|sub)?(totals?|totale|totaal|sum|summe|mean|average|avg|median|gesamt|итого|合计|合計)"
)
_NOTE = re.compile(r"(sources?|notes?|quelle|fuente|exported|generated|updated)\b.*:|[*†©][^*]*$")


class Survey:
    """Counts the classes or the scores of one source's rows.

    # Parameters

    own_classes :
        Whether the classes are whichever the file has, so that any stray value becomes one.
    """

    def __init__(self, own_classes: bool) -> None:
        self._own_classes = own_classes
        self._classes: Counter[str] = Counter()
        self._names: dict[str, str] = {}  # Labels that differ only in case are one class.
        self._first: dict[str, Example] = {}  # Of each class.
        self._scores: list[float] = []
        self._last: deque[Example] = deque(maxlen=3)
        self._totals: list[Example] = []

    def add(self, example: Example, label: object) -> None:
        if isinstance(label, str):
            name = self._names.setdefault(label.casefold(), label)
            self._classes[name] += 1
            self._first.setdefault(name, example)
        elif isinstance(label, float):
            self._scores.append(label)
        else:
            return
        self._last.append(example)
        if len(example.sentences[0].tokens) <= 4:
            text = "".join(example.sentences[0].words)
            if _TOTAL.fullmatch(column_key(text)):
                self._totals.append(example)

    def summary(self) -> str:
        if self._scores:
            return f"scores from {min(self._scores):,.7g} to {max(self._scores):,.7g}"
        counts = (f"{name} ({rows:,})" for name, rows in self._classes.most_common())
        return f"{len(self._classes):,} classes: {listed(counts)}" if self._classes else ""

    def check(self, source: str) -> None:
        """Refuses what is surely no class or no row, and warns of what may be either."""
        rows = self._classes.total()
        if self._own_classes and rows >= 20 and len(self._classes) > 0.8 * rows:
            raise InputError(
                source,
                None,
                f"{rows:,} rows have {self.summary()}. With nearly all different, this is hardly "
                "the label: name the right column in `columns`, or predict numbers with the config "
                "`regression`. If these are the classes, list them in `labels`",
            )
        missing = self._missing_values() if self._own_classes else []
        _refuse(
            [self._first[name] for name in missing],
            f"these classes may stand for a missing value: {listed(missing)}. To leave their rows "
            'out, map each to "-" in `label_map`; to confirm them, list all classes in `labels`',
        )
        notes = [e for e in self._last if _NOTE.match(" ".join(e.sentences[0].words).casefold())]
        lone = [self._first[name] for name, rows in self._classes.items() if rows == 1]
        apart = {id(each) for each in (self._last if self._scores else lone)}
        if self._scores or self._own_classes:
            sure = [each for each in (*self._totals, *notes) if id(each) in apart]
            _refuse(sure, "this looks like a total or a footnote; remove it")
        if len(self._scores) > _ROWS_TO_BE_SURE and self._ends_in_a_sum():
            _refuse([self._last[-1]], "this score is the total of those above it; remove it")
        if self._ends_far_above():
            cause = "this score is far above all others. If it is a total, remove it"
            _refuse([self._last[-1]], f"{cause}; if not, move its row up")
        totals = [*self._totals, *notes, *([self._last[-1]] if self._ends_in_a_sum() else [])]
        _warn(totals, "this looks like a total or a footnote; if it is, remove it")
        if not self._own_classes:
            return
        for report, names in ((_refuse, self._sure_slips()), (_warn, self._lone_classes())):
            slips = [name for name in names if name not in missing]
            report(
                [self._first[name] for name in slips],
                f"these classes look like slips: {listed(slips)}. Remove a second header, a total "
                "or a footnote, map a misspelling in `label_map`, or list all classes in `labels`",
            )

    def _missing_values(self) -> list[str]:
        """The classes that are spelled as missing values.

        A - or -1 with its opposite is a class. So is `none` among words, but for Python's `None`.
        """
        classes = self._classes
        missing = [n for n in classes if _MISSING.fullmatch(n.casefold())]
        missing = [name for name in missing if name != "-" or "+" not in classes]
        if not any(map(readings, classes)):
            missing = [name for name in missing if name not in ("none", "NONE")]
        is_scale = "-2" in classes or ("2" not in classes and {"1", "+1"} & classes.keys())
        if "-1" in classes and not is_scale:
            missing.append("-1")
        return missing

    def _sure_slips(self) -> list[str]:
        """The classes of second headers, and respellings of commoner classes."""
        commonest = {_bare(name): name for name, _ in reversed(self._classes.most_common())}
        return [
            name
            for name in self._classes
            if commonest[_bare(name)] != name
            or {column_key(name), _text_key(self._first[name])} <= USUAL_KEYS
        ]

    def _lone_classes(self) -> list[str]:
        """The classes of one row, if the others are common, or if only that one is a number."""
        classes = self._classes
        numbers = {name for name in classes if readings(name)}
        is_rare = classes.total() >= 10 * len(classes)
        return [
            name
            for name, rows in classes.items()
            if rows == 1 and (is_rare or (len(classes) > 2 and numbers == {name}))
        ]

    def _ends_in_a_sum(self) -> bool:
        if len(self._scores) < 4:
            return False
        *above, last = self._scores
        return last > max(above) and math.isclose(last, sum(above), rel_tol=1e-3)

    def _ends_far_above(self) -> bool:
        """Whether the last score is far beyond the range of those above it."""
        if len(self._scores) <= _ROWS_TO_BE_SURE:
            return False
        *above, last = self._scores
        low, high = min(above), max(above)
        return last > high + 10 * (high - low) > high


def listed(items: Iterable[str]) -> str:
    """The first dozen items, and how many more there are."""
    every = list(items)
    more = len(every) - _MOST_LISTED
    shown = ", ".join(every[:_MOST_LISTED])
    return f"{shown} and {more:,} more" if more > 0 else shown


def _bare(name: str) -> str:
    """A class without what a typist may add to it: full-width letters, a stop or quotes."""
    return unicodedata.normalize("NFKC", name).casefold().strip(".,;!*\"'") or name


def _text_key(example: Example) -> str:
    return column_key("".join(example.sentences[0].words))


def _refuse(examples: list[Example], cause: str) -> None:
    if examples:
        raise InputError(examples[0].file, examples[0].line, cause)


def _warn(examples: list[Example], message: str) -> None:
    """One warning, which names the first row's file and line, and the other rows' lines."""
    if examples:
        first, *rest = {example.location: example for example in examples}.values()
        lines = (f"line {e.line}" if e.file == first.file else e.location for e in rest)
        also = f" (also {listed(lines)})" if rest else ""
        logger.warning("%s%s: %s", first.location, also, message)

"""A model's parts as JSON: each one's class, and the arguments that construct it.

A part keeps each argument as an attribute of the same name. Only classes of `lt_plugin.nn` and
`lt_plugin.pipeline` are described or built, so a description can run no other code.
"""

import inspect
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import torch

from lt_plugin.errors import NotExportableError

CLASS, PATH, WORDS = "$class", "$path", "$vocabulary"
Counterpart = Callable[[Any], Any]

_OURS = ("lt_plugin.nn.", "lt_plugin.pipeline.", "lt_plugin.files.row.", "lt_plugin.files.columns.")


@runtime_checkable
class HasFiles(Protocol):
    """A part that needs files of its own, such as a tokenizer's."""

    def export_files(self, folder: Path) -> dict[str, Any]:
        """Writes them in `folder`, and gives the arguments that name them, as `Path`s."""
        ...


class Describer:
    """Describes parts. Arguments called `vocabulary` are gathered in `vocabularies`.

    # Parameters

    folder :
        Where parts write their own files.
    counterpart :
        For a part that is not ours, gives one of ours with the same weights, or else `None`.
    """

    def __init__(self, folder: Path, counterpart: Counterpart | None = None) -> None:
        self._folder, self._counterpart = folder, counterpart
        self.vocabularies: dict[str, Any] = {}

    def describe(self, value: Any, place: str) -> Any:
        """`place` is the value's dotted path, as overrides give it."""
        if value is None or isinstance(value, (bool, int, float, str)):
            return value
        if isinstance(value, Path):
            return {PATH: value.relative_to(self._folder).as_posix()}
        if isinstance(value, torch.nn.Dropout):
            return value.p
        if cls := _our_class(value):
            return self._part(value, cls, place)
        if isinstance(value, Mapping):
            return {key: self.describe(each, f"{place}.{key}") for key, each in value.items()}
        if isinstance(value, (list, tuple, set, frozenset, torch.nn.ModuleList)):
            items = sorted(value) if isinstance(value, (set, frozenset)) else value
            return [self.describe(each, f"{place}.{k}") for k, each in enumerate(items)]
        if self._counterpart and (ours := self._counterpart(value)) is not None:
            return self.describe(ours, place)
        raise NotExportableError(f"{place}: a {type(value).__name__} does not run without AllenNLP")

    def _part(self, part: Any, cls: type, place: str) -> dict[str, Any]:
        own = part.export_files(self._folder / place) if isinstance(part, HasFiles) else {}
        described = {CLASS: f"{cls.__module__}.{cls.__name__}"}
        for name in list(constructor_parameters(cls))[1:]:
            value = own[name] if name in own else getattr(part, name)
            if name == "backend" and value != "portable":
                value = "auto"  # The next machine may lack the kernel that this one insisted on.
            described[name] = self.describe(value, f"{place}.{name}")
            if name == "vocabulary":
                self.vocabularies[place] = described[name]
                described[name] = {WORDS: place}  # type: ignore[assignment]
        return described


def build(described: Any, folder: Path, vocabularies: Mapping[str, Any]) -> Any:
    """The value that `Describer.describe` described. Its weights are yet to be loaded."""
    if isinstance(described, list):
        return [build(each, folder, vocabularies) for each in described]
    if not isinstance(described, dict):
        return described
    if WORDS in described:
        return vocabularies[described[WORDS]]
    if PATH in described:
        return inside(folder, described[PATH])
    built = {key: build(each, folder, vocabularies) for key, each in described.items()}
    return _named_class(built.pop(CLASS))(**built) if CLASS in built else built


def inside(folder: Path, name: str) -> Path:
    """The path of a file that a folder names as its own."""
    if Path(name).anchor or ".." in Path(name).parts:
        raise ValueError(f"{name} is outside the folder")
    return folder / name


def constructor_parameters(cls: type) -> dict[str, inspect.Parameter]:
    """The parameters of `__init__`, with `**kwargs` spelled out from the base classes."""
    if issubclass(cls, tuple):
        return dict(inspect.signature(cls.__new__).parameters)
    found: dict[str, inspect.Parameter] = {}
    inherited = False
    for constructor in filter(None, (vars(base).get("__init__") for base in cls.__mro__)):
        parameters = inspect.signature(constructor, eval_str=True).parameters.values()
        for p in (p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)):
            found.setdefault(p.name, p.replace(kind=p.KEYWORD_ONLY) if inherited else p)
        if all(p.kind != p.VAR_KEYWORD for p in parameters):
            break
        inherited = True
    return found


def _is_ours(name: str) -> bool:
    return name.startswith(_OURS) and "._" not in name


def _our_class(value: Any) -> type | None:
    """The value's class or, for a registered component of ours, the plain class that it extends."""
    if not type(value).__module__.startswith("lt_plugin."):
        return None
    return next((c for c in type(value).__mro__ if _is_ours(f"{c.__module__}.{c.__name__}")), None)


def _named_class(name: str) -> type:
    module, _, attribute = name.rpartition(".")
    cls = getattr(import_module(module), attribute, None) if _is_ours(name) else None
    if not isinstance(cls, type) or not _is_ours(f"{cls.__module__}.{cls.__name__}"):
        raise ValueError(f"{name} is no part of a model that this lt_plugin has")
    return cls

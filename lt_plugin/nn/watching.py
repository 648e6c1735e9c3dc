"""Seeing what an encoder makes of its input, from outside the model that calls it."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable)
Watcher = Callable[[Any, Callable[..., Any]], Any]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """In this thread alone, `watcher(encoder, call)` stands in for each call of `parse`.

    `call` makes that call, and takes more keyword arguments for it.
    """
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def watched(method: Method) -> Method:
    """Marks an encoder's `parse`. Hosts call it as well as `forward`, so hooks would miss it."""

    @functools.wraps(method)
    def call(encoder: object, *args: object, **options: object) -> Any:
        if watcher := _watcher.get():
            return watcher(encoder, functools.partial(method, encoder, *args, **options))
        return method(encoder, *args, **options)

    return cast(Method, call)

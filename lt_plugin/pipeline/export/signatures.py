"""The arguments that construct an object."""

import inspect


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

"""The command line. Commands parse arguments and print; the work is done in the other layers."""

import pkgutil
from importlib import import_module

from lt_plugin.commands.command import Command


def all_commands() -> list[type[Command]]:
    """The `Command` classes of this folder's modules."""
    names = (found.name for found in pkgutil.iter_modules(__path__) if not found.ispkg)
    modules = [import_module(f"{__name__}.{name}") for name in names]
    return [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type) and value.__module__ == module.__name__
        if issubclass(value, Command) and "name" in vars(value)
    ]

"""Every public module, class, method and function of the releases is where it was."""

from importlib import import_module
from operator import attrgetter

import pytest

import lt_plugin
from tests.runs import FIXTURES

RELEASED = [
    line.split()
    for release in ("0.1.0-extra", "0.2.0")
    for line in (FIXTURES / release / "names.txt").read_text().splitlines()
]


@pytest.mark.parametrize("line", RELEASED, ids=lambda line: line[0])
def test_released_names_import(line):
    path, *names = line
    module = import_module(path)
    for name in names:
        attrgetter(name)(module)


def test_an_old_path_is_the_new_module():
    assert lt_plugin.data.nli is lt_plugin.data.readers.nli
    assert lt_plugin.data.nli.__name__ == "lt_plugin.data.readers.nli"

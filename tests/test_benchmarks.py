"""The benchmarks reach into the package's private parts, so they must follow its changes."""

import importlib
import pkgutil

import pytest

import benchmarks
from benchmarks import python_api
from benchmarks.untrained import write_untrained
from lt_plugin.text.words import _split

# Those for a GPU need Triton, and have tests of their own.
NAMES = [name for _, name, _ in pkgutil.iter_modules(benchmarks.__path__) if "gpu" not in name]


@pytest.mark.parametrize("name", NAMES)
def test_a_benchmark_imports_and_says_what_it_does(name):
    assert importlib.import_module(f"benchmarks.{name}").__doc__


def test_each_run_of_encode_tokenises_afresh(tmp_path):
    folder = write_untrained(tmp_path / "model", "bssr_snli", ["dogs", "bark"])
    assert len(python_api.measure(folder, ["Dogs bark", "Cats never bark"])) == 3
    assert _split.cache_info().misses == 4

import tarfile

import pytest

from tests.runs import FIXTURES


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """A tiny exported span parser, with labels and tags."""
    folder = tmp_path_factory.mktemp("labelled")
    with tarfile.open(FIXTURES / "0.3.0/stored.tar.gz") as archive:
        members = [each for each in archive if each.name.startswith("exports/span_parser/")]
        archive.extractall(folder, members, filter="data")
    return folder / "exports/span_parser"

from pathlib import Path
from types import SimpleNamespace

import pytest

from lt_plugin.study import job, worker
from tests.runs import isolated


class _Worker:
    """Stands in for a worker's process, and has finished by the time that it is made."""

    def __init__(self, command, **_):
        with isolated():
            worker.carry_out(Path(command[3]))

    poll = kill = __enter__ = __exit__ = lambda *_: 0


@pytest.fixture
def workers_in_this_process(monkeypatch):
    """Saves the seconds that each worker takes to start."""
    monkeypatch.setattr(job, "subprocess", SimpleNamespace(Popen=_Worker, PIPE=None))

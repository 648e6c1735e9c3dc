"""Inputs that once went wrong under default settings, each with its right result."""

from tests.runs import FIXTURES

TEXT, STIMULI = (FIXTURES / "defaults" / name for name in ("text", "stimuli"))

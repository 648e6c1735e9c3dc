"""Latent tree learning for AllenNLP.

Importing this package registers every component. Without AllenNLP, `lt_plugin.nn` and
`lt_plugin.trees` still work.
"""

import sys
from importlib import import_module
from importlib.util import find_spec

from lt_plugin import moves

__version__ = "0.1.0"

sys.meta_path.insert(0, moves.MovedModules())

if find_spec("allennlp") is not None:
    from lt_plugin import commands, compat, data, models, modules, training  # noqa: F401

    compat.apply()
    for _old_path in moves.MOVES:  # So that they are attributes of their packages, too.
        import_module(_old_path)

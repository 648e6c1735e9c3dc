"""Our `SettingError` is a `ConfigurationError` as soon as AllenNLP has been imported.

It cannot inherit from that, since it is raised without AllenNLP too.
"""

from allennlp.common.checks import ConfigurationError

from lt_plugin.errors import SettingError


def apply() -> None:
    SettingError.__bases__ = (ConfigurationError,)

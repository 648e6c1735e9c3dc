"""The error for a setting or request that cannot be met."""


class _Placeholder(Exception):
    """Gives way to AllenNLP's `ConfigurationError`. See `lt_plugin.bases`."""


class SettingError(_Placeholder):
    """The user's settings or input are at fault. With AllenNLP, it is a `ConfigurationError`."""

    def __init__(self, message: str) -> None:
        Exception.__init__(self, message)
        self.message = message

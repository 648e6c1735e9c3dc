"""The errors for a setting or request that cannot be met."""


class _Placeholder(Exception):
    """Gives way to AllenNLP's `ConfigurationError`, in `lt_plugin.compat.error_kinds`."""


class SettingError(_Placeholder):
    """The user's settings or input are at fault. With AllenNLP, it is a `ConfigurationError`."""

    def __init__(self, message: str) -> None:
        Exception.__init__(self, message)
        self.message = message


class NoTreesError(SettingError):
    """The model was asked for trees, and it builds none."""


class NotExportableError(SettingError):
    """A part of the model has no counterpart that runs without AllenNLP."""

    def __init__(self, part: str) -> None:
        super().__init__(f"cannot export {part}")
        self.part = part

    def __reduce__(self) -> tuple:
        return type(self), (self.part,)

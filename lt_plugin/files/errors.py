"""The error for bad input."""

from lt_plugin.errors import SettingError


class InputError(SettingError):
    """Something is wrong with a user's file. The message names the file, the line and the cause."""

    def __init__(self, file: str, line: int | None, cause: str) -> None:
        super().__init__(f"{location(file, line)}: {cause}")
        self.file, self.line, self.cause = file, line, cause

    def __reduce__(self) -> tuple:
        return type(self), (self.file, self.line, self.cause)


def location(file: str, line: int | None) -> str:
    return file if line is None else f"{file}, line {line}"

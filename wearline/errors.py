"""The errors that a user can act on. Each message names the thing, the cause and what to do."""


class WearlineError(Exception):
    """Base of every error that is shown as a message, with no traceback."""


class UsageError(WearlineError):
    """A command or `wearline.toml` asks for something that cannot be done."""


class BadFileError(WearlineError):
    """A file cannot be read as it is. Only its bytes, its facts or the settings can mend that."""

    def __init__(self, file: str, cause: str) -> None:
        super().__init__(file, cause)
        self.file = file
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}"


class StoreError(WearlineError):
    """The store or the way to it failed. It is never held against a file."""


class RegistryError(WearlineError):
    """A model version is missing, damaged or not fit to serve."""

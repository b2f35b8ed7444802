"""The one exception that users are meant to read."""


class SnowError(ValueError):
    """Bad input or a failed check. Commands print its message without a traceback."""

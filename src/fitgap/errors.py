"""The one exception that users' mistakes raise."""


class InputError(ValueError):
    """Bad input. The message names the cause and the fix; the command prints it and exits 2."""

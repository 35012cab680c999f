"""The one exception that users' mistakes raise."""

from collections.abc import Sequence


class InputError(ValueError):
    """Bad input. The message names the cause and the fix; the command prints it and exits 2."""


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"The {name} must be one of {', '.join(choices)}, not {value!r}.")

"""How a check says no."""


class Hint(Exception):
    """What went wrong with an answer, short of how to put it right."""


def expect(holds: object, hint: str) -> None:
    if not holds:
        raise Hint(hint)

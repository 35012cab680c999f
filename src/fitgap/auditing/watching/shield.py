"""Keep the audit's own work from being watched, and its own faults from reaching the script."""

from collections.abc import Callable
from threading import get_ident
from typing import Any

import torch


class Shield:
    def __init__(self) -> None:
        self.thread, self.busy = get_ident(), False
        self.trouble: str | None = None

    def __call__(self, listener: Callable[..., Any], *args: Any) -> Any:
        """What the listener returns, or None if it was not called or failed."""
        if self.busy or get_ident() != self.thread:
            return None
        self.busy = True
        try:
            with torch._C.DisableTorchFunction():
                return listener(*args)
        except Exception as error:
            self.trouble = self.trouble or f"{type(error).__name__}: {error}"
        finally:
            self.busy = False

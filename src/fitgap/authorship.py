"""Tell the user's own code from what is installed."""

import os
import sysconfig
from functools import cache
from pathlib import Path

_LIBRARIES = sysconfig.get_path("stdlib"), str(Path(__file__).parent) + os.sep, "<frozen"


@cache
def is_users(file: str) -> bool:
    return not (file.startswith(_LIBRARIES) or "-packages" in file or file == "<string>")

# mypy: ignore-errors
# %%
import subprocess
import sys
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path


def missing(name):
    found = find_spec(name)
    return found is None or found.origin is None  # a mere folder of that name has no origin


needed = ["matplotlib"] if missing("matplotlib") else []
if missing("fitgap"):
    wheels = sorted(Path.cwd().glob("fitgap-*.whl"))
    if not wheels:
        raise ModuleNotFoundError(
            "fitgap is not installed. It is not on PyPI, so do not install it by name. Ask your "
            "instructor for the file fitgap-*.whl, or make it with `pip wheel --no-deps .` in a "
            "checkout of fitgap. Put it beside this notebook (in Colab, upload it in the Files "
            "panel) and run this cell again."
        )
    needed.append(str(wheels[-1]))
if needed:
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *needed], check=True)
    invalidate_caches()

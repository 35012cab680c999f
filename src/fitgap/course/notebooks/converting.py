"""Make notebooks of the scripts in `sources`.

A cell starts at `# %%` or `# %% [markdown]`, and whatever precedes the first is dropped.
`# INCLUDE name.py` stands for that file's cells. The blank lab has a stub in place of each region
from `# SOLUTION` to `# END`.
"""

import json
import re
from importlib.resources import files
from typing import Any

_CELL = re.compile(r"^# %%( \[markdown\])?\n", re.MULTILINE)
_INCLUDE = re.compile(r"^# INCLUDE (\S+)\n", re.MULTILINE)
_SOLUTION = re.compile(r"^( *)# SOLUTION\n(.*?)^ *# END\n", re.MULTILINE | re.DOTALL)
_COMMENT = re.compile(r"^# ?", re.MULTILINE)
_CODE_STUB = r"\1raise NotImplementedError  # Replace this line with your code.\n"
_TEXT_STUB = "# *Replace this line with your answer.*\n"
_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


def notebook_files(student: bool) -> dict[str, bytes]:
    """Each notebook under its file name. A student gets no solution."""
    notebooks = {
        "practice.ipynb": _notebook("practice.py", solved=False),
        "lab.ipynb": _notebook("lab.py", solved=False),
    }
    if not student:
        notebooks["lab-solution.ipynb"] = _notebook("lab.py", solved=True)
    return notebooks


def _source(name: str) -> str:
    text = (files(__package__) / "sources" / name).read_text(encoding="utf-8")
    return _INCLUDE.sub(lambda line: _source(line[1]), text[text.index("# %%") :])


def _notebook(name: str, solved: bool) -> bytes:
    _, *parts = _CELL.split(_source(name))
    cells = [
        {"id": f"cell-{number}", **_cell(text, bool(markdown), solved)}
        for number, (markdown, text) in enumerate(zip(parts[::2], parts[1::2], strict=True))
    ]
    notebook = {"cells": cells, "metadata": _METADATA, "nbformat": 4, "nbformat_minor": 5}
    return f"{json.dumps(notebook, indent=1, ensure_ascii=False)}\n".encode()


def _cell(text: str, markdown: bool, solved: bool) -> dict[str, Any]:
    stub = _TEXT_STUB if markdown else _CODE_STUB
    text = _SOLUTION.sub(r"\2" if solved else stub, text)
    if markdown:
        text = _COMMENT.sub("", text)
    cell = {"metadata": {}, "source": text.strip().splitlines(keepends=True)}
    if markdown:
        return {"cell_type": "markdown", **cell}
    return {"cell_type": "code", "execution_count": None, "outputs": [], **cell}

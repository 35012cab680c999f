"""The course as files. Nothing here trains: pages show what `experiments/` measured."""

import json
from functools import partial
from pathlib import Path

import numpy as np
from markupsafe import Markup

from fitgap.course import plots
from fitgap.course.lessons import LESSONS, MEASURED
from fitgap.course.notebooks import notebook_files
from fitgap.course.notebooks.rubric import TASKS
from fitgap.errors import InputError
from fitgap.output import check_output_folder, write_files
from fitgap.report.templates import environment
from fitgap.wording import listed

INDEX, _INSTRUCTOR = "index.html", "instructor.html"
_SIGNATURE = '<meta name="generator" content="fitgap learn">'


def write_course(folder: Path, student: bool) -> list[str]:
    """Pages are renewed, but a notebook may hold someone's work. Returns those left as they are."""
    check_output_folder(folder, is_a_course, "is not the course. Choose another --out.")
    files = course_files(student)
    present = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    if answers := sorted(present & {_INSTRUCTOR, *notebook_files(False)} - {*files}):
        raise InputError(
            f"{folder} holds {listed(answers)}, which students should not get. Change --out."
        )
    kept = [name for name in files if name in present and name.endswith(".ipynb")]
    changed = [name for name in kept if (folder / name).read_bytes() != files[name]]
    write_files(folder, {name: content for name, content in files.items() if name not in kept})
    return changed


def is_a_course(folder: Path) -> bool:
    return (folder / INDEX).is_file() and _SIGNATURE.encode() in (folder / INDEX).read_bytes()


def course_files(student: bool) -> dict[str, bytes]:
    pages = environment("fitgap.course", "pages")
    pages.globals |= {
        "lessons": LESSONS,
        "signature": Markup(_SIGNATURE),
        "plots": plots,
        "axis": plots.Axis,
        "when": _when,
        "all": {
            each.name: json.loads((MEASURED / f"{each.name}.json").read_bytes()) for each in LESSONS
        },
    }
    pages.filters |= {
        "percent": "{:.0%}".format,
        "plain": partial(np.format_float_positional, trim="-"),
    }
    texts = {INDEX: pages.get_template("index.html.jinja").render(lesson=None, student=student)}
    for lesson in LESSONS:
        texts[lesson.file] = pages.get_template(f"{lesson.name}.html.jinja").render(lesson=lesson)
    if not student:
        texts[_INSTRUCTOR] = pages.get_template("instructor.html.jinja").render(
            lesson=None, tasks=TASKS
        )
    return {name: text.encode() for name, text in texts.items()} | notebook_files(student)


def _when(**wanted: object) -> Markup:
    """Marks an element to show only while each control has this value, or one in this list."""
    lists = {
        name: each if isinstance(each, list | range) else [each] for name, each in wanted.items()
    }
    terms = (f"{name}={'|'.join(map(str, values))}" for name, values in lists.items())
    return Markup('data-when="{}"').format(" ".join(terms))

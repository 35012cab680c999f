"""Write api.md from the signatures and docstrings of the public names."""

import dataclasses
import inspect
import re
from pathlib import Path

import fitgap
from fitgap import augment, linear, probes
from fitgap.integrations.callback import Watcher

PAGE = Path(__file__).with_name("api.md")
OPENING = """# API reference

Every public name, from its docstring. `fitgap COMMAND --help` lists the options of a command.
Bad input raises `fitgap.InputError`. Names that are not listed here may change."""
CALLBACKS = """## Callbacks

`StopAndDiagnose` is in `fitgap.integrations.lightning`, `.transformers` and `.keras`."""


def signature(function):
    found = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def described(value):
    """Its docstring, with the entries under Args and Raises as lists."""
    text = inspect.cleandoc(value.__doc__ or "")
    text = "" if text.startswith(f"{getattr(value, '__name__', '')}(") else text  # a dataclass's
    text = re.sub(r"\n {8}", " ", text)
    return re.sub(r"^ {4}([\w*, ]+): ", r"- `\1`: ", text, flags=re.M).replace(":\n- ", ":\n\n- ")


def members(kind):
    for name, member in inspect.getmembers(kind):
        function = getattr(member, "fget", member)
        is_ours = inspect.isfunction(function) and function.__module__.startswith("fitgap")
        if is_ours and (name[0] != "_" or name == "__call__"):
            shown = name + (signature(function) if function is member else "")
            summary = " ".join(described(function).split("\n\n")[0].split())
            yield f"- `{shown}`" + (f": {summary}" if summary else "")


def is_result(value):
    return dataclasses.is_dataclass(value) and not value.__module__.startswith("fitgap.augment")


def entry(name, value):
    parts = [f"### `{name}`"]
    if is_result(value):
        fields = (f"`{each.name}`" for each in dataclasses.fields(value) if each.name[0] != "_")
        parts += [described(value), f"Fields: {', '.join(fields)}."]
    elif value is fitgap.InputError:
        parts += [described(value)]
    else:
        parts += [f"`{name}{signature(value)}`", described(value)]
    if inspect.isclass(value) and not issubclass(value, augment.steps.Transform | Watcher):
        parts += ["\n".join(members(value))]
    return "\n\n".join(filter(None, parts))


def page():
    sections = [OPENING]
    for module in fitgap, augment, linear, probes:
        names = sorted(module.__all__, key=lambda name: (name[0].isupper(), name))
        sections += [f"## `{module.__name__}`", *(entry(n, getattr(module, n)) for n in names)]
    return "\n\n".join([*sections, CALLBACKS, entry("StopAndDiagnose", Watcher)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

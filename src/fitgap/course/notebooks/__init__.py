"""The practice notebook and the homework lab. Importing this imports no torch."""

from fitgap.course.notebooks.converting import notebook_files

__all__ = ["notebook_files"]

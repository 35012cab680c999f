"""Views of what `explain` found."""

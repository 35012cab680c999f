"""Views of what `attribute` found."""

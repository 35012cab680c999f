"""Views of diagnosed logs. They import no torch."""

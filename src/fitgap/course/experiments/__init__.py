"""A module per lesson, whose `measure()` runs fitgap for every curve and number on its page."""

"""Result records as sentences, terminal text, charts and a page."""

"""From a table to encoded rows and leak-proof splits."""

"""Tables as people save them, read into named columns of text, numbers and dates."""

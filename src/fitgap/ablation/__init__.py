"""`attribute`: switch the factors of any training on and off. No torch."""

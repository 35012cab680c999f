"""From the record of a training to an outcome for each code."""

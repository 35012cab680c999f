"""From torch's hooks to a record of what a training did."""

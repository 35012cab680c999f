"""The `fitgap` command. Commands import their work lazily, so that `--help` is instant."""

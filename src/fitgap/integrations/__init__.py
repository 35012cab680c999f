"""fitgap inside other libraries. Each module imports its own, and only that."""

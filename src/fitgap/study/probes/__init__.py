"""The probes of `explain`. Each asks the engine one question, after a fit."""

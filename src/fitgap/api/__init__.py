"""The front door: joins a study to its report and its run folder."""

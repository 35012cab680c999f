"""Running independent jobs side by side. No torch."""

"""Learn about a loader and its items without disturbing either."""

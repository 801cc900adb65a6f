"""Loading a config: merging presets, files and overrides, and then checking the result."""

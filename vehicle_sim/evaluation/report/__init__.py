"""The HTML report: its templates, and what they are filled with."""

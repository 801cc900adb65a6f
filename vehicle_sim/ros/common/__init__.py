"""Small helpers that every part of the node uses."""

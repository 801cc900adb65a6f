"""How well a run went."""

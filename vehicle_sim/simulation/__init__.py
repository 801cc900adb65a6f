"""The step that every interface shares, and what feeds and observes it."""

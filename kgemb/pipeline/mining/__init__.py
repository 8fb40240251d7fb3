"""Evidence from text that has no links."""

"""Knowledge-graph embedding, matrix completion and entity linking."""

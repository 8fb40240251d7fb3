"""Text in, counts out: words, dependency patterns and co-occurrence."""

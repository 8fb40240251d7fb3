"""The entity store: its files, names and priors, vectors, neighbours and completion."""

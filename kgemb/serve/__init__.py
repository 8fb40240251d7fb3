"""The HTTP service: a JSON API, the reconciliation API and the explorer, all read-only."""

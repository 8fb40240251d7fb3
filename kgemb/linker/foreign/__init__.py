"""Candidates for mentions in an added language: its own names, and the home names that render them."""

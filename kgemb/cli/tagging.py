"""Subcommands for tagging."""

COMMANDS = ()

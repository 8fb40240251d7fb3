"""Subcommands for languages."""

COMMANDS = ()

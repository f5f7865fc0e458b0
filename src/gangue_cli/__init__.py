"""The `gangue` command."""

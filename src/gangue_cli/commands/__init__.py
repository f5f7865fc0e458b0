"""One module a command. Each has a Typer `app`, and imports its work only when it runs."""

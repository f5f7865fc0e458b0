"""`gangue parameters`: the reference for launch arguments and parameters."""

import typer

app = typer.Typer()


@app.command()
def parameters() -> None:
    """List every launch argument and parameter, as Markdown."""
    from gangue_bringup.reference import reference_page

    print(reference_page(), end="")

"""`gangue doctor`: what is wrong with the install and the live cells, and the cure."""

import os
from typing import Annotated

import typer

from gangue_cli.output import JsonOption, console, print_json
from gangue_doctor.install import examine_install, import_problems
from gangue_doctor.problems import ERROR, WARNING, Section

app = typer.Typer()

_STYLES = {ERROR: "bold red", WARNING: "bold yellow"}


@app.command()
def doctor(
    namespace: Annotated[
        str | None, typer.Option(help="The cell to look at. Default: every one that runs.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=3, max=600, help="How long to listen.")] = 5,
    install_only: Annotated[bool, typer.Option("--install-only", help="Look for no cell.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Say what is wrong with the install and the running cell, and how to cure it."""
    os.nice(5)  # the imports alone would cost a busy cell some frames
    if broken := import_problems():
        sections = [Section("install", [], broken)]
    elif install_only:
        sections = [examine_install(try_model=True)]
    else:
        from gangue_doctor.examination import examine
        from gangue_doctor.listening import listen

        console(stderr=True).print(f"Listening for {seconds:g} s...")
        wanted = None if namespace is None else f"/{namespace.strip('/')}"
        graph, cells = listen(wanted or "/", seconds)
        # A running cell has loaded its model, and needs the processor.
        install = examine_install(try_model=not any(cell.perception for cell in cells))
        sections = [install, *examine(graph, cells, wanted)]

    healthy = all(each.severity != ERROR for section in sections for each in section.problems)
    if as_json:
        listed = [
            section._asdict() | {"problems": [problem._asdict() for problem in section.problems]}
            for section in sections
        ]
        print_json({"healthy": healthy, "sections": listed})
    else:
        for section in sections:
            _print(section)
    raise typer.Exit(not healthy)


def _print(section: Section) -> None:
    from rich.table import Column, Table
    from rich.text import Text

    title = f"Cell {section.name}" if section.name.startswith("/") else section.name.capitalize()
    table = Table(Column(min_width=7), Column(overflow="fold"), box=None, show_header=False)
    for problem in section.problems:
        table.add_row(Text(problem.severity, _STYLES[problem.severity]), Text(problem.message))
    if not section.problems:
        table.add_row(Text("ok", "bold green"), "Nothing wrong was found.")
    console().print(Text.assemble("\n", (title, "bold"), "  ", ("; ".join(section.facts), "dim")))
    console().print(table, soft_wrap=False)

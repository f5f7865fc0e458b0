"""Assembles the commands, and turns users' errors into one message."""

import importlib
import pkgutil
import sys

import typer

from gangue_base.errors import UserError
from gangue_cli import commands

app = typer.Typer(
    help="Find gangue on a coal belt, and tell robot arms where to pick it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)


def main() -> None:
    try:
        app(prog_name="gangue")
    except UserError as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(
            f"error: this command needs the Python module '{error.name}'. Training needs the "
            "'train' extra: run 'make setup' in a clone, or see docs/install.md."
        )

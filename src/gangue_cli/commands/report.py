"""`gangue report`: what the ledger says about a shift or any other period."""

import time
from pathlib import Path
from typing import Annotated

import typer

from gangue_base.errors import UserError
from gangue_cli.output import JsonOption, console, print_json

app = typer.Typer()


@app.command()
def report(
    ledger: Annotated[
        Path | None, typer.Argument(help="A ledger file. If none, that of the namespace.")
    ] = None,
    namespace: Annotated[str, typer.Option(help="The cell's namespace, such as /sim.")] = "/",
    shift: Annotated[
        str | None, typer.Option(help="The latest shift with these hours, such as 06:00-14:00.")
    ] = None,
    date: Annotated[
        str | None, typer.Option(help="The day on which the shift began; alone, that whole day.")
    ] = None,
    last: Annotated[str | None, typer.Option(help="The last 30min, 8h, 7d and so on.")] = None,
    since: Annotated[str | None, typer.Option(help="From, as in '2027-03-01 06:00'.")] = None,
    until: Annotated[str | None, typer.Option(help="Up to, and not including.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Also write this CSV file.")] = None,
    html: Annotated[Path | None, typer.Option(help="Also write this page, with plots.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show tonnes seen and removed, misses by reason, and each arm's load. Times are local."""
    from dataclasses import asdict

    from gangue_sorting.ledger_file import default_path
    from gangue_sorting.report import period as periods
    from gangue_sorting.report.tables import print_report, write_csv
    from gangue_sorting.report.totals import read_report

    if sum(map(bool, (shift or date, last, since or until))) > 1:
        raise UserError(
            "Give the period in one way: --shift and --date, --last, or --since/--until."
        )
    if shift or date:
        period = periods.shift(shift or "0-24", date, time.time())
    else:
        period = periods.last(last, time.time()) if last else periods.between(since, until)
    ledger = ledger or default_path(namespace)
    outputs = [path.resolve() for path in (csv, html) if path]
    if len({ledger.resolve(), *outputs}) <= len(outputs):
        raise UserError("The ledger, --csv and --html must be different files.")

    result = read_report(ledger, period)
    if csv:
        write_csv(result, csv)
    if html:
        from gangue_sorting.report.page import write_html

        write_html(result, html)
    if as_json:
        print_json(asdict(result))
    else:
        print_report(result, console())

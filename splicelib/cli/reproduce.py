"""``splicelib reproduce``."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from splicelib.cli.options import Scheduler, Workers


def reproduce(
    profile: Annotated[str, Option(help="demo needs no data; paper uses the real sets.")] = "demo",
    data: Annotated[Path | None, Option(help="The data root [default: $SPLICELIB_DATA].")] = None,
    only: Annotated[
        list[str] | None,
        Option(help="An item (sgn_table3), a claim (S1), or sgn, markov or fused. Repeat at will."),
    ] = None,
    out: Annotated[Path, Option(help="Where everything is written.")] = Path("build"),
    rerun: Annotated[bool, Option("--rerun", help="Recompute the committed records too.")] = False,
    epochs: Annotated[
        int | None, Option(min=1, help="[default: 120 on a GPU; else as on record, or 12]")
    ] = None,
    seeds: Annotated[
        int | None, Option(min=1, help="For every row. docs/reproducing.md has the defaults.")
    ] = None,
    short: Annotated[
        bool, Option("--short", help="With --only fused: try every step, on few photos.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the experiments; run nothing.")
    ] = False,
    style: Annotated[
        str | None, Option(metavar="FILE", help="A matplotlib style sheet, or column or slides.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run the missing experiments, then the notebooks, which draw every figure and table."""
    from splicelib.notebook import reproduction

    options = reproduction.Experiments(rerun, epochs, seeds, workers, scheduler, short)
    items: list[str | None] = [*only] if only else [None]
    agree = [reproduction.reproduce(profile, data, i, out, options, style, dry_run) for i in items]
    if not all(agree):
        raise typer.Exit(1)

"""The ``splicelib`` command. Each subcommand imports what it needs, so ``--help`` is instant."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from splicelib import InputError

app = typer.Typer(
    help="A reproducible companion to two papers on image splicing.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
data_app = typer.Typer(help="Look at the datasets.", no_args_is_help=True)
app.add_typer(data_app, name="data")

Folder = Annotated[Path, Argument(help="A folder with images/ and masks/, paired by stem.")]
Method = Annotated[str, Option(help="fused, sgn, bappy, mfcn, cfa2, noi1, blk or dct.")]
ModelFile = Annotated[Path | None, Option(help="A file from `train`, in place of --method.")]
Workers = Annotated[int | None, Option(min=1, help="Processes [default: one a GPU, or a core].")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


@app.command()
def reproduce(
    profile: Annotated[str, Option(help="demo needs no data; paper uses the real sets.")] = "demo",
    data: Annotated[Path | None, Option(help="The data root [default: $SPLICELIB_DATA].")] = None,
    only: Annotated[
        str | None, Option(help="A figure or table (sgn_table3), or sgn, markov or fused.")
    ] = None,
    out: Annotated[Path, Option(help="Where everything is written.")] = Path("build"),
    rerun: Annotated[bool, Option("--rerun", help="Recompute the committed records too.")] = False,
    epochs: Annotated[int | None, Option(min=1, help="[default: 120 on a GPU, else 12]")] = None,
    seeds: Annotated[int | None, Option(min=1, help="[default: 3 on a GPU, else 1]")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run the missing experiments, then the notebooks, which draw every figure and table."""
    from splicelib import reproduction

    options = reproduction.Experiments(rerun, epochs, seeds, workers, scheduler)
    if not reproduction.reproduce(profile, data, only, out, options):
        raise typer.Exit(1)


@app.command()
def locate(
    photos: Annotated[list[Path], Argument(help="Photos, or folders to search.")],
    out: Annotated[Path, Option(help="Gets masks, heatmaps and results.csv.")],
    method: Method = "fused",
    model: ModelFile = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the pasted regions of photos. Run it again to resume."""
    from splicelib import folders

    failures = folders.locate_all(photos, out, method, model, workers, scheduler)
    typer.echo(f"Wrote {out / 'results.csv'}. A heatmap is a lead, not proof.")
    if failures:
        raise InputError("these files were left out:\n" + "\n".join(failures))


@app.command()
def train(
    folder: Folder,
    out: Annotated[Path, Option(help="The model file to write.")],
    method: Annotated[str, Option(help="fused, sgn, bappy or mfcn.")] = "fused",
    epochs: Annotated[int | None, Option(min=1, help="[default: 8 for fused, else 120]")] = None,
) -> None:
    """Train a model on your labelled photos. Run it again to resume."""
    from splicelib import labelled

    labelled.train(folder, out, method, epochs)
    typer.echo(f"Wrote {out}. Pass it to `locate` or `evaluate` as --model.")


@app.command()
def evaluate(folder: Folder, method: Method = "fused", model: ModelFile = None) -> None:
    """Score a method on your labelled photos."""
    from splicelib import labelled

    typer.echo("\n".join(labelled.evaluate(folder, method, model)))


@data_app.command()
def check(root: Annotated[Path, Argument(help="The folder that holds the datasets.")]) -> None:
    """Say what is there, what is missing and what is wrong."""
    from splicelib import checks

    sound = True
    for line, problems in checks.report(root):
        typer.echo("\n  problem: ".join([line, *problems]))
        sound &= not problems
    if not sound:
        raise typer.Exit(1)


def main() -> None:
    # Sweeping all of torch's objects, as it loads and again at exit, took a third of a short run.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"splicelib: {error}")

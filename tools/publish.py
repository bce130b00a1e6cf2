"""Bring the checkout up to date. ``make figures``, ``make records`` and ``make weights`` call this.

figures: run the demo, then store its notebooks, PNG and CSV files. No real photo can get in.
records: store the new records of an output folder, and the weights that the package ships.
weights: train the demo's three networks.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import nbformat

from splicelib.datasets import demo
from splicelib.experiments import jobs, records, tables
from splicelib.experiments.store import Store, read_folder
from splicelib.notebook.examples import DEMO_EPOCHS
from splicelib.notebook.reproduction import Experiments, reproduce
from splicelib.runtime import files, memory

NETWORKS = ("sgn", "bappy", "mfcn")


def store_notebook(executed: Path) -> None:
    """Keep a notebook's outputs, without papermill's times, paths and injected cell."""
    notebook = nbformat.read(executed, 4)
    notebook.cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.tags]
    for cell in notebook.cells:
        cell.metadata = {
            k: v for k, v in cell.metadata.items() if k in ("tags", "jupyter", "collapsed") and v
        }
    for count, cell in enumerate((c for c in notebook.cells if c.cell_type == "code"), 1):
        for holder in (cell, *cell.outputs):
            if "execution_count" in holder:
                holder.execution_count = count
            holder.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    notebook.metadata = {name: notebook.metadata[name] for name in ("kernelspec", "language_info")}
    files.write(files.NOTEBOOKS / executed.name, (nbformat.writes(notebook) + "\n").encode())


def figures() -> None:
    with tempfile.TemporaryDirectory() as folder:
        reproduce("demo", None, None, Path(folder), Experiments())
        for path in Path(folder, "figures").iterdir():
            if path.suffix in (".png", ".csv", ".md"):
                shutil.copyfile(path, files.SHIPPED / "figures" / path.name)
        for path in Path(folder, "notebooks").glob("*.ipynb"):
            store_notebook(path)


def store_records(out: str = "build") -> None:
    """A network's longer run replaces its shorter ones. Fused records outside the recipe go."""
    store = Store(Path(out))
    for name, record in read_folder(Path(out, "records")).items():
        files.write(files.RECORDS / f"{name}.json", records.encode(record))
    longest = {
        run.settings.but(seed=0, epochs=1): run
        for run in tables.longest_runs(Store())
        if not run.settings.seed
    }
    for name, record in read_folder(files.RECORDS).items():
        own = record.settings
        if own.experiment in ("network", "backends"):
            run = longest.get(own.but(experiment="network", seed=0, epochs=1))
            if run and own.epochs < run.settings.epochs:
                (files.RECORDS / f"{name}.json").unlink()
        elif own.dataset == "web" and own not in jobs.all_fused():
            (files.RECORDS / f"{name}.json").unlink()
    for name, record in tables.shipped(store).items():
        files.write(
            files.WEIGHTS / f"{name}.safetensors", store.weights_behind(record).read_bytes()
        )


def train_demo() -> None:
    from splicelib.methods import trained

    for method in NETWORKS:
        model = trained.train(method, demo.split(), DEMO_EPOCHS)
        model.about["data"] = "demo"
        model.save(files.WEIGHTS / f"{method}-demo.safetensors")


if __name__ == "__main__":
    memory.tune()
    {"figures": figures, "records": store_records, "weights": train_demo}[sys.argv[1]](
        *sys.argv[2:]
    )

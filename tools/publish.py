"""Bring the checkout up to date. ``make figures`` and ``make records`` call this.

figures: run the demo, then store its notebooks, PNG and CSV files. No real photo can get in.
records: store the new records under build/, and the weights that the package ships.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import nbformat

from splicelib import files, records, results
from splicelib.experiments import beyond
from splicelib.experiments.localisation import rows, weights_behind
from splicelib.reproduction import Experiments, reproduce


def store_notebook(executed: Path) -> None:
    """Keep a notebook's outputs, without papermill's times, paths and injected cell."""
    notebook = nbformat.read(executed, 4)
    notebook.cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.tags]
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.tags else {}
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


def store_records(out: Path = Path("build")) -> None:
    for path in (out / "records").glob("*.json"):
        shutil.copyfile(path, files.RECORDS / path.name)
    store = records.Store(out)
    for runs in results.comparisons(store):
        complete = all(runs.runs(row, row["split"]) for row in rows(runs.dataset))
        for record in runs.records:  # full runs replace short ones once every row has one
            if complete and record["settings"].get("epochs", runs.epochs) < runs.epochs:
                name = records.key(record["settings"], record["data"])
                (files.RECORDS / f"{name}.json").unlink()
    columbia = results.Comparison(store, "columbia")
    shipped = {f"{name}-columbia": columbia.runs(row) for name, row in results.NETWORK_ROWS.items()}
    shipped["fused"] = store.select(**beyond.job("shipped"))
    for name, found in shipped.items():
        if found:
            files.write(
                files.WEIGHTS / f"{name}.safetensors", weights_behind(found[0], store).read_bytes()
            )


if __name__ == "__main__":
    {"figures": figures, "records": store_records}[sys.argv[1]]()

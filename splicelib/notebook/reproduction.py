"""``splicelib reproduce``: experiments, then notebooks, then the comparison of records."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import joblib
from ipykernel.kernelspec import write_kernel_spec

from splicelib import InputError, arguments
from splicelib.experiments import agreement, jobs, needs, records
from splicelib.experiments.settings import DATASETS, SHORT_SET
from splicelib.experiments.store import Store
from splicelib.notebook import Run, cells, index, profiles
from splicelib.notebook.profiles import Profile
from splicelib.runtime import files

# The notebooks that need each part's data. 00 and 01 need two.
PARTS = {
    "sgn": {"00", "01", "05", "06", "07", "08"},
    "markov": {"00", "01", "02", "03", "04"},
    "fused": {"09"},
}
DATA = {"sgn": DATASETS, "markov": ("grey", "stand-in"), "fused": ("web",)}


class Experiments(NamedTuple):
    rerun: bool = False
    epochs: int | None = None
    seeds: int | None = None
    workers: int | None = None
    scheduler: str | None = None
    short: bool = False


def _failure(executed: Path, stderr: str) -> str:
    """Return the cell that failed with its whole error, or else what papermill said."""
    found = json.loads(executed.read_bytes())["cells"] if executed.exists() else []
    code = [cell for cell in found if cell["cell_type"] == "code"]
    code = [cell for cell in code if "injected-parameters" not in cell["metadata"].get("tags", [])]
    for number, cell in enumerate(code, 1):
        for error in (o for o in cell["outputs"] if o["output_type"] == "error"):
            cause = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error["traceback"]))
            return f" in code cell {number}:\n\n{''.join(cell['source'])}\n\n{cause}"
    return f":\n{stderr.strip()}"


def _execute(notebook: Path, profile: Profile, out: Path, threads: int) -> None:
    start = time.perf_counter()
    given = {"profile": profile.name, "data": profile.root, "out": out, "style": profile.style}
    parameters = [
        word for name, value in given.items() if value for word in ("-r", name, str(value))
    ]
    # papermill reads braces in its two paths as fields, so it works in a folder of plain names.
    with tempfile.TemporaryDirectory() as folder:
        # The "python3" kernel must be this environment's, whatever else Jupyter knows by that name.
        write_kernel_spec(Path(folder, "kernels", "python3"))
        variables = os.environ | {"JUPYTER_PATH": folder, "OMP_NUM_THREADS": str(threads)}
        variables.pop("MPLBACKEND", None)  # the kernel has its own, which draws into the notebook
        shutil.copyfile(notebook, Path(folder, notebook.name))
        command = [sys.executable, "-m", "papermill", "--no-progress-bar", "--cwd", os.getcwd()]
        command += [notebook.name, str(executed := Path(folder, "executed.ipynb")), *parameters]
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True)
        if executed.exists():
            files.write(out / "notebooks" / notebook.name, executed.read_bytes())
        if done.returncode:
            cause = _failure(executed, done.stderr.decode(errors="replace"))
            raise InputError(f"{notebook.name} failed{cause}")
    print(f"{notebook.stem}: {time.perf_counter() - start:.0f} s", flush=True)


def _notebooks(profile: Profile, parts: list[str], out: Path) -> None:
    """Run the parts' notebooks. Those of an absent part run as in the demo, from the records."""
    absent = [part for part in parts if not set(DATA[part]) & set(profile.store.digests)]
    wanted, demo = (set().union(*(PARTS[part] for part in some)) for some in (parts, absent))
    notebooks = [
        path for path in sorted(files.NOTEBOOKS.glob("*.ipynb")) if path.name[:2] in wanted
    ]
    workers = min(joblib.cpu_count(), len(notebooks), 4)

    def execute(notebook: Path) -> None:
        own = Profile(style=profile.style) if notebook.name[:2] in demo else profile
        _execute(notebook, own, out, joblib.cpu_count() // workers)

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(execute, notebooks))


def _parts(only: str | None) -> list[str]:
    if only is None:
        return list(PARTS)
    arguments.choice("item", only, [*PARTS, *sorted(cells.items())])
    named = [part for part in PARTS if only.startswith(part)]
    return named or [part for part in PARTS if cells.items()[only].notebook.name[:2] in PARTS[part]]


def _experiments(profile: Profile, only: str | None, options: Experiments, dry_run: bool) -> None:
    from splicelib.experiments import plan  # torch, which a table from records does not need

    assert profile.root
    profile.store.digests |= plan.survey(profile.root, _parts(only))
    store = Store(profile.store.out, not options.rerun, profile.store.digests)
    wanted = plan.wanted(
        store, options.epochs, options.seeds, True, options.scheduler, options.short
    )
    wanted = [job for job in wanted if needs.needs(str(only), job)]
    if dry_run:
        missing = plan.missing(wanted, store)
        for job, seconds in zip(missing, plan.recorded_seconds(missing)):
            print(f"{plan.duration(seconds):>12}  {jobs.describe(job)}")
        print(f"Would run {len(missing)} of {len(wanted)} experiments. {plan.forecast(missing)}")
        return
    ran = plan.run(wanted, profile.root, store, options.workers, options.scheduler)
    hint = "" if options.rerun or options.short else "; --rerun recomputes the committed ones"
    print(f"Ran {ran} of {len(wanted)} experiments. The others had records{hint}.")


def _short_scores(store: Store) -> None:
    """The notebooks show only the full schedule, so a short run's scores are printed."""
    made = {record.settings: record for record in store.select(records.FusedRecord)}
    print(f"Mean F1 on a SHORT schedule, on one in {SHORT_SET} of the photos:")
    for name, job in jobs.fused_models().items():
        record = made[job.but(short=True)]
        scores = {own: tested.scores["final"].f1 for own, tested in record.results.tests.items()}
        shown = ", ".join(f"{own} {fmean(f1):.2f}" for own, f1 in scores.items())
        print(f"  {name}: {shown} ({store.weights_behind(record)})")


def reproduce(
    name: str,
    data: Path | None,
    only: str | None,
    out: Path,
    options: Experiments,
    style: str | None = None,
    dry_run: bool = False,
) -> bool:
    """Write everything under ``out``. Return whether new records agree with the committed ones."""
    profile, parts, out = profiles.choose(name, data, out, style), _parts(only), out.absolute()
    if (out / "notebooks").resolve() == files.NOTEBOOKS:
        raise InputError("--out would overwrite the notebooks; choose another folder")
    if options.short and only != "fused":
        raise InputError("--short needs --only fused; --epochs shortens the papers' networks")
    if profile.root:
        _experiments(profile, only, options, dry_run)
    elif options != Experiments():
        raise InputError("only the paper profile runs experiments; add --profile paper")
    elif dry_run:
        print("The demo profile runs no experiments; add --profile paper to list them.")
    if dry_run:
        return True
    if options.short:
        _short_scores(profile.store)
        return True
    if only is None or only in PARTS:
        _notebooks(profile, parts, out)
    else:
        shown = Run(profile).item(only)
        if not any(out.glob(f"figures/{only}.*")):  # a claim has no file
            print(shown._repr_markdown_())
    if (out / "figures").is_dir():
        index.write(out / "figures")
        print(f"Figures and tables are in {out / 'figures'}")
    if profile.root is None:
        return True
    report, agree = agreement.report(out)
    files.write(out / "report.txt", report.encode())
    print(report, end="")
    return agree

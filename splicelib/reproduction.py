"""``splicelib reproduce``: experiments, then notebooks, then the comparison of records."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import joblib
from ipykernel.kernelspec import write_kernel_spec

from splicelib import InputError, agreement, files, profiles
from splicelib.profiles import Profile
from splicelib.records import Store

# The notebooks that show each part. 00 and 01 draw on several.
PARTS = {"sgn": ("05", "06", "07", "08"), "markov": ("02", "03", "04"), "fused": ("09",)}


class Experiments(NamedTuple):
    rerun: bool = False
    epochs: int | None = None
    seeds: int | None = None
    workers: int | None = None
    scheduler: str | None = None


def _execute(notebook: Path, profile: Profile, out: Path, threads: int) -> None:
    start, result = time.perf_counter(), out / "notebooks" / notebook.name
    result.parent.mkdir(parents=True, exist_ok=True)
    parameters = {"profile": profile.name, "out": out} | (
        {"data": profile.root} if profile.root else {}
    )
    # The "python3" kernel must be this environment's, whatever else Jupyter knows by that name.
    with tempfile.TemporaryDirectory() as folder:
        write_kernel_spec(Path(folder, "kernels", "python3"))
        done = subprocess.run(
            [sys.executable, "-m", "papermill", "--no-progress-bar", str(notebook), str(result)]
            + [part for name, value in parameters.items() for part in ("-r", name, str(value))],
            env=os.environ | {"JUPYTER_PATH": folder, "OMP_NUM_THREADS": str(threads)},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode:
        cause = [line for line in done.stderr.splitlines() if line.strip()][-1]
        raise InputError(f"{notebook.name} failed: {cause}\nThe cell that failed is in {result}")
    print(f"{notebook.stem}: {time.perf_counter() - start:.0f} s", flush=True)


def reproduce(
    name: str, data: Path | None, only: str | None, out: Path, options: Experiments
) -> bool:
    """Write everything under ``out``. Return whether new records agree with the committed ones."""
    profile, out = profiles.choose(name, data, out), out.absolute()
    if (out / "notebooks").resolve() == files.NOTEBOOKS:
        raise InputError("--out would overwrite the notebooks; choose another folder")
    if profile.root is None and options._replace(workers=None) != Experiments():
        raise InputError("--rerun, --epochs, --seeds and --scheduler need --profile paper")
    from splicelib import exhibits
    from splicelib.experiments import plan

    if only is not None and only not in (*PARTS, *exhibits.EXHIBITS):
        choices = ", ".join([*PARTS, *sorted(exhibits.EXHIBITS)])
        raise InputError(f"there is no {only!r}; choose from {choices}")
    parts = [part for part in PARTS if only and only.startswith(part)] or list(PARTS)
    if profile.root:
        plan.survey(profile, parts)
        store = Store(out, not options.rerun, profile.store.digests)
        jobs = plan.jobs(store, options.epochs, options.seeds)
        ran = plan.run(jobs, profile.root, store, options.workers, options.scheduler)
        hint = "" if options.rerun else "; --rerun recomputes the committed ones"
        print(f"Ran {ran} of {len(jobs)} experiments. The others had records{hint}.")

    if only in exhibits.EXHIBITS:
        exhibits.make(str(only), profile, out / "figures")
    else:
        numbers = {number for part in parts for number in PARTS[part]} | (
            set() if only else {"00", "01"}
        )
        notebooks = [p for p in sorted(files.NOTEBOOKS.glob("*.ipynb")) if p.name[:2] in numbers]
        # A part whose data is absent is shown as the demo shows it, from the committed records.
        absent = {n for part in parts if not plan.at_hand(profile, part) for n in PARTS[part]}
        cores = joblib.cpu_count()
        workers = options.workers or min(cores, 4)

        def execute(notebook: Path) -> None:
            own = Profile() if notebook.name[:2] in absent else profile
            _execute(notebook, own, out, max(1, cores // workers))

        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(execute, notebooks))
    exhibits.write_index(out / "figures")
    print(f"Figures and tables are in {out / 'figures'}")
    if profile.root is None:
        return True
    lines, agree = agreement.report(out)
    files.write(out / "report.txt", "".join(f"{line}\n" for line in lines).encode())
    verdict = "agree with" if agree else "DIFFER from"
    print(
        *lines,
        f"The new records {verdict} the committed ones." if lines else "No new records.",
        sep="\n",
    )
    return agree

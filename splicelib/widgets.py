"""The notebooks' sliders and upload button."""

import html
import tempfile
from pathlib import Path
from typing import Any

import ipywidgets as ui
from numpy.typing import NDArray

from splicelib import InputError, plots
from splicelib.folders import overlay
from splicelib.function_models import MODELS, shares
from splicelib.images import Photo, judgeable
from splicelib.markov import borders, histogram, threshold_borders
from splicelib.methods import METHODS, locate
from splicelib.results import NAMES


class Panel(ui.VBox):
    def __repr__(self) -> str:  # what a reader sees where widgets do not run, as on GitHub
        return "Run this notebook in JupyterLab (make lab) to use the controls."


def state_explorer(differences: NDArray) -> Panel:
    """Move N and the model's parameter, and watch the borders and the matrix."""
    counts, picture, text = histogram(differences), ui.Image(format="png"), ui.HTML()
    model = ui.Dropdown(options=["threshold", *MODELS], value="exponential", description="model")
    n = ui.IntSlider(7, min=3, max=15, step=2, description="N", continuous_update=False)
    step = ui.IntSlider(
        4, min=0, max=7, description="parameter", readout=False, continuous_update=False
    )

    def draw(change: Any = None) -> None:
        grid = MODELS[model.value].grid if model.value in MODELS else (None,)
        step.disabled, parameter = len(grid) == 1, grid[min(step.value, len(grid) - 1)]
        found = threshold_borders(n.value)
        if model.value != "threshold":
            found = borders(counts, shares(model.value, n.value, parameter))
        picture.value = plots.state_selection(differences, found).encode(dpi=100)
        shape = "" if parameter is None else f"a = {parameter:g}; "
        text.value = (
            f"{shape}{len(found)} borders: {', '.join(f'{border:.2f}' for border in found)}"
        )

    for control in (model, n, step):
        control.observe(draw, "value")
    draw()
    return Panel([ui.HBox([model, n, step]), text, picture])


def every_method(photo: Photo) -> plots.Figure:
    """Show a photo beside each method's heatmap."""
    image = judgeable(photo)
    findings = {method: locate(photo, method) for method in METHODS}
    pictures = [image, *(overlay(image, finding.heatmap) for finding in findings.values())]
    titles = ["Photo", *(NAMES[method] for method in findings)]
    verdict = "spliced" if findings["fused"].spliced else "not spliced"
    titles[1] += f": {verdict}"
    figure = plots.gallery([pictures[start : start + 3] for start in (0, 3, 6)], titles)
    return figure.caption("Orange is suspect. A heatmap is a lead, not proof.")


def uploader() -> Panel:
    """Return a button that runs every method on a reader's photo. It stays on their machine."""
    button, text = ui.FileUpload(description="Your photo"), ui.HTML()
    picture = ui.Image(format="png", layout={"display": "none"})

    def judge(change: Any) -> None:
        for upload in button.value:
            picture.layout.display, text.value = "none", "Working…"
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "photo")
                path.write_bytes(upload.content)
                try:
                    picture.value = every_method(path).encode(dpi=110)
                    picture.layout.display, message = None, upload.name
                except InputError as error:
                    message = str(error).replace(str(path), upload.name)
            text.value = html.escape(message)

    button.observe(judge, "value")
    return Panel([button, text, picture])

"""What every notebook calls first: check the parameters, then show exhibits and verdicts."""

import ast
from typing import TYPE_CHECKING, Any

from IPython.core.getipython import get_ipython

from splicelib import InputError, profiles

if TYPE_CHECKING:
    from splicelib.exhibits.table import Table
    from splicelib.plots import Figure

PARAMETERS = ("profile", "data", "out")


def _refuse_unknown_parameters() -> None:
    """papermill only warns of a misspelt parameter, so read the cell that it injected."""
    shell = get_ipython()
    for cell in shell.user_ns["In"] if shell else []:
        if cell.startswith("# Parameters\n"):
            names = {node.id for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name)}
            if unknown := sorted(names - set(PARAMETERS)):
                known = ", ".join(PARAMETERS)
                raise InputError(
                    f"unknown parameter {', '.join(unknown)}; the parameters are {known}"
                )


class Run:
    """A notebook's run. In the paper profile, it first runs what ``parts`` lack a record of."""

    def __init__(self, profile: Any, data: Any, out: Any, *parts: str) -> None:
        _refuse_unknown_parameters()
        self.profile = profiles.choose(profile, data, out)
        if self.profile.root:
            from splicelib.experiments import plan

            plan.survey(self.profile, parts)
            jobs = plan.jobs(self.profile.store, extend=False)
            plan.run(jobs, self.profile.root, self.profile.store)

    def show(self, name: str) -> "Figure | Table":
        """Draw a figure or table, and save it if the run has an output folder."""
        from splicelib import exhibits

        out = self.profile.store.out
        return exhibits.make(name, self.profile, out and out / "figures")

    def verdicts(self, *claims: str) -> "Table":
        from splicelib.exhibits.verdicts import summary

        return summary(self.profile, *claims)

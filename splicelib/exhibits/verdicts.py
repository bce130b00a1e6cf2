"""The claims, as tables."""

from splicelib import claims
from splicelib.claims import Claim
from splicelib.exhibits.table import Table
from splicelib.profiles import Profile


def _claims(profile: Profile, *letters: str) -> dict[str, Claim]:
    papers = {"S": claims.sgn_claims, "M": claims.markov_claims}
    return {k: v for letter in set(letters) for k, v in papers[letter](profile.store).items()}


def summary(profile: Profile, *names: str) -> Table:
    found, rows = _claims(profile, *(name[0] for name in names)), []
    for name in names:
        claim, check = found[name], found[name].weakest
        measured = f"{check.name}: {check.measured}; needs {check.required}"
        row = {"id": name, "claim": claims.TEXTS[name], "its weakest test": measured}
        rows.append(row | {"data": claim.source, "verdict": claim.verdict})
    return Table(rows)


def verdicts(profile: Profile) -> tuple[Table, str]:
    """The papers' claims and our verdicts"""
    return summary(profile, *claims.TEXTS), "Each row names its data; 95% intervals"


def verdict_tests(profile: Profile) -> tuple[Table, str]:
    """Every test behind the verdicts"""
    found = _claims(profile, "S", "M")
    rows = [
        {"id": name, "test": check.name, "measured": check.estimate, "needs": check.required}
        | {"by its interval alone": check.verdict, "data": found[name].source}
        for name in claims.TEXTS
        for check in found[name].checks
    ]
    return Table(rows), "Each row names its data; 95% intervals"

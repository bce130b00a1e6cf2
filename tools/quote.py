"""Keep the tables quoted in the README and the docs equal to what the records say.

A page marks a place with ``<!-- exhibit NAME -->`` and ``<!-- end -->``.
"""

import re
from pathlib import Path

from splicelib import exhibits, files
from splicelib.profiles import Profile

PAGES = [files.SHIPPED / "README.md", *sorted((files.SHIPPED / "docs").glob("*.md"))]
PLACE = re.compile(r"(<!-- exhibit (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def current(page: Path) -> str:
    def table(place: re.Match[str]) -> str:
        return f"{place[1]}{exhibits.make(place[2], Profile()).markdown()}\n{place[3]}"

    return PLACE.sub(table, page.read_text("utf-8"))


if __name__ == "__main__":
    for page in PAGES:
        files.write(page, current(page).encode())

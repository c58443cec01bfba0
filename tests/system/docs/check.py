"""Checks that the API reference lists exactly the public names, and that every link within the repository resolves.

In the reference's tables, each code span outside the last column starts with a name. One that starts with `.` or `::`
is a member of the types before it, and so is each `.field` in `Type{.field = 1}`.
"""

import re
import subprocess
import sys
from pathlib import Path

from public_names import public_names

ROOT = Path(__file__).resolve().parents[3]
ENTRY = re.compile(r"(\.|::)?((?:\w+::)*(?:operator(?:\(\)|[^\w\s(]+)|\w+))")


def prose(page):
    """Yields the place and the text of each line that is outside a fenced block."""
    fenced = False
    for number, line in enumerate(page.read_text().splitlines(), 1):
        if line.startswith("```"):
            fenced = not fenced
        elif not fenced:
            yield f"{page}:{number}", line


def listed_names(page):
    owners = []
    for place, line in prose(page):
        cells = re.split(r"(?<!\\)\|", line)[1:-2] if line.startswith("|") else []
        adds_owner = False
        for span in re.findall(r"`([^`]+)`", " ".join(cells).replace("\\|", "|")):
            entry = ENTRY.match(span)
            is_member, name = entry.groups() if entry else (None, span)
            if is_member:
                yield from ((f"{owner}::{name}", place) for owner in owners)
            else:
                owners = [*owners, name] if adds_owner else [name]
                yield name, place
                yield from ((f"{name}::{field}", place) for field in re.findall(r"(?:\{|, )\.(\w+)", span))
            adds_owner = not is_member


def reference_faults():
    listed = dict(entry for page in sorted(ROOT.glob("docs/reference/*.md")) for entry in listed_names(page))
    public = public_names()
    for name in sorted(public.keys() - listed.keys()):
        yield f"{public[name]}: {name} is public. Move it into weft::detail, or list it in docs/reference/"
    for name in sorted(listed.keys() - public.keys()):
        yield f"{listed[name]}: {name} is not a public name"


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = (line.lstrip("#").strip() for _, line in prose(page) if re.match(r"#+ ", line))
    slugs = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {f"{slug}-{repeat}" if repeat else slug for slug in slugs for repeat in range(slugs.count(slug))}


def link_faults():
    for name in subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True).splitlines():
        page = ROOT / name
        for place, line in prose(page):
            for link in re.findall(r"\]\((?![a-z]+:)([^)]+)\)", re.sub(r"`[^`]*`", "", line)):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                if not target.exists():
                    yield f"{place}: {path} does not exist"
                elif anchor and anchor not in anchors(target):
                    yield f"{place}: {target.name} has no heading #{anchor}"


if __name__ == "__main__":
    faults = [*link_faults(), *reference_faults()]
    sys.exit("\n".join(faults) if faults else 0)

"""The manual's pages, and the code and links on them."""

import re
from dataclasses import dataclass

from reference import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
# In running text, code that starts so is a command.
COMMAND = re.compile(
    r"((build/)?darkfield|make|sudo|mpirun|cc|g\+\+|python3|bench|peers) |scripts/|\.ci/"
)


@dataclass
class Code:
    line: int
    language: str
    text: str


def prose(page):
    """The text outside blocks, on the same lines."""
    return FENCE.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


def line_of(match):
    return match.string.count("\n", 0, match.start()) + 1


def code_of(page):
    """Blocks and inline commands, in order. The language of the last is "inline"."""
    blocks = [Code(line_of(m), m[1], m[2]) for m in FENCE.finditer(page.read_text())]
    spans = re.finditer(r"`([^`\n]+)`", prose(page))
    inline = [Code(line_of(m), "inline", m[1]) for m in spans if COMMAND.match(m[1])]
    return sorted(blocks + inline, key=lambda code: code.line)


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", prose(page))


def anchors(page):
    """As GitHub makes them: a repeated title gets a number."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    names = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    return {f"{name}-{names[:i].count(name)}".removesuffix("-0") for i, name in enumerate(names)}

"""The manual's pages, and the code and links on them."""

import re
from dataclasses import dataclass

from reference import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
# In running text, a code span with one of these prefixes is a command.
COMMAND = re.compile(
    r"((build/)?darkfield|make|sudo|mpirun|cc|g\+\+|python3|bench|peers) |scripts/|\.ci/"
)


@dataclass
class Code:
    line: int
    language: str
    text: str


def prose(page):
    """The page with its fenced blocks blanked, so that line numbers stay the same."""
    return FENCE.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


def line_of(match):
    return match.string.count("\n", 0, match.start()) + 1


def code_of(page):
    """Fenced blocks and inline commands (whose language is "inline"), in page order."""
    blocks = [Code(line_of(m), m[1], m[2]) for m in FENCE.finditer(page.read_text())]
    spans = re.finditer(r"`([^`\n]+)`", prose(page))
    inline = [Code(line_of(m), "inline", m[1]) for m in spans if COMMAND.match(m[1])]
    return sorted(blocks + inline, key=lambda code: code.line)


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", prose(page))


def anchors(page):
    """Heading anchors as GitHub makes them: a repeated title gets a number."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    names = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    return {f"{name}-{names[:i].count(name)}".removesuffix("-0") for i, name in enumerate(names)}

"""Fails if a file of src/ includes one that docs/architecture.md does not allow it."""

import re
import sys
from pathlib import Path

# A folder may include itself and those before it. An unlisted subfolder counts as its parent.
ORDER = """base config picture io io/text io/trajectories io/molecules io/maps io/images io/models
    device job train molecule field contacts nn fit app api cli""".split()
DOMAINS = {
    "molecule": set(),
    "field": {"molecule"},
    "contacts": set(),
    "nn": {"molecule", "field"},
    "fit": {"molecule", "field"},
}
MOST_FILES = 42


def folder_of(path: str) -> str:
    return max((name for name in ORDER if path.startswith(f"{name}/")), key=len, default="")


def may_include(source: str, header: str, is_ours: bool) -> bool:
    if header.startswith(("CL/", "clblast", "device/opencl/")):
        return source.startswith("device/opencl/") or Path(source).stem.endswith("_opencl")
    if not is_ours or "_opencl." in header and "_opencl." not in source:
        return not is_ours
    own, other = folder_of(source), folder_of(header)
    if header.startswith("darkfield/"):
        return own == "api"
    if not own or not other or ".." in header or (own, other) == ("cli", "api"):
        return False
    if own in DOMAINS and other in DOMAINS:
        return other == own or other in DOMAINS[own]
    return ORDER.index(other) <= ORDER.index(own)


def main() -> int:
    faults = []
    root = Path(__file__).resolve().parents[1]
    for path in sorted((root / "src").rglob("*.[ch]pp")):
        source = path.relative_to(root / "src").as_posix()
        for number, line in enumerate(path.read_text().splitlines(), 1):
            found = re.match(r'\s*#\s*include\s*([<"])([^>"]+)', line)
            is_ours = bool(found and (found[1] == '"' or folder_of(found[2])))
            if found and not may_include(source, found[2], is_ours):
                faults.append(f"src/{source}:{number}: may not have {line}")
    for folder in (path for top in ("src", "kernels", "tests") for path in root.glob(f"{top}/**/")):
        if sum(path.is_file() for path in folder.iterdir()) > MOST_FILES:
            faults.append(f"{folder.relative_to(root)}: has over {MOST_FILES} files; split it")
    print(*faults, sep="\n", end="\n" * bool(faults))
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())

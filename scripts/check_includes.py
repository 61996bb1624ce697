"""Fails if a room of src/ includes one that docs/architecture.md does not allow it."""

import re
import sys
from pathlib import Path

BACKENDS = {"cpu", "opencl"}
BELOW_NET = {"runtime", "layers", "fit", "compute", "picture", "io", "config"}
MAY_USE = {
    "cli": BELOW_NET | {"bench", "selftest", "train", "net", "opencl"},
    "api": BELOW_NET | {"train", "net", "opencl", "darkfield"},
    "bench": BELOW_NET | {"train", "net"},
    "train": BELOW_NET | {"net"},
    "net": BELOW_NET,
    "runtime": BACKENDS | {"compute", "config"},
    "layers": {"fit", "compute", "picture", "io", "config"},
    "fit": {"compute", "io"},
    "selftest": {"compute"},
    "cpu": {"compute"},
    "opencl": {"compute"},
}


def main() -> int:
    faults = 0
    sources = Path(__file__).resolve().parents[1] / "src"
    rooms = {path.name for path in sources.iterdir()} | {"darkfield"}
    for path in sorted(sources.rglob("*.[ch]*")):
        room = path.relative_to(sources).parts[0]
        if room == "python":
            continue
        allowed = MAY_USE.get(room, set()) | {room, "base"}
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if not (found := re.match(r'\s*#\s*include\s*([<"])([^>"]+)', line)):
                continue
            parts = found[2].split("/")
            is_ours = found[1] == '"' or parts[0] in rooms
            is_driver = found[2].startswith(("CL/", "clblast"))
            upward = is_ours and (parts[0] not in allowed or ".." in parts)
            if upward or (is_driver and room != "opencl"):
                print(f"{path}:{number}: {room} may not have {line}")
                faults += 1
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())

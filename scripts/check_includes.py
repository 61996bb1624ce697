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
    for path in sorted(Path("src").glob("*/*.?pp")):
        room = path.parent.name
        allowed = MAY_USE.get(room, set()) | {room, "base"}
        for number, line in enumerate(path.read_text().splitlines(), 1):
            ours = re.match(r'#include "(\w+)/', line)
            driver = re.match(r"#include <(CL/|clblast)", line)
            if (ours and ours[1] not in allowed) or (driver and room != "opencl"):
                print(f"{path}:{number}: {room} may not have {line}")
                faults += 1
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())

"""Small APBS decks."""

ION = "ATOM      1 NA   NA      1       0.100   0.200   0.300  1.0000 2.0000\n"
KEYWORDS = {
    "mg-manual": "",
    "dime": "17 17 17",
    "grid": "0.5 0.5 0.5",
    "gcent": "mol 1",
    "mol": 1,
    "lpbe": "",
    "bcfl": "mdh",
    "pdie": 2,
    "sdie": 78.54,
    "srfm": "mol",
    "chgm": "spl2",
    "sdens": 10,
    "srad": 1.4,
    "swin": 0.3,
    "temp": 298.15,
    "calcenergy": "total",
    "calcforce": "no",
}
SALT = ("ion charge 1 conc 0.15 radius 2", "ion charge -1 conc 0.15 radius 2")


def elec(*more, without="", **changes):
    """An ELEC statement, a keyword to a line. `more` are further lines."""
    kept = {key: value for key, value in (KEYWORDS | changes).items() if key not in without.split()}
    lines = [f"{key} {value}".strip() for key, value in kept.items()]
    return "elec\n" + "".join(f"  {line}\n" for line in [*lines, *more]) + "end\n"


def deck(*statements, molecules=("a.pqr",)):
    reads = "".join(f"  mol pqr {name}\n" for name in molecules)
    return f"read\n{reads}end\n{''.join(statements)}quit\n"


def prints(*sums):
    return "".join(f"print elecEnergy {terms} end\n" for terms in sums)

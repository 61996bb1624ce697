"""The public interface as lines of NAME | VALUE, and the lines of a release that it breaks."""

import dataclasses
import inspect
import math
import re

from programs import output
from reference import PROGRAM

import darkfield

RANGE = re.compile(
    r"a (whole )?number(?: (?:from|of at least) (\S+?)(?: to (\S+?))?)?(, or three.*)?"
)


def one_of(names):
    return "one of " + ", ".join(dict.fromkeys(names))


def symbols():
    library = PROGRAM.with_name("libdarkfield.so")
    for line in output("nm", "-D", "--defined-only", library).splitlines():
        _, kind, name = line.split()
        yield f"symbol {name}", "function" if kind == "T" else "data"
    yield "soname", re.search(r"SONAME +(\S+)", output("objdump", "-p", library))[1]


def command():
    usage = output(PROGRAM, "help")
    options, jobs = (usage.split(f"{t}:\n")[1].split("\n\n")[0] for t in ("Options", "Jobs"))
    yield "commands", one_of(re.findall(r"^  darkfield (\w+)", usage, re.M))
    yield "flags", one_of(re.findall(r"^  (-[\w-]+)", options, re.M))
    yield "jobs", one_of(re.findall(r"^  (\w+)", jobs, re.M))
    yield "benchmarks", one_of(re.findall(r"^\w+", output(PROGRAM, "help", "bench"), re.M))


def cfg_keys():
    for part in re.split(r"^(?=##)", output(PROGRAM, "help", "reference"), flags=re.M):
        level, title = part.split()[:2]
        section = f"fit {title}" if level == "###" else title
        rows = re.findall(r"^\| `(\w+)` \| (.*?) \| (.*?) \|", part, re.M)
        for key, default, values in rows:
            yield f"{section} {key}", values
            # Tuning may change with what is measured.
            if section != "Tuning" and default:
                yield f"{section} {key} default", default
        for alias in re.findall(r"Also (\[\w+\])", part):
            yield alias, section
        for ignored in re.findall(r"with no effect: (.*?)\.", part):
            yield f"{section} keys", one_of([*(row[0] for row in rows), *ignored.split(", ")])


def signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{name} needs", ", ".join(p.name for p in named if p.default is p.empty)
    for place, p in enumerate(parameters):
        where = f" at {place}" if p.kind < p.KEYWORD_ONLY else ""
        default = "" if p.default is p.empty else f", by default {p.default!r}"
        yield f"{name}({p.name})", p.kind.description + where + default


def python_module():
    for name in darkfield.__all__:
        item, title = getattr(darkfield, name), f"darkfield.{name}"
        if not inspect.isclass(item):
            yield from signature(title, item)
            continue
        members = [*vars(item), *inspect.get_annotations(item)]
        yield f"{title} bases", one_of(base.__name__ for base in item.__mro__[1:])
        if public := [member for member in members if not member.startswith("_")]:
            yield f"{title} members", one_of(public)
        for member, function in vars(item).items():
            made_by_users = member == "__init__" and not dataclasses.is_dataclass(item)
            if inspect.isfunction(function) and (made_by_users or member in public):
                yield from signature(f"{title}.{member}", function)


def describe():
    facts = (*symbols(), *command(), *cfg_keys(), *python_module())
    return "".join(f"{name} | {value}".strip() + "\n" for name, value in facts)


def covers(new, old):
    """Choices may be added and ranges widened, and nothing else may change."""
    if new.startswith("one of ") and old.startswith("one of "):
        return set(new[7:].split(", ")) >= set(old[7:].split(", "))
    if (now := RANGE.fullmatch(new)) and (then := RANGE.fullmatch(old)):
        least = [float(match[2] or -math.inf) for match in (now, then)]
        most = [float(match[3] or math.inf) for match in (now, then)]
        same_forms = (then[1] or not now[1]) and (now[4] or not then[4])
        return bool(same_forms) and least[0] <= least[1] and most[0] >= most[1]
    return new == old


def broken(released, current):
    old, new = (
        {name: value.strip() for name, _, value in (s.partition(" |") for s in text.splitlines())}
        for text in (released, current)
    )
    return [
        f"{name} was {value!r}, and is {repr(new[name]) if name in new else 'gone'}"
        for name, value in old.items()
        if name not in new or not covers(new[name], value)
    ]

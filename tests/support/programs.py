"""Building C and C++ programs against the library."""

import subprocess

from reference import PROGRAM, ROOT


def build(source, folder, include=ROOT / "include"):
    compiler = ["gcc", "-std=c99"] if source.suffix == ".c" else ["g++", "-std=c++20", "-pthread"]
    flags = ["-Wall", "-Wextra", "-Werror", f"-I{include}", "-o", folder / source.stem]
    library = [f"-L{PROGRAM.parent}", f"-Wl,-rpath,{PROGRAM.parent}", "-ldarkfield"]
    subprocess.run([*compiler, *flags, source, *library], check=True)
    return folder / source.stem


def output(program, *arguments, status=0, **options):
    command = [program, *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished.stderr if status else finished.stdout

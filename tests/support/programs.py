"""Running programs, and building C and C++ programs against the library."""

import json
import os
import re
import subprocess
import sys

from reference import PROGRAM, ROOT


class Result(subprocess.CompletedProcess):
    @property
    def json(self):
        return json.loads(self.stdout)


def environment(changes):
    """This process's environment with `changes` applied. A value of None unsets a variable."""
    return {key: str(value) for key, value in (os.environ | changes).items() if value is not None}


def execute(*command, status=0, env=None, timeout=300, **options):
    """Runs a command and asserts its exit status, unless `status` is None."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"} | options
    words = list(map(str, command))
    done = subprocess.run(words, env=environment(env or {}), timeout=timeout, **options)
    assert status in (None, done.returncode), done.stdout[-3000:] + done.stderr[-3000:]
    # Progress lines are dropped, since whether one is printed depends on the machine's speed.
    messages = done.stderr and re.sub(r".* \[[# ]+\] +\d+%  .* left.*\n", "", done.stderr)
    return Result(done.args, done.returncode, done.stdout, messages)


def python(*arguments, env=None, **options):
    """Runs an interpreter that imports darkfield from the source tree."""
    env = {"PYTHONPATH": ROOT / "src/python"} | (env or {})
    return execute(sys.executable, *arguments, env=env, **options)


def build(source, folder, include=ROOT / "include"):
    compiler = ["gcc", "-std=c99"] if source.suffix == ".c" else ["g++", "-std=c++20", "-pthread"]
    flags = ["-Wall", "-Wextra", "-Werror", f"-I{include}", "-o", folder / source.stem]
    library = [f"-L{PROGRAM.parent}", f"-Wl,-rpath,{PROGRAM.parent}", "-ldarkfield"]
    subprocess.run([*compiler, *flags, source, *library], check=True)
    return folder / source.stem


def output(*command, status=0, **options):
    """The standard output, or the standard error of a command that is expected to fail."""
    result = execute(*command, status=status, **options)
    return result.stderr if status else result.stdout

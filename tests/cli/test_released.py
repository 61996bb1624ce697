"""What was written against a release, or stored by one, still works. See docs/compatibility.md."""

import json
import os
import re
import sys

import public_interface
import pytest
from programs import build, output
from reference import ROOT
from releases import RELEASED, copy_files, differences, promised, releases, results_of

import darkfield

# The header says that the first may grow, and the second has a version.
GROWING = ("df_cl_info", "df_layer_type")
CPP_ERRORS = {
    -1: ["PoCL", "overlap", "did you mean 'spacing'", "must be within"],
    0: [
        "blend takes 6 arguments",
        "argument 3 is double step, but was given a scalar of float",
        "argument 0 is int* counts",
        "counts, is const",
        "does not divide",
        "no kernel 'other'",
        "source:2",
        "argument 1",
        "too large",
    ],
}


@pytest.fixture(scope="module", params=releases(), ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def folder(release, tmp_path):
    copy_files(release, tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def cpp_program(release, tmp_path_factory):
    return build(release / "program.cpp", tmp_path_factory.mktemp("cpp"))


def test_this_version_has_its_folder():
    assert (RELEASED / darkfield.__version__.rpartition(".")[0]).is_dir()


def test_nothing_public_is_gone_or_changed(release):
    released = (release / "interface.txt").read_text()
    assert public_interface.broken(released, public_interface.describe()) == []


def test_the_script_and_the_stored_files_give_their_results(release, tmp_path):
    wanted = json.loads((release / "results.json").read_text())
    assert list(differences(results_of(release, tmp_path), wanted)) == []


@pytest.mark.parametrize("header", ["then", "now"])
def test_the_c_program(release, folder, header):
    include = release if header == "then" else ROOT / "include"
    assert output(build(release / "program.c", folder, include), cwd=folder) == ""


def layout_program(header):
    """It repeats the header's declarations, and prints its constants and its structs' layouts."""
    code = re.sub(r"/\*.*?\*/", "", header, flags=re.S)
    declarations = re.findall(r"^(?!typedef)\w[\w *]+ df_\w+(?:\(.*?\))?;", code, re.M | re.S)
    shown = sorted(set(re.findall(r"\bDF_\w+", code)) - {"DF_LAYER_VERSION"})
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", code, re.S):
        body = re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", body, flags=re.S)
        for field in re.findall(r"(\w+)(?:\[\d+\])*[,;]", body):
            shown += [f"offsetof({name}, {field})", f"sizeof((({name}*)0)->{field})"]
        shown += [] if name in GROWING else [f"sizeof({name})"]
    prints = (f'printf("{item} %ld\\n", (long){item});' for item in shown)
    includes = ["#include <darkfield/darkfield.h>", "#include <stdio.h>"]
    return "\n".join([*includes, *declarations, "int main(void) {", *prints, "}\n"])


def test_the_c_header_keeps_its_declarations_and_layouts(release, tmp_path):
    source = tmp_path / "layout.c"
    source.write_text(layout_program((release / "darkfield/darkfield.h").read_text()))
    then, now = (output(build(source, tmp_path, each)) for each in (release, ROOT / "include"))
    assert "offsetof(df_row, jacobian) 16\n" in then
    assert now.splitlines() == then.splitlines()


@pytest.mark.parametrize("gpu_index", [-1, 0])
def test_the_cpp_program(cpp_program, folder, gpu_index):
    assert output(cpp_program, gpu_index, cwd=folder) == ""
    # The wording is today's, and no promise.
    errors = (folder / "errors.txt").read_text()
    assert [words for words in CPP_ERRORS[gpu_index] if words not in errors] == []
    if gpu_index >= 0:
        trace = (folder / "trace.txt").read_text().splitlines()
        assert [line.split()[0] for line in trace[:5]] == ["allocate", "send"] * 2 + ["launch"]
        assert trace[-2:] == ["launch blend over 2 x 3 x 5 in groups of 1 x 1 x 5", "fetch 240 B"]


def test_the_python_program(release, folder):
    env = os.environ | {"PYTHONPATH": str(ROOT / "src/python")}
    assert output(sys.executable, release / "program.py", cwd=folder, env=env) == ""


@pytest.mark.parametrize(
    ("old", "new", "holds"),
    [
        ("one of a, b", "one of c, b, a", True),
        ("one of a, b", "one of a, c", False),
        ("a whole number from 1 to 8", "a number of at least 0", True),
        ("a number from 1 to 8", "a whole number from 1 to 8", False),
        ("a number of at least 1", "a number from 1 to 1e+06", False),
        ("a number", "a number of at least -1", False),
        ("a number from 1 to 8, or three as x,y,z", "a number from 1 to 8", False),
        ("0.5", "1", False),
    ],
)
def test_only_additions_to_the_interface_pass(old, new, holds):
    assert (public_interface.broken(f"key | {old}", f"more | 1\nkey | {new}") == []) == holds
    assert public_interface.broken(f"key | {old}", f"other | {old}") != []


@pytest.mark.parametrize(
    ("change", "holds"),
    [
        ({"more": 1, "seconds": {"total": 9}, "profile": [{"calls": 2}] * 3}, True),
        ({"charges": [0.51, 1]}, False),
        ({"charges": [0.5]}, False),
        ({"charges": [0.5, True]}, False),
        ({"seconds": {"all": 1}}, False),
        ({"seconds": {"total": "1 s"}}, False),
        ({"profile": []}, False),
    ],
)
def test_only_additions_to_a_report_pass(change, holds):
    report = {"charges": [0.5, 1], "seconds": {"total": 1}, "profile": [{"calls": 1}]}
    assert (list(differences(report | change, promised(report))) == []) == holds

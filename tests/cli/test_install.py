"""make install, make uninstall and make deb, on what is already built."""

import re
import sys

import pytest
from programs import execute
from reference import KT_PER_E, ROOT

pytestmark = pytest.mark.unsanitized

USERS = ROOT / "tests/installed"


def output(*command, cwd=None, **variables):
    unset = dict.fromkeys(["DARKFIELD_LIBRARY", "MAKEFLAGS", "PYTHONDONTWRITEBYTECODE"])
    finished = execute(*command, cwd=cwd, env=unset | variables)
    assert finished.stderr == ""
    return finished.stdout


def make(*arguments):
    return output("make", "-s", "--old-file=all", *arguments, cwd=ROOT)


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


@pytest.mark.parametrize(
    "compiler, source", [("cc -std=c99", "user.c"), ("c++ -std=c++20", "user.cpp")]
)
def test_a_program_builds_with_pkg_config(prefix, tmp_path, compiler, source):
    query = ["pkg-config", "--cflags", "--libs", "darkfield"]
    flags = output(*query, PKG_CONFIG_PATH=prefix / "lib/pkgconfig").split()
    output(*compiler.split(), "-Wall", "-Wextra", USERS / source, *flags, "-o", tmp_path / "user")
    assert output(tmp_path / "user", LD_LIBRARY_PATH=prefix / "lib") == f"{KT_PER_E / 2:.2f}\n"


def test_python_finds_the_library_of_its_prefix(prefix, tmp_path):
    path = prefix / "lib/python3/dist-packages"
    assert output(sys.executable, USERS / "user.py", PYTHONPATH=path) == f"{KT_PER_E / 2:.2f}\n"
    script = "import darkfield; print(open('/proc/self/maps').read())"
    maps = output(sys.executable, "-c", script, cwd=tmp_path, PYTHONPATH=path)
    assert f"{prefix}/lib/libdarkfield.so.0" in maps


def test_the_man_page_has_all_of_the_help(prefix):
    page = prefix / "share/man/man1/darkfield.1"
    text = output("groff", "-k", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n", "-rHY=0", page)
    words = " ".join(text.lower().split())
    for line in output(prefix / "bin/darkfield", "help").lower().splitlines():
        assert " ".join(line.split()).removesuffix(":") in words


@pytest.mark.parametrize(
    "line, expected",
    [
        ("tr", ["train"]),
        ("run p", ["pb", "pb-probe", "potential", "probe", "profile", "protein.pqr"]),
        ("run potential spa", ["spacing="]),
        ("run potential prot", ["protein.pqr"]),
        ("run potential --js", ["--json"]),
        ("run potential -o spa", []),
        ("help cou", ["coulomb"]),
        ("bench ge", ["gemm"]),
    ],
)
def test_completion(prefix, tmp_path, line, expected):
    (tmp_path / "protein.pqr").touch()
    script = f"""source {prefix}/share/bash-completion/completions/darkfield
        COMP_WORDS=({prefix}/bin/darkfield {line}) COMP_CWORD={len(line.split())}
        _darkfield "$COMP_WORDS" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}" """
    assert output("bash", "-c", script, cwd=tmp_path).split() == expected


def test_uninstall_removes_what_install_staged_and_no_more(tmp_path):
    stage = tmp_path / "a stage"
    make("install", f"DESTDIR={stage}")
    assert str(stage) not in (stage / "usr/local/lib/pkgconfig/darkfield.pc").read_text()
    (package,) = stage.rglob("py.typed")
    searched = output("/usr/bin/python3", "-c", "import site; print(*site.getsitepackages())")
    assert f"/{package.parents[1].relative_to(stage)}" in searched.split()
    output(sys.executable, "-c", "import darkfield", PYTHONPATH=package.parents[1])
    (stage / "usr/local/bin/other").touch()

    make("uninstall", f"DESTDIR={stage}")
    assert files(stage) == {"usr/local/bin/other"}
    assert not list(stage.rglob("*darkfield*"))


def test_the_deb(tmp_path):
    package = make("deb", f"DEBDIR={tmp_path}").strip()
    fields = dict(re.findall(r"^(\S+): (.*)", output("dpkg-deb", "-f", package), re.MULTILINE))
    assert "libstdc++6" in fields["Depends"] and "libopenblas0-openmp" in fields["Depends"]
    assert "libhdf5" in fields["Recommends"] and "opencl-icd" in fields["Recommends"]
    owners = {row.split()[1] for row in output("dpkg-deb", "-c", package).splitlines()}
    assert owners == {"root/root"}

    root = tmp_path / "root"
    output("dpkg-deb", "-x", package, root)
    lib = f"lib/{output('cc', '-print-multiarch').strip()}"
    assert files(root / "usr") >= {
        f"{lib}/libdarkfield.so",
        f"{lib}/pkgconfig/darkfield.pc",
        "include/darkfield/darkfield.h",
        "include/darkfield/darkfield.hpp",
        "share/bash-completion/completions/darkfield",
        "share/doc/darkfield/copyright",
        "share/man/man1/darkfield.1.gz",
    }
    assert output(root / "usr/bin/darkfield", "--version") == f"darkfield {fields['Version']}\n"
    path = root / "usr/lib/python3/dist-packages"
    assert output(sys.executable, USERS / "user.py", PYTHONPATH=path) == f"{KT_PER_E / 2:.2f}\n"

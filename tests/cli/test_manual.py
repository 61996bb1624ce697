"""Every command and block in the manual runs as written, among tiny stand-ins for its files."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import stand_ins
from environments import ONE_MACHINE, WITH_MPI
from pages import PAGES, anchors, code_of, links
from reference import PROGRAM, ROOT

# Commands, or the starts of blocks, that are not run. A script that they name must still exist.
NOT_RUN = {
    r".*\bsudo |scripts/packages ": "it needs root",
    r"make ": "it would rebuild or install the program under test",
    r"(\./)?scripts/(demo|test|lint)\b|\.ci/run": "CI runs it, and it installs packages",
    r"(\./)?scripts/(prove-|fuzz|oclgrind|drivers)": "it takes minutes, with tools of its own",
    r"(darkfield )?bench (?!network)|peers |scripts/compare_peers": "it is a full-size benchmark",
    r"darkfield selftest": "it builds every kernel, and has tests of its own",
    r".*freeze_release": "it would rewrite the frozen files",
    r"#!/bin/bash\n#SBATCH": "it needs Slurm",
    r"#P HF/": "it is Gaussian's input",
    r"\d+( 0\.\d+){4}$": "it is a line of output",
}
# What is appended to a command to make it brief.
SMALL = "max_batches=1 batch=2 grid.size=4 spacing=4 turns=1 -i -1"
SHORTENED = {
    r"darkfield train fashion$": "max_batches=1 batch=2 valid=none",
    r"darkfield train fashion ": "max_batches=1 batch=2",
    r"(darkfield train|scripts/(sweep|cross_validate)\.py) hydration": SMALL,
    r"darkfield run potential achbp": "size=8",
}
# A block that is part of a file, by its start: the text before it, and a command that uses it.
PARTS = {
    "[ions]": ("[net]\n[atoms]\n[grid]\n[coulomb]\n", "darkfield run {} rna.pqr spacing=1"),
    "[kernel]": ("[net]\nwidth=12\nheight=10\nchannels=3\n", "darkfield run {} in.npy"),
    "[device]": ("", "DARKFIELD_TUNING={} darkfield devices -v"),
    "[net]": ("", "darkfield check {}"),
    "version 1": ("", "darkfield run contacts {}"),
}
# Public files that the pages name, and the stand-in for each.
PUBLIC_FILES = {
    "methane_mk.esp": "ligand.esp",
    "yolo-fastest-1.1.cfg": "yolov4-tiny.cfg",
    "yolo-fastest-1.1.weights": "yolov4-tiny.weights",
}
RUNNABLE = re.compile(
    r"(\w+=\S+ )*((build/)?darkfield|scripts/\S+|mpirun|cc|g\+\+|python3|\./potential)( |$)"
)
SUMMARY_LABEL = re.compile(r"^(?:# )?([a-z]+) ", re.M)
PLACEHOLDER = re.compile(r"\[|(?<!\S)(JOB|NAME|FILE|DIR|MODEL\.cfg)(?!\S)")


class Reader:
    """Follows one page from top to bottom, in one folder."""

    def __init__(self, folder):
        self.folder = folder
        self.last_output = ""
        self.env = os.environ | ONE_MACHINE
        self.env |= {
            "PATH": f"{PROGRAM.parent}:/usr/bin:{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT / "src/python"),
            "PKG_CONFIG_PATH": str(folder),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
        }

    def shell(self, command):
        finished = subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert finished.returncode == 0, f"{command}\n{finished.stderr}"
        self.last_output = finished.stdout
        return finished

    def follow(self, code):
        text = code.text.strip()
        named = re.match(r"# (\S+\.cfg)\n", text)
        start = next((key for key in PARTS if text.startswith(key)), None)
        if code.language == "text":
            self.check_output(text)
        elif code.language == "python":
            (self.folder / "block.py").write_text(text)
            self.shell(f"{sys.executable} block.py")
        elif code.language in ("c", "cpp"):
            # test_library.py runs the examples.
            examples = ROOT.glob(f"examples/*.{code.language}")
            sources = ["".join(path.read_text().split()) for path in examples]
            assert any("".join(text.split()) in s for s in sources), "it is in no example"
        elif named:
            (self.folder / named[1]).write_text(text)
        elif start:
            before, command = PARTS[start]
            name = "block.rows" if start == "version 1" else "block.cfg"
            (self.folder / name).write_text(before + text)
            assert "warning" not in self.shell(command.format(name)).stderr
        elif not (text.startswith("#") and is_excused(text)):
            for line in text.replace("\\\n", " ").splitlines():
                self.command(re.sub(r"(^|\s+)#( .*)?$", "", line), code.language == "inline")

    def check_output(self, shown):
        """A `text` block is the last command's output. Only a summary's labels must match, since
        its values depend on the machine and the stand-ins."""
        if labels := SUMMARY_LABEL.findall(shown):
            printed = SUMMARY_LABEL.findall(self.last_output)
            assert set(labels) <= set(printed), self.last_output
        else:
            assert shown == self.last_output.strip()

    def command(self, line, is_inline):
        words = shlex.split(line)
        if not words:
            return
        if re.match(r"(\./)?(scripts|\.ci)/", line):
            assert (ROOT / words[0]).exists()
            if is_inline and len(words) == 1:
                return  # a file's name
        if PLACEHOLDER.search(line) or is_excused(line):
            return self.check_names(words)
        assert RUNNABLE.match(line), "teach this test to run it, or give the reason in NOT_RUN"
        if words[0] == "mpirun":
            if not WITH_MPI.exists():
                return
            line = line.replace("build/darkfield", str(WITH_MPI))
        outputs = [words[i + 1] for i, word in enumerate(words) if word in ("-o", ">")]
        names = (name.split(":")[-1].replace("%s", "**/*") for name in outputs)
        patterns = [re.sub(r"%\d*d", "*", name) for name in names]
        for pattern in patterns:
            for path in self.folder.glob(pattern):
                path.unlink()
        more = [keys for start, keys in SHORTENED.items() if re.match(start, line)]
        self.shell(" ".join([line, *more]))
        for pattern in patterns:
            assert [path for path in self.folder.glob(pattern) if path.stat().st_size], pattern

    def check_names(self, words):
        """Of what is not run: its command, flags, benchmarks and tuning keys exist."""
        if words[0] in ("peers", "scripts/compare_peers.py"):
            known = (ROOT / "scripts/compare_peers.py").read_text()
            assert [
                w for w in words[1:] if re.fullmatch(r"[a-z-]+", w) and f'"{w}"' not in known
            ] == []
        elif words[0] in ("darkfield", "bench"):
            line = " ".join(words).removeprefix("darkfield ")
            known = self.shell("darkfield help; darkfield help bench; darkfield help tuning").stdout
            names = re.findall(r"(?<![\w.=/-])-{0,2}[a-z][a-z_-]*(?![\w.])", line)
            assert set(names) <= set(re.findall(r"[\w-]+", known))


def is_excused(text):
    return any(re.match(pattern, text) for pattern in NOT_RUN)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    stand_ins.write_all(folder)
    for name, stand_in in PUBLIC_FILES.items():
        shutil.copy(folder / stand_in, folder / name)
    for name in ("examples", "scripts", "data"):
        (folder / name).symlink_to(ROOT / name)
    shutil.copy(ROOT / "examples/squares.cl", folder)
    for name in ("build", "docs"):
        (folder / name).mkdir()
    (folder / "build/darkfield").symlink_to(PROGRAM)
    (folder / "darkfield.pc").write_text(
        f"Name: darkfield\nDescription: as built\nVersion: 0\nCflags: -I{ROOT}/include\n"
        f"Libs: -L{PROGRAM.parent} -Wl,-rpath,{PROGRAM.parent} -ldarkfield\n"
    )
    return folder


@pytest.fixture
def reader(files, tmp_path):
    return Reader(shutil.copytree(files, tmp_path / "work", symlinks=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page, reader):
    failures = []
    for code in code_of(page):
        try:
            reader.follow(code)
        except AssertionError as error:
            failures.append(f"{page.name}:{code.line}: {error}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize(
    "block",
    [
        "convert a.png b.png",
        "darkfield run potential protein.pqr spcing=1",
        "darkfield check potential protein.pqr -o never.dx",
        "darkfield bench dierct",
        "darkfield run JOB --jsno",
        "scripts/prove-nothing",
        "[net]\nspacing = 1\n[atoms]\nfile = protein.pqr",
        "[grid]\nspacing = 1",
    ],
)
def test_a_wrong_or_unknown_block_fails(reader, tmp_path, block):
    page = tmp_path / "page.md"
    page.write_text(f"# Title\n\n```\n{block}\n```\n")
    (code,) = code_of(page)
    with pytest.raises(AssertionError):
        reader.follow(code)


def test_links_resolve_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for link in links(page):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if "://" not in link and not (
                target.exists() and (not anchor or anchor in anchors(target))
            ):
                broken.append(f"{page.name}: {link}")
    assert broken == []
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(PAGES[0]))

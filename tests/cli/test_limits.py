"""Input past a limit, or with a false header, is refused under caps on memory and time."""

import gzip
import re
import resource
import struct
import zlib

import h5py
import numpy as np
import pytest
from network_files import cfg_text
from reference import ROOT, record

MIB = 1 << 20
NET = "net width=2 height=2 channels=3 max_batches=1"
ATOMS = "run probe {}"
FRAMES = "run probe ion.txt {}"
MAP = "run potential ion.txt like={0} add={0}"
FIT = "train resp {}"
ROWS = "run contacts {}"
IMAGES = "run pool.cfg {}"
DATA = "train learn.cfg train={}"
DX = (
    "object 1 class gridpositions counts {0} {0} {0}\norigin 1 1 1\n"
    "delta 1 0 0\ndelta 0 1 0\ndelta 0 0 1\nobject 3 class array data follows\n"
)
CUBE = "a\nb\n1 0 0 0\n{0} 1 0 0\n{0} 0 1 0\n{0} 0 0 1\n1 1 0 0 0\n"
GAUSSIAN = "ESP FILE - ATOMIC UNITS\nATOMS. #ATOMS = 1\nO 0 0 0\nESP. #POINTS = {}\n1 2 3 4\n"


def caps():
    resource.setrlimit(resource.RLIMIT_AS, (640 * MIB,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (3, 3))


@pytest.fixture
def refusal(darkfield, tmp_path):
    (tmp_path / "ion.txt").write_text("0 0 0 1\n")
    (tmp_path / "pool.cfg").write_text(cfg_text(f"{NET}\navgpool\nsoftmax"))
    (tmp_path / "learn.cfg").write_text(cfg_text(f"{NET}\nconnected output=2\nsoftmax"))

    def run(command, name, contents):
        (tmp_path / name).write_bytes(as_bytes(contents))
        words = [*command.format(name).split(), "-nogpu", "--threads", 1]
        (message,) = darkfield(*words, status=1, preexec_fn=caps).stderr.splitlines()
        assert name in message
        return message

    return run


def as_bytes(contents):
    return contents.encode() if isinstance(contents, str) else contents


def dcd(atoms):
    return record(b"CORD" + bytes(80)) + record(bytes(4)) + record(struct.pack("<i", atoms))


def xtc(atoms):
    start = struct.pack(">3i10fi", 1995, atoms, 0, *[0] * 10, atoms)
    return start + struct.pack(">f8i", 1000, *[0] * 6, 9, 4) + bytes(4)


def mrc(side):
    header = struct.pack("<10i6f3i", *[side] * 3, 2, 0, 0, 0, *[side] * 6, 90, 90, 90, 1, 2, 3)
    return header.ljust(1024, b"\0")


def npy(shape):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header


def png(side, data):
    size = struct.pack(">2I5B", side, side, 8, 2, 0, 0, 0)
    chunks = [b"IHDR" + size, b"IDAT" + data, b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


def jpeg(side, scans=1):
    frame = b"\xff\xd8\xff\xc2" + struct.pack(">HB2HB", 8, 8, side, side, 1)
    return frame + b"\xff\xda\0\2a" * scans + b"\xff\xd9"


def bmp(side):
    return b"BM" + struct.pack("<6I2HI", 0, 0, 54, 40, side, side, 1, 24, 0) + bytes(30)


def gzip_bomb(start, line):
    """A gzip file that unpacks to 64 MiB, made of concatenated members."""
    line = as_bytes(line)
    return gzip.compress(as_bytes(start)) + gzip.compress(line * (MIB // len(line))) * 64


MANY = 150_000_000
FALSE_HEADERS = {
    "a.npy": (ATOMS, npy((MANY, 4)), "more than the file holds"),
    "x.npy": (DATA, npy((MANY, 3, 2, 2)), "more than the file holds"),
    "a.idx": (DATA, struct.pack(">4I", 0x803, MANY, 28, 28), "more than the file holds"),
    "a.mrc": (MAP, mrc(2000), "more than the file can hold"),
    "a.dx": (MAP, DX.format(2000), "more than the file can hold"),
    "a.cube": (MAP, CUBE.format(2000), "more than the file can hold"),
    "a.dcd": (FRAMES, dcd(MANY), "ends before one frame"),
    "a.xtc": (FRAMES, xtc(MANY), "has only 4 bytes"),
    "a.psf": (ATOMS, f"PSF\n{MANY} !NATOM\n", "the header claims"),
    "a.prmtop": (ATOMS, f"%FLAG POINTERS\n%FORMAT(10I9)\n{MANY}\n", "the header claims"),
    "a.inpcrd": (FRAMES, f"t\n{MANY}\n1 2 3\n", "the header claims"),
    "a.mol2": (ATOMS, f"@<TRIPOS>MOLECULE\nm\n{MANY}\n@<TRIPOS>ATOM\n1 C 0 0 0 C\n", "claims"),
    "a.xyz": (ATOMS, f"{MANY}\nt\nC 0 0 0 1\n", "the header claims"),
    "a.espot": (FIT, f"1 {MANY}\n{' ' * 17}0.0 0.0 0.0\n1 2 3 4\n", "the file ends after 1 of"),
    "a.gesp": (FIT, GAUSSIAN.format(MANY), "the file ends after 1 of"),
    "a.rows": (ROWS, f"version 1 bodies {MANY} rows {MANY}\n", "cut off or altered"),
    "a.png": (IMAGES, png(15000, b"a"), "more than its data can hold"),
    "a.jpg": (IMAGES, jpeg(15000), "more than its data can hold"),
    "a.bmp": (IMAGES, bmp(15000), "cut off"),
}
PAST_LIMITS = {
    "line.pqr": (ATOMS, "a" * (MIB + 1), "the line is longer than 1.00 MiB"),
    "blank.pqr": (ATOMS, " \n" * 1_000_001, "more than 1,000,000 blank lines in a row"),
    "atoms.psf": (ATOMS, "PSF\n200000001 !NATOM\n", "more than 200,000,000 atoms"),
    "side.dx": (MAP, DX.format(100_000_001), "from 1 to 100,000,000"),
    "layers.cfg": ("run {}", "[net]\n" + "[maxpool]\n" * 10_001, "more than 10,000 layers"),
    "keys.cfg": ("run {}", "[net]\n" + "".join(f"k{i}=1\n" for i in range(1001)), "1,000 keys"),
    "a.names": (IMAGES, "a\n" * 1_000_001, "more than 1,000,000 names"),
    "pixels.png": (IMAGES, png(16000, b"a"), "the limit is 250,000,000"),
    "data.png": (IMAGES, png(1, bytes(20_000)), "more data than 1 x 1 pixels can take"),
    "scans.jpg": (IMAGES, jpeg(8, 1001), "more than 1,000 scans"),
}
COMMENT = "#" + "a" * 200 + "\n"
BOMBS = {
    "a.pqr.gz": (ATOMS, "", "ATOM 1 N ALA 1 1.000 2.000 3.000 0.1000 1.5000\n"),
    "a.pdb.gz": (FRAMES, "", COMMENT),
    "a.cif.gz": (FRAMES, "data_a\nloop_\n_a.b\n", "a" * 200 + "\n"),
    "a.prmtop.gz": (ATOMS, "%FLAG CHARGE\n%FORMAT(5E16.8)\n", "  1.00000000E+00" * 5 + "\n"),
    "a.dcd.gz": (FRAMES, dcd(1), record(bytes(4))),
    "a.xtc.gz": (FRAMES, "", b"\0"),
    "a.dx.gz": (MAP, DX.format(200), COMMENT),
    "a.rows.gz": (ROWS, "", COMMENT),
    "a.cfg.gz": ("run {}", "[net]\n", COMMENT),
    "a.list.gz": ("run pool.cfg input={}", "", "a-missing-image.png\n"),
    "a.csv.gz": (DATA, "", COMMENT),
    "a.names.gz": (IMAGES, "", "a" * 200 + "\n"),
    "a.png": (IMAGES, png(1, b"a"), b"\0"),
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", [*FALSE_HEADERS, *PAST_LIMITS])
def test_a_false_header_or_input_past_a_limit(refusal, name):
    command, contents, cause = (FALSE_HEADERS | PAST_LIMITS)[name]
    assert cause in refusal(command, name, contents)


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", BOMBS)
def test_a_gzip_file_that_unpacks_too_far(refusal, name):
    command, start, line = BOMBS[name]
    message = refusal(command, name, gzip_bomb(start, line))
    assert "unpacks to more than 100 times its size" in message


@pytest.mark.unsanitized
def test_training_files_that_claim_too_much(refusal, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((1, 3, 2, 2)))
    np.save(tmp_path / "y.npy", [0])
    checkpoint = b"DFCHKPT\n" + struct.pack("<3Q", 1, 0, 1 << 40)
    resume = "train learn.cfg train=x.npy --resume"
    assert "claims more than it holds" in refusal(resume, "learn.checkpoint", checkpoint)
    (tmp_path / "wide.cfg").write_text(cfg_text(f"{NET}\nconnected output=16000000"))
    weights = struct.pack("<3iQ", 0, 2, 0, 0) + bytes(40)
    assert "too short" in refusal("run wide.cfg x.npy {} -o out.npy", "a.weights", weights)


@pytest.mark.unsanitized
def test_hdf5_that_claims_too_much(refusal, tmp_path):
    with h5py.File(tmp_path / "made.hdf5", "w") as file:
        file.create_dataset("fclib_local/spacedim", (10**11,), "i4", chunks=(1000,))
    contents = (tmp_path / "made.hdf5").read_bytes()
    assert "more than the file holds" in refusal(ROWS, "a.hdf5", contents)


@pytest.mark.parametrize(
    ("name", "header", "zero", "side"),
    [("a.mrc.gz", mrc(192), bytes(4), 192), ("a.dx.gz", DX.format(120), "0.000000e+00\n", 120)],
    ids=["mrc", "dx"],
)
def test_a_map_of_zeros_may_unpack_further(darkfield, tmp_path, name, header, zero, side):
    plane = gzip.compress(as_bytes(zero) * side**2)
    (tmp_path / name).write_bytes(gzip.compress(as_bytes(header)) + plane * side)
    assert len(zero) * side**3 > 16 * MIB + 100 * (tmp_path / name).stat().st_size
    (tmp_path / "ion.txt").write_text("0 0 0 1\n")
    report = darkfield(*MAP.format(name).split(), "-o", "sum.npy", "-nogpu", "--json").json
    assert report["grid"]["size"] == [side] * 3


def test_the_manual_states_every_limit():
    page = (ROOT / "docs/limits.md").read_text()
    raised = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
    headers = "".join(path.read_text() for path in ROOT.glob("src/*/limits.hpp"))
    limits = re.findall(r" (k\w+) = (.*?);", headers)
    assert len(limits) > 15
    for name, value in limits:
        if shifted := re.fullmatch(r"std::size_t\{(\d+)\} << (\d+)", value):
            count, bits = shifted.groups()
            unit = {"20": "MiB", "30": "GiB"}.get(bits)
            stated = f"{count} {unit}" if "Bytes" in name else "2" + bits.translate(raised)
        elif value.startswith("1e"):
            stated = "10" + value[2:].translate(raised)
        else:
            stated = value.replace("'", ",")
        assert re.search(f"[ ±]{stated}[ ;]", page), name

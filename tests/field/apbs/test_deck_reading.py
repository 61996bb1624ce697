"""How APBS's decks are read and planned, and what is refused. Nothing here is solved."""

import re

import pytest
from decks import ION, SALT, deck, elec, prints
from numpy.testing import assert_allclose

PLAIN = deck(elec(*SALT, "write pot dx map", name="wet"), elec(sdie=2), prints("wet - 2"))


@pytest.fixture
def check(darkfield, tmp_path):
    (tmp_path / "a.pqr").write_text(ION)

    def run(text, *arguments, name="apbs.in", **options):
        (tmp_path / name).write_bytes(text.encode())
        return darkfield("check", name, "--json", *arguments, **options)

    return run


def plan(result):
    return {key: value for key, value in result.json.items() if key != "seconds"}


@pytest.mark.parametrize(
    "text",
    [
        " ".join(PLAIN.split()),
        "\ufeff# a title\n" + PLAIN.replace("\n", " % note\r\n"),
        PLAIN.replace("elec", "ELEC").replace("pdie ", "PDIE=").replace("wet -", "WET -"),
        PLAIN.replace("17 17 17", "17, 17, 17").replace("temp ", "temp\u00a0"),
        PLAIN.replace("a.pqr", '"a.pqr"').replace("dx map", 'dx "map"'),
        PLAIN.replace("charge 1 conc 0.15 radius 2", "radius 2 charge +1 conc 1.5e-1"),
        re.sub("(charge|conc|radius) ", "", PLAIN).replace("elecEnergy", "energy"),
        PLAIN.replace("grid 0.5 0.5 0.5", "glen 8 8 8 nlev 3"),
        PLAIN.replace("quit\n", ""),
        PLAIN + "anything at all",
    ],
    ids="line windows case commas quotes order old glen no-quit after-quit".split(),
)
def test_other_spellings_give_the_same_plan(check, text):
    result = check(text)
    assert plan(result) == plan(check(PLAIN))
    assert result.stderr == ""


def test_a_deck_is_known_by_its_content_and_a_cfg_may_end_in_in(check):
    assert plan(check(PLAIN, name="input.txt")) == plan(check(PLAIN))
    assert plan(check("[net]\n[apbs]\nfile=apbs.in\n", name="job.cfg")) == plan(check(PLAIN))
    assert check("[net]\n[atoms]\nfile=a.pqr\n[grid]\n[coulomb]\n").json["atoms"] == 1


@pytest.mark.parametrize(
    "statement, line, message",
    [
        (elec(srfm="spl4"), "srfm", "'srfm spl4' is not supported"),
        (elec(calcforce="total"), "calcforce", "'calcforce total' is not supported"),
        (elec(bcfl="map"), "bcfl", "'bcfl map' is not supported"),
        (elec("usemap diel 1"), "usemap", "'usemap' is not supported"),
        (elec("async 0"), "async", "'async' is not supported"),
        (elec("smpbe vol 6 size 1"), "smpbe", "'smpbe' is not supported"),
        (elec("write kappa dx k"), "write", "'write kappa' is not supported"),
        (elec("write pot uhbd p"), "write", "'write pot uhbd' is not supported"),
        (elec("zmem 1", "write lap dx l"), "zmem", "also unsupported: 'write lap' (line 23)"),
        ("elec fe-manual etol 1 akeyPRE unif end\n", "elec", "'fe-manual' is not supported"),
        ("read mol pdb a.pdb end\n", "pdb", "'read mol pdb' is not supported"),
        (elec() + "print elecForce 1 end\n", "print", "'print elecForce' is not supported"),
        (elec("tmep 300"), "tmep", "'tmep' is not a keyword of elec; did you mean 'temp'?"),
        (elec(sdie="78,54"), "sdie", "write decimals with a point"),
        (elec(grid="0,5 0,5 0,5"), "grid", "write decimals with a point"),
        (elec(pdie=0), "pdie", "pdie needs a number from 1 to"),
        (elec(temp="nan"), "temp", "temp needs a number"),
        (elec(dime="17 17 1"), "dime", "dime needs a whole number from 2 to"),
        (elec(mol=2), "mol 2", "mol needs a whole number from 1 to 1"),
        (elec(without="sdie"), "elec", "lacks sdie"),
        (elec(without="lpbe"), "elec", "lacks lpbe or npbe"),
        (elec(without="grid"), "elec", "lacks glen or grid"),
        (elec(glen="9 9 9"), "elec", "both glen and grid"),
        (elec(SALT[0]), "elec", "the salt must be neutral"),
        (elec("ion charge 1 conc 1 conc 1"), "ion", "once each"),
        (elec(calcenergy="no"), "elec", "asks for no result"),
        (elec().replace("end\n", ""), "elec", "this elec statement has no end"),
        (elec(name="wet") + prints("wett"), "print", "did you mean 'wet'?"),
        (elec() + prints("1 - 2"), "print", "no earlier calculation has the name or number '2'"),
        (elec() + prints("1 -1"), "print", "with blanks round it"),
        (2 * elec(name="a") + prints("a"), "print", "several calculations are named 'a'"),
        (elec('write pot dx "map'), "write", "a quote is not closed"),
        (elec("write pot dx absent/map"), "write", "absent/map.dx"),
        ("read mol pqr b.pqr end\n" + elec(), "b.pqr", "there is no file 'b.pqr'"),
    ],
    ids=lambda value: "" if "\n" in value else value[:24],
)
def test_a_refusal_names_its_line_and_cause(check, statement, line, message):
    text = deck(statement)
    number = text[: text.index(line)].count("\n") + 1
    error = check(text, status=1).stderr
    assert f"apbs.in:{number}: " in error
    assert message in error


def test_a_deck_takes_no_files_and_never_replaces_its_inputs(check, tmp_path):
    assert "names its own files" in check(PLAIN, "a.pqr", status=2).stderr
    (tmp_path / "map.dx").write_text(ION)
    assert "an input of the job" in check(PLAIN.replace("a.pqr", "map.dx"), status=1).stderr


def test_a_deck_of_too_many_statements_is_refused(check):
    assert "10,000 elec and print" in check(deck(elec(), prints("1") * 10_000), status=1).stderr


def test_molecules_are_found_here_and_then_beside_the_deck(check, tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("a.pqr", "b.pqr"):
        (tmp_path / "sub" / name).write_text(ION)
    found = check(deck(elec(), molecules=["a.pqr", "b.pqr"]), name="sub/apbs.in").json["molecules"]
    assert [molecule["file"] for molecule in found] == ["a.pqr", "sub/b.pqr"]


def test_the_finest_grid_is_the_map(check):
    auto = "mg-auto cglen 90 90 90 cgcent mol 1 fglen 8 12 20 fgcent 1 2 3 write pot dx m"
    grid = check(deck(elec(auto, dime="9 25 11", without="mg-manual grid gcent"))).json["grid"]
    assert grid["size"] == [9, 25, 11]
    assert_allclose([grid["origin"], grid["spacing"]], [[-3, -4, -7], [1, 0.5, 2]])


def test_equal_solves_are_done_once_and_a_uniform_medium_needs_none(check):
    no_salt = [line.replace("0.15", "0") for line in SALT]
    same = elec(), elec(grid="0.2 0.2 0.2", bcfl="focus"), elec(*no_salt, "npbe"), elec(srfm="smol")
    assert check(deck(*same, elec(sdie=2))).json["solves"] == 1
    assert check(deck(*same, elec(*SALT, sdie=2), elec(sdie=1))).json["solves"] == 3


@pytest.mark.parametrize(
    "statements, warning",
    [
        (elec() + prints("1"), "this value is not APBS's"),
        (elec() + elec(pdie=1, sdie=1) + prints("1 - 2"), "this value is not APBS's"),
        (elec() + elec(sdie=2, grid="1 1 1") + prints("1 - 2"), "this value is not APBS's"),
        (elec(bcfl="zero"), "bcfl zero is ignored"),
        (2 * elec("write pot dx m"), "writes 'm.dx' too"),
    ],
    ids=["alone", "pdie", "grid", "zero", "twice"],
)
def test_a_difference_from_apbs_is_told(check, statements, warning):
    assert warning in check(deck(statements)).stderr

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nephroloop.errors import TableError
from nephroloop.tables.cells import dates, numbers
from nephroloop.tables.ids import matcher
from nephroloop.tables.reading import parse_table
from nephroloop.tables.writing import to_csv, to_xlsx

CLEAN = "Patient,Müller,eGFR\n007,12.5,60\nb 2,,8.25\n"
ROWS = [{"Patient": "007", "Müller": 12.5, "eGFR": 60}, {"Patient": "b 2", "eGFR": 8.25}]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(text):
    return parse_table("t.csv", text.encode())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", CLEAN.encode()),
        ("t.csv", CLEAN.replace("\n", "\r\n").encode("utf-8-sig")),
        ("t.csv", CLEAN.replace("\n", "\r").encode()),
        ("t.csv", GERMAN.encode("cp1252")),
        ("t.csv", ("sep=;\n" + GERMAN).encode()),
        ("t.txt", CLEAN.replace(",", "\t").encode("utf-16")),
        ("t.csv", ("Our study, 2024\n\n" + CLEAN.replace("\nb", "\n,,\nb") + ",,\n").encode()),
        (
            "t.csv",
            CLEAN.replace("eGFR", " EGFR (mL/min) ")
            .replace("12.5", "12.5 %")
            .replace(",,", ",NA,")
            .encode(),
        ),
        ("t.csv", "".join(f",{line},,\n" for line in CLEAN.splitlines()).encode()),
        ("t.xlsx", to_xlsx(ROWS)),
    ],
    ids=range(10),
)
def test_a_table_as_people_save_it_reads_as_a_clean_one(name, content):
    table = parse_table(name, content)
    assert list(table.texts(0).values()) == ["007", "b 2"]
    figures = [list(numbers(table, table.column(title)).values()) for title in ("müller", "egfr")]
    assert figures == [[12.5], [60, 8.25]]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a;b\nx;1,234\n", 1.234),
        ("a,b\nx,1.234\n", 1.234),
        ('a,b\nx,"1,234.5"\n', 1234.5),
        ("a;b\n0,5;1.234,5\n", 1234.5),
    ],
)
def test_thousands_and_decimals_are_told_apart(text, value):
    assert numbers(read(text), 1) == {2: value}


@pytest.mark.parametrize("cell", ['"1,234"', ">60", "inf", "1e999"])
def test_a_doubtful_number_names_its_cell(cell):
    with pytest.raises(TableError, match=r"t\.csv, row 2, column 'b', is"):
        numbers(read(f"a,b\nx,{cell}\n"), 1)


@pytest.mark.parametrize(
    "column",
    [
        "2020-04-03",
        "3.4.2020",
        "03/04/2020\nx,25/04/2020",
        "04/03/2020\nx,04/25/2020",
        "3 Apr 2020",
    ],
)
def test_a_date_is_read_where_its_column_settles_it(column):
    assert dates(read(f"a,b\nx,{column}\n"), 1)[2] == date(2020, 4, 3)


@pytest.mark.parametrize(
    "column", ["03/04/2020", "13/04/2020\nx,04/13/2020", "April 2020", "43924"]
)
def test_an_ambiguous_date_names_its_cell(column):
    with pytest.raises(TableError, match=r"row 2, column 'b', is"):
        dates(read(f"a,b\nx,{column}\n"), 1)


def test_ids_match_without_their_zeros_unless_that_tells_two_apart():
    find = matcher(["007", "12", "012", "Kidney.svs"])
    assert [find(text) for text in ("7", "012", "0012", "kidney", "")] == [
        ["007"],
        ["012"],
        ["12", "012"],
        ["Kidney.svs"],
        [],
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@a", "{=1}", "http://x"])
def test_text_stays_text_out_and_back(text):
    rows = [{"slide": text, "figure": -1.5}]
    assert f"\n{text}".encode() not in to_csv(rows) or text[0] in "{h"
    for name, content in (("t.csv", to_csv(rows)), ("t.xlsx", to_xlsx(rows))):
        table = parse_table(name, content)
        assert (table.texts(0), numbers(table, 1)) == ({2: text}, {2: -1.5})


@given(st.text(',;\t\n\r"01.x/ \0', max_size=40), st.sampled_from(["t.csv", "t.xlsx"]))
def test_any_text_gives_a_table_or_our_own_error(text, name):
    try:
        table = parse_table(name, text.encode())
        assert len(numbers(table, 1)) + len(dates(table, 0)) <= 2 * len(table.rows)
    except TableError as error:
        assert str(error).startswith(name)


def test_a_title_as_wide_as_the_table_is_not_its_header():
    assert read("Biopsies,,March\n" + CLEAN).header == read(CLEAN).header


@pytest.mark.parametrize("text", ["20-03-05", "030420", "03 04 2020"])
def test_a_date_that_could_be_read_two_ways_is_named_in_any_form(text):
    with pytest.raises(TableError, match="row 2, column 'date'"):
        dates(read(f"id,date\na,{text}\n"), 1)


def test_a_time_of_absurd_length_is_no_date():
    with pytest.raises(TableError, match="Give a whole date"):
        dates(parse_table("t.csv", b"id,date\n1,9:" + b"9" * 29), 1)


def test_a_workbook_of_an_unknown_zip_version_is_refused():
    content = bytearray(to_xlsx([{"a": 1, "b": 2}]))
    content[content.index(b"PK\1\2") + 6] = 235
    with pytest.raises(TableError, match="is not a workbook"):
        parse_table("t.xlsx", bytes(content))

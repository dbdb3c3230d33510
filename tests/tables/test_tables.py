import csv
import io
from datetime import date

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from nephroloop.errors import TableError
from nephroloop.tables.cells import categories, measurements, numbers, yes_or_no
from nephroloop.tables.dates import dates
from nephroloop.tables.id_columns import patients_in
from nephroloop.tables.ids import matcher
from nephroloop.tables.reading import parse_table
from nephroloop.tables.table import ReadSettings
from nephroloop.tables.writing import to_csv, to_xlsx

CLEAN = "Patient,Müller,eGFR\n007,12.5,60\nb 2,,8.25\n"
ROWS = [{"Patient": "007", "Müller": 12.5, "eGFR": 60}, {"Patient": "b 2", "eGFR": 8.25}]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(text, **settings):
    return parse_table("t.csv", text.encode(), ReadSettings(**settings))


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


def workbook(sheets, hidden=(), number_format="General"):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        style = book.add_format({"num_format": number_format})
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows, 1):
                sheet.write_row(number, 1, row, style)
            sheet.hide() if title in hidden else sheet.activate()
    return content.getvalue()


SHEETS = {"old": [["case", "a"], ["x", 1]], "new": [["case", "a"], ["x", 0.25]], "notes": [["Hi"]]}


def test_a_hidden_sheet_is_passed_over():
    table = parse_table("t.xlsx", workbook(SHEETS, hidden=["old"]))
    assert (table.sheet, numbers(table, 1)) == ("new", {3: 0.25})


def test_two_visible_tables_are_refused_until_one_is_named():
    with pytest.raises(TableError, match=r"sheets 'old', 'new'\. .*--sheet"):
        parse_table("t.xlsx", workbook(SHEETS), ReadSettings(flags={"sheet": "--sheet"}))
    assert parse_table("t.xlsx", workbook(SHEETS), ReadSettings(sheet="OLD")).sheet == "old"


@pytest.mark.parametrize(("style", "value"), [("0%", 25), ("0.0 %", 25), ('0.00"%"', 0.25)])
def test_a_workbooks_percentage_is_read_as_it_is_shown(style, value):
    assert numbers(parse_table("t.xlsx", workbook(SHEETS, ["old"], style)), 1) == {3: value}


@pytest.mark.parametrize(
    "title", ["Study,Kidney,March", "Exported,2024,by Ann", "Patient:,all", "Study,,\n,IFTA,IFTA"]
)
def test_any_title_above_a_header_with_an_id_column_is_passed_over(title):
    table = read(f"{title}\nPatient No.,image,labels\n1,a.svs,a.json\n2,b.svs,b.json\n")
    assert table.header == ("Patient No.", "image", "labels")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Study,Kidney,March\nKey,A,B\nx,1,2\n", "in row 1 or in row 2"),
        ("x,3.5,2\ny,1,2\n", "may have no header"),
    ],
)
def test_an_unclear_header_is_refused_until_its_row_is_given(text, words):
    with pytest.raises(TableError, match=words):
        read(text)
    assert read(text, header_row=2).header_row == 2


def test_a_header_that_joined_files_repeat_is_no_row():
    assert numbers(read("id,a\nx,1\nid,a\ny,2\n"), 1) == {2: 1, 4: 2}


def test_a_quotation_mark_that_is_never_closed_swallows_no_rows():
    with pytest.raises(TableError, match="quotation marks"):
        read('id,a,note\nx,1,"a fold\ny,2,\nz,3,\n')


@pytest.mark.parametrize("title", ["Patient No.", "Pt #", "subject_code", "MRN", "Case ID"])
def test_a_manifests_patient_is_found_under_any_usual_title(title):
    assert patients_in(read(f"image,{title}\na,P1\nb,NA\n")) == {2: "P1", 3: ""}


def test_a_column_that_may_name_the_patient_is_not_ignored():
    with pytest.raises(TableError, match="'Patient pseudonym', which may name the patient"):
        patients_in(read("image,Patient pseudonym\na,P1\n"))


def test_two_numbers_in_a_cell_are_not_run_together():
    with pytest.raises(TableError, match="is '10 20'"):
        numbers(read("id,a\nx,10 20\n"), 1)


@pytest.mark.parametrize("code", ["999", "-99", "-1", "99", "888", "999.9"])
def test_a_code_for_a_missing_value_is_refused_until_it_is_declared(code):
    text = f"id,a\nx,0\ny,30\nz,{code}\n"
    with pytest.raises(TableError, match=r"row 4.* looks like a code"):
        measurements(read(text), 1)
    assert measurements(read(text, missing=[code]), 1) == {2: 0, 3: 30}
    assert measurements(read(text, missing=["none"]), 1)[4] == float(code)


def test_99_among_its_like_is_a_value():
    assert measurements(read("id,a\nx,20\ny,70\nz,99\n"), 1)[4] == 99


def test_yes_and_no_may_be_floats():
    assert yes_or_no(read("id,a\nx,0.0\ny,1.0\nz,\n"), 1) == {2: 0, 3: 1}


def test_a_minus_among_pluses_is_a_category():
    assert list(categories(read("id,a\nx,-\ny,++\nz,NA\n"), 1).values()) == ["-", "++"]


def test_dates_that_a_spreadsheet_converted_in_part_are_refused():
    rows = [["id", "date"], ["a", "2019-07-02"], ["a", "20/07/2019"]]
    with pytest.raises(TableError, match="converted only some dates"):
        dates(parse_table("t.xlsx", workbook({"s": rows})), 1)


def test_a_year_of_two_digits_could_come_first_until_the_order_is_given():
    with pytest.raises(TableError, match="order of day, month and year"):
        dates(read("id,date\na,19/11/25\n"), 1)
    assert dates(read("id,date\na,19/11/25\n", date_order="ymd"), 1) == {2: date(2019, 11, 25)}


LOCALES = [(",", ".", ","), (";", ",", "."), (";", ",", "\u202f"), (";", ".", "'"), ("\t", ",", "")]


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=8),
    st.sampled_from(LOCALES),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "A study\n\n"]),
)
def test_numbers_survive_any_locale(cents, locale, encoding, title):
    (delimiter, decimal, thousands), text = locale, io.StringIO()
    marks = str.maketrans({".": decimal, ",": thousands})
    rows = [[f"k{n}", f"{cent / 100:,.2f}".translate(marks)] for n, cent in enumerate(cents)]
    csv.writer(text, delimiter=delimiter).writerows([["case", "value"], *rows])
    table = parse_table("t.csv", (title + text.getvalue()).encode(encoding))
    assert list(numbers(table, 1).values()) == [cent / 100 for cent in cents]


@given(
    st.lists(st.dates(date(1990, 1, 1), date(2040, 1, 1)), min_size=1, max_size=6),
    st.sampled_from(
        ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%y/%m/%d", "%d-%m-%y", "%Y/%m/%d", "%d %b %Y"]
    ),
)
def test_dates_in_any_format_are_read_rightly_or_refused(days, layout):
    table = read("id,date\n" + "".join(f"x,{day.strftime(layout)}\n" for day in days))
    try:
        assert list(dates(table, 1).values()) == days
    except TableError as error:
        assert "does not show the order" in str(error)


def edited(edit):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["patient", "a"], ["x", 1], ["", 2], ["y", 3]]):
            sheet.write_row(number, 0, row)
        edit(sheet)
    return content.getvalue()


def test_hidden_rows_are_refused_until_they_are_to_be_read_or_skipped():
    content = edited(lambda sheet: sheet.set_row(2, options={"hidden": True}))
    with pytest.raises(TableError, match="hidden or filtered rows, such as row 3"):
        parse_table("t.xlsx", content)
    for choice, rows in (("read", [2, 3, 4]), ("skip", [2, 4])):
        assert list(parse_table("t.xlsx", content, ReadSettings(hidden_rows=choice)).rows) == rows


def test_a_cell_that_is_merged_over_rows_is_in_each_of_them():
    content = edited(lambda sheet: sheet.merge_range("A2:A3", "x"))
    assert patients_in(parse_table("t.xlsx", content)) == {2: "x", 3: "x", 4: "y"}


def test_a_workbooks_cells_keep_their_kinds_and_columns():
    rows = [{"a": 1, "b": " <x> & y ", "c": True}, {"c": 2.5e-9, "b": None, "a": float("nan")}]
    sheet = openpyxl.load_workbook(io.BytesIO(to_xlsx(rows)), read_only=True).active
    assert list(sheet.values) == [("a", "b", "c"), (1, " <x> & y ", True), ("#NUM!", None, 2.5e-9)]


def test_text_that_xml_cannot_hold_comes_back_from_a_workbook():
    rows = [{"id": "a\x01b", "n": 1}, {"id": "_x0041_", "n": 2}]
    book = CalamineWorkbook.from_filelike(io.BytesIO(to_xlsx(rows)))
    sheet = book.get_sheet_by_index(0, load_merged_cells=False)
    assert [row[0] for row in sheet.to_python()] == ["id", "a\x01b", "_x0041_"]

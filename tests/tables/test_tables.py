"""Tables as people save them give the clean file's numbers, or an error that names the row and the cause."""

import datetime
import gzip
import sys

import numpy as np
import openpyxl
import pytest

from swarmfuse._tables.tables import read_table

CLEAN = "t,signal\n0,1234.5\n0.5,-0.25\n2,3e-05\n"
EXPECTED = {"t": [0, 0.5, 2], "signal": [1234.5, -0.25, 3e-5]}
BODY = CLEAN.partition("\n")[2]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME_TABLE = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "aligned, with spaces in names": "  t (s)    signal (V)\n" + BODY.replace(",", "      "),
    "markdown": "| t | signal |\n|---|---:|\n| 0 | 1234.5 |\n| 0.5 | -0.25 |\n| 2 | 3e-5 |\n",
    "declared delimiter": "sep=:\n" + CLEAN.replace(",", ":"),
    "quoted decimal commas": 't,signal\n0,"1234,5"\n"0,5","-0,25"\n2,"3e-05"\n',
    "windows line ends": CLEAN.replace("\n", "\r\n") + "\x1a",
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": ("25 \u00b0C\n" + CLEAN).encode("cp1252"),
    "titles": '"Run 7\nsignal against t\nscans,12\n\n' + CLEAN,
    "title above spaces": "signal against t\n" + CLEAN.replace(",", " "),
    "comments": "# made, today\nt,signal\n# t, signal\n0,1234.5\n#9,9\n0.5,-0.25\n// end\n2,3e-05\n",
    "numpy header": "# " + CLEAN.replace(",", " "),
    "numpy header with commas": "# " + CLEAN,
    "units row": "t,signal\n1/s,mV\n" + BODY,
    "dashes for units": "t,signal\n-,-\n" + BODY,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,\n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters in data only": "t,signal\n" + BODY.replace("\n", ",\n"),
    "header spelling": " T , Signal\u00a0\n" + BODY,
    "header on two lines": '"t\n(s)",signal\n' + BODY,
    "other columns": "id,signal,T,t,remark\na,1234.5,9,0\nb,-0.25,9,0.5,fine\nc,3e-5,9,2\n",
    "joined files": "t,signal\n0,1234.5\n\ufefft,signal\n0.5,-0.25\n2,3e-05\n",
    "footers": CLEAN + "Total,1234.25\nExported by the instrument\n",
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u202f234"),
    "thousands apostrophes": CLEAN.replace("1234", "1'234"),
    "unicode minus": CLEAN.replace("-", "\u2212"),
    "full-width": CLEAN.replace("0.5", "\uff10\uff0e\uff15"),
    "fortran": CLEAN.replace("3e-05", "+3.0D-05"),
    "label before the names": "Data columns:  t  signal\n" + BODY.replace(",", " "),
    "units apart from the names": "t (s) signal [V] load (N)\n" + BODY.replace(",", " ").replace("\n", " 7\n"),
    "a title in brackets": "t signal (error)\n" + BODY.replace(",", " ").replace("\n", " 7\n"),
    "joined files with other columns": "t,signal,a\n0,1234.5,x\nt,Signal,b\n0.5,-0.25,y\n2,3e-05,z\n",
    "control characters": "\x02\n" + CLEAN + "\x03\x0c",
    "a column that nobody filled": "t,signal,error\n" + BODY,
    "remarks that nobody made": "t,signal,id,Comment\n" + BODY.replace("\n", ",a\n"),
    "a remark without a title": "t;signal;\n0;1234.5;odd\n0.5;-0.25;\n2;3e-05;\n",
    "settings below": "t,signal,a,b\n" + BODY.replace("\n", ",1,2\n") + "GAIN,HIGH,2.5\nRate,50\n3,4\n",
    "settings set apart": CLEAN + "\nGain,2.5\nRate,50\n",
    "subtotals": "n,t,signal\na,0,1234.5\na,0.5,-0.25\nSub-total,0.5,1\nb,2,3e-05\nb Total,2,2\nGrand Total:,3,3\n",
    "means among the rows": "t,signal\n0,1234.5\n0.5,-0.25\nMean,617\n2,3e-05\nMean,3e-05\n",
    "zeros as padding": CLEAN.encode() + bytes(40),
    "kept as text": CLEAN.replace("0.5", '="0.5"').replace("-0.25", "'-0.25"),
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, numeric=("t", "signal"), text=(), **options):
        path = tmp_path / "data.csv"
        if isinstance(content, openpyxl.Workbook):
            content.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, numeric, text, **options)

    return write_and_read


def columns(table):
    return {name: values.tolist() for name, values in table.numbers.items()}


def workbook(**pages):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in pages.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    return book


@pytest.mark.parametrize("form", SAME_TABLE)
def test_each_form_gives_the_same_numbers(read, form):
    assert columns(read(SAME_TABLE[form])) == EXPECTED


def test_rows_titles_and_notes(read):
    table = read('Title\n\nT (s),Signal,why\ns,V,\n0,1,"two\nlines"\n\n1,,\nMean,1,\n')
    assert table.rows.tolist() == [5, 8]
    assert table.titles == {"t": "T (s)", "signal": "Signal"}
    assert table.notes == [
        "row 4 was skipped as units or text: 's V'",
        "row 9 was skipped as a summary: 'Mean 1'",
        "column 'signal' lacks 1 of 2 values, the first in row 8",
    ]
    assert read(CLEAN).notes == []


@pytest.mark.parametrize(
    "marker",
    ["", " ", "NA", "n/a", "NaN", "#N/A", "#DIV/0!", "-", "\u2014", "null", "-1.#IND", "1.#QNAN0", "-nan(ind)"],
)
def test_missing_values(read, marker):
    table = read(f"t,signal\n{marker},1\n2,{marker}\n3,4\n")
    np.testing.assert_array_equal(list(table.numbers.values()), [[np.nan, 2, 3], [1, np.nan, 4]])


def test_names_stay_text(read):
    names = ["007", "7", "NA", "#3", "1,50", "Zo\u00eb A", "Zoe\u0308\u00a0A "]
    table = read("well;t;signal\n" + "".join(f"{name};1;2\n" for name in names) + "#007;9;9\n", text=["well"])
    assert table.texts["well"] == [*names[:-1], names[-2]]
    assert table.notes == ["row 9 was skipped as a comment: '#007 9 9'"]


@pytest.mark.parametrize(
    ("content", "options", "value"),
    [
        ("t,signal\n1,1.234\n2,987\n", {}, 1.234),
        ("t\tsignal\n1\t1.234\n", {}, 1.234),
        ("t;signal\n1;1,234\n2;0,5\n", {}, 1.234),
        ("t;signal\n0,5;1.234\n", {}, 1234),
        ("t;signal;other\n1;1,234;0,5\n", {}, 1.234),
        ('t,signal\n0.5,"1,234"\n', {}, 1234),
        ('t,signal\n1,"12,34,567"\n', {}, 1234567),
        ("t;signal\n1;1,234\n", {"decimal": ","}, 1.234),
        ("t;signal\n1;1,234\n", {"decimal": "."}, 1234),
        ("t~signal\n1~2\n", {"delimiter": "~"}, 2),
        ("t\tsignal\n1\t2\n", {"delimiter": "tab"}, 2),
    ],
)
def test_the_file_or_an_option_settles_a_doubt(read, content, options, value):
    assert read(content, **options).numbers["signal"][0] == value


@pytest.mark.parametrize(
    "form", [name for name in SAME_TABLE if name not in ("subtotals", "markdown") and "other columns" not in name]
)
def test_each_form_gives_the_same_numbers_by_position(read, form):
    assert list(columns(read(SAME_TABLE[form], ["1", "2"])).values()) == list(EXPECTED.values())


@pytest.mark.parametrize(
    ("content", "names", "values"),
    [
        ("1,3\n2,5\n2,1\n", "1 2", [[1, 2, 2], [3, 5, 1]]),
        ("2,1\n3,5\n", "1 2", [[2, 3], [1, 5]]),
        ('"Logger 3"\n"  x  y  load"\n1,3,9\n2,5,9\n', "2 1", [[3, 5], [1, 2]]),
        ("2024\t3\nRun 1 of 2\n1 3 7 8 9\n2 5 7 8 9\n", "1 2", [[1, 2], [3, 5]]),
        ('x y\n"a" 1 3\n"b" 2 5\n', "2 3", [[1, 2], [3, 5]]),
        ("t,a,b\n1,7,3\n", "t 3", [[1], [3]]),
        ("t,1,2\n9,7,3\n", "t 2", [[9], [3]]),
        ("t,1,2,3\n9,7,3,4\n", "2 3", [[3], [4]]),
        ("0,1,2\n9,7,3\n", "1 2", [[7], [3]]),
        ("t,1,2\n9,7,3\n", "#1 #2", [[9], [7]]),
        ("400,500\n1,2\n", "500 400", [[2], [1]]),
    ],
)
def test_a_number_counts_columns_unless_it_is_a_title(read, content, names, values):
    assert list(columns(read(content, names.split())).values()) == values


def test_a_second_table_is_noted_and_can_be_chosen(read):
    content = "t,signal\n" + "0,1\n" * 2500 + "\nsignal,t\n100,5\n300,6\n500,7\n"
    assert columns(read(content, rows="2504:2505")) == columns(read(content, rows="2503-2505"))
    assert columns(read(content, rows="2505:")) == {"t": [6, 7], "signal": [300, 500]}
    assert read(content, rows=":3").rows.tolist() == [2, 3]
    assert columns(read(content, ["1", "2"], rows="2506:")) == {"1": [500], "2": [7]}
    for mark in ("", "# "):
        (note,) = read(f"{mark}{CLEAN}\n{mark}{CLEAN}").notes
        assert note.startswith("row 6 starts a second table")


def test_a_curve_may_be_called_total(read):
    content = "kind,t,signal\n" + "".join(f"{kind},{t},1\n" for t in range(3) for kind in ("Free", "Bound", "Total"))
    table = read(content, text=["kind"])
    assert table.texts["kind"].count("Total") == 3
    assert "may be a summary" in table.notes[0]
    assert read("kind,t,signal\nTotal,0,1\nTotal,1,2\nFree,0,1\n").rows.tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("id,t,signal,error\n" + "".join(f"7,{line}\n" for line in BODY.split()), "no row has a cell for 'error'"),
        ("t;signal;;\n" + BODY.replace(",", ";").replace("\n", ";7;8\n"), "column 3 has numbers, but no title"),
    ],
)
def test_a_header_that_probably_suits_its_rows_gets_a_note(read, content, note):
    table = read(content)
    assert columns(table) == EXPECTED
    assert [note in text for text in table.notes] == [True]


def test_a_long_footer_gets_few_notes(read):
    table = read(CLEAN + "".join(f"Option{k}=off\n" for k in range(200)))
    assert (len(table.notes), table.notes[-1]) == (4, "the same holds for 197 more rows, up to row 204")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["\u00b5", "Zo\u00eb", "25 \u00b0C", "\u20ac\u2013"])
def test_a_late_name_keeps_its_letters(read, encoding, name):
    for count in (0, 300):
        content = "name,t,signal\n" + "a,0,1\n" * count + f"{name},1,2\n"
        assert read(content.encode(encoding), text=["name"]).texts["name"][-1] == name


def test_a_single_column(read):
    assert columns(read("signal\n1,5\n2\n", ["signal"])) == {"signal": [1.5, 2]}
    assert columns(read("signal\n\nt,signal\n1,5\n", ["signal"])) == {"signal": [5]}


def test_a_named_encoding(read):
    content = "name,t,signal\n\u041e\u043c,1,2\n".encode("cp1251")
    assert "Windows-1252" in read(content, text=["name"]).notes[0]
    assert read(content, text=["name"], encoding="cp1251").texts == {"name": ["\u041e\u043c"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t;signal\n1;1,234\n", "row 2, column 'signal': '1,234' is 1234 with --decimal . and 1.234 with"),
        ("t;signal\n1;1.234\n", "row 2.*--decimal"),
        ("t\tsignal\n1\t987\n2\t1.234\n", "row 3.*--decimal"),
        ("t;signal\n1;0,5\n2;0.5\n", "row 3.*'0.5' has a decimal point"),
        ("t,signal\n0,1,5\n", "row 2 .'0,1,5'. has 3 cells.*decimal comma"),
        ("t,signal,\n0,1,5\n", "row 2.*has 3 cells"),
        ("t,signal,error\n0,1,2\n1,2\n2,3,4\n", "row 3.*has 2 cells"),
        ("t signal\n0 1\n1\n2 3\n", "row 3.*has 1 cells"),
        ("t,signal\n0,1\n1,oops\n2,3\n", "row 3, column 'signal': 'oops' is not a number"),
        ("t,signal\n0 s,1 V\n1,2\n", "row 2.*'0 s'.*remove units"),
        ("t,signal\n0,1\n1,5%\n", "row 3.*'5%'"),
        ("t,signal\n0,10\u00b2\n", "row 2.*not a plain number"),
        ("t,signal\n0,1_0\n", "row 2.*not a plain number"),
        ("t,signal\n0,1 2\n", "row 2.*not a plain number"),
        ("t,signal\n0,(1.5)\n", "row 2.*minus sign"),
        ("t,signal\n0,inf\n", "row 2.*not a finite"),
        ("t,signal\n0,1e999\n", "row 2.*not a finite"),
        ("t,signal\n01.02.2024,1\n", "row 2.*date or a time"),
        ('t,signal,why\n0,1,"open\n1,2,x\n2,3,y\n', "row 2 opens a quote"),
        ("t,signal\n0,1\nsignal,t\n2,3\n", "row 3.*'signal' is not a number"),
        ("Run 7, day 2\n\nt,signl,x\n0,1,2\n", "no column 'signal': row 3 has 't', 'signl', 'x'. Did you mean 'signl'"),
        ("My own long title\na;b\n0,5;1\n", "no column 't', 'signal': row 2 has 'a', 'b'"),
        ("a b\n0 1\n", "row 1 has 'a', 'b'"),
        (BODY, "row 1 holds numbers"),
        ("t,signal,signal\n0,1,2\n", "'signal' matches column 2 .* and column 3"),
        ("t,signal\n", "no data below the header in row 1"),
        ("\n\n", "empty"),
        ("t,signal\n0,\x001\n", "row 2 holds a zero byte"),
        (bytes(range(256)), "not plain text"),
        ("t\tsignal\t\n9\t0\t1\n8\t1\t3\n", "row 2.*has 3 cells, but the header in row 1 has 2.*by number"),
        ("t sec signal mV load\n0 1 5\n1 3 5\n", "row 2.*has 3 cells, but the header in row 1 has 5"),
        ("Data\tt\tsignal\tload\n0\t1\t5\n", "row 2.*has 3 cells, but the header in row 1 has 4"),
        ("t,signal\n0,1\n1,oops\n", "row 3, column 'signal': 'oops'"),
        ("t,signal\n0,1\n\nload,signal\n1,2\n", "row 4, column 't': 'load'.*--rows"),
        ("t,signal\n0,1.#INF\n", "row 2.*not a finite"),
        (gzip.compress(CLEAN.encode(), mtime=0), "compressed"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old or password-protected"),
        (b"PK\x03\x04broken", "not a readable .xlsx"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(ValueError, match=f"data.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decimal": ";"}, "--decimal must be"),
        ({"decimal": ","}, "row 3, column 't': '0.5' has a decimal point"),
        ({"delimiter": "ab"}, "--delimiter must be"),
        ({"encoding": "runes"}, "unknown encoding 'runes'"),
        ({"rows": "9:3"}, "--rows takes"),
        ({"rows": "first"}, "--rows takes"),
        ({"rows": "50:"}, "none within --rows"),
        ({"numeric": ["1", "3"]}, "no row has numbers in the columns 1, 3"),
        ({"sheet": "Data"}, "not an .xlsx"),
        ({"numeric": ["t", "T"]}, "'t' and 'T' both match"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, **options)


def test_a_row_without_its_name(read):
    with pytest.raises(ValueError, match="row 3, column 'well': '' is empty"):
        read("well,t,signal\nA,0,1\n,1,2\n", text=["well"])


def test_a_missing_file(tmp_path):
    with pytest.raises(ValueError, match=r"cannot read .*absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv", ["t"])


def test_a_workbook(read):
    rows = [["Run 7"], [], [None, "Well", "T", "Signal"], [None, 7, 0, 1234.5], [None, None, "0,5", -0.25]]
    book = workbook(
        Notes=[["well", "t", "signal"], ["place", "time", "light"]], Data=[*rows, [None, 1.5, 2, 3e-5, "hm"]]
    )
    book["Data"].merge_cells("B4:B5")
    book["Data"]["B4"].number_format = "000"
    table = read(book, text=["well"])
    assert columns(table) == EXPECTED
    assert table.texts["well"] == ["007", "007", "1.5"]
    assert table.rows.tolist() == [4, 5, 6]


def test_choosing_a_sheet(read):
    book = workbook(First=[["t", "signal"], [0, 1]], Second=[["t", "signal"], [0, 2]])
    with pytest.raises(ValueError, match=r"'First', 'Second' all have.*--sheet"):
        read(book)
    with pytest.raises(ValueError, match="no sheet 'Third'"):
        read(book, sheet="Third")
    assert read(book, sheet="second").numbers["signal"] == read(book, sheet=2).numbers["signal"] == 2


@pytest.mark.parametrize(
    ("value", "message"),
    [("=A2*2", "formula with no saved value"), (datetime.date(2024, 1, 5), "date"), (True, "not a number")],
)
def test_workbook_cells_that_are_not_numbers(read, value, message):
    with pytest.raises(ValueError, match=f"row 2, column 'signal'.*{message}"):
        read(workbook(Data=[["t", "signal"], [0, value]]))


def test_a_workbook_without_openpyxl(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ValueError, match="pip install openpyxl"):
        read(b"PK\x03\x04")


def test_damaged_text_never_crashes_the_reader(read):
    rng = np.random.default_rng(0)
    texts = [text for text in SAME_TABLE.values() if isinstance(text, str)]
    refused = 0
    for _ in range(600):
        characters = list(texts[rng.integers(len(texts))])
        for place in rng.integers(len(characters), size=3):
            characters[place] = rng.choice(["", *',;\t "#\n\r.-e1'])
        try:
            table = read("".join(characters))
        except ValueError:
            refused += 1
        else:
            assert table.numbers["t"].shape == table.numbers["signal"].shape == table.rows.shape
    assert 0 < refused < 600

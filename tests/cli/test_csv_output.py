"""The CSV that the commands write."""

import csv

import numpy as np
import pytest

from swarmfuse._cli.csv_output import write_csv
from swarmfuse._tables.tables import read_table


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("=1+1", "'=1+1"),
        ("+A1", "'+A1"),
        ("-2+3", "'-2+3"),
        ("@SUM(A1)", "'@SUM(A1)"),
        (" =1", "' =1"),
        ("a;=1", "a;'=1"),
        ("007", "007"),
        ("-20", "-20"),
        ('a-b, "c"', 'a-b, "c"'),
    ],
)
def test_names_never_become_formulas(tmp_path, name, written):
    path = tmp_path / "fits.csv"
    write_csv(path, [name, "k"], [[name, -1.5]])
    with path.open(newline="") as file:
        assert list(csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)) == [[written, "k"], [written, -1.5]]


def test_round_trip(tmp_path):
    path = tmp_path / "fits.csv"
    write_csv(path, ["name", "k", "n"], [["Zo\u00eb", np.float64(1 / 3), np.int64(3)], ["007", np.nan, None]])
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    table = read_table(path, ["k", "n"], ["name"])
    assert table.texts == {"name": ["Zo\u00eb", "007"]}
    np.testing.assert_array_equal([table.numbers["k"], table.numbers["n"]], [[1 / 3, np.nan], [3, np.nan]])


def test_a_missing_folder(tmp_path):
    with pytest.raises(ValueError, match=r"cannot write .*fits\.csv: No such file"):
        write_csv(tmp_path / "nowhere" / "fits.csv", ["k"], [])

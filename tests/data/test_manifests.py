import csv

import pandas as pd
import pytest

from jaxdx.data import Entry, Overrides, find
from jaxdx.data.cells import write_csv
from jaxdx.errors import InputWarning

FORMS = {
    "plain": ["path,label,fs,rpm,bearing,bpfo", "a/1.wav,Käfig,25600,1797.5,6205,3.585"],
    "German": [
        "sep=;",
        "Path;Label;FS;RPM;Bearing;BPFO;",
        "a\\1.wav;Käfig;25 600;1.797,5;6205;3,585;",
        ";;;;;;",
    ],
    "titles": [
        "File,plan",
        "",
        "path,label,fs,rpm,bearing,bpfo",
        "",
        "a/1.wav,Käfig,25600,1797.5,6205,3.585",
    ],
    "pandas": [",path,label,fs,rpm,bearing,bpfo", "0,a/1.wav,Käfig,25600.0,1797.5,6205.0,3.585"],
    "thousands": ["path, label, fs, rpm, bearing, bpfo", 'a/1.wav , Käfig, "25,600", "1,797.5", 6205, 3.585'],
    "units": [
        "File name\tClass\tSample rate (kHz)\trpm\tbearing\tbpfo",
        "a/1.wav\tKäfig\t25.6\t1797.5 rpm\t6205\t3.585",
    ],
}


def expected(folder):
    return [Entry(str(folder / "a/1.wav"), "Käfig", None, Overrides(25600, 1797.5, None, "6205", 3.585))]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_manifests_as_spreadsheets_save_them(form, encoding, write, tmp_path):
    assert find(write("\r\n".join(FORMS[form]), "list.txt", encoding)) == expected(tmp_path)


def test_a_code_page_is_read_with_a_warning(write, tmp_path):
    with pytest.warns(InputWarning, match="UTF-8"):
        assert find(write(FORMS["plain"], encoding="cp1252")) == expected(tmp_path)


def test_a_workbook_is_a_manifest_too(write, tmp_path):
    with pd.ExcelWriter(tmp_path / "list.xlsx") as book:
        pd.DataFrame({"About": ["pump 3"]}).to_excel(book, sheet_name="Notes")
        pd.read_csv(write(FORMS["plain"])).to_excel(book, sheet_name="Files", startrow=1)
    assert find(tmp_path / "list.xlsx") == expected(tmp_path)


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path):
    table = pd.DataFrame({"label": ["inner", "inner", "ball"], "path": ["a", "b", "c"], "rpm": 900})
    table.set_index(["label", "path"]).to_excel(tmp_path / "list.xlsx", merge_cells=True)
    assert [entry.label for entry in find(tmp_path / "list.xlsx")] == ["inner", "inner", "ball"]


@pytest.mark.parametrize("name", ["a.wav", "2004.02.12.10.32.39", "105.mat"])
def test_the_path_column_is_enough(name, write, tmp_path):
    assert find(write(["path", name])) == [Entry(str(tmp_path / name))]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["path;fs", "a;12.000"], "row 2: fs '12.000' may or may not mean 12000"),
        (["path,rpm", "a,900", "b,fast"], "row 3: rpm must be a positive number"),
        (["path,fs", "a,-1"], "row 2: fs must be a positive number"),
        (["path,rpm", "a,25 Hz"], "give it in rpm"),
        (["path,bpfo (Hz)", "a,107.4"], "give it in orders"),
        (["path,label", ",inner"], "row 2: has no path"),
        (["path,bpfo", "a,3,585"], "more cells than the header"),
        (["path,label,label", "a,b,c"], "2 columns for label"),
        (["path,label"], "lists no recordings"),
    ],
)
def test_mistakes_name_the_row(lines, words, write, refusal):
    assert words in refusal(find, write(lines))


def test_a_misspelt_column_is_warned_of(write):
    with pytest.warns(InputWarning, match="'lable' is ignored"):
        find(write(["path,lable,operator", "a,inner,Kim"]))


def test_formulas_stay_text_and_read_back(tmp_path):
    labels = ["=1+1", "+1", "-", "@SUM(A1)", "'=1", "'quoted", "<script>", 'a,"b"\nc', "内圈", "007", "NA"]
    write_csv(tmp_path / "m.csv", [{"path": "-a.wav", "label": label, "score": -0.5} for label in labels])
    rows = list(csv.reader((tmp_path / "m.csv").read_text("utf-8-sig").splitlines(keepends=True)))[1:]
    assert not any(cell[0] in "=+-@" for row in rows for cell in row[:2])
    assert {row[2] for row in rows} == {"-0.5"}
    assert find(tmp_path / "m.csv") == [Entry(str(tmp_path / "-a.wav"), label) for label in labels]

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from tests.readers import files
from tests.readers.files import ROLES, TABLE, seconds, table, written
from wearline.errors import BadFileError


@pytest.mark.parametrize("form", files.TABLES)
def test_every_format_gives_the_same_table(form):
    read = table(files.TABLES[form](), **ROLES)
    assert_frame_equal(read.features, TABLE[["mode", "oil_temp", "speed"]])
    assert read.keys["asset"].tolist() == TABLE["machine"].tolist()
    assert read.keys["time"].tolist() == seconds(*TABLE["timestamp"])
    assert read.keys["label"].astype("str").equals(TABLE["fault"])


@pytest.mark.parametrize("labels", [[1, 0], [1.0, 0.0], ["1", "0"], ["1.0", " 0,0"]])
@pytest.mark.parametrize("write", ["to_csv", "to_parquet", "to_excel"])
def test_a_numbered_label_is_the_same_everywhere(labels, write):
    data = written(getattr(pd.DataFrame({"a": [0.5, 1.5], "y": labels}), write), index=False)
    assert table(data, label="y").keys["label"].tolist() == ["1", "0"]


@pytest.mark.parametrize(
    "text",
    [
        "1 2.5 x\n3 4.5 y\n",
        "  1   2.5\tx  \n  3   4.5\ty  ",
        "1,2.5,x,\n3,4.5,y,\n",
        "Title of it\n1 2.5 x\n3 4.5 y\n",
        "# a b c\n1 2,5 x\n3 4,5 y\n",
        "C,B,A\nx,2.5,1\ny,4.5,3\n",
    ],
)
def test_columns_name_a_file_with_no_header(text):
    assert table(text, columns=["a", "b", "c"]).features.to_dict("list") == {
        "a": [1, 3],
        "b": [2.5, 4.5],
        "c": ["x", "y"],
    }


def test_a_file_with_a_line_for_each_column_is_turned():
    read = table("1 2 3 4 5\n6 7 8 9 10\n", columns=["a", "b"], time="row")
    assert read.features.to_dict("list") == {"a": [1, 2, 3, 4, 5], "b": [6, 7, 8, 9, 10]}
    assert read.keys["time"].tolist() == [1, 2, 3, 4, 5]


def test_a_label_that_is_spelled_like_its_column_is_no_header():
    assert len(table("0.5,fault\n1.5,normal\n", columns=["a", "fault"], label="fault").keys) == 2


def test_new_data_needs_no_label():
    for text in ("1.5,2.5\n", "a,b\n1.5,2.5\n"):
        read = table(text, columns=["a", "b", "y"], label="y")
        assert (read.features.shape, read.keys["label"].isna().all()) == ((1, 2), True)


def test_an_array_is_a_table():
    read = table(written(np.save, np.array([[0.5, 1], [1.5, 2]])), columns=["a", "y"], label="y")
    assert (read.features["a"].tolist(), read.keys["label"].tolist()) == ([0.5, 1.5], ["1", "2"])


def test_one_hot_labels():
    text = "a,Wear,Heat\n1.5,1,0\n2.5,0,0\n3.5,1,1\n4.5,,\n"
    read = table(text, label=["wear", "heat"], label_if_none="Normal")
    assert read.keys["label"].astype("str").fillna("?").tolist() == ["wear", "normal", "heat+wear", "?"]
    assert list(read.features) == ["a"]


def test_no_rows_and_no_values_are_left_to_validation():
    assert table("hour,pressure\n", time="hour").features.shape == (0, 1)
    assert table("hour,pressure\n1,\n2,\n", time="hour").features["pressure"].isna().tolist() == [True, True]


def test_bad_cells_and_rows_cost_only_themselves():
    rows = [f"P1,{hour},{hour}.5,7" for hour in range(40)]
    rows[0], rows[5], rows[9] = "P1,0,Bad Input,7", "P1,5,oops,", "P1,soon,9.5,7"
    rows[20], rows[30] = "P1,20,7", "P1,30,30,5,7"
    text = "\n".join(["m,h,a,b", *rows[:15], "# checked", "m,h,a,b", *rows[15:], "Total,,1,1"])
    read = table(text, asset="m", time="h")
    kept = [hour for hour in range(40) if hour not in (9, 20, 30)]
    assert (read.bad_cells, read.dropped_rows, read.keys["time"].tolist()) == (3, 3, kept)
    assert_array_equal(read.features["a"], [np.nan if hour in (0, 5) else hour + 0.5 for hour in kept])
    assert read.keys["row"].tolist() == [hour + (2 if hour < 15 else 4) for hour in kept]


def test_a_row_may_leave_out_its_last_text():
    read = table("k,a,y\n0,1.5,x\n1,2.5\n", label="y")
    assert (read.features["a"].tolist(), read.dropped_rows) == ([1.5, 2.5], 0)


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1.234,5", "2,25"], {}, [1234.5, 2.25]),
        (["1,234", "2,25"], {}, [1.234, 2.25]),
        (["1.234", "2,25"], {}, [1234, 2.25]),
        (["1,234", "2.25"], {}, [1234, 2.25]),
        (["1,234", "2,500"], {"decimal": ","}, [1.234, 2.5]),
        (["1.234", "2.25"], {"decimal": ","}, [1.234, 2.25]),
        (["1 234,5", "1'000"], {}, [1234.5, 1000]),
        (["\u22121.5", "(2.5)", "3.5-", "1D+02"], {}, [-1.5, -2.5, -3.5, 100]),
        (["TRUE", "false"], {}, [1, 0]),
    ],
)
def test_spellings_of_numbers(cells, options, values):
    assert table("m\ta\n" + "".join(f"P\t{cell}\n" for cell in cells), **options).features["a"].tolist() == values


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("m\ta\nP\t1,234\n", {}, r"line 2: '1,234' may have .* set `decimal`"),
        ("m;a\nP;7\nP;1.234\n", {}, r"line 3: '1.234' may have .* set `decimal`"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", {}, "has 2 names, but rows have 4 cells"),
        ("1.5,2\n3.5,4\n", {}, "name its 2 columns in `columns`"),
        ("1.5,2,3\n3.5,4,5\n", {"columns": ["a", "b"]}, "has 3 columns and no header, but `columns` names 2"),
        ("a,A \n1,2\n", {}, "two columns are named 'a'"),
        ("a,b\n1,2\n", {"time": "when"}, "no column 'when', only 'a', 'b'"),
        ("t,b\nnoon,2\n", {"time": "t"}, "line 2 has 'noon' for its time"),
        ('a,y\n1,x\n2,"x\n3,x\n4,x\n', {"label": "y"}, "line 3 opens a quotation mark"),
        ("a,u,v\n1.5,2,0\n", {"label": ["u", "v"]}, "line 2: the one-hot label 'u' is '2'"),
        ("a,é\n1,2\n".encode("cp1252"), {}, "set `encoding`"),
        ("\n \n", {}, "it is empty"),
    ],
)
def test_an_ambiguous_or_wrong_table_says_what_to_do(text, options, cause):
    with pytest.raises(BadFileError, match=cause):
        table(text, **options)


def test_the_long_form_trusts_no_value_that_is_bad_or_contradicted():
    text = "t,tag,value,quality\n1,a,1.5,Good\n1,b,2,Good\n1,b,2,Good\n2,a,3,Good\n2,a,4,Good\n3,a,9,Bad\n3,b,5,Good\n"
    read = table(text, time="t", tag="tag")
    assert_array_equal(read.features, [[1.5, 2], [np.nan, np.nan], [np.nan, 5]])
    assert (read.bad_cells, read.keys["row"].tolist()) == (2, [2, 5, 7])


def test_a_workbook_with_two_sheets_of_data_needs_the_setting():
    def write(buffer, titles):
        with pd.ExcelWriter(buffer) as book:
            pd.DataFrame({"About": ["Exported for review"]}).to_excel(book, sheet_name="Cover", index=False)
            for size, title in enumerate(titles, 1):
                TABLE[:size].to_excel(book, sheet_name=title, index=False)

    assert len(table(written(write, ["May"]), **ROLES).keys) == 1
    assert len(table(written(write, ["May", "June"]), **ROLES, worksheet="june").keys) == 2
    with pytest.raises(BadFileError, match=r"'May', 'June' all hold data; .* `worksheet`"):
        table(written(write, ["May", "June"]), **ROLES)


@pytest.mark.parametrize(
    ("text", "options", "assets"),
    [
        ("m,h,a\nP1,1,2\nP2,1,4\nmean,7,9\n", {"time": "h"}, ["P1", "P2", "mean"]),
        ("m,h,a\nTotal,1,2\nP2,1,4\nTotal,2,6\n", {"time": "h"}, ["Total", "P2", "Total"]),
        ("m,h,a\nP1,5,2\nP2,5,4\naverage,5,9\n", {"time": "h"}, ["P1", "P2", "average"]),
        ("m,a\nP1,2\nP2,5\ntotal,9\n", {}, ["P1", "P2", "total"]),
        ("m,a\nP1,2\nP2,5\nP3,3\nMean,3.33\n", {}, ["P1", "P2", "P3"]),
        ("m,h,a\nP1,1,2\nP2,2,4\nTotal,3,6\n", {"time": "h"}, ["P1", "P2"]),
    ],
)
def test_a_last_row_of_totals_is_told_from_an_asset_of_that_name(text, options, assets):
    assert table(text, asset="m", **options).keys["asset"].tolist() == assets

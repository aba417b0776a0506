"""Files that could be misread give the right numbers, or a message that names the cause."""

import gzip
import io
import uuid

import joblib
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import propriety
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter
from propriety import InputError, read_forecasts

CLEAN = "a,b,y\n0.9,0.5,1\n0.3,0.6,0\n"
ROWS = [[0.9, 0.5], [0.3, 0.6]]


def read(content, outcome="y", **options):
    content = content.replace(" / ", "\n").encode() if isinstance(content, str) else content
    return read_forecasts(io.BytesIO(content), outcome, **options)


def refusal(content, **options):
    with pytest.raises(InputError) as caught:
        read(content, **options)
    return str(caught.value)


def workbook(rows, finish=lambda book, sheet: None):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        finish(book, sheet)
    return content.getvalue()


def test_a_formula_that_was_never_calculated_is_named():
    rows = [["a", "b", "y"], [0.9, "=A2/2", 1], [0.3, 0.6, 0]]
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    for each in content.getvalue(), workbook(rows):
        assert "cell B2, in the column 'b', is a formula" in refusal(each)
        assert read(each, ignore="b").experts == ("a",)
    assert (
        read(workbook(rows, lambda _, sheet: sheet.write_formula("B2", "=A2/2", value=0.5))).forecasts.tolist() == ROWS
    )


def test_cells_are_read_as_they_look():
    def finish(book, sheet):
        sheet.merge_range("A2:A3", "q", book.add_format())
        sheet.write("C2", 0.9, book.add_format({"num_format": "0%"}))

    content = workbook([["k", "who", "p", "y"], [None, "a", None, 1], [None, "b", 50, 1]], finish)
    assert read(content, event="k", expert="who", forecast="p", percent_columns="p").forecasts.tolist() == ROWS[:1]


@pytest.mark.parametrize(("tie", "void"), [(".5", "0.5"), ("Annulled", "annulled"), ("NA", "NA")])
def test_a_void_event_is_left_out_and_no_forecast_is(tie, void):
    text = f"a,b,y / .5,.9,1 / .6,.7,{tie} / .5,.1,0 / .8,.6,1"
    table = read(text, void=void)
    result = propriety.run(table.forecasts, table.outcomes, void=table.void)
    assert list(result.expert_losses.values()) == pytest.approx([0.54, 0.18]) and np.isnan(result.predictions[1])
    assert table.notices == ("left out 1 void event",)
    assert tie == "NA" or f"--void={tie}" in refusal(text)


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        (".01,.09,.36,.04,.09", "is the Brier score of 'a'"),
        (".9,.7,.4,.8,.7", "is the probability for what happened of 'a'"),
        ("1,0,.5,0,1", "repeats the outcomes"),
        ("0,1,0,1,0", "is the opposite of the outcomes"),
        (".01,.09,.5,.04,.09", None),
        ("1,0,0,0,1", None),
    ],
)
def test_a_column_that_has_seen_the_outcome_must_be_named(cells, fault):
    rows = zip([0.9, 0.3, 0.4, 0.2, 0.7], cells.split(","), [1, 0, 1, 0, 1], strict=True)
    text = "a,b,y\n" + "".join(f"{a},{b},{y}\n" for a, b, y in rows)
    assert (f"'b' {fault}" in refusal(text)) if fault else read(text).experts == ("a", "b")
    assert (read(text, ignore="b").experts, read(text, experts=["a", "b"]).experts) == (("a",), ("a", "b"))


def test_a_missing_header_is_noticed():
    assert "no header" in refusal("0.9,0.5,1 / 0.3,0.6,0", outcome="1")
    assert "no header" in refusal("0.9,0.5,yes / 0.3,0.6,no / 0.2,0.1,yes", outcome="yes")
    assert read("0,1,2 / 0.9,1,0.5 / 0.3,0,0.6", outcome="1").forecasts.tolist() == ROWS


@pytest.mark.parametrize(
    ("cells", "cause"),
    [(".4,.3,1.000004,.9", "rounding"), ("1.8,2.1,3.4,1.2", "decimal odds"), (".4,.3,45,.9", "correct this one")],
)
def test_percentages_are_not_suggested_where_they_would_be_nonsense(cells, cause):
    message = refusal("a,y\n" + "".join(f"{cell},1\n" for cell in cells.split(",")))
    assert cause in message and "--percent" not in message


def test_forecasts_that_tie_on_their_date_are_not_chosen_between():
    options = {"event": "k", "expert": "who", "forecast": "p", "date": "on", "keep": "last"}
    assert "rows 3 and 4" in refusal("k,who,on,p,y / q,a,1,.1,1 / q,a,2,.2,1 / q,a,2,.3,1", **options)
    table = read("k,who,on,p,y / q,a,1,.1,1 / q,a,1,.2,1 / r,a,2,.5,1 / q,a,3,.3,1 / q,a,3,.3,1", **options)
    assert (table.forecasts.tolist(), table.dates.tolist()) == ([[0.5], [0.3]], [2, 3])


@pytest.mark.parametrize(
    ("first", "second", "form"),
    [("23-12-28", "24-01-13", "%y-%m-%d"), ("28122023", "13012024", "%d%m%Y"), ("281223", "130124", "%d%m%y")],
)
def test_dates_with_two_orders_need_their_format(first, second, form):
    text = f"on,a,b,y / {second},.3,.6,0 / {first},.9,.5,1"
    assert "another order" in refusal(text, date="on")
    assert read(text, date="on", date_format=form).forecasts.tolist() == ROWS


def test_time_zones_are_not_passed_over():
    text, options = "on,a,y / 2024-01-13 09:00 EST,.3,0 / 2024-01-13 10:00 CET,.9,1", {"date": "on"}
    options["date_format"] = "%Y-%m-%d %H:%M %Z"
    assert "another time zone" in refusal(text, **options)
    assert read(text.replace("CET", "EST"), **options).forecasts.tolist() == [[0.3], [0.9]]


def test_times_that_cannot_be_compared_are_refused():
    assert "no time zone" in refusal("d,r,a,y / 2024-01-01T10:00-08:00,2024-01-02,.9,1", date="d", resolved="r")
    assert "column 'r'" in refusal("d,r,a,y / 2024-01-01,soon,.9,1", date="d", resolved="r")
    assert "too many digits" in refusal("d,a,y / 1700000000000000001,.9,1", date="d")


def test_a_person_is_not_a_counter():
    table = read("game_id,Doris Day,Bo,y / 17,90,50,1 / 12,30,60,0", percent=True)
    assert (table.forecasts.tolist(), list(table.left_out)) == (ROWS, ["game_id"])


@pytest.mark.parametrize(
    "unused",
    [
        pd.period_range("2020-01", periods=2, freq="M"),
        pd.interval_range(0, 2),
        pd.to_datetime(["2020-01-01T00:00+05:30"] * 2),
        [b"\xff", b"\xfe"],
    ],
)
def test_parquet_columns_that_have_no_part_are_left_out(unused):
    frame = pd.read_csv(io.StringIO(CLEAN)).assign(other=unused).set_axis([0.5, 0.25])
    assert read(frame.to_parquet()).forecasts.tolist() == ROWS


def test_a_typed_date_is_labelled_as_it_would_be_written():
    frame = pd.DataFrame({"on": pd.to_datetime(["2024-01-13 00:00", "2024-01-13 09:30"]), "a": 0.5, "y": 1})
    assert read(frame.to_parquet(), date="on").labels["on"].to_list() == ["2024-01-13", "2024-01-13 09:30:00"]


def test_a_uuid_is_a_key():
    keys, content = pa.array([uuid.UUID(int=n).bytes for n in (2**127, 7)], pa.uuid()), io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"k": keys, "a": [0.9, 0.3], "y": [1, 0]}), content)
    assert len(set(read(content.getvalue(), event="k").events())) == 2


def test_other_sources():
    frame = pd.read_csv(io.StringIO(CLEAN))
    for source in io.BytesIO(gzip.compress(CLEAN.encode())), io.StringIO(CLEAN), frame, pl.read_csv(CLEAN.encode()):
        assert read_forecasts(source, "y").forecasts.tolist() == ROWS
    assert "gzip" in refusal(gzip.compress(CLEAN.encode())[:-9])


def test_many_columns_make_one_notice():
    (notice,) = read(",".join(f"e{i}" for i in range(300)) + ",y\n" + "1," * 300 + "0\n").notices
    assert "'e0'" in notice and len(notice) < 300


def test_a_backend_that_cannot_stream_results():
    with joblib.parallel_config("multiprocessing"):
        assert len(propriety.bounds(["brier", "log"], columns=["mixability"], jobs=2).rows) == 2

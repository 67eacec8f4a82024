import csv
import io
import json
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from evidence import numbers
from evidence.claims import Read
from evidence.numbers import Unreadable
from evidence.readers import Output, json_pieces, patterns
from evidence.record import Cut

decimals = st.decimals(
    allow_nan=False, allow_infinity=False, min_value=-(10**9), max_value=10**9, places=4
)


def printed(text, pattern=r"x[:=\s]+(\S+)", **options):
    return Output("stdout", text.encode()).number(Read(stream="stdout", pattern=pattern, **options))


def in_file(name, content, **options):
    data = content if isinstance(content, bytes) else content.encode()
    return Output(name, data).number(Read(file=name, **options))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("x: 2.3894213e+02", "238.94213"),
        ("x: 1.5D-03", "0.0015"),
        ("x: 1.e-05", "0.00001"),
        ("x: 3×10⁻³", "0.003"),
        ("x: 81.0%", "81.0"),
        ("x: −2.0056", "-2.0056"),
        ("x: +.5", "0.5"),
        ("x: 1,234.5", "1234.5"),
        ("x: 1,234,567", "1234567"),
        ("x: 1.234,5", "1234.5"),
        ("x: 1.234", "1.234"),
        ("x: np.float64(-0.81)", "-0.81"),
        ("x: tensor(0.8100, grad_fn=<Mean>)", "0.81"),
        ("x: array([0.81])", "0.81"),
        ("x: 15.65***", "15.65"),
        ("x: 648.24.", "648.24"),
        ("{x: 0.8316}", "0.8316"),
        ("x: \x1b[1;32m0.8\x1b[0m", "0.8"),
        ("x: 0.1 |#  |\rx: 0.5 |## |\rx: 0.8 |###|\r\ndone", "0.8"),
        ("x: 0.1\b\b\b0.8\n", "0.8"),
        ("\ufeffx: 0.8\r\nx: 0.80\r\n", "0.8"),
    ],
)
def test_numbers_are_read_as_programs_print_them(text, value):
    assert printed(text) == Decimal(value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x: 1,234", "ambiguous"),
        ("x: 0,8", "ambiguous"),
        ("x: nan", "NaN"),
        ("x: log(0.8)", "not a number"),
        ("x: <0.001", "not a number"),
        ("x: 1.2.3", "not a number"),
        ("x: 12ms", "not a number"),
        ("x: 1e999", "exponent"),
        ("x: 1\nx: 2", r"disagree \(1, 2\)"),
        ("y: 1", "nothing matches"),
    ],
)
def test_what_is_not_one_sound_number_says_why(text, words):
    with pytest.raises(Unreadable, match=words):
        printed(text)


def test_a_stated_decimal_mark_settles_the_doubt():
    assert printed("x: 1,234", decimal_mark=".") == 1234
    assert printed("x: 1,234", decimal_mark=",") == Decimal("1.234")


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("gap -15.65", r"(\d+\.\d+)"),
        ("gap −15.65", r"([\d.]+)"),
        ("gap -\x1b[1m15.65", r"(\d+\.\d+)"),
        ("gap -$15.65", r"(\d+\.\d+)"),
        ("gap 115.65", r"(15\.\d+)"),
        ("gap 15.651", r"(\d+\.\d\d)"),
        ("gap 15.65", r"gap (\d+)"),
        ("gap 15.65", r"\.(\d+)"),
        ("gap 15.65e-3", r"gap ([\d.]+)"),
        ("gap 15.65 × 10^-3", r"gap (\S+)"),
        ("gap 1e-3", r"e(\S+)"),
        ("gap 1e+3", r"(\d)$"),
        ("gap 1,115.65", r"(\d+\.\d+)"),
        ("gap 15,650", r"gap (\d+)"),
        ("gap 15,65", r"gap (\d+)"),
        ("gap = - 15.65", r"gap\D*([\d.]+)"),
        (r"gap 1.2 \times 10^{-3}", r"gap ([\d.]+)"),
        ("gap 1.2 x 10-3", r"gap ([\d.]+)"),
        ("1.234-5.678", r"(5\.\d+)"),
        ("gap: -15.65", r"gap: -(\S+)"),
        ("0.8+/-0.02", r"/(\S+)"),
    ],
)
def test_a_group_that_cuts_a_number_short_is_an_error(text, pattern):
    with pytest.raises(Unreadable, match="cuts a number short"):
        printed(text, pattern)


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("3,0.81,0.79", r"^3,([\d.]+)"),
        ("loss...0.81", r"([01]\.\d+)"),
        ("It is 0.81.", r"is (\d\.\d+)"),
        ("Model A - 0.81", r"- (\S+)"),
        ("0.81±0.02", r"^([\d.]+)"),
        ("0.9+/-0.81", r"\+/-([\d.]+)"),
        ("CI 0.75-0.81", r"CI [\d.]+-([\d.]+)"),
        ("0.81 error", r"^([\d.]+)"),
    ],
)
def test_a_whole_number_beside_punctuation_is_not_cut(text, pattern):
    assert printed(text, pattern) == Decimal("0.81")


@hypothesis_settings(max_examples=500)
@given(decimals, st.sampled_from(["{:f}", "{:e}", "{:,f}", "{:+f}", "{:E}"]), st.data())
def test_no_piece_of_a_number_is_ever_read_as_another_number(value, form, data):
    text = form.format(value)
    start = data.draw(st.integers(0, len(text) - 1))
    length = data.draw(st.integers(1, len(text) - start))
    with suppress(Unreadable):
        assert printed(f"x {text}\n", f"^x .{{{start}}}(.{{{length}}})") == value


@given(decimals, st.sampled_from(["{:f}", "{:e}", "{:,f}", "np.float64({:f})", "{:f}%"]))
def test_any_printed_number_reads_back(value, form):
    assert printed("x: " + form.format(value)) == value


@given(st.text("0123456789.,-+eE% (", max_size=12))
def test_any_text_parses_as_python_would_or_is_unreadable(text):
    with suppress(Unreadable):
        value = numbers.parse(text, ".")
        assert value == Decimal(text.strip(" (%,").rstrip(".,% ").replace(",", "").replace(" ", ""))


@pytest.mark.parametrize("unusual", ["-0.5", "−.5", "+0.5", "nan", "NaN", "-inf", "1e-05"])
def test_a_narrow_group_cannot_pass_over_a_number_that_would_change_the_choice(unusual):
    pattern = r"gap: (\d*\.\d+)"
    before, after = f"gap: {unusual}\ngap: 0.8\n", f"top-1 lr -3\ngap: 0.8\ngap: {unusual}\n"
    for text, occurrence in ((after, "last"), (before, "first"), (before, None), (after, None)):
        with pytest.raises(Unreadable, match="passes over"):
            printed(text, pattern, occurrence=occurrence)
    assert printed(before, pattern, occurrence="last") == Decimal("0.8")
    assert printed(after, pattern, occurrence="first") == Decimal("0.8")


@given(
    st.lists(decimals | st.just(float("nan")), min_size=1, max_size=5),
    st.sampled_from(["first", "last", 2]),
)
def test_a_narrow_group_gives_what_a_wide_one_does_or_nothing(values, which):
    text = "".join(f"epoch -{n} x {value:f}\n" for n, value in enumerate(values))
    try:
        value = printed(text, r"x ([\d.]+)", occurrence=which)
    except Unreadable:
        return
    assert value == printed(text, occurrence=which)


def test_a_bound_is_not_a_number_and_the_smallest_double_is():
    with pytest.raises(Unreadable, match="bound"):
        printed("p <0.001", r"p \W*([\d.]+)")
    assert printed("x 5e-324") == Decimal("5e-324")


def test_occurrence_picks_a_match():
    text = "x 1\nx 2\nx 3\n"
    assert [printed(text, occurrence=which) for which in ("first", 2, "last")] == [1, 2, 3]
    with pytest.raises(Unreadable, match="fewer than 4"):
        printed(text, occurrence=4)


def test_a_pattern_cannot_run_away(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    with pytest.raises(Unreadable, match="ran too long"):
        printed("a" * 5000 + "!", r"(?:a|aa)+(\d)?(?:a*)*\1b|(?:a|a)*c")


def in_cut_log(whole, head, tail, **options):
    data = whole.encode()
    kept = data[:head] + b"\n[... 99 bytes cut ...]\n" + data[len(data) - tail :]
    cut = Cut(head_bytes=head, tail_bytes=tail)
    return Output("stdout", kept, cut).number(Read(stream="stdout", **options))


def test_a_cut_log_answers_only_what_its_whole_lines_prove():
    whole = "x 1\nx 22\n" + "noise\n" * 9 + "x 33\nx 4\n"
    assert in_cut_log(whole, 7, 8, pattern=r"x (\d+)", occurrence="first") == 1
    assert in_cut_log(whole, 7, 8, pattern=r"x (\d+)", occurrence="last") == 4
    for options in ({}, {"occurrence": 2}):
        with pytest.raises(Unreadable, match="log was cut"):
            in_cut_log(whole, 7, 8, pattern=r"x (\d+)", **options)


@hypothesis_settings(max_examples=1500)
@given(
    st.lists(
        st.sampled_from(["x 1", "x 22", "x", "3", "y 4", "", "x 5 x 6"]), min_size=4, max_size=12
    ),
    st.sampled_from(
        [
            *(r"x\s+(\d+)", r"(?s)x.*(\d)", r"(\d+)\n\Z", r"\A\s*(\d+)", r"(?s)x (\d+)(?!.*y)"),
            *(r"x[^y]*?(\d+)", r"(\d+)", r"(?s)(?<!y.*)x (\d+)", r"(\d+)\n.*\n"),
        ]
    ),
    st.sampled_from(["first", "last", 2]),
    st.data(),
)
def test_a_cut_log_never_gives_another_number_than_the_whole_would(lines, pattern, which, data):
    whole = "\n".join(lines) + "\n"
    head = data.draw(st.integers(0, len(whole) - 1))
    tail = data.draw(st.integers(0, len(whole) - head - 1))
    try:
        value = in_cut_log(whole, head, tail, pattern=pattern, occurrence=which)
    except Unreadable:
        return
    assert value == printed(whole, pattern, occurrence=which)


@pytest.mark.parametrize(
    ("content", "pointer", "words"),
    [
        ('{"a": 1, "a": 1}', "/a", "repeated key"),
        ('{"a": 1, "b": {"c": 1, "c": 2}}', "/a", "repeated key"),
        ('{"a": NaN}', "/a", "NaN"),
        ('{"a": -Infinity}', "/a", "Infinity"),
        ('{"a": true}', "/a", "a boolean"),
        ('{"a": null}', "/a", "null"),
        ('{"a": [1]}', "/a", "an array"),
        ('{"b": 1}', "/a", "'a' of /a is missing.*there are: b"),
        ('{"a": "0.8"}', "/a/0", "missing"),
        ('{"a": 0.8}', "/a/0", "missing"),
        ('{"a": 1e99999999999999999999}', "/a", "out of range"),
        ('{"a": 1', "/a", "not valid JSON"),
        ("[" * 100_000, "/0", "nested"),
    ],
    ids=lambda value: value[:14],
)
def test_json_without_a_sound_number_says_which(content, pointer, words):
    with pytest.raises(Unreadable, match=words):
        in_file("r.json", content, json_pointer=pointer)


def test_json_keeps_every_digit_and_ignores_nan_elsewhere():
    content = '\ufeff{"loss": NaN, "a/b": [0, 0.12345678901234567890]}'
    assert in_file("r.json", content, json_pointer="/a~1b/1") == Decimal("0.12345678901234567890")


def test_json_lines_are_an_array_whose_dash_is_the_last():
    content = '{"a": 1}\r\n\r\n{"a": 2}\r\n{"a": 3}\r\n\r\n'
    assert [in_file("r.jsonl", content, json_pointer=p) for p in ("/1/a", "/-/a")] == [2, 3]
    with pytest.raises(Unreadable, match="not valid JSON"):
        in_file("r.jsonl", content + '{"a": 4', json_pointer="/-/a")


OURS = {"column": "f1", "row": {"model": "ours"}}


@pytest.mark.parametrize(
    "content",
    [
        "model,f1\nbase,0.5\nours,0.92\n",
        "model\tf1\r\nbase\t0.5\r\nours\t0.92\r\n",
        "model;f1\nbase;0,5\nours;0,92\n",
        'model,f1\nbase,"0,5"\nours,"0,92"\n',
        "sep=;\nResults, final;;\n;;\n\n Model ;F1;\n\nOurs;0,92;\n;;\n",
        "f1\nmodel, f1\nours, 0.92\n",
        ",model,f1\n0,base,0.5\n1,ours,0.92\n",
        "model,f1\rours,0.92\r",
        "\ufeffmodel,f1\nours,0.92\n",
        "model\tf1\nours\t0.92\n".encode("utf-16"),
        "model;größe;f1\nours;é;0,92\n".encode("cp1252"),
        "model,auc,f1\nbase,0.1,0.5\n\nf1,model,auc\n0.92,ours,0.3\n",
        "model,f1\nours,0.92\n\nmodel,auc\nours,0.3\n",
        "model,f1\nours,0.92\n\nmethod,seconds\nours,0.3\n",
        "model,f1\nPanel A\nbase,0.1\n\nPanel B\nours,0.92\n",
        "# model,f1\nOurs,0.5\nours,0.92\n",
        f"model,note,f1\nours,{'x' * 200_000},0.92\n",
        "| model | f1 |\n|---|---|\n| ours | 0.92 |\n",
    ],
    ids=lambda content: repr(content[:30]),
)
def test_tables_are_read_as_people_save_them(content):
    assert in_file("t.csv", content, **OURS) == Decimal("0.92")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("model;f1\nours;1.234\n", "ambiguous"),
        ('model,f1\nours,"1,234"\n', "ambiguous"),
        ("model,f1\nours,0,92\n", "3 cells under a header of 2"),
        ("model,f1,auc\nours,0.3\n", "2 cells under a header of 3"),
        ("model,f1\nours,0.9\nours,0.8\n", "disagree"),
        ("model,f1,f1\nours,0.9,0.8\n", "2 columns named"),
        ("model,f1\nours,\n", "empty"),
        ("model,f1\nbase,0.1\n\nmethod,seconds\nours,0.8\n", "nothing matches"),
        ("model;f1\nours;(3,4)\n", "one number or two"),
        ("model,f1\nours,[100 200]\n", "one number or two"),
        ('model,f1\nours,"($1,234.50)"\n', "negative amounts"),
        ('model\tf1\tnote\nours\t0.1\t"open\nours\t0.2\tx\n', "quote open"),
        ("model,auc\nours,1\n", "no header has.*found: model, auc"),
        ("model,f1\nbase,1\n", "nothing matches the row model=ours"),
    ],
)
def test_a_doubtful_table_says_why(content, words):
    with pytest.raises(Unreadable, match=words):
        in_file("t.csv", content, **OURS)


def test_rows_are_told_apart_as_their_names_are_spelled():
    def value(content, name, **options):
        return in_file("t.csv", content, column="value", row={"name": name}, **options)

    assert value("name,value\n3.1,1\n3.10,2\n", "3.10") == 2
    assert value("name,value\n1e-03,1\n2.0,2\n", "0.001") + value("name,value\n2.0,2\n", "2") == 3
    assert value("name,value\nname,resnet\nacc,2\n", "acc") == 2
    with pytest.raises(Unreadable, match="nothing matches"):
        value("name,value\n3.1,1\n", "3.10")
    two_tables = "epoch,f1\n1,0.9\n\nstep,loss\n1,0.2\n"
    assert in_file("t.csv", two_tables, column="f1", occurrence="last") == Decimal("0.9")


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_list_in_another_column_does_not_move_the_decimal_point(delimiter):
    content = 'model;layers;f1\nours;"64,32";1.234\n'.replace(";", delimiter)
    assert in_file("t.csv", content, **OURS) == Decimal("1.234")


def test_other_cells_show_which_mark_is_the_decimal_one():
    assert in_file("t.csv", "model;f1\nbase;0,5\nours;1.234\n", **OURS) == 1234
    assert in_file("t.csv", "model;f1\nbase;0.5\nours;1.234\n", **OURS) == Decimal("1.234")


@given(st.lists(decimals, min_size=1, max_size=5), st.sampled_from(",;\t"), st.booleans())
def test_any_table_that_csv_writes_reads_back(values, delimiter, comma):
    file = io.StringIO()
    cells = [f"{value:f}".replace(".", "," if comma else ".") for value in values]
    csv.writer(file, delimiter=delimiter).writerows([["n", "v"], *enumerate(cells)])
    for index, value in enumerate(values):
        assert in_file("t.csv", file.getvalue(), column="v", row={"n": str(index)}) == value


def notebook(*outputs):
    return json.dumps({"cells": [{"source": "x = 0.1", "outputs": list(outputs)}]})


def test_a_notebook_is_read_from_its_outputs_alone():
    pieces = [{"output_type": "stream", "text": [text]} for text in ("x = 0.", "8\n")]
    assert in_file("n.ipynb", notebook(*pieces), pattern=r"x = (\S+)") == Decimal("0.8")
    bar = {"output_type": "stream", "name": "stderr", "text": "100%|###|"}
    later = {"output_type": "stream", "text": "x = 0.9\n"}
    barred = notebook(*pieces, bar, later)
    assert in_file("n.ipynb", barred, pattern=r"^x = (\S+)", occurrence="last") == Decimal("0.9")
    with pytest.raises(Unreadable, match="must execute"):
        in_file("n.ipynb", notebook(), pattern=r"x = (\S+)")
    failed = notebook(*pieces, {"output_type": "error", "ename": "KeyError"})
    with pytest.raises(Unreadable, match="raised KeyError"):
        in_file("n.ipynb", failed, pattern=r"x = (\S+)")


def plain(value):
    if isinstance(value, Mapping):
        return {key: plain(value[key]) for key in value}
    return [plain(item) for item in value] if isinstance(value, json_pieces.ARRAYS) else value


def loaded(data, piece_bytes):
    with patch.object(json_pieces, "PIECE_BYTES", piece_bytes):
        try:
            return plain(json_pieces.load(data))
        except Unreadable:
            return Unreadable


awkward = st.text('ab,:"\\[]{}é', max_size=3)
documents = st.recursive(
    st.none() | st.integers(0, 99) | st.floats() | awkward,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(awkward, inner, max_size=5),
    max_leaves=15,
)


@given(documents, st.sampled_from([None, 1]), st.integers(0, 30), st.data())
def test_json_read_in_pieces_gives_what_it_gives_whole_even_when_damaged(doc, indent, size, more):
    text = json.dumps([doc, {"a": doc, "b": 1}], indent=indent, ensure_ascii=False).encode()
    assert loaded(text, size) == loaded(text, 1 << 20) != Unreadable
    for _ in range(5):
        at = more.draw(st.integers(0, len(text)))
        put = more.draw(st.sampled_from([b"", b"a", *(bytes([c]) for c in b',:"\\[]{}1 \xff')]))
        damaged = text[:at] + put + text[at + more.draw(st.integers(0, 1)) :]
        assert loaded(damaged, size) == loaded(damaged, 1 << 20)


@pytest.mark.parametrize(
    ("end", "words"), [('"a": 2}', "repeated key"), ("}", "not valid"), ('"b": 1', "not valid")]
)
def test_a_fault_far_from_the_number_in_large_json_is_still_refused(end, words):
    start = '{"a": 1, "rows": [' + '{"p": [0.5, "]"]}, ' * 10_000 + "7], "
    assert in_file("r.json", start + '"b": 3}', json_pointer="/rows/-") == 7
    with pytest.raises(Unreadable, match=words):
        in_file("r.json", start + end, json_pointer="/a")

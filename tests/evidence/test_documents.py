import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from evidence import documents
from evidence.errors import BadInput

texts = st.text(st.characters(exclude_characters="\0", codec="utf-8"), max_size=12)
scalars = st.none() | st.booleans() | st.integers(-(10**20), 10**20) | texts
trees = st.recursive(
    scalars | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=12,
)


@pytest.mark.parametrize("text", ["a: 0.920\nb: 010\nc: 1e3", '{"a": 0.920, "b": "010", "c": 1e3}'])
def test_numbers_keep_their_source_text(text):
    assert [str(value) for value in documents.load(text).values()] == ["0.920", "010", "1e3"]


def test_yaml_words_that_other_loaders_turn_into_things_stay_text():
    assert documents.load("[no, on, 2021-04-13, 1:30]") == ["no", "on", "2021-04-13", "1:30"]


@given(trees)
def test_the_hashed_form_is_what_pythons_json_writes(tree):
    expected = json.dumps({"k": tree}, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    loaded = documents.load(json.dumps({"k": tree}, indent=1))
    assert documents.dump_json(loaded, as_floats=True) == expected


@given(st.text("ab:-[]{}&*'\"#|>, \n\t01.!%?", max_size=30))
def test_any_text_loads_or_is_refused_in_words(text):
    try:
        loaded = documents.load(text)
    except BadInput as refusal:
        assert str(refusal)  # noqa: PT017
    else:
        json.loads(documents.dump_json(loaded))


def bomb():
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"]
    return "\n".join(lines + [f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]" for n in range(1, 12)])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: 1\na: 2", "repeated"),
        ('{"a": 1, "a": 2}', "repeated"),
        ("a: " + "[" * 5000, "nested"),
        ('{"a": ' + "[" * 50_000, "nested"),
        ("a: &a [*a]", "nested"),
        (bomb(), "more than 100,000 values"),
        ('a: 1\nb: "(\\d+)"', "line 2.*single quotes"),
        ('{"a": "\\u0000"}', "NUL"),
        ("env: {SEED: {seed}}\n{a}: b", "quote"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_documents_are_refused_by_cause(text, words):
    with pytest.raises(BadInput, match=words):
        documents.load(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("dump", [yaml.safe_dump, lambda d: json.dumps(d, indent="\t")])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding, dump):
    document = {"title": "Größe", "argv": ["a", "b"]}
    (tmp_path / "spec").write_bytes(dump(document).replace("\n", "\r\n").encode(encoding))
    assert documents.load(documents.read_text(tmp_path / "spec")) == document

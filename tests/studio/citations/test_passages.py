from hypothesis import given
from hypothesis import strategies as st

from studio.citations.passages import Page
from studio.citations.words import count_words

FILLER = "Gardeners water the plots and weed the borders. " * 200


def test_the_best_passage_comes_first_from_deep_in_a_page():
    page = FILLER + "Octopuses have three hearts. " + FILLER
    assert "Octopuses have three hearts." in Page(page).best("octopus heart", 120)[0].text


def test_chinese_is_searched_without_spaces():
    filler = "园丁每天给花园浇水并且除草。" * 300
    passages = Page(filler + "章鱼有三颗心脏。" + filler).best("章鱼的心脏", 100)
    assert "章鱼有三颗心脏。" in passages[0].text
    assert sum(len(passage.text) for passage in passages) <= 200


def test_a_budget_below_one_chunk_still_holds_the_match():
    [passage] = Page(FILLER + "Octopuses have three hearts.").best("octopus hearts", 5)
    assert "Octopuses have three hearts" in passage.text


def test_a_query_that_matches_nothing_gets_the_top_of_the_page():
    assert Page(FILLER).best("章鱼", 100)[0].start == 0


def test_around_grows_on_both_sides_and_never_cuts_the_span():
    page = Page("a b c d e f g")
    assert page.around(6, 7, 3).text == "c d e"
    assert page.around(0, 1, 3).text == "a b c"
    assert page.around(2, 9, 1).text == "b c d e"


@given(st.text("ab .\n好。", max_size=600), st.text("ab 好"), st.integers(0, 90))
def test_passages_are_disjoint_slices_within_the_budget(text, query, budget):
    passages = sorted(Page(text).best(query, budget), key=lambda passage: passage.start)
    assert all(passage.text == text[passage.start : passage.end] for passage in passages)
    assert sum(count_words(passage.text) for passage in passages) <= budget
    edges = [edge for passage in passages for edge in (passage.start, passage.end)]
    assert edges == sorted(edges)

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.log.entries import Hit
from studio.log.state import state_of
from studio.tools import scholarly
from studio.tools.code_links import code_links
from studio.tools.ranking import Listing, best, fused
from studio.tools.searching import SearchFailed
from tests.studio.proposals.running import propose
from tests.studio.proposals.stage import CODE, FEED, entry, paper_of, work_of

pytestmark = pytest.mark.once

PATHS = {
    "arxiv": "/query",
    "openalex": "/works",
    "semantic_scholar": "/paper/search",
    "crossref": "/crossref/works",
}


def test_a_survey_merges_hops_flags_retractions_and_reads_the_open_papers(world, catalogues):
    run = propose(world)
    assert run["status"] == "SUCCEEDED"
    papers = {paper.title: paper for paper in state_of(world.run.id).proposing.papers}
    assert set(papers) == {
        "Dropout in small networks",
        "The cost of dropout",
        "Dropout cures all",
        "Noise in networks",
        "Dropout again",
    }
    top = papers["Dropout in small networks"]
    assert (top.id, top.doi, top.arxiv_id, top.citations) == ("P1", "10.1/1", "2401.00001", 12)
    assert top.found_by == ["arxiv", "openalex", "semantic_scholar"]
    assert (top.full_text, top.code_urls, top.retracted) == (True, [CODE], False)
    assert papers["Noise in networks"].found_by == ["references"]
    assert papers["Dropout again"].found_by == ["citers"]
    assert len(catalogues.site.requests["/query"]) == 1

    assert papers["Dropout cures all"].retracted
    assert "**RETRACTED** Dropout cures all" in run["answer"]
    assert not any("any network perfect" in call.prompt for call in world.model.calls)
    assert "Dropout cures all" not in [ref["title"] for ref in run["proposal"]["paper_refs"]]


@pytest.mark.parametrize("name", PATHS)
def test_a_source_that_fails_degrades_the_run_and_is_named(world, catalogues, name):
    catalogues.site.serve(PATHS[name], {"message": "Too many", "code": "429"}, status=429)
    run = propose(world)
    assert run["status"] == "DEGRADED"
    [warning] = [warning for warning in run["warnings"] if "429" in warning]
    assert f"{name} failed" in warning
    assert run["proposal"]["paper_refs"]


def test_a_rate_limit_is_waited_out(world, catalogues):
    usual = catalogues.site.routes["/query"]

    def once(request):
        catalogues.site.routes["/query"] = usual
        request.send("", status=429, headers={"Retry-After": "0.2"})

    catalogues.site.serve("/query", once)
    assert propose(world)["status"] == "SUCCEEDED"
    first, second = catalogues.site.requests["/query"]
    assert second.at - first.at >= 0.2


def test_each_client_follows_pages_until_it_has_enough(catalogues):
    def arxiv(request):
        request.send(FEED % (9, entry(int(request.query["start"]), request.query["start"])))

    def openalex(request):
        page = int(request.query["page"]) - 1
        request.send({"meta": {"count": 9}, "results": [work_of(page, str(page))]})

    def semantic_scholar(request):
        at = int(request.query["offset"])
        request.send({"total": 9, "offset": at, "next": at + 1, "data": [paper_of(at, str(at))]})

    for page in (arxiv, openalex, semantic_scholar):
        catalogues.site.serve(PATHS[page.__name__], page)
        search = scholarly.SERVICES[page.__name__]
        assert [hit.title for hit in search("dropout", 2)] == ["0", "1"]
        assert len(catalogues.site.requests[PATHS[page.__name__]]) == 2
        assert len(search("dropout", 9)) == scholarly.MAX_PAGES


def test_empty_replies_are_no_failure_and_refusals_are(catalogues):
    site = catalogues.site
    site.serve("/query", FEED % (0, ""))
    site.serve("/works", {"meta": {"count": 0}, "results": []})
    site.serve("/paper/search", {"total": 0, "offset": 0})
    site.serve("/crossref/works", {"message": {"items": []}})
    clients = [*scholarly.SERVICES.values(), lambda doi: scholarly.crossref([doi])]
    assert [find("why? *") for find in clients[1:]] + [clients[0]("dropout")] == [[]] * 4
    assert site.requests["/works"][0].query["search"] == "why"
    for path, find in zip(PATHS.values(), clients, strict=True):
        site.serve(path, "Bad", status=400)
        with pytest.raises(SearchFailed, match="400"):
            find("dropout")


def test_semantic_scholar_hops_unwrap_page_and_bear_with_gaps(catalogues):
    def references(request):
        if request.query["offset"] == "0":
            rows = [paper_of(1, "Minor", citationCount=1), {"paperId": None, "title": "Unmatched"}]
            page = {"offset": 0, "next": 2}
        else:
            rows, page = [paper_of(2, "Major", citationCount=9)], {"offset": 2}
        request.send(page | {"data": [{"citedPaper": row} for row in rows]})

    catalogues.site.serve("/paper/ARXIV:2401.00001/references", references)
    catalogues.site.serve("/paper/ARXIV:2401.00001/citations", {"offset": 0, "data": None})
    seed, hop = Hit(url="", title="", arxiv_id="2401.00001"), scholarly.semantic_scholar_hop
    assert [hit.title for hit in hop(seed, "references")] == ["Major", "Minor"]
    assert hop(seed, "citers") == hop(Hit(url="", title="", doi="10.1/none"), "citers") == []


def test_a_classic_at_the_foot_of_one_list_keeps_a_place():
    new = [Hit(url=f"u{n}", title=f"New {n}", citations=3) for n in range(19)]
    classic = Hit(url="old", title="The first paper", citations=40_000)
    listings = [Listing("arxiv", new), Listing("openalex", [*new, classic])]
    kept = best(fused(listings), 12, "dropout")
    assert [each.hit for each in kept] == [*new[:11], classic]
    assert [each.classic for each in kept] == [False] * 11 + [True]


def test_titles_merge_unless_they_are_short_and_by_others():
    long = "Attention is all that a small network needs"
    titles = [(long, "A"), (f"{long.upper()}.", "B"), ("Editorial", "A"), ("Editorial", "B")]
    hits = [Hit(url=str(n), title=t, authors=[by]) for n, (t, by) in enumerate(titles)]
    assert [each.hit.url for each in fused([Listing("arxiv", hits)])] == ["0", "2", "3"]


@given(st.lists(st.tuples(st.sampled_from(["", "a", "A", "b", "c"]), st.sampled_from(" 123"))))
def test_no_id_is_left_on_two_papers(ids):
    hits = [Hit(url=str(n), title="", doi=d, arxiv_id=a.strip()) for n, (d, a) in enumerate(ids)]
    merged = [each.hit for each in fused([Listing("arxiv", hits)])]
    for found in ([hit.doi.lower() for hit in merged], [hit.arxiv_id for hit in merged]):
        assert len(set(filter(None, found))) == len(list(filter(None, found)))
    assert bool(merged) == bool(hits)


def test_a_papers_own_code_comes_before_the_tools_that_it_cites():
    text = "We use github.com/other/tool.git. Our code is at https://GitHub.com/lab/\nwork/tree/v1."
    assert code_links(text) == ["https://github.com/lab/work", "https://github.com/other/tool"]
    assert code_links("See notgithub.com/lab/work.") == []

"""Four catalogues with a few papers, and a model that plays the proposal team."""

import re

from tests.documents import pdf
from tests.studio.servers import researcher, writer

QUESTION = "Does dropout help?"
FINDING = "Dropout raises the accuracy of small networks to 0.8 on digits"
CODE = "https://github.com/example/dropout"
PLAN = {
    "data": "The digits data set",
    "baseline": "The same network without dropout",
    "metric": "accuracy",
    "success_condition": "Accuracy of at least 0.8",
}
FEED = """<feed xmlns="http://www.w3.org/2005/Atom" xmlns:arxiv="http://arxiv.org/schemas/atom"
xmlns:o="http://a9.com/-/spec/opensearch/1.1/"><o:totalResults>%d</o:totalResults>%s</feed>"""


def entry(number, title, abstract="", more=""):
    return f"""<entry><id>http://arxiv.org/abs/2401.{number:05}v2</id><title>{title}</title>
    <summary>{abstract}</summary><published>2024-01-01T00:00:00Z</published>{more}</entry>"""


def work_of(number, title, abstract="", **more):
    index = {}
    for place, word in enumerate(abstract.split()):
        index.setdefault(word, []).append(place)
    return {
        "id": f"https://openalex.org/W{number}",
        "doi": f"https://doi.org/10.1/{number}",
        "title": title,
        "abstract_inverted_index": index,
        **more,
    }


def paper_of(number, title, **more):
    return {"url": f"https://scholar.test/{number}", "title": title, **more}


class Catalogues:
    def __init__(self, site):
        self.site = site
        self.urls = dict.fromkeys(("arxiv", "openalex", "semantic_scholar"), site.url)
        self.urls["crossref"] = f"{site.url}/crossref"
        self.environment = {f"{name.upper()}_BASE_URL": url for name, url in self.urls.items()}
        texts = [f"{FINDING}. Our code is at {CODE}.", "Dropout slows the training of networks."]
        links = [
            f'<link title="pdf" href="{site.serve(f"/pdf/{n}", pdf(text))}"/>'
            for n, text in enumerate(texts)
        ]
        first = entry(1, "Dropout in small networks", "We study dropout.", links[0])
        site.serve("/query", FEED % (2, first + entry(2, "The cost of dropout", "", links[1])))
        self.works = {
            "": [
                work_of(1, "Dropout in Small Networks (published)", cited_by_count=12),
                work_of(3, "Dropout cures all", "Dropout makes any network perfect."),
            ],
            "cited_by": [
                work_of(
                    4, "Noise in networks", "Dropout is noise in networks.", cited_by_count=900
                ),
                work_of(5, "An optimiser", "It is fast.", cited_by_count=90_000),
            ],
            "cites": [work_of(6, "Dropout again", "Dropout fails in large networks.")],
        }
        site.serve("/works", self._works)
        both = paper_of(1, "Small nets", externalIds={"ArXiv": "2401.00001", "DOI": "10.1/1"})
        site.serve("/paper/search", {"total": 1, "offset": 0, "data": [both]})
        updates = {"10.1/1": ["correction"], "10.1/3": ["correction", "retraction", "retraction"]}
        items = [
            {"DOI": doi, "updated-by": [{"type": kind} for kind in kinds]}
            for doi, kinds in updates.items()
        ]
        site.serve("/crossref/works", {"message": {"items": items}})

    def _works(self, request):
        found = self.works[request.query.get("filter", "").partition(":")[0]]
        request.send({"meta": {"count": len(found)}, "results": found})


def clarifier(call):
    return {"questions": ["Which networks?", "Which data?"], "keywords": "dropout"}


def director(call):
    return {
        "directions": [
            {"title": "Small networks", "why": "They overfit.", "papers": [1]},
            {"title": "Made up", "why": "No paper says so.", "papers": [77]},
        ]
    }


def librarian(call):
    return {"searches": ["dropout networks", "dropout regularisation"]}


def explorer(call):
    kind = re.search("safest|limit|boldest", call.system)[0]
    hypothesis = f"Dropout helps in the {kind} case."
    return {"title": kind, "hypothesis": hypothesis, "plan": PLAN} | researcher(call)


def proposer(call):
    return {
        "hypothesis": re.search(r"Dropout helps in the \w+ case\.", call.prompt)[0],
        "plan": PLAN,
        "objective": "Train with and without dropout.",
        "rationale": writer(call),
        "repository": CODE,
        "run_argv": ["python", "main.py"],
        "metric_artifact_path": "result.json",
        "metric_json_pointer": "/accuracy",
    }


def router(call):
    names = ["novelty", "methodology", "statistics", "reproducibility"]
    return {"experts": [{"name": name, "reason": f"It needs {name}."} for name in names]}


def expert(call, score=7):
    secret = f"Opinion {abs(hash(call.system))}."
    return researcher(call) | {"score": score, "summary": secret, "concerns": ["One seed."]}


def chair(call, decision="accept"):
    return {"summary": "It is sound.", "changes": ["Use five seeds."], "decision": decision}


ROLES = {
    '"keywords"': clarifier,
    '"directions"': director,
    '"searches"': librarian,
    '"risk"': explorer,
    '"rationale"': proposer,
    '"experts"': router,
    '"score"': expert,
    '"decision"': chair,
}

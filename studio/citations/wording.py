from studio.citations.words import terms


def wording_objections(claim: str, evidence: str) -> list[str]:
    wanted = set(terms(claim))
    missing = wanted - set(terms(evidence))
    if len(missing) > 0.4 * len(wanted):
        return ["Much of the wording is not in the source."]
    return []

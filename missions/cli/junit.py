"""Missions as JUnit XML: a suite for each mission, a case for each claim."""

from xml.etree.ElementTree import Element, SubElement, tostring

from evidence.terminal import inert
from missions.models import Mission
from missions.presentation import claim_results


def junit_xml(missions: list[Mission]) -> bytes:
    root = Element("testsuites", name="Research Forge")
    for mission in missions:
        suite = SubElement(root, "testsuite", name=inert(mission.title), id=str(mission.pk))
        for claim in claim_results(mission):
            case = SubElement(
                suite, "testcase", classname=inert(mission.title), name=inert(claim.name)
            )
            if not claim.passed and claim.value is not None:
                message = f"Observed {claim.value}; the condition is: {claim.condition}."
                SubElement(case, "failure", type="NOT_REPRODUCED", message=message)
            elif not claim.passed:
                SubElement(case, "error", type=mission.failure_code, message=inert(mission.message))
            if own := [c["message"] for c in mission.cautions if c["claim"] in (claim.name, None)]:
                SubElement(case, "system-out").text = inert("\n".join(own))
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    return tostring(root, encoding="utf-8", xml_declaration=True)

"""`forge verify`. It starts no Django and writes nothing, so it works with no set-up at all."""

import argparse
import json
import sys
from pathlib import Path

from evidence import terminal
from evidence.bundle.errors import Altered
from evidence.bundle.signing import trusted_keys
from evidence.bundle.verification import Verification, opened, verify
from evidence.errors import Refusal
from forge_site.home import forge_home


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("forge verify", description="Recheck a bundle, offline.")
    parser.add_argument("bundle", type=Path)
    parser.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="KEY",
        help="a signer's `forge key`, or a file that holds it; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    options = parser.parse_args(arguments)
    try:
        keys = trusted_keys(forge_home(), options.trust)
        with opened(options.bundle) as file:
            verification = verify(file, keys)
    except Refusal as refusal:
        heading = "ALTERED: " if isinstance(refusal, Altered) else ""
        print(terminal.inert(f"{heading}{refusal}"), file=sys.stderr)
        if options.json:
            failed = {"name": "bundle:intact", "passed": False, "detail": str(refusal)}
            answer = {"verdict": None, "checks": [failed], "signer": None, "detail": str(refusal)}
            print(json.dumps(answer, indent=2))
        return refusal.exit_status
    print(json.dumps(verification.as_json(), indent=2) if options.json else _text(verification))
    return verification.exit_status


def _text(verification: Verification) -> str:
    contents = verification.contents
    lines = [f"ok  {check.detail}" for check in verification.checks]
    if verification.left_out:
        lines.append(
            f"--  Named by hash only, so not rechecked: {', '.join(verification.left_out)}."
        )
    rows = [terminal.CLAIM_COLUMNS, *map(terminal.claim_cells, contents.result.claims)]
    lines += ["", terminal.table(rows), ""]
    cautions = [caution.message for caution in contents.record.cautions]
    lines += terminal.claim_notes(contents.result.claims, cautions)
    if verification.trusted:
        lines.append(f"Signed by the trusted key {verification.fingerprint[:16]}.")
        lines.append(f"{contents.result.verdict}: {verification.message}")
    else:
        lines.append(f"UNTRUSTED: {verification.message}")
    return terminal.inert("\n".join(lines))

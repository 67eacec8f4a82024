"""The text under an executed notebook's cells."""

from collections import defaultdict
from typing import Any

from evidence.numbers import Unreadable


def output_text(notebook: Any) -> str:
    pieces = []
    try:
        for cell in notebook["cells"]:
            streams: dict[str, str] = defaultdict(str)
            for output in cell.get("outputs", []):
                if output["output_type"] == "error":
                    raise Unreadable(f"a cell raised {str(output['ename'])[:80]}")
                if output["output_type"] == "stream":
                    # Only a stream's own next piece continues its unfinished line.
                    name = output.get("name", "")
                    lines, end, streams[name] = (
                        streams[name] + "".join(output["text"])
                    ).rpartition("\n")
                    pieces.append(lines + end)
                else:
                    pieces.append("".join(output["data"].get("text/plain", "")) + "\n")
            pieces += [f"{rest}\n" for rest in streams.values() if rest]
    except (KeyError, TypeError, AttributeError):
        raise Unreadable("it is not a notebook of format 4") from None
    text = "".join(pieces)
    if not text.strip():
        raise Unreadable("no cell has output: the command must execute the notebook")
    return text

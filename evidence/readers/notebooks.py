"""The text under an executed notebook's cells."""

from typing import Any

from evidence.numbers import Unreadable


def output_text(notebook: Any) -> str:
    pieces = []
    try:
        for cell in notebook["cells"]:
            for output in cell.get("outputs", []):
                if output["output_type"] == "error":
                    raise Unreadable(f"a cell raised {str(output['ename'])[:80]}")
                if output["output_type"] == "stream":
                    pieces.append("".join(output["text"]))
                else:
                    pieces.append("\n" + "".join(output["data"].get("text/plain", "")) + "\n")
            pieces.append("\n")
    except (KeyError, TypeError, AttributeError):
        raise Unreadable("it is not a notebook of format 4") from None
    text = "".join(pieces)
    if not text.strip():
        raise Unreadable("no cell has output: the command must execute the notebook")
    return text

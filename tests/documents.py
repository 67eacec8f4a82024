import io

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def _named(**entries):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})


def pdf(*pages):
    """Each word is placed by itself, as TeX does."""
    writer = PdfWriter()
    font = _named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        lines = text.replace(" ", ")-333(").split("\n")
        shown = "".join(f"[({line})]TJ 0 -12 Td\n" for line in lines)
        stream, page = DecodedStreamObject(), writer.add_blank_page(612, 792)
        stream.set_data(f"BT /F 10 Tf 72 750 Td\n{shown}ET".encode())
        page.update(_named(Resources=_named(Font=_named(F=font))))
        page.replace_contents(stream.flate_encode())
    writer.write(file := io.BytesIO())
    return file.getvalue()

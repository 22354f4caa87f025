"""The pictures that participants are shown."""

import io
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from pipeline.errors import UserError
from pipeline.io.files import digest_path, read_bytes

_SVG = "{http://www.w3.org/2000/svg}svg"
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")  # which every browser shows


@dataclass(frozen=True)
class Picture:
    """A picture's file. A page never learns the file's name, which may give an answer away."""

    path: Path
    digest: str
    media_type: str
    size: tuple[int, int]  # (0, 0) for a drawing, which has no pixels

    @classmethod
    def at(cls, path: Path, place: object) -> "Picture":
        """The picture in a file. `place` is where the user has named it, for messages."""
        from lxml import etree  # here, since every command imports this module
        from PIL import Image

        if not path.is_file():
            raise UserError(
                f"{place}: there is no picture at {path}.",
                "Give the path from the folder of the file that names it. Links are not fetched.",
            )
        content = read_bytes(path)
        digest = sha256(content).hexdigest()
        try:
            if path.suffix.lower() == ".svg":
                if etree.fromstring(content, etree.XMLParser(resolve_entities=False)).tag != _SVG:
                    raise ValueError("a browser needs the namespace")
                return cls(path, digest, "image/svg+xml", (0, 0))
            with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
                image.load()
                return cls(path, digest, Image.MIME[str(image.format)], image.size)
        except (OSError, ValueError, etree.XMLSyntaxError, Image.DecompressionBombError) as error:
            problem = f"{place}: {path} is not a picture that every browser can show."
            raise UserError(problem, "Save it as PNG, JPEG, GIF, WebP or SVG.") from error

    @classmethod
    def of_document(cls, path: Path, place: object) -> "Picture":
        """A PDF that a text links to, which is served as a picture is."""
        if path.suffix.lower() != ".pdf" or not path.is_file():
            fix = "Link to a PDF beside that file, or to an address that begins with https://."
            raise UserError(f"{place}: there is no PDF at {path}.", fix)
        return cls(path, digest_path(path), "application/pdf", (0, 0))

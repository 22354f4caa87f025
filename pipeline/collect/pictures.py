"""The pictures that participants are shown."""

import io
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from pipeline.errors import UserError
from pipeline.io.files import digest_path, read_bytes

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
        if not path.is_file():
            raise UserError(
                f"{place}: there is no picture at {path}.",
                "Give the path from the folder of the file that names it. Links are not fetched.",
            )
        content = read_bytes(path)
        if path.suffix.lower() == ".svg":
            return cls(path, digest_path(path), "image/svg+xml", (0, 0))
        try:
            with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
                image.load()
                return cls(path, digest_path(path), Image.MIME[str(image.format)], image.size)
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            problem = f"{place}: {path} is not a picture that every browser can show."
            raise UserError(problem, "Save it as PNG, JPEG, GIF, WebP or SVG.") from error

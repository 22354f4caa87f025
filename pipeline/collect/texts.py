"""The consent form and the instructions, from Markdown. HTML in them is shown as text."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from pipeline.collect.pictures import Picture
from pipeline.errors import UserError
from pipeline.io.files import user_path
from pipeline.io.text import read_text

CONSENT = """\
# Before you begin

This is a study of how people use language. Taking part is up to you, and you can stop at any time
by closing this page.

If you agree, the study keeps your answers, anything that you type, and how long you take. If your
link has a participant id, that is kept apart from your answers. Your network address is not kept.
Please type nothing that could identify you or anyone else.
"""


def as_html(file: str | None, default: str, address_of: Callable[[Picture], str]) -> str:
    """A laboratory's Markdown file as HTML, or else a default text.

    Args:
        file: The setting that names the file.
        default: Markdown.
        address_of: Gives the address at which the server has a picture or a PDF that it names.
    """
    path = user_path(file) if file else Path()
    text = read_text(path) if file else default
    if file and not text.strip():
        raise UserError(f"{path} is empty.", "Write what participants are to read in it.")
    markdown = MarkdownIt("js-default")  # which has tables, and allows no HTML
    blocks = markdown.parse(text)
    for block in blocks:
        for token in block.children or ():
            place = f"{path}, line {(block.map or [0])[0] + 1}"
            if token.type == "link_open":
                token.attrs["target"] = "_blank"
                if not urlsplit(link := str(token.attrs["href"])).scheme:
                    document = Picture.of_document(path.parent / unquote(link), place)
                    token.attrs |= {"href": address_of(document), "download": document.path.name}
            if token.type == "image":
                picture = Picture.at(path.parent / unquote(str(token.attrs["src"])), place)
                token.attrs["src"] = address_of(picture)
    return markdown.renderer.render(blocks, markdown.options, {})

"""Turning a user's bytes into text."""

import codecs
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import islice
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes
from charset_normalizer.constant import IANA_SUPPORTED

from pipeline.errors import UserError
from pipeline.io import limits, notices
from pipeline.io.files import read_bytes

DEFAULT_ENCODING = "windows-1252"
_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]  # only in these does text hold zero bytes
_CODECS = {codecs.lookup(name).name: name for name in IANA_SUPPORTED} | {"utf-8-sig": "utf_8"}
_HOW_TO_NAME = "save it as UTF-8, or set `encoding`, as in encoding=windows-1251"
_WORD_BEYOND_ASCII = re.compile(r"[A-Za-z]{0,20}[^\0-\x7f\xa0][^\0-@\xa0]{0,20}")
_LOST_LETTER = re.compile(
    r"\ufffd"  # the replacement character
    r"|(?<=\x1b)\$[@B]"  # an escape of ISO-2022-JP
    r"|<U\+[\dA-F]{4,8}>"  # R's spelling of a letter that it cannot write
    r"|Ã[\xa1-\xbf]|â€[™œ“”]|(?:[ÐÑ][^\0-\x7f]){3}"  # UTF-8 that was read as Windows-1252
)

_encoding: ContextVar[str | None] = ContextVar("encoding", default=None)


def codec_of(name: str) -> str | None:
    """The decoder's name for an encoding such as `Windows-1251`, or None for an unknown one."""
    with suppress(LookupError, ValueError):
        return _CODECS.get(codecs.lookup(re.sub(r"(?i)^windows-?", "cp", name)).name)
    return None


def check_encoding(name: str) -> str:
    """The name itself, if it names an encoding."""
    if codec_of(name) is None:
        raise UserError(
            f"there is no encoding named '{name}'.",
            "Give one such as windows-1250, windows-1251, gbk, shift_jis or mac_roman.",
        )
    return name


@contextmanager
def assuming(encoding: str | None) -> Iterator[None]:
    """Within this block, a file that is not Unicode is read in `encoding`.

    Args:
        encoding: A name such as `windows-1251`. Any but a known name stands for Windows-1252.
    """
    token = _encoding.set(encoding)
    try:
        yield
    finally:
        _encoding.reset(token)


def decode(data: bytes, name: object, declared: str | None = None) -> str:
    """Text with Unix line ends. Unless it is Unicode, a notice shows some words as they were read.

    Args:
        data: The file's content.
        name: What messages call the file.
        declared: The encoding that the file names for itself. It overrides that of `assuming`.
    """
    named = next(filter(_is_legacy, [declared, _encoding.get()]), None)
    legacy = named or DEFAULT_ENCODING
    match = _best_match(data, legacy)
    text = re.sub(r"\r\n?", "\n", str(match))
    if match is None or not _is_text(data, text, match):
        raise UserError(
            f"{name} is not text in Unicode or {legacy}.", f"If it is text, {_HOW_TO_NAME}."
        )

    if not _is_unicode(match):
        _report_legacy_reading(text, name, legacy, was_named=bool(named))
    elif not text.isascii() or "<U+" in text or "\x1b$" in text:
        if named and not match.bom and (word := _WORD_BEYOND_ASCII.search(text)):
            notices.note(
                f"{name} is valid Unicode, so it was not read as {named}, and gives '{word[0]}'. "
                "If that is wrong, save it as UTF-8."
            )
        _warn_of_lost_letters(text, name)
    return text


def read_text(path: Path, limit: limits.Limit = limits.FILE) -> str:
    """A user's text file, decoded by `decode`."""
    return decode(read_bytes(path, limit), path)


def _best_match(data: bytes, legacy: str) -> CharsetMatch | None:
    """The bytes as UTF-8 if they are valid in it, or else as UTF-16, UTF-32 or `legacy`."""
    candidates = _WIDE if b"\0" in data else ["utf_8", str(codec_of(legacy))]
    # Short tables of names look like noise in any encoding, so none is refused for its looks.
    matches = from_bytes(
        data, threshold=math.inf, cp_isolation=candidates, preemptive_behaviour=False
    )
    in_utf8 = (match for match in matches if "utf_8" in match.could_be_from_charset)
    return next(in_utf8, matches.best())


def _report_legacy_reading(text: str, name: object, legacy: str, was_named: bool) -> None:
    """Show some words as they were read. If no one named the encoding, this is a warning."""
    words = [word[0] for word in islice(_WORD_BEYOND_ASCII.finditer(text), 3)]
    examples = notices.listed(words) or "no-break spaces"
    reading = f"{name} is not Unicode, and was read as {legacy}, which gives {examples}."
    if was_named:
        notices.note(reading)
    else:
        notices.warn(f"{reading} If that is wrong, {_HOW_TO_NAME}.")


def _is_unicode(match: CharsetMatch) -> bool:
    return any(codec.startswith("utf") for codec in match.could_be_from_charset)


def _is_text(data: bytes, text: str, match: CharsetMatch) -> bool:
    """Almost any bytes decode as UTF-16 or Windows-1252, whether or not they are text."""
    if "\0" in text or (data.startswith(codecs.BOM_UTF8) and not _is_unicode(match)):
        return False
    return b"\0" not in data or match.bom or "\n" in text or text.isascii()


def _is_legacy(name: str | None) -> bool:
    """Whether a name is that of a known encoding other than Unicode and ASCII."""
    codec = codec_of(name or "")
    return codec is not None and not codec.startswith(("utf", "ascii"))


def _warn_of_lost_letters(text: str, name: object) -> None:
    """Opening a file in the wrong encoding, and saving it again, leaves these marks."""
    if mark := _LOST_LETTER.search(text):
        line = text.count("\n", 0, mark.start()) + 1
        notices.warn(
            f"{name}, line {line}: '{mark[0]}' looks like a letter that was lost "
            "when the file was saved. If so, save the original again as UTF-8."
        )

"""Fonts for users' names in scripts that matplotlib's own font lacks."""

from contextlib import suppress
from unicodedata import category

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

FONT_LOGGER = "matplotlib.font_manager"  # which warns of a font in any weight but 400


def texts_of(figure: Figure) -> list[Text]:
    """Every label of a figure."""
    for axes in figure.axes:  # ticks get their text only when it is asked for
        axes.get_xticklabels()
        axes.get_yticklabels()
    return figure.findobj(Text)


def choose_fonts(figure: Figure) -> str:
    """Give a figure the installed fonts that it needs, and return the characters that none has."""
    texts = texts_of(figure)
    written = "".join(text.get_text() for text in texts)
    characters = {character for character in written if category(character)[0] not in "CZ"}
    default_font = font_manager.findfont(font_manager.FontProperties())
    missing = characters - _drawn_by(default_font, characters)
    if not missing:
        return ""

    families = []
    # matplotlib's own list of fonts is cached, and lacks those installed since.
    installed = font_manager.findSystemFonts()
    for file in sorted(installed, key=lambda file: ("regular" not in file.lower(), file)):
        with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps
            if missing and (drawn := _drawn_by(file, missing)):
                font_manager.fontManager.addfont(file)
                families.append(FT2Font(file).family_name)
                missing -= drawn
    for text in texts:
        text.set_fontfamily([*text.get_fontfamily(), *families])
    return "".join(sorted(missing))


def _drawn_by(file: str, characters: set[str]) -> set[str]:
    """Which of the characters the font in a file can draw."""
    font = FT2Font(file)
    has_only_boxes = "lastresort" in font.family_name.lower().replace(" ", "")
    if has_only_boxes or not font.scalable:
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}

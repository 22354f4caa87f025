"""A table as LaTeX that fits an A4 page of the article class.

The LaTeX needs no package and holds no float, so it can be input on its own or inside a user's
`table`. A wide table becomes several narrower ones, which repeat the columns that name the rows.
A long table becomes blocks between which a page can end. Widths are in ems, so that they hold at
10, 11 and 12 points.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from unicodedata import east_asian_width

PAGE_WIDTH = 38.5  # ems of \footnotesize
GAP = 0.9  # between columns
WIDEST_WORD = 11.0  # a longer word may be broken
NAMES_WIDTH = 0.6 * PAGE_WIDTH  # the most that the repeated columns may insist on
MOST_NAMING_COLUMNS = 4
BLOCK_LINES = 32  # a page holds about 50 at 12 points

_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "σ": r"$\sigma$",
    "α": r"$\alpha$",
    "→": r"$\rightarrow$",
    "−": "$-$",
    "°": r"$^\circ$",
    "×": r"$\times$",
}
# The widths of Computer Modern's characters, rounded up. Any other is taken to be an em wide.
_WIDTHS = {
    "W": 1.03,
    **dict.fromkeys("m%", 0.84),
    **dict.fromkeys("BCDEFGHIJKLNOPQRSTUVXYZAw+=<>&#@−×", 0.79),
    **dict.fromkeys("bdhknpquvxyσ", 0.56),
    **dict.fromkeys("0123456789acegoz/_°", 0.51),
    **dict.fromkeys("rst()", 0.4),
    **dict.fromkeys("fj- ", 0.34),
    **dict.fromkeys("il.,:;'![]", 0.28),
}
_INTERVAL = r"\[[-+\d.]{1,9}, [-+\d.]{1,9}\]"  # kept on one line; a longer one breaks at its comma
_WORD = re.compile(rf"{_INTERVAL}(?!\S)|\S+")

# In a box such as \resizebox makes, paragraphs would stand side by side without the \vbox.
_OPENING = r"""\ifhmode\ifinner\vbox\fi\fi\bgroup\par\footnotesize\frenchspacing
\hyphenpenalty=10000 \exhyphenpenalty=10000 \setlength{\tabcolsep}{%.2fem}"""
_OTHER_SCRIPTS = (
    "% For letters that pdfLaTeX lacks, use XeLaTeX or LuaLaTeX with a font that has them."
)


@dataclass(frozen=True)
class _Column:
    """A header and the cells below it."""

    texts: Sequence[str]
    widest_word: float

    @property
    def least_width(self) -> float:
        """The width of the widest piece that cannot be broken, and at least an em."""
        pieces = [
            piece
            for text in self.texts
            for word in _WORD.findall(text)
            for piece in _pieces(word, self.widest_word)
        ]
        return max([1.0, *map(_width, pieces)])

    def lines(self, row: int, width: float) -> int:
        """How many lines a cell takes, at most."""
        lines = 1
        used = 0.0  # the width taken on the last line
        for word in _WORD.findall(self.texts[row]):
            for piece in _pieces(word, self.widest_word):
                if used and round(used + _width(piece) - width, 6) > 0:
                    lines += 1
                    used = 0.0
                used += _width(piece)
            used += _width(" ")
        return lines


def as_latex(
    title: str, note: str, header: Sequence[str], rows: Sequence[Sequence[str]], naming_columns: int
) -> str:
    """A table with its title above and its note below.

    Args:
        title: The heading. It is plain text, as are the note, the header and the cells.
        note: The text under the table, which may be empty.
        header: The columns' names.
        rows: The cells.
        naming_columns: How many columns, from the left, say which row is which.
    """
    naming = min(max(naming_columns, 1), MOST_NAMING_COLUMNS)
    widest_name = min(WIDEST_WORD, NAMES_WIDTH / naming - GAP)
    columns = [_Column(texts, WIDEST_WORD) for texts in zip(header, *rows, strict=True)]
    if _total_width(columns[:naming]) > NAMES_WIDTH:
        columns[:naming] = [_Column(column.texts, widest_name) for column in columns[:naming]]

    parts = _parts(columns[:naming], columns[naming:])
    blocks = [block for part in parts for block in _blocks(part)]
    lines = [f"% {' '.join(title.split())}", _OPENING % (GAP / 2)]
    heading = _escaped(title)
    for n, block in enumerate(blocks):
        styled = rf"\textit{{{heading} (continued)}}" if n else rf"\textbf{{{heading}}}"
        lines += [r"\medskip" + _paragraph(styled), r"\nopagebreak\smallskip", block]
    if note:
        lines += [r"\nopagebreak\smallskip", _paragraph(_escaped(note))]
    latex = "\n".join([*lines, r"\medskip\egroup", ""])
    return latex if latex.isascii() else f"{latex}{_OTHER_SCRIPTS}\n"


def _parts(names: list[_Column], values: list[_Column]) -> list[list[_Column]]:
    """The columns in as few groups as fit the page, each of which starts with the names."""
    parts = [[*names]]
    for column in values:
        if len(parts[-1]) > len(names) and _total_width([*parts[-1], column]) > PAGE_WIDTH:
            parts.append([*names])
        parts[-1].append(column)
    return parts if names else []


def _blocks(columns: Sequence[_Column]) -> Iterator[str]:
    """Tabulars that are each well under a page long, and each have the header."""
    widths = _fitted_widths(columns)

    def line(row: int) -> str:
        cells = (
            rf"\raggedright{{{_escaped(column.texts[row], column.widest_word)}}}"
            for column in columns
        )
        return " & ".join(cells) + r" \tabularnewline"

    formats = "".join(f"p{{{width:.2f}em}}" for width in widths)
    opening = [r"\noindent\begin{tabular}{@{}" + formats + "@{}}", r"\hline", line(0), r"\hline"]
    for rows in _rows_by_block(columns, widths):
        yield "\n".join([*opening, *map(line, rows), r"\hline", r"\end{tabular}\par"])


def _rows_by_block(columns: Sequence[_Column], widths: Sequence[float]) -> list[list[int]]:
    """The numbers of the rows under the header, in groups that each fill up to `BLOCK_LINES`."""
    blocks: list[list[int]] = [[]]
    used = 0
    for row in range(1, len(columns[0].texts)):
        lines = max(column.lines(row, width) for column, width in zip(columns, widths, strict=True))
        if used and used + lines > BLOCK_LINES:
            blocks.append([])
            used = 0
        blocks[-1].append(row)
        used += lines
    return blocks


def _fitted_widths(columns: Sequence[_Column]) -> list[float]:
    """The width of each column.

    Spare room goes first to cells of text, then to put intervals beside their values, and last to
    the header.
    """
    header_widths = [_width(column.texts[0]) for column in columns]
    cell_widths = [max(map(_width, column.texts[1:]), default=0.0) for column in columns]
    text_widths = [
        0 if any(re.search(_INTERVAL, text) for text in column.texts) else width
        for column, width in zip(columns, cell_widths, strict=True)
    ]
    widths = _widened([column.least_width for column in columns], text_widths, partly=True)
    widths = _widened(widths, cell_widths, partly=False)
    return _widened(widths, header_widths, partly=False)


def _widened(widths: list[float], wanted: Sequence[float], *, partly: bool) -> list[float]:
    """The widths raised to the `wanted` ones, if the page has room for that.

    If it has not, the columns share what room there is when `partly` is set, and otherwise stay.
    """
    lacking = [max(want - width, 0) for want, width in zip(wanted, widths, strict=True)]
    spare = max(PAGE_WIDTH - sum(widths) - GAP * (len(widths) - 1), 0)
    if sum(lacking) <= spare:
        share = 1.0
    elif partly:
        share = spare / sum(lacking)
    else:
        return widths
    return [width + share * lack for width, lack in zip(widths, lacking, strict=True)]


def _total_width(columns: Sequence[_Column]) -> float:
    return sum(column.least_width for column in columns) + GAP * (len(columns) - 1)


def _width(text: str) -> float:
    return sum(_WIDTHS.get(character, 1.0) for character in text)


def _pieces(word: str, widest: float) -> list[str]:
    """A word, in the pieces between which a line may end.

    A long word is broken after its punctuation if that is enough, or else anywhere.
    """
    if _width(word) <= widest or re.fullmatch(_INTERVAL, word):
        return [word]
    pieces = []
    for part in re.findall(r"[^-/_.]+[-/_.]?|[-/_.]", word):
        pieces.append("")
        for character in part:
            too_wide = _width(pieces[-1] + character) > widest
            if pieces[-1] and (too_wide or east_asian_width(character) == "W"):
                pieces.append("")
            pieces[-1] += character
    return pieces


def _escaped(text: str, widest_word: float = WIDEST_WORD) -> str:
    """Plain text as LaTeX, in which a line may end between the pieces of a long word."""

    def escaped_piece(piece: str) -> str:
        return "".join(_ESCAPES.get(character, character) for character in piece).replace(" ", "~")

    words = _WORD.findall(re.sub(r"[\x00-\x1f\x7f]", " ", text))
    return " ".join(
        r"\allowbreak{}".join(map(escaped_piece, _pieces(word, widest_word))) for word in words
    )


def _paragraph(latex: str) -> str:
    return rf"{{\raggedright\noindent {latex}\par}}"

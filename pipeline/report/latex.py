"""A table as LaTeX that fits an A4 page of the article class.

It needs no package and holds no float, so it can be input on its own or inside a user's `table`. A wide table becomes
several narrower ones, which repeat the columns that name the rows, and a long one becomes blocks between which a page
can end. Widths are in ems, so that they hold at 10, 11 and 12 points.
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

_ESCAPES = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_ESCAPES |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{c: f"\\{c}" for c in "&%$#_{}"},
}
_ESCAPES |= {
    "σ": r"$\sigma$",
    "α": r"$\alpha$",
    "→": r"$\rightarrow$",
    "−": "$-$",
    "°": r"$^\circ$",
    "×": r"$\times$",
}
# The widths of Computer Modern's characters, rounded up. Any other is taken to be an em wide.
_WIDTHS = dict.fromkeys("BCDEFGHIJKLNOPQRSTUVXYZAw+=<>&#@−×", 0.79) | dict.fromkeys("m%", 0.84)
_WIDTHS |= dict.fromkeys("bdhknpquvxyσ", 0.56) | dict.fromkeys("0123456789acegoz/_°", 0.51)
_WIDTHS |= (
    dict.fromkeys("rst()", 0.4) | dict.fromkeys("fj- ", 0.34) | dict.fromkeys("il.,:;'![]", 0.28)
)
_WIDTHS |= {"W": 1.03}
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
        words = (word for text in self.texts for word in _WORD.findall(text))
        return max(
            [1.0, *(_width(piece) for word in words for piece in _pieces(word, self.widest_word))]
        )

    def lines(self, row: int, width: float) -> int:
        """How many lines a cell takes, at most."""
        lines, used = 1, 0.0
        for word in _WORD.findall(self.texts[row]):
            for piece in _pieces(word, self.widest_word):
                if used and round(used + _width(piece) - width, 6) > 0:
                    lines, used = lines + 1, 0.0
                used += _width(piece)
            used += _width(" ")
        return lines


def as_latex(
    title: str, note: str, header: Sequence[str], rows: Sequence[Sequence[str]], naming_columns: int
) -> str:
    """A table with its title above and its note below.

    Args:
        title: Plain text, as are the note, the header and the cells.
        note: May be empty.
        header: The columns' names.
        rows: The cells.
        naming_columns: How many columns, from the left, say which row is which.
    """
    naming = min(max(naming_columns, 1), MOST_NAMING_COLUMNS)
    widest_name = min(WIDEST_WORD, NAMES_WIDTH / naming - GAP)
    columns = [_Column(texts, WIDEST_WORD) for texts in zip(header, *rows, strict=True)]
    if _total_width(columns[:naming]) > NAMES_WIDTH:
        columns[:naming] = [_Column(column.texts, widest_name) for column in columns[:naming]]

    blocks = [
        block for part in _parts(columns[:naming], columns[naming:]) for block in _blocks(part)
    ]
    lines = [f"% {' '.join(title.split())}", _OPENING % (GAP / 2)]
    for n, block in enumerate(blocks):
        heading = (
            rf"\textit{{{_escaped(title)} (continued)}}" if n else rf"\textbf{{{_escaped(title)}}}"
        )
        lines += [r"\medskip" + _paragraph(heading), r"\nopagebreak\smallskip", block]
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
    blocks: list[list[int]] = [[]]
    used = 0
    for row in range(1, len(columns[0].texts)):
        lines = max(column.lines(row, width) for column, width in zip(columns, widths, strict=True))
        if used and used + lines > BLOCK_LINES:
            blocks.append([])
            used = 0
        blocks[-1].append(row)
        used += lines

    def line(row: int) -> str:
        cells = (
            rf"\raggedright{{{_escaped(column.texts[row], column.widest_word)}}}"
            for column in columns
        )
        return " & ".join(cells) + r" \tabularnewline"

    top = (
        r"\noindent\begin{tabular}{@{}"
        + "".join(f"p{{{width:.2f}em}}" for width in widths)
        + "@{}}"
    )
    for rows in blocks:
        yield "\n".join(
            [top, r"\hline", line(0), r"\hline", *map(line, rows), r"\hline", r"\end{tabular}\par"]
        )


def _fitted_widths(columns: Sequence[_Column]) -> list[float]:
    """Spare room goes first to cells of text, then to put intervals beside their values, and last to the header."""
    widths = [column.least_width for column in columns]
    cells = [max(map(_width, column.texts[1:]), default=0.0) for column in columns]
    has_intervals = [any(re.search(_INTERVAL, text) for text in column.texts) for column in columns]

    def widened(wanted: Sequence[float], *, partly: bool) -> list[float]:
        lacking = [max(want - width, 0) for want, width in zip(wanted, widths, strict=True)]
        spare = PAGE_WIDTH - sum(widths) - GAP * (len(widths) - 1)
        share = (
            1 if sum(lacking) <= max(spare, 0) else max(spare, 0) / sum(lacking) if partly else 0
        )
        return [width + share * lack for width, lack in zip(widths, lacking, strict=True)]

    widths = widened(
        [0 if stacks else want for want, stacks in zip(cells, has_intervals, strict=True)],
        partly=True,
    )
    widths = widened(cells, partly=False)
    return widened([_width(column.texts[0]) for column in columns], partly=False)


def _total_width(columns: Sequence[_Column]) -> float:
    return sum(column.least_width for column in columns) + GAP * (len(columns) - 1)


def _width(text: str) -> float:
    return sum(_WIDTHS.get(character, 1.0) for character in text)


def _pieces(word: str, widest: float) -> list[str]:
    """A word in the parts between which a line may end: after its punctuation if that is enough, or else anywhere."""
    if _width(word) <= widest or re.fullmatch(_INTERVAL, word):
        return [word]
    pieces = []
    for part in re.findall(r"[^-/_.]+[-/_.]?|[-/_.]", word):
        pieces.append("")
        for character in part:
            if pieces[-1] and (
                _width(pieces[-1] + character) > widest or east_asian_width(character) == "W"
            ):
                pieces.append("")
            pieces[-1] += character
    return pieces


def _escaped(text: str, widest_word: float = WIDEST_WORD) -> str:
    def escaped_piece(piece: str) -> str:
        return "".join(_ESCAPES.get(character, character) for character in piece).replace(" ", "~")

    words = _WORD.findall(re.sub(r"[\x00-\x1f\x7f]", " ", text))
    return " ".join(
        r"\allowbreak{}".join(map(escaped_piece, _pieces(word, widest_word))) for word in words
    )


def _paragraph(latex: str) -> str:
    return rf"{{\raggedright\noindent {latex}\par}}"

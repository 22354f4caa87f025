"""A finished run, as Python reads it."""

import html
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lxml.html
import pandas as pd

from pipeline.errors import UserError, suggest
from pipeline.harness import stamps
from pipeline.io import outputs
from pipeline.io.files import user_path


@dataclass(frozen=True)
class Result:
    """The output folder of a run. Displaying or printing a result shows its findings.

    Attributes:
        folder: The output folder, as an absolute path.
        shown: What the stages had to say, such as the text of `check`. `read` leaves it empty.
    """

    folder: Path
    shown: str = ""

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of metrics.json, or of a study's own NAME_metrics.json.

        If there is no single such file, this has the content of each JSON file by its name.
        """
        outputs.require_finished(self.folder)
        headline = [*self.folder.glob("metrics.json")] or [*self.folder.glob("*_metrics.json")]
        if len(headline) == 1:
            return _json_of(headline[0])
        files = sorted(self.folder.glob("*.json"))
        return {file.stem: _json_of(file) for file in files if file.name != "run.json"}

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return list(self._table_files())

    def table(self, name: str) -> pd.DataFrame:
        """One of the run's tables.

        Args:
            name: A stage's table, such as `trials` or `llm_scores`, or one of the report's, such
                as `profile`. Where both have the name, the report's is `tables/NAME`.

        Example:
            >>> result = pragmeter.run("parse", out="runs/scenes")
            >>> len(result.table("trials"))
            7
        """
        outputs.require_finished(self.folder)
        files = self._table_files()
        stem = name.removesuffix(".parquet").removesuffix(".csv")
        file = files.get(stem) or files.get(stem.removeprefix("tables/"))
        if file is None:
            hint = suggest(stem, files) if files else "Run a stage that writes one."
            raise UserError(f"{self.folder} has no table named '{name}'.", hint)
        if file.suffix == ".parquet":
            return stamps.load(file)[0]
        return pd.read_csv(file, keep_default_na=False, na_values=[""])  # `NA` may be a name

    @property
    def reports(self) -> list[Path]:
        """The HTML reports, with the main one first."""
        inner = [
            *self.folder.glob("*_report/report.html"),
            *self.folder.glob("compare/report.html"),
        ]
        return [*self.folder.glob("report.html"), *sorted(inner)]

    @property
    def findings(self) -> dict[str, str]:
        """The findings at the top of the reports, each a short paragraph under its heading."""
        headings = self._in_reports('//p[@class="finding"]/strong')
        return {heading.text: heading.tail.strip() for heading in headings}

    @property
    def cautions(self) -> list[str]:
        """What limits the findings."""
        return [item.text_content() for item in self._in_reports('//ul[@class="cautions"]/li')]

    def __repr__(self) -> str:
        from pipeline.report.layout import for_terminal

        if self.shown:
            return self.shown
        if self.reports:
            titles = [title.text_content() for title in self._in_reports("//h1")]
            return for_terminal(titles, self.findings, self.cautions, self.reports[0]).lstrip()
        return f"Tables in {self.folder}: {', '.join(self.tables) or 'none'}."

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        return f'<pre style="white-space: pre-wrap">{html.escape(repr(self))}</pre>'

    def _in_reports(self, xpath: str) -> list[Any]:
        parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)  # figures are inline
        pages = [lxml.html.fromstring(path.read_bytes(), parser=parser) for path in self.reports]
        return [element for page in pages for element in page.xpath(xpath)]

    def _table_files(self) -> dict[str, Path]:
        files = {
            path.relative_to(self.folder).with_suffix("").as_posix(): path
            for pattern in ("*.parquet", "[!.]*/*.parquet")
            for path in sorted(self.folder.glob(pattern))
        }
        for report in self.reports:
            for path in sorted(report.parent.glob("tables/*.csv")):
                whole = path.relative_to(self.folder).with_suffix("").as_posix()
                files[whole if path.stem in files else path.stem] = path
        return files


def read(folder: str | os.PathLike[str]) -> Result:
    """Open the results of any finished run, whether Python, the command or DVC made them.

    Args:
        folder: The run's output folder, which its setting `out` named.

    Example:
        >>> _ = pragmeter.run("parse", out="runs/scenes")
        >>> pragmeter.read("runs/scenes").tables
        ['objects', 'trials']
    """
    path = user_path(os.fspath(folder))
    result = Result(path.absolute())
    outputs.require_finished(path)
    if not path.is_dir() or not (result.tables or result.reports or result.metrics):
        raise UserError(f"{path} holds no results.", "Give the folder that a run had as its `out`.")
    return result


def _json_of(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        fix = "Run the stage that writes it again."
        raise UserError(f"Cannot read {file}: {error}.", fix) from error

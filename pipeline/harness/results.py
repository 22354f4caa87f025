"""A finished run, as Python reads it."""

import html
import json
import os
from pathlib import Path
from typing import Any

import lxml.html
import pandas as pd

from pipeline.errors import UserError, suggest
from pipeline.harness import catalog, stamps
from pipeline.io import outputs
from pipeline.io.files import digest_path, user_path


class Result:
    """The results in an output folder. Displaying or printing a result shows its findings.

    A later run into the same folder leaves the attributes as they are.

    Attributes:
        folder: The output folder, as an absolute path.
        shown: What the stages had to say, such as the text of `check`. `read` leaves it empty.
        metrics: The content of metrics.json, or of a study's own NAME_metrics.json. If there is
            no single such file, it has the content of each JSON file by that file's name.
        reports: The HTML reports, with the main one first.
        findings: The findings at the top of the reports, each a paragraph under its heading.
        cautions: What limits the findings.
    """

    def __init__(self, folder: Path, shown: str = "") -> None:
        self.folder, self.shown = folder, shown
        self.metrics = _metrics_in(folder)
        studies = sorted(folder.glob("*_report/report.html"))
        self.reports = [*folder.glob("report.html"), *studies, *folder.glob("compare/report.html")]
        parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)  # figures are inline
        pages = [lxml.html.fromstring(path.read_bytes(), parser=parser) for path in self.reports]

        def elements(xpath: str) -> list[Any]:
            return [element for page in pages for element in page.xpath(xpath)]

        headings = elements('//p[@class="finding"]/strong')
        self.findings: dict[str, str] = {x.text: x.tail.strip() for x in headings}
        self.cautions: list[str] = [x.text for x in elements('//ul[@class="cautions"]/li')]
        self._titles = [title.text_content() for title in elements("//h1")]
        self._files = self._table_files()
        self._hashes = {file: digest_path(file) for file in self._files.values()}

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return list(self._files)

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
        files = self._files
        stem = name.removesuffix(".parquet").removesuffix(".csv")
        file = files.get(stem) or files.get(stem.removeprefix("tables/"))
        if file is None:
            hint = suggest(stem, files) if files else "Run a stage that writes one."
            raise UserError(f"{self.folder} has no table named '{name}'.", hint)
        if not file.is_file() or digest_path(file) != self._hashes[file]:
            raise UserError(
                f"A later run has replaced {file}.",
                "Give each run its own `out`, or open the folder again with pragmeter.read.",
            )
        if file.suffix == ".parquet":
            return stamps.load(file)[0]
        return pd.read_csv(file, keep_default_na=False, na_values=[""])  # `NA` may be a name

    def __repr__(self) -> str:
        from pipeline.report.layout import for_terminal

        if self.shown:
            return self.shown
        if self.reports:
            return for_terminal(self._titles, self.findings, self.cautions, self.reports[0]).strip()
        return f"Tables in {self.folder}: {', '.join(self.tables) or 'none'}."

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        return f'<pre style="white-space: pre-wrap">{html.escape(repr(self))}</pre>'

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
    outputs.require_finished(path)
    result = Result(path.absolute())
    if not path.is_dir() or not (result.tables or result.reports or result.metrics):
        raise UserError(f"{path} holds no results.", "Give the folder that a run had as its `out`.")
    return result


def _metrics_in(folder: Path) -> dict[str, Any]:
    headline = [*folder.glob("metrics.json")] or [*folder.glob("*_metrics.json")]
    if len(headline) == 1:
        return _json_of(headline[0])
    writers = catalog.writers()  # a folder may hold other JSON files too
    files = [file for file in sorted(folder.glob("*.json")) if file.name in writers]
    return {file.stem: _json_of(file) for file in files if file.name != "run.json"}


def _json_of(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        fix = "Run the stage that writes it again."
        raise UserError(f"Cannot read {file}: {error}.", fix) from error

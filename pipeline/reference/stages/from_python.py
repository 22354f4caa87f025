"""`pragmeter.fit`: the stages that fit speakers, as one call."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from pipeline.harness.api import PathLike, run

Source: TypeAlias = PathLike | pd.DataFrame


def fit(
    scenes: Source,
    responses: Source | None = None,
    *,
    model: PathLike | None = None,
    speakers: str | Iterable[str] | None = None,
    typicality: Source | None = None,
    costs: Source | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: PathLike | Iterable[PathLike] | None = None,
) -> pd.DataFrame:
    """Fit speakers to people's or a model's choices, and return the table fits.parquet.

    Each table may be a path or a DataFrame. For the figure and the report too, use `run`.

    Args:
        scenes: A row for each object, as for `corpus.path`. It may also be a public corpus.
        responses: A row for each answer, with `participant`, `scene` and `description`.
        model: A preset, a hub id, a folder or a .gguf file. By default, only people are fitted.
        speakers: The speakers to fit. By default, they are ours and any that you have defined.
        typicality: Norms, with `utterance`, `object` and `typicality`.
        costs: Norms, with `utterance` and a column for each measure of cost.
        settings: Any other settings, as for `run`.
        plugins: Python files with speakers of your own.

    Example:
        >>> tables = "data/examples/colour_size.csv", "data/examples/colour_size_answers.csv"
        >>> fits = pragmeter.fit(*tables, speakers=["literal", "continuous"])
        >>> fits.set_index("standing")["speaker"]["best"]
        'continuous'
    """
    given = {
        "corpus.path": scenes,
        "responses.path": responses,
        "fit.typicality": typicality,
        "fit.costs": costs,
        "fit.speakers": speakers,
        "model": model,
    }
    values = dict(settings or {}) | {key: x for key, x in given.items() if x is not None}
    with tempfile.TemporaryDirectory() as folder:
        for key, value in values.items():
            if isinstance(value, pd.DataFrame):
                values[key] = Path(folder, f"{key}.csv")
                value.to_csv(values[key], index=any(value.index.names))
        stages = ["parse", "describe", "fit"] if "model" in values else ["parse", "fit"]
        return run(stages, values, Path(folder, "out"), plugins).table("fits")

"""Reading the utterances that a user wants scored."""

from pathlib import Path

import pandas as pd

from pipeline.errors import Problems, UserError
from pipeline.io import limits
from pipeline.io.tables import read_table


def read_utterances(path: Path, trials: pd.DataFrame | None) -> dict[str, list[str]]:
    """Each scene's own utterances, by its id. A row with no `scene` is for all. The table may have no rows.

    Without `trials`, as when the corpus could not be read, the names of scenes are not checked.
    """
    known = [] if trials is None else trials.to_dict("records")
    scenes = {trial[name]: trial["scene"] for name in ("scene", "item") for trial in known}
    found: dict[str, dict[str, None]] = {"": {}}
    with Problems() as problems:
        for row in read_table(path, ["utterance"], may_be_empty=True):
            with problems.noting():
                if (name := row.get("scene")) and scenes and name not in scenes:
                    raise UserError(f"{row.place}: the corpus has no scene '{name}'.", "Use a name in corpus.path.")
                if not (text := " ".join(row["utterance"].split()).rstrip(". ")):  # the scorer adds the stop
                    raise UserError(f"{row.place}: the utterance has no words.", "Fill it in, or delete the row.")
                found.setdefault(scenes.get(name, ""), {})[text] = None
    common = found.pop("")
    limits.UTTERANCES.check(len(common) + max(map(len, found.values()), default=0), path)
    return {scene: list(its) for scene in set(scenes.values()) if (its := common | found.get(scene, {}))}

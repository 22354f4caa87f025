"""What the perspective study found.

The unit of every interval is a layout: one room, with its two agents.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.io.artifacts import Results
from pipeline.perspective.playing.labels import ERRORS, KINDS, UNREADABLE, paper_errors
from pipeline.perspective.report.small import SmallSpeakers, with_holm
from pipeline.perspective.scenes import Scene

PAIR = ["speaker", "listener"]
GAME = [*PAIR, "scene", "description"]
WHEN = {False: "before", True: "after"}  # by whether the speaker is trained
LENGTH = (0.0, np.inf)  # the bounds of a number of words
# By measure: the edges of its bands, and their names
BANDS = {
    "relative_yaw": ([0, 60, 120, 180], ["0-60°", "60-120°", "120-180°"]),
    "overlap": ([0, 0.25, 0.5, 1], ["under 0.25", "0.25-0.5", "over 0.5"]),
    "distance": ([0, 3, 5, 10], ["under 3 m", "3-5 m", "over 5 m"]),
    "speaker_visible": ([-1, 0.5, 1], ["speaker hidden", "speaker in view"]),
}


class Study:
    """The games, adversaries and trained speakers of some folders.

    Attributes:
        scenes: Scenes to show as examples. Their pictures are under `root`.
        games: The games of all folders.
        heard: The games whose success says something of the speaker: no listener is random.
        adversaries: By name, each adversary's table of scenes and the notes on its training.
        fresh: The same, for the tests of saved adversaries on fresh layouts.
        small: What the small speaker learned.
        trained: By folder, each trained speaker's games and the notes on its training.
        notes: The notes that were stored with every table.
    """

    def __init__(
        self,
        games: Results,
        adversaries: Results,
        learning: Results,
        scenes: Sequence[Scene],
        root: Path,
        small: Results | None = None,
        fresh: Results | None = None,
    ) -> None:
        self.small = SmallSpeakers(small or {})
        self.scenes, self.root = scenes, root
        self.games = _merged(games)
        self.heard = self.games[self.games["listener"] != "random"]
        self.adversaries = _by_pair(adversaries)
        self.fresh = _by_pair(fresh or {})
        self.trained = {
            folder: (table, stamp.notes["training"]) for folder, (table, stamp) in learning.items()
        }
        stored = [
            *games.values(),
            *adversaries.values(),
            *learning.values(),
            *(small or {}).values(),
        ]
        self.notes = [stamp.notes for _, stamp in stored]

    @property
    def measures(self) -> list[str]:
        """The measures of difficulty that the games have. Those of version 0.1.0 lack distance."""
        return [name for name in BANDS if name in self.heard and self.heard[name].notna().any()]

    @cached_property
    def programs(self) -> pd.DataFrame:
        """Each program of a modular speaker, with how it ended and in how many scenes."""
        rows = [row for notes in self.notes for row in notes.get("programs", ())]
        table = pd.DataFrame(rows, columns=["program", "fault"])
        return table.value_counts().reset_index(name="scenes")

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Table 1: each pair's success, and the paired change from random to adversarial scenes."""
        rows = []
        for (speaker, listener), games in self.games.groupby(PAIR, sort=False):
            success = games.pivot_table("success", "layout", "placement")
            success = success.reindex(columns=["random", "adversarial"])
            rows.append(
                {
                    "speaker": speaker,
                    "listener": listener,
                    "layouts": len(success),
                    "random": stats.share(success["random"].dropna()),
                    "adversarial": stats.share(success["adversarial"].dropna()),
                    "change": stats.change(success["adversarial"] - success["random"]),
                    "games": len(games),
                    "unreadable": int((~games["readable"]).sum()),
                    "success_if_readable": _rate(games[games["readable"]]),
                }
            )
        return with_holm(rows, "change")

    def matrix(self, placement: str) -> pd.DataFrame:
        """Table 1 for one placement, with a row for each speaker and a column for each listener."""
        played = self.pairs[[rate.n > 0 for rate in self.pairs[placement]]]
        rates = played.set_index(PAIR)[placement].to_dict()
        listeners = played["listener"].unique()
        return pd.DataFrame(
            {"speaker": speaker}
            | {f"→ {name}": rates.get((speaker, name), stats.Estimate()) for name in listeners}
            for speaker in played["speaker"].unique()
        )

    @cached_property
    def differences(self) -> pd.DataFrame:
        """How each two players in one role differ in success, with the same partner and scenes."""
        rows = []
        for role, other_role in (PAIR, PAIR[::-1]):
            for partner, games in self.heard.groupby(other_role, sort=False):
                success = games.pivot_table("success", ["layout", "scene"], role, sort=False)
                for player, rival in combinations(success, 2):
                    gap = stats.change((success[player] - success[rival]).groupby("layout").mean())
                    if gap.n:
                        who = {"role": role, "player": player, "minus": rival, "partner": partner}
                        rows.append(who | {"difference": gap})
        return with_holm(rows, "difference")

    def by(self, measure: str) -> pd.DataFrame:
        """Each pair's success in bands of a measure, and its logistic slope, as in section B.4."""
        columns = [*PAIR, "placement"]
        unit = 90 if measure == "relative_yaw" else 1
        rows = []
        for key, games in self.heard.dropna(subset=measure).groupby(columns, sort=False):
            layouts = games.groupby("layout")[[measure, "success"]].mean()
            row = dict(zip(columns, key, strict=True))
            for band, in_band in layouts.groupby(_band(layouts, measure), observed=False):
                row[band] = stats.share(in_band["success"])
            row["log_odds"] = stats.logistic_slope(layouts[measure] / unit, layouts["success"])
            rows.append(row)
        return with_holm(rows, "log_odds")

    def strategies(self, measure: str | None = None) -> pd.DataFrame:
        """Figure 3: each strategy's share of each speaker's descriptions, overall or in bands."""
        return _shares(self._descriptions(), "strategy", KINDS, ["speaker"], measure)

    @cached_property
    def success_by_strategy(self) -> pd.DataFrame:
        """Each pair's success with each strategy."""
        return pd.DataFrame(
            {"speaker": speaker, "listener": listener}
            | {f"by_{kind}": _rate(games[games["strategy"] == kind]) for kind in KINDS}
            for (speaker, listener), games in self.heard.groupby(PAIR, sort=False)
        )

    def errors(self, measure: str | None = None) -> pd.DataFrame:
        """Figure 4: each error's share of each pair's games, by placement or in bands."""
        by = PAIR if measure else [*PAIR, "placement"]
        games = self.heard.assign(error=paper_errors(self.heard))
        return _shares(games, "error", ERRORS, by, measure)

    @cached_property
    def adversary(self) -> pd.DataFrame:
        """Each adversary against its own pair, on all held-out scenes, and on fresh ones."""
        rows = []
        fresh = {f"{name}, on fresh layouts": tested for name, tested in self.fresh.items()}
        for name, (table, notes) in (self.adversaries | fresh).items():
            before, after = table["success_random"].astype(int), table["success"].astype(int)
            change = stats.change(after - before)
            rows.append(
                {
                    "pair": name,
                    "layouts": len(table),
                    "without_a_twin": notes["rejected"],
                    "random": stats.share(before),
                    "adversarial": stats.share(after),
                    "change": change,
                    "p": np.nan if change.p is None else change.p,
                }
            )
        return pd.DataFrame(rows)

    @cached_property
    def learning(self) -> pd.DataFrame:
        """Table 2: each trained speaker's success and length by listener, before and after."""
        rows = []
        for run, (table, notes) in self.trained.items():
            training = {"run": run, "objective": notes["objective"], "feedback": notes["feedback"]}
            for listener, games in table.assign(words=_words).groupby("listener", sort=False):
                rows.append(training | {"listener": listener} | _before_and_after(games))
        return with_holm(rows, "change")

    @cached_property
    def learned_strategies(self) -> pd.DataFrame:
        """Each strategy's share of each trained speaker's descriptions, before and after."""
        games = pd.concat(
            table.assign(run=run, when=table["trained"].map(WHEN))
            for run, (table, _) in self.trained.items()
        )
        descriptions = games.drop_duplicates(["run", "when", "scene"])
        return _shares(descriptions, "strategy", KINDS, ["run", "when"], None)

    @cached_property
    def examples(self) -> pd.DataFrame:
        """Each speaker's first two descriptions, and the mean length of all its descriptions."""
        rows = []
        for name, turns in self._descriptions().assign(words=_words).groupby("speaker", sort=False):
            words = stats.mean(turns.groupby("layout")["words"].mean(), LENGTH)
            texts = turns["description"].tolist()
            first = texts[0]
            second = texts[1] if len(texts) > 1 else ""
            rows.append({"speaker": name, "words": words, "example_1": first, "example_2": second})
        return pd.DataFrame(rows)

    def metrics(self) -> dict[str, Any]:
        """The main numbers, for `dvc metrics diff`."""
        success: dict[str, Any] = {}
        for row in self.pairs.to_dict("records"):
            rates = {name: row[name] for name in ("random", "adversarial") if row[name].n}
            rates["unreadable"] = row["unreadable"]
            success.setdefault(row["speaker"], {})[row["listener"]] = rates
        learning: dict[str, Any] = {}
        for row in self.learning.to_dict("records"):
            names = ("before", "after", "change", "words_before", "words_after")
            learning.setdefault(row["run"], {})[row["listener"]] = {x: row[x] for x in names}
        adversary = {row.pop("pair"): row for row in self.adversary.to_dict("records")}
        metrics = {"success": success, "adversary": adversary, "learning": learning}
        return metrics | {"small_speaker": self.small.metrics()}

    def _descriptions(self) -> pd.DataFrame:
        """One game for each description, however many listeners heard the description."""
        return self.games.drop_duplicates(["speaker", "scene", "description"])


def _by_pair(adversaries: Results) -> dict[str, tuple[pd.DataFrame, dict[str, Any]]]:
    """Each distinct adversary's table and notes, by the name of its pair and if need be folder."""
    distinct = {
        stamp.hash: (folder, table, stamp.notes["adversary"])
        for folder, (table, stamp) in adversaries.items()
    }
    return {
        f"{notes['pair']} ({folder})" if len(distinct) > 1 else notes["pair"]: (table, notes)
        for folder, table, notes in distinct.values()
    }


def _merged(results: Results) -> pd.DataFrame:
    """The games of all folders in one table.

    Folders with different scenes are pooled, and a game that two folders repeat counts once. A
    player who acts otherwise in a later folder, in the same situation, is another player, and gets
    that folder's name.
    """
    games = pd.DataFrame(columns=[*GAME, "choice"])
    for folder, (table, stamp) in results.items():
        prefix = stamp.notes["scenes"] + " "
        new = table.assign(layout=prefix + table["layout"], scene=prefix + table["scene"])
        for role, situation, act in [
            ("speaker", ["speaker", "scene"], "description"),
            ("listener", GAME, "choice"),
        ]:
            earlier, later = _acts(games, situation, act), _acts(new, situation, act)
            changed = [key for key, acts in later.items() if earlier.get(key, acts) != acts]
            players = {key[situation.index(role)] for key in changed}
            new[role] = new[role].replace({name: f"{name} ({folder})" for name in players})
        repeats = new.set_index(GAME).index.isin(games.set_index(GAME).index)
        games = pd.concat([games, new[~repeats]], ignore_index=True) if len(games) else new
    return games


def _acts(games: pd.DataFrame, situation: list[str], act: str) -> dict[tuple[str, ...], set[Any]]:
    """The values of the column `act`, for each combination of the columns in `situation`."""
    return {key: set(acts.dropna()) for key, acts in games.groupby(situation)[act]}


def _before_and_after(games: pd.DataFrame) -> dict[str, Any]:
    """The measures of one listener's games with a speaker, before and after its training."""
    success = games.pivot_table("success", "layout", "trained").reindex(columns=list(WHEN))
    words = games.pivot_table("words", "layout", "trained").reindex(columns=list(WHEN))
    unreadable = games[~games["readable"]]
    ambiguity = {}
    if "ambiguous" in games:  # version 0.1.0 did not label it
        ambiguity = {
            f"ambiguous_{when}": stats.share(
                games[games["trained"] == trained].groupby("layout")["ambiguous"].mean()
            )
            for trained, when in WHEN.items()
        }
    return {
        "layouts": len(success),
        "before": stats.share(success[False].dropna()),
        "after": stats.share(success[True].dropna()),
        "change": stats.change(success[True] - success[False]),
        "words_before": stats.mean(words[False], LENGTH),
        "words_after": stats.mean(words[True], LENGTH),
        **ambiguity,
        "unreadable_before": int((~unreadable["trained"]).sum()),
        "unreadable_after": int(unreadable["trained"].sum()),
    }


def _shares(
    games: pd.DataFrame, column: str, kinds: Sequence[str], by: list[str], measure: str | None
) -> pd.DataFrame:
    """The share of each label in `column`, for each group of `by` and any band of a measure."""
    if UNREADABLE in set(games[column]):
        kinds = [*kinds, UNREADABLE]
    if measure:
        games = games.assign(**{measure: _band(games, measure)}).sort_values(measure, kind="stable")
        by = [*by, measure]
    rows = []
    for key, group in games.groupby(by, sort=False, observed=True):
        row = dict(zip(by, key, strict=True))
        for kind in kinds:
            name = f"by_{kind}" if kind in PAIR else kind  # two strategies are named like columns
            row[name] = stats.share((group[column] == kind).groupby(group["layout"]).mean())
        rows.append(row)
    table = pd.DataFrame(rows)
    return table.sort_values(by[:-1], kind="stable") if measure and rows else table


def _band(table: pd.DataFrame, measure: str) -> pd.Series:
    edges, names = BANDS[measure]
    return pd.cut(table[measure].astype(float).round(6), edges, labels=names, include_lowest=True)


def _rate(games: pd.DataFrame) -> stats.Estimate:
    return stats.share(games.groupby("layout")["success"].mean())


def _words(games: pd.DataFrame) -> pd.Series:
    return games["description"].str.split().str.len()

"""What the perspective study found. The unit of every interval is a layout: one room, with its two agents."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipeline import stats
from pipeline.io.artifacts import Results
from pipeline.perspective.playing.labels import ERRORS, KINDS, UNREADABLE
from pipeline.perspective.scenes import Scene

PAIR = ["speaker", "listener"]
GAME = [*PAIR, "scene", "description"]
WHEN = {False: "before", True: "after"}
LENGTH = (0.0, np.inf)
BANDS = {
    "relative_yaw": ([0, 60, 120, 180], ["0-60°", "60-120°", "120-180°"]),
    "overlap": ([0, 0.25, 0.5, 1], ["under 0.25", "0.25-0.5", "over 0.5"]),
    "speaker_visible": ([-1, 0.5, 1], ["speaker hidden", "speaker in view"]),
}


class Study:
    """The games, adversaries and trained speakers of some folders. `scenes`, under `root`, serve as examples."""

    def __init__(
        self,
        games: Results,
        adversaries: Results,
        learning: Results,
        scenes: Sequence[Scene],
        root: Path,
    ) -> None:
        self.scenes, self.root = scenes, root
        self.games = _merged(games)
        self.heard = self.games[
            self.games["listener"] != "random"
        ]  # whose success says something of the speaker
        distinct = {
            stamp.hash: (folder, table, stamp.notes["adversary"])
            for folder, (table, stamp) in adversaries.items()
        }
        self.adversaries = {
            f"{notes['pair']} ({folder})" if len(distinct) > 1 else notes["pair"]: (table, notes)
            for folder, table, notes in distinct.values()
        }
        self.trained = {
            folder: (table, stamp.notes["training"]) for folder, (table, stamp) in learning.items()
        }
        self.notes = [
            stamp.notes for found in (games, adversaries, learning) for _, stamp in found.values()
        ]

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Table 1, with a row for each pair, and the paired change from random to adversarial placement."""
        rows = []
        for (speaker, listener), its in self.games.groupby(PAIR, sort=False):
            grid = its.pivot_table("success", "layout", "placement").reindex(
                columns=["random", "adversarial"]
            )
            rows.append(
                {"speaker": speaker, "listener": listener, "layouts": len(grid)}
                | {name: stats.share(grid[name].dropna()) for name in grid}
                | {"change": stats.change(grid["adversarial"] - grid["random"])}
                | {"games": len(its), "unreadable": int((~its["readable"]).sum())}
                | {"success_if_readable": _rate(its[its["readable"]])}
            )
        return _with_holm(rows, "change")

    def matrix(self, placement: str) -> pd.DataFrame:
        """Table 1 for one placement, with a row for each speaker and a column for each listener."""
        played = self.pairs[[x.n > 0 for x in self.pairs[placement]]]
        cells = {
            (row["speaker"], row["listener"]): row[placement] for row in played.to_dict("records")
        }
        return pd.DataFrame(
            {"speaker": a}
            | {f"→ {b}": cells.get((a, b), stats.Estimate()) for b in played["listener"].unique()}
            for a in played["speaker"].unique()
        )

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Between each two players in one role, with the same partner and on the same scenes."""
        rows = []
        for role, other in (PAIR, PAIR[::-1]):
            for partner, its in self.heard.groupby(other, sort=False):
                grid = its.pivot_table("success", ["layout", "scene"], role, sort=False)
                for a, b in combinations(grid, 2):
                    if (gap := stats.change((grid[a] - grid[b]).groupby("layout").mean())).n:
                        rows.append(
                            {
                                "role": role,
                                "player": a,
                                "minus": b,
                                "partner": partner,
                                "difference": gap,
                            }
                        )
        return _with_holm(rows, "difference")

    def by(self, measure: str) -> pd.DataFrame:
        """Each pair's success in bands of a measure, and its logistic regression on the measure, as in B.4."""
        rows = []
        for (speaker, listener, placement), its in self.heard.groupby(
            [*PAIR, "placement"], sort=False
        ):
            scenes = its.groupby("layout")[[measure, "success"]].mean()
            bands = {
                name: stats.share(x["success"])
                for name, x in scenes.groupby(_band(scenes, measure), observed=False)
            }
            slope = stats.logistic_slope(
                scenes[measure] / (90 if measure == "relative_yaw" else 1), scenes["success"]
            )
            rows.append(
                {
                    "speaker": speaker,
                    "listener": listener,
                    "placement": placement,
                    **bands,
                    "log_odds": slope,
                }
            )
        return _with_holm(rows, "log_odds")

    def strategies(self, measure: str | None = None) -> pd.DataFrame:
        """Figure 3: the share of each speaker's descriptions that use each strategy, overall or in bands."""
        return _shares(
            self.games.drop_duplicates(["speaker", "scene", "description"]),
            "strategy",
            KINDS,
            ["speaker"],
            measure,
        )

    @cached_property
    def success_by_strategy(self) -> pd.DataFrame:
        """Each pair's success with each strategy."""
        groups = self.heard.groupby(PAIR, sort=False)
        return pd.DataFrame(
            dict(zip(PAIR, pair, strict=True))
            | {f"by_{kind}": _rate(its[its["strategy"] == kind]) for kind in KINDS}
            for pair, its in groups
        )

    def errors(self, measure: str | None = None) -> pd.DataFrame:
        """Figure 4: the share of each pair's games that fail in each way, by placement or in bands."""
        by = PAIR if measure else [*PAIR, "placement"]
        return _shares(self.heard, "error", ERRORS, by, measure)

    @cached_property
    def adversary(self) -> pd.DataFrame:
        """Each adversary against its own pair, on all held-out scenes."""
        rows = []
        for name, (table, notes) in self.adversaries.items():
            before, after = table["success_random"].astype(int), table["success"].astype(int)
            change = stats.change(after - before)
            rows.append(
                {"pair": name, "layouts": len(table), "without_a_twin": notes["rejected"]}
                | {"random": stats.share(before), "adversarial": stats.share(after)}
                | {"change": change, "p": np.nan if change.p is None else change.p}
            )
        return pd.DataFrame(rows)

    @cached_property
    def learning(self) -> pd.DataFrame:
        """Table 2: each trained speaker's accuracy with each listener, and its length, before and after."""
        rows = []
        for run, (table, notes) in self.trained.items():
            for listener, its in table.assign(words=_words).groupby("listener", sort=False):
                success, words = (
                    its.pivot_table(x, "layout", "trained").reindex(columns=list(WHEN))
                    for x in ("success", "words")
                )
                unreadable = its.loc[~its["readable"], "trained"]
                rows.append(
                    {
                        "run": run,
                        "objective": notes["objective"],
                        "feedback": notes["feedback"],
                        "listener": listener,
                    }
                    | {"layouts": len(success)}
                    | {when: stats.share(success[x].dropna()) for x, when in WHEN.items()}
                    | {"change": stats.change(success[True] - success[False])}
                    | {f"words_{when}": stats.mean(words[x], LENGTH) for x, when in WHEN.items()}
                    | {
                        f"unreadable_{when}": int((unreadable == x).sum())
                        for x, when in WHEN.items()
                    }
                )
        return _with_holm(rows, "change")

    @cached_property
    def learned_strategies(self) -> pd.DataFrame:
        """The share of each trained speaker's descriptions that use each strategy, before and after."""
        said = pd.concat(
            x.assign(run=run, when=x["trained"].map(WHEN)) for run, (x, _) in self.trained.items()
        )
        return _shares(
            said.drop_duplicates(["run", "when", "scene"]), "strategy", KINDS, ["run", "when"], None
        )

    @cached_property
    def examples(self) -> pd.DataFrame:
        """What each speaker said of the first scenes, and the mean length of all that it said."""
        said = self.games.drop_duplicates(["speaker", "scene", "description"]).assign(words=_words)
        return pd.DataFrame(
            {"speaker": name, "words": stats.mean(its.groupby("layout")["words"].mean(), LENGTH)}
            | {
                f"example_{n + 1}": text
                for n, text in enumerate([*its["description"][:2], "", ""][:2])
            }
            for name, its in said.groupby("speaker", sort=False)
        )

    def metrics(self) -> dict[str, Any]:
        """For `dvc metrics diff`."""
        success: dict[str, Any] = {}
        for row in self.pairs.to_dict("records"):
            found = {name: row[name] for name in ("random", "adversarial") if row[name].n}
            success.setdefault(row["speaker"], {})[row["listener"]] = found | {
                "unreadable": row["unreadable"]
            }
        learning: dict[str, Any] = {}
        for row in self.learning.to_dict("records"):
            measures = ("before", "after", "change", "words_before", "words_after")
            learning.setdefault(row["run"], {})[row["listener"]] = {
                name: row[name] for name in measures
            }
        adversary = {row.pop("pair"): row for row in self.adversary.to_dict("records")}
        return {"success": success, "adversary": adversary, "learning": learning}


def _merged(found: Results) -> pd.DataFrame:
    """Folders with different scenes are pooled, and a game that two of them repeat counts once. A player who acts
    otherwise in a later folder, in the same situation, is another player, and gets that folder's name."""
    games = pd.DataFrame(columns=[*GAME, "choice"])
    for folder, (table, stamp) in found.items():
        its = table.assign(
            **{x: stamp.notes["scenes"] + " " + table[x] for x in ("layout", "scene")}
        )
        for role, situation, act in [
            ("speaker", ["speaker", "scene"], "description"),
            ("listener", GAME, "choice"),
        ]:
            earlier, later = (
                {k: set(x.dropna()) for k, x in t.groupby(situation)[act]} for t in (games, its)
            )
            others = {
                key[situation.index(role)]
                for key, acts in later.items()
                if earlier.get(key, acts) != acts
            }
            its[role] = its[role].replace({name: f"{name} ({folder})" for name in others})
        repeats = its.set_index(GAME).index.isin(games.set_index(GAME).index)
        games = pd.concat([games, its[~repeats]], ignore_index=True) if len(games) else its
    return games


def _shares(
    games: pd.DataFrame, column: str, kinds: Sequence[str], by: list[str], measure: str | None
) -> pd.DataFrame:
    kinds = [*kinds, *{UNREADABLE}.intersection(games[column])]
    if measure:
        games, by = (
            games.assign(**{measure: _band(games, measure)}).sort_values(measure, kind="stable"),
            [*by, measure],
        )
    rows = [
        dict(zip(by, key, strict=True))
        | {
            f"by_{x}" if x in PAIR else x: stats.share(
                (its[column] == x).groupby(its["layout"]).mean()
            )
            for x in kinds
        }
        for key, its in games.groupby(by, sort=False, observed=True)
    ]
    return (
        pd.DataFrame(rows).sort_values(by[:-1], kind="stable")
        if measure and rows
        else pd.DataFrame(rows)
    )


def _band(table: pd.DataFrame, measure: str) -> pd.Series:
    edges, names = BANDS[measure]
    return pd.cut(table[measure].astype(float).round(6), edges, labels=names, include_lowest=True)


def _rate(games: pd.DataFrame) -> stats.Estimate:
    return stats.share(games.groupby("layout")["success"].mean())


def _words(games: pd.DataFrame) -> pd.Series:
    return games["description"].str.split().str.len()


def _with_holm(rows: list[dict[str, Any]], tested: str) -> pd.DataFrame:
    return pd.DataFrame(rows).assign(p_holm=stats.holm([row[tested].p for row in rows]))

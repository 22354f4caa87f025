"""What the flowers study found: people, agents and language models, on one scale."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from pipeline import stats
from pipeline.flowers import humans
from pipeline.flowers.players import by_trial
from pipeline.flowers.settings import CONDITIONS, Game
from pipeline.io.artifacts import Results, Stamp

WORDS = (0.0, float("inf"))


class Study:
    """Tables with a row for each game or run. A seed that two folders repeat counts once."""

    def __init__(
        self, game: Game, max_tokens: int, people: Results, agents: Results, models: Results
    ) -> None:
        self.game, self.max_tokens = game, max_tokens
        self.people: Any = next((table for table, _ in people.values()), None)
        self._their_agents: dict[str, list[float]] = next(
            (x.notes["their_agents"] for _, x in people.values()), {}
        )
        runs = {stamp.hash: (table, stamp) for table, stamp in agents.values()}.values()
        self.histories = [(table["condition"][0], stamp.notes["history"]) for table, stamp in runs]
        self.runs = pd.DataFrame(
            [
                {"condition": table["condition"][0], **table.mean(numeric_only=True)}
                for table, _ in runs
            ]
        )
        played = {stamp.hash: (by_trial(table), stamp) for table, stamp in models.values()}
        names = _names([stamp for _, stamp in played.values()])
        self.models = [
            table.assign(who=name, game=stamp.hash + table["game"].astype(str))
            for name, (table, stamp) in zip(names, played.values(), strict=True)
        ]

    @cached_property
    def trials(self) -> pd.DataFrame:
        """Every trial of people or a language model: `who`, `condition`, `game`, `trial`, `points`, `words`."""
        tables = ([] if self.people is None else [self.people.assign(who="people")]) + self.models
        return (
            pd.concat(tables)
            if tables
            else pd.DataFrame(columns=["who", "condition", "game", "points"])
        )

    @cached_property
    def games(self) -> pd.DataFrame:
        """The points a trial of every game or run: `who`, `condition`, `points`."""
        played = (
            self.trials.groupby(["who", "condition", "game"], sort=False)["points"]
            .mean()
            .reset_index()
        )
        rows = played[["who", "condition", "points"]].to_numpy().tolist()
        rows += [
            ("agents", run["condition"], run["points"]) for run in self.runs.to_dict("records")
        ]
        rows += [
            ("the paper's agents", name, x)
            for name, runs in self._their_agents.items()
            for x in runs
        ]
        return pd.DataFrame(rows, columns=["who", "condition", "points"])

    @cached_property
    def points(self) -> pd.DataFrame:
        """Figure 3 as a table of estimates over games or runs, by who played and condition."""
        return pd.DataFrame(
            {
                who: {
                    name: stats.mean(its["points"][its["condition"] == name]) for name in CONDITIONS
                }
                for who, its in self.games.groupby("who", sort=False)
            }
        ).T

    @cached_property
    def agents(self) -> pd.DataFrame:
        """The agents' measures by condition, with intervals over seeds."""
        rows = [
            {"condition": name, "seeds": len(its)}
            | {measure: stats.mean(its[measure]) for measure in ("points", "points_shuffled")}
            | {"clash": stats.share(its["clash"]), "worst_run": its["points"].min()}
            for name in (CONDITIONS if len(self.runs) else ())
            if len(its := self.runs[self.runs["condition"] == name])
        ]
        return pd.DataFrame(rows)

    @cached_property
    def language_models(self) -> pd.DataFrame:
        """Each model's measures by condition. With one game, there is no interval."""

        def over_games(trials: pd.DataFrame, measure: str) -> stats.Estimate:
            return stats.mean(
                trials.groupby("game")[measure].mean(), WORDS if measure == "words" else stats.ANY
            )

        rows = [
            {"model": who, "condition": name, "games": its["game"].nunique(), "trials": len(its)}
            | {"points": over_games(its, "points"), "words_a_trial": over_games(its, "words")}
            | {"invalid_moves": int(its["invalid"].sum())}
            | {"points_in_valid_trials": over_games(its[its["invalid"] == 0], "points")}
            for (who, name), its in (
                pd.concat(self.models).groupby(["who", "condition"]) if self.models else ()
            )
        ]
        return pd.DataFrame(rows)

    @property
    def people_played_this_game(self) -> bool:
        """Whether the settings' players and flowers are the paper's."""
        return (self.game.players, self.game.flowers) == (
            humans.THEIR_GAME.players,
            humans.THEIR_GAME.flowers,
        )

    def metrics(self) -> dict[str, Any]:
        """For `dvc metrics diff`."""
        points = {
            who: {name: x for name, x in row.items() if x.n}
            for who, row in self.points.to_dict("index").items()
        }
        return {
            "random": self.game.random_points,
            "best": self.game.best_points,
            "points": points,
            "agents_with_shuffled_messages": {
                row["condition"]: row["points_shuffled"].value
                for row in self.agents.to_dict("records")
                if row["condition"].endswith("language")
            },
            "invalid_moves": sum(int(table["invalid"].sum()) for table in self.models),
        }


def _names(stamps: Sequence[Stamp]) -> list[str]:
    """Each run's model. Runs under one name that differ in weights, settings or prompt get a number each."""
    kinds = [
        (x.models["model"]["revision"], x.settings["model"], x.settings["prompt"]) for x in stamps
    ]
    names = [x.models["model"]["name"] for x in stamps]
    alike = {
        name: list(dict.fromkeys(k for n, k in zip(names, kinds, strict=True) if n == name))
        for name in names
    }
    return [
        f"{name} ({alike[name].index(kind) + 1})" if len(alike[name]) > 1 else name
        for name, kind in zip(names, kinds, strict=True)
    ]

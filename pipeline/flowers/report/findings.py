"""What the flowers study found: people, agents and language models, on one scale."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from pipeline import stats
from pipeline.flowers import humans, partner
from pipeline.flowers.players import by_trial
from pipeline.flowers.report.claims import gains_from_language
from pipeline.flowers.settings import CONDITIONS, AgentSettings, Game
from pipeline.io.artifacts import Results, Stamp

WORDS = (0.0, float("inf"))  # the range of a mean number of words


class Study:
    """Tables with a row for each game or run. A seed that two folders repeat counts once."""

    def __init__(
        self,
        game: Game,
        training: AgentSettings,
        max_tokens: int,
        people: Results,
        agents: Results,
        models: Results,
        partnered: Results | None = None,
    ) -> None:
        """Gather the results of each kind of player.

        Args:
            game: The game that the agents and the language models played.
            training: How the agents were built and trained.
            max_tokens: The length at which a language model's message was cut.
            people: The tables of `flowers_humans`, by folder. Of those that hold the paper's
                games, only the first is used.
            agents: The tables of `flowers_train`, by folder.
            models: The tables of `flowers_llm`, by folder.
            partnered: The tables of `flowers_partner`, by folder.
        """
        self.game = game
        self.training = training
        self.max_tokens = max_tokens

        self.people: Any = None
        self._their_agents: dict[str, list[float]] = {}
        read = _without_repeats(people)
        served = [table for table, _ in read if "who" in table]
        self.served = pd.concat(served).drop_duplicates(["game", "trial"]) if served else None
        if papers := [(table, stamp) for table, stamp in read if "who" not in table]:
            self.people, stamp = papers[0]
            self._their_agents = stamp.notes["their_agents"]

        runs = _without_repeats(agents)
        self.histories = [(deals["condition"][0], stamp.notes["history"]) for deals, stamp in runs]
        means = [
            {"condition": deals["condition"][0], **deals.mean(numeric_only=True)}
            for deals, _ in runs
        ]
        self.runs = pd.DataFrame(means)

        played = _without_repeats(models)
        names = _model_names([stamp for _, stamp in played])
        self.models: list[pd.DataFrame] = []
        for name, (moves, stamp) in zip(names, played, strict=True):
            trials = by_trial(moves)
            game_ids = stamp.hash + trials["game"].astype(str)  # every run has a game 1
            self.models.append(trials.assign(who=name, game=game_ids))

        tested = _without_repeats(partnered or {})
        names = _model_names([stamp for _, stamp in tested])
        trials_of = [
            table.assign(model=name) for name, (table, _) in zip(names, tested, strict=True)
        ]
        self.skills = partner.summarise(pd.concat(trials_of)) if trials_of else pd.DataFrame()

    @cached_property
    def trials(self) -> pd.DataFrame:
        """Every trial of people or a language model.

        The columns include `who`, `condition`, `game`, `trial`, `points` and `words`.
        """
        tables = self.models if self.served is None else [self.served, *self.models]
        if self.people is not None:
            tables = [self.people.assign(who="people"), *tables]
        if not tables:
            return pd.DataFrame(columns=["who", "condition", "game", "points"])
        return pd.concat(tables)

    @cached_property
    def games(self) -> pd.DataFrame:
        """The points a trial of every game or run: `who`, `condition`, `points`."""
        columns = ["who", "condition", "points"]
        by_game = self.trials.groupby(["who", "condition", "game"], sort=False)
        rows = by_game["points"].mean().reset_index()[columns].to_numpy().tolist()
        for run in self.runs.to_dict("records"):
            rows.append(("agents", run["condition"], run["points"]))
        for condition, runs in self._their_agents.items():
            rows += [("the paper's agents", condition, points) for points in runs]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def points(self) -> pd.DataFrame:
        """Figure 3 as a table of estimates over games or runs, by who played and condition."""
        estimates = {}
        for who, games in self.games.groupby("who", sort=False):
            estimates[who] = {
                name: stats.mean(games["points"][games["condition"] == name]) for name in CONDITIONS
            }
        return pd.DataFrame(estimates).T

    @cached_property
    def gains(self) -> pd.DataFrame:
        """What each kind of player gains from language, and how much more people gain."""
        return gains_from_language(self.games, self.people_played_this_game)

    @cached_property
    def agents(self) -> pd.DataFrame:
        """The agents' measures by condition, with intervals over seeds."""
        if self.runs.empty:
            return pd.DataFrame([])
        by_condition = {name: self.runs[self.runs["condition"] == name] for name in CONDITIONS}
        rows = [
            {
                "condition": condition,
                "seeds": len(runs),
                "points": stats.mean(runs["points"]),
                "points_shuffled": stats.mean(runs["points_shuffled"]),
                "clash": stats.share(runs["clash"]),
                "worst_run": runs["points"].min(),
            }
            for condition, runs in by_condition.items()
            if len(runs)
        ]
        return pd.DataFrame(rows)

    @cached_property
    def language_models(self) -> pd.DataFrame:
        """Each model's measures by condition. With one game, there is no interval."""
        if not self.models:
            return pd.DataFrame([])

        def over_games(trials: pd.DataFrame, measure: str) -> stats.Estimate:
            bounds = WORDS if measure == "words" else stats.ANY
            return stats.mean(trials.groupby("game")[measure].mean(), bounds)

        rows = [
            {
                "model": model,
                "condition": condition,
                "games": trials["game"].nunique(),
                "trials": len(trials),
                "points": over_games(trials, "points"),
                "words_a_trial": over_games(trials, "words"),
                "invalid_moves": int(trials["invalid"].sum()),
                "points_in_valid_trials": over_games(trials[trials["invalid"] == 0], "points"),
            }
            for (model, condition), trials in pd.concat(self.models).groupby(["who", "condition"])
        ]
        return pd.DataFrame(rows)

    @property
    def people_played_this_game(self) -> bool:
        """Whether the settings have as many players and flowers as the paper's game."""
        theirs = humans.THEIR_GAME
        return self.game.players == theirs.players and self.game.flowers == theirs.flowers

    def metrics(self) -> dict[str, Any]:
        """The main numbers, for `dvc metrics diff`."""
        points = {
            who: {condition: mean for condition, mean in row.items() if mean.n}
            for who, row in self.points.to_dict("index").items()
        }
        skills: dict[str, Any] = {}
        for row in self.skills.to_dict("records"):
            skills.setdefault(row["model"], {})[row["skill"]] = row["gain"]
        return {
            "with_scripted_partners": skills,
            "random": self.game.random_points,
            "best": self.game.best_points,
            "points": points,
            "gain_from_language": self.gains.set_index("who").to_dict("index"),
            "agents_with_shuffled_messages": {
                row["condition"]: row["points_shuffled"].value
                for row in self.agents.to_dict("records")
                if row["condition"].endswith("language")
            },
            "invalid_moves": sum(int(table["invalid"].sum()) for table in self.models),
        }


def _without_repeats(results: Results) -> list[tuple[pd.DataFrame, Stamp]]:
    by_hash = {stamp.hash: (table, stamp) for table, stamp in results.values()}
    return list(by_hash.values())


def _model_names(stamps: Sequence[Stamp]) -> list[str]:
    """The name of each run's model.

    Runs under one name that differ in weights, settings or prompt get a number each.
    """
    versions: dict[str, list[object]] = {}
    numbered = []
    for stamp in stamps:
        model = stamp.models["model"]
        version = (model["revision"], stamp.settings["model"], stamp.settings["prompt"])
        known = versions.setdefault(model["name"], [])
        if version not in known:
            known.append(version)
        numbered.append((model["name"], known.index(version) + 1))
    return [f"{name} ({number})" if len(versions[name]) > 1 else name for name, number in numbered]

"""An experiment's design: who answered which game, and in which condition."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from pipeline.errors import UserError, suggest
from pipeline.io import notices
from pipeline.io.answers import ANSWERED_BY
from pipeline.io.cells import GAPS, is_number
from pipeline.reference.corpora.bookkeeping import names_bookkeeping
from pipeline.reference.domain import Domain, Features
from pipeline.reference.production.coding import USABLE
from pipeline.reference.scenes import FACTOR, Scene, Thing

GameId = tuple[str, str]  # the ids of a scene and of its target
MOST_LEVELS = 12  # a factor with more values than this makes no conditions, unless it is asked for
_SPLIT_BY = "experiment"  # each value of this factor is analysed on its own
_RECORDS = ("item", "list", "block", "pair", "target", "trial", "order", "session", "participant")
_NEVER_CONDITIONS = ("seconds", "image", ANSWERED_BY)


@dataclass(frozen=True)
class Experiment:
    """One experiment's usable answers. Where there are none, each trial stands for one.

    Attributes:
        name: Its value of the factor `experiment`, or an empty string.
        rows: The columns participant, trial, name (of the scene), scene, target_id, item, mentions
            (a set of attributes) and condition, and the factors.
        scenes: All the scenes, by id.
        domain: Their attributes.
        factors: The factors whose combinations are the conditions.
    """

    name: str
    rows: pd.DataFrame
    scenes: Mapping[str, Scene]
    domain: Domain
    factors: Sequence[str]

    @property
    def has_people(self) -> bool:
        """Whether the rows are people's answers."""
        return bool(self.rows["participant"].notna().any())

    @cached_property
    def row_games(self) -> list[GameId]:
        """The game of each row."""
        return list(zip(self.rows["scene"], self.rows["target_id"], strict=True))

    @cached_property
    def games(self) -> list[GameId]:
        """The distinct games."""
        return sorted(set(self.row_games))

    @cached_property
    def attributes(self) -> list[str]:
        """The attributes that some target has, in the order in which they are spoken."""
        had = {name for game in self.games for name, _ in self.objects(game)[0].features}
        places = ["before", "noun", "after"]
        names = [name for name in self.domain.attributes if name in had]
        return sorted(names, key=lambda name: places.index(self.domain.place_of(name)))

    @cached_property
    def compared(self) -> list[str]:
        """The attributes among which a speaker chooses. There are none if no two objects differ.

        If all the objects of every scene share their noun, saying it is no part of that choice.
        """
        differing: set[str] = set()
        for game in self.games:
            target, *distractors = self.objects(game)
            for distractor in distractors:
                differing.update(name for name, _ in target.features - distractor.features)
        nouns = self.domain.nouns
        if differing.intersection(nouns):
            return self.attributes
        return [name for name in self.attributes if differing and name not in nouns]

    def shared_noun(self, game: GameId) -> Features:
        """The target's noun if saying it is no choice, and otherwise nothing."""
        target, noun = self.objects(game)[0], self.domain.noun
        return frozenset(x for x in target.features if x[0] == noun and noun not in self.compared)

    def objects(self, game: GameId) -> list[Thing]:
        """A game's objects, with the target first."""
        scene_id, target_id = game
        return sorted(self.scenes[scene_id].things, key=lambda thing: thing.id != target_id)

    @cached_property
    def needed(self) -> dict[GameId, set[str]]:
        """For each game, the attributes without which a description fits more objects than it must.

        Of several levels of naming, the needed one is the most general that is enough.
        """
        return {game: _needed(self.objects(game), self.domain.levels) for game in self.games}


def _needed(objects: Sequence[Thing], levels: list[str]) -> set[str]:
    target, *distractors = objects

    def confused_without(names: Sequence[str]) -> int:
        rest = frozenset(feature for feature in target.features if feature[0] not in names)
        return sum(rest <= distractor.features for distractor in distractors)

    fewest, needed = confused_without([]), set()
    for name, _ in target.features:
        more_specific = levels[: levels.index(name)] if name in levels else []
        if confused_without(more_specific) == fewest < confused_without([*more_specific, name]):
            needed.add(name)
    return needed


def experiments_of(
    scenes: Mapping[str, Scene],
    domain: Domain,
    trials: pd.DataFrame,
    answers: pd.DataFrame,
    conditions: Sequence[str] | None = None,
) -> list[Experiment]:
    """Join the answers with their trials, and split them by the factor `experiment`.

    Args:
        scenes: The scenes, by id.
        domain: Their attributes.
        trials: The table trials.parquet.
        answers: The table responses.parquet.
        conditions: The setting `responses.conditions`.
    """
    rows = _joined(trials, answers[answers["status"].isin(USABLE)])
    factors = [name.removeprefix(FACTOR) for name in rows if name.startswith(FACTOR)]
    wanted = [name.lower() for name in conditions or ()]
    if unknown := [name for name in wanted if name not in factors]:
        hint = suggest(unknown[0], factors) if factors else "Add it as a column of the answers."
        raise UserError(f"responses.conditions: there is no factor '{unknown[0]}'.", hint)
    units = rows["scene"].map(lambda scene: scenes[scene].unit)
    rows["item"] = rows.get(FACTOR + "item", units).fillna(units)
    rows["mentions"] = [domain.at_one_level(json.loads(cell)) for cell in rows["mentions"]]
    names = rows.get(FACTOR + _SPLIT_BY, pd.Series("", index=rows.index)).fillna("")
    experiments = []
    for name, part in rows.groupby(names):
        own_rows = part[_kept(part)]
        chosen = [x for x in wanted if FACTOR + x in own_rows] or _design_factors(own_rows)
        experiment = Experiment(str(name), own_rows.reset_index(drop=True), scenes, domain, chosen)
        experiment.rows["condition"] = _conditions(experiment)
        experiments.append(experiment)
    return experiments


def _joined(trials: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Each answer with its trial. Where both tables give a factor, the answer's value wins."""
    renamed = {"item": "name", "condition": FACTOR + "condition", "pair": FACTOR + "pair"}
    shown = trials.drop(columns=["description", "annotation"]).rename(columns=renamed)
    if answers.empty:
        rows = shown.assign(participant=None, mentions="[]")
    else:
        rows = shown.set_index("trial").loc[answers["trial"]].reset_index()
        for column in ["participant", "mentions", *answers.filter(regex=f"^{FACTOR}")]:
            cells = answers[column].reset_index(drop=True)
            if column in rows and (cells.fillna(rows[column]) != rows[column].fillna(cells)).any():
                notices.warn(
                    f"The scenes and the answers differ under '{column.removeprefix(FACTOR)}'. "
                    "The answers' values are taken."
                )
            rows[column] = cells.fillna(rows[column]) if column in rows else cells
    factors = rows.filter(regex=f"^{FACTOR}")
    rows[factors.columns] = factors.mask(factors.isin(GAPS))
    return rows[_kept(rows)]


def _kept(rows: pd.DataFrame) -> list[str]:
    """The columns, without the factors that have no value."""
    return [name for name in rows if not name.startswith(FACTOR) or rows[name].notna().any()]


def _design_factors(rows: pd.DataFrame) -> list[str]:
    """The factor `condition`, or else those that have a few values, and one for each scene."""
    if FACTOR + "condition" in rows:
        return ["condition"]
    chosen = []
    for column in rows.filter(regex=f"^{FACTOR}"):
        name = str(column).removeprefix(FACTOR)
        is_of_scenes = rows.groupby("trial")[column].nunique().max() == 1
        is_record = name.startswith(_RECORDS) and names_bookkeeping(name, wholly=True)
        is_record = is_record or name in _NEVER_CONDITIONS
        if is_of_scenes and not is_record and 1 < rows[column].nunique() <= MOST_LEVELS:
            chosen.append(name)
    return chosen


def _conditions(experiment: Experiment) -> pd.Categorical:
    """Each row's condition, in words. With no factor, conditions go by what is needed."""
    rows, factors = experiment.rows, experiment.factors
    keys: list[tuple[str, ...]]
    if factors:
        keys = list(rows[[FACTOR + x for x in factors]].fillna("none").itertuples(index=False))
    else:
        needed = {game: " and ".join(sorted(names)) for game, names in experiment.needed.items()}
        keys = [(f"{needed[game] or 'no one attribute'} needed",) for game in experiment.row_games]

    def in_words(key: tuple[str, ...]) -> str:
        if not factors or list(factors) == ["condition"]:
            return key[0]
        return ", ".join(f"{name} {value}" for name, value in zip(factors, key, strict=True))

    def in_order(key: tuple[str, ...]) -> list[tuple[float, str]]:
        return [(float(x.replace(",", ".")) if is_number(x) else 0, x) for x in key]

    labels = dict.fromkeys(map(in_words, sorted(set(keys), key=in_order)))
    return pd.Categorical(list(map(in_words, keys)), list(labels))

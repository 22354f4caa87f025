"""Norms: how well an utterance fits an object, and what an utterance costs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from pipeline.errors import Problems, UserError
from pipeline.io import notices
from pipeline.io.rows import Row
from pipeline.io.tables import NOTES, ROW_NUMBERS, columns_of, read_table, report_passed_over
from pipeline.reference.corpora import degen
from pipeline.reference.domain import Domain, Features
from pipeline.reference.semantics.reading import Reader
from pipeline.rsa import Array

Meaning = Callable[[Row, str], Features | None]  # the features that a row's cell names
_RATINGS = ("utterance", "object", "typicality")


@dataclass(frozen=True)
class Typicality:
    """Ratings from 0 to 1, by an utterance's features and then by an object's."""

    ratings: dict[Features, dict[Features, float]] = field(default_factory=dict)

    def of(self, utterance: Features, thing: Features) -> float:
        """The rating of the most specific object that fits the thing.

        With no rating, a phrase has the product of its words' values, and a word is true or false.
        """
        rated = self.ratings.get(utterance, {})
        if fitting := [features for features in rated if features <= thing]:
            return rated[max(fitting, key=len)]
        if len(utterance) < 2:
            return float(utterance <= thing)
        return float(np.prod([self.of(frozenset([word]), thing) for word in sorted(utterance)]))


@dataclass(frozen=True)
class Costs:
    """Measures of an utterance's cost, such as length and frequency, in standard deviations."""

    measures: Sequence[str] = ()
    values: dict[Features, Array] = field(default_factory=dict)
    place: object = ""

    def of(self, utterance: Features) -> Array:
        """Each measure of the utterance, or else the sum over its words."""
        if utterance in self.values:
            return self.values[utterance]
        total = np.zeros(len(self.measures))
        for word in sorted(utterance) if self.measures else ():
            if frozenset([word]) not in self.values:
                problem = f"{self.place} has no cost for the {word[0]} '{word[1]}'."
                raise UserError(problem, "Add a row for each word that fits a target.")
            total += self.values[frozenset([word])]
        return total


@dataclass(frozen=True)
class Norms:
    """The norms of one experiment, of which either may be empty."""

    typicality: Typicality = field(default_factory=Typicality)
    costs: Costs = field(default_factory=Costs)

    def or_else(self, other: "Norms") -> "Norms":
        """These norms, with the other's in place of any that are empty."""
        typicality = self.typicality if self.typicality.ratings else other.typicality
        return Norms(typicality, self.costs if self.costs.measures else other.costs)


def read_norms(typicality: Path, costs: Path, domain: Domain) -> Norms:
    """A user's two tables, whose words the wide rule reads. Either may have no rows."""
    read = cache(Reader(domain, "wide").read)
    unknown = []

    def meaning(row: Row, column: str) -> Features | None:
        reading = read(row[column].replace("_", " "))
        if reading.unread or not reading.claims:
            unknown.append(f"{row.place}: no scene has '{row[column]}', so the row is passed over.")
            return None
        return frozenset((claim.attribute, min(claim.values)) for claim in reading.claims)

    rated = read_table(typicality, _RATINGS, may_be_empty=True)
    report_passed_over(rated, _RATINGS)
    priced = read_table(costs, ["utterance"], may_be_empty=True)
    measures = [x for x in columns_of(priced) if x not in {"utterance", *NOTES, *ROW_NUMBERS}]
    if priced and not measures:
        raise UserError(f"{costs} has no column of costs.", "Add one, such as `length`.")
    with Problems() as problems:
        norms = Norms(
            _typicality(rated, _RATINGS, meaning, problems),
            _costs(costs, priced, "utterance", measures, meaning, problems),
        )
    notices.warn_of_first(unknown)
    for path, rows, kept in [
        (typicality, rated, norms.typicality.ratings),
        (costs, priced, norms.costs.values),
    ]:
        if rows and not kept:
            raise UserError(f"No row of {path} is about the scenes.", "Use the scenes' own words.")
    return norms


def degen_norms(corpus: Path, experiment: str, domain: Domain) -> Norms:
    """The norms beside the file of one of Degen et al.'s experiments, if there are any."""
    answers = degen.files_in(corpus).get(experiment)
    if answers is None:
        return Norms()
    features = {
        value: (name, value)
        for name, attribute in domain.attributes.items()
        for value in attribute.wording
    }

    def meaning(row: Row, column: str) -> Features | None:
        # `a sports car` is the value sportscar, `M&Ms` is mnms, and `red pear` has two values.
        words = re.split(r"[ _]", re.sub(r"^an? |-", "", row[column].lower()).replace("&", "n"))
        values = ["".join(words)] if "".join(words) in features else words
        return frozenset(features[x] for x in values) if features.keys() >= set(values) else None

    ratings, prices = (
        answers.with_name(f"{x}_exp{experiment}.csv") for x in ("typicality", "cost")
    )
    columns = ("label", "item", "meanresponse")
    if experiment == "2":
        columns = ("utterance", "fullitem", "typicality")
    rated = read_table(ratings, columns) if ratings.exists() else []
    priced = read_table(prices, ["target", "length", "freq"]) if prices.exists() else []
    if experiment == "3":  # its frequencies are not yet logarithms, as those of Experiment 2 are
        logarithms = [{"freq": str(np.log(row.number("freq")))} for row in priced]
        priced = [Row(x.place, x.cells | log) for x, log in zip(priced, logarithms, strict=True)]
    with Problems() as problems:
        typicality = _typicality(rated, columns, meaning, problems)
        costs = _costs(prices, priced, "target", ["length", "freq"], meaning, problems)
    return Norms(typicality, costs)


def _typicality(
    rows: Sequence[Row], columns: Sequence[str], meaning: Meaning, problems: Problems
) -> Typicality:
    ratings: dict[Features, dict[Features, float]] = {}
    for row in rows:
        with problems.noting():
            utterance, thing = meaning(row, columns[0]), meaning(row, columns[1])
            rating = row.number(columns[2])
            if not 0 <= rating <= 1:
                problem = f"{row.place}: the typicality {rating:g} is not between 0 and 1."
                raise UserError(problem, "Rescale the ratings, so that 1 is a perfect fit.")
            if utterance and thing:
                if thing in ratings.setdefault(utterance, {}):
                    problem = f"{row.place}: an earlier row rates the same utterance and object."
                    raise UserError(problem, "Keep one row, with the mean of the ratings.")
                ratings[utterance][thing] = rating
    return Typicality(ratings)


def _costs(
    path: Path,
    rows: Sequence[Row],
    column: str,
    measures: Sequence[str],
    meaning: Meaning,
    problems: Problems,
) -> Costs:
    values: dict[Features, Array] = {}
    for row in rows:
        with problems.noting():
            if utterance := meaning(row, column):
                if utterance in values:
                    problem = (
                        f"{row.place}: an earlier row has the same meaning as '{row[column]}'."
                    )
                    raise UserError(problem, "Keep one of the two rows.")
                values[utterance] = np.array([row.number(measure) for measure in measures])
    if not values:
        return Costs()
    spread = np.std(list(values.values()), axis=0)
    scale = np.where(spread > 0, spread, 1)
    return Costs(measures, {utterance: x / scale for utterance, x in values.items()}, path)

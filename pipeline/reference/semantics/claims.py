"""What a description claims, once a rule has read it."""

from dataclasses import dataclass, field

from pipeline.reference.domain import Features


@dataclass(frozen=True)
class Claim:
    """A claim that an attribute has one of some values or, if `denied`, none of them."""

    attribute: str
    values: frozenset[str]
    denied: bool = False


Lexicon = dict[tuple[str, ...], list[Claim]]  # what each phrase claims, by its words


@dataclass(frozen=True)
class Reading:
    """All that a description claims."""

    claims: tuple[Claim, ...]
    unread: tuple[str, ...] = field(default=(), compare=False)  # words that may claim more
    has_place: bool = field(default=False, compare=False)  # whether it says where the object is

    def true_of(self, features: Features) -> bool:
        """Whether no claim contradicts the object. With no claims, that holds of every object."""
        values = dict(features)
        return all(
            (values.get(claim.attribute) in claim.values) != claim.denied for claim in self.claims
        )

    def mentions(self, attribute: str) -> bool:
        """Whether the description claims anything about this attribute."""
        return any(claim.attribute == attribute for claim in self.claims)

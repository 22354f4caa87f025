"""What scoring and beam search return."""

from dataclasses import dataclass

from pipeline.errors import UserError


@dataclass(frozen=True)
class Score:
    """A continuation's tokens and their log-probabilities, in nats."""

    tokens: list[str]
    token_logprobs: list[float]
    stop_logprob: float | None = None  # that a stop mark comes next, if that was asked for

    @property
    def logprob(self) -> float:
        """The log-probability of the continuation, whatever follows it."""
        return sum(self.token_logprobs, 0.0)

    @property
    def logprob_ended(self) -> float:
        """The log-probability of saying the continuation and ending there."""
        if self.stop_logprob is None:
            raise UserError(
                "This score does not cover the stop mark.", "Ask for it with score(..., stop=True)."
            )
        return self.logprob + self.stop_logprob


@dataclass(frozen=True)
class Beams:
    """The distinct strings that a search finished, and how many beams did not finish.

    The strings carry no scores, since a string's score is the one that `LanguageModel.score` gives.
    """

    texts: list[str]
    unfinished: int

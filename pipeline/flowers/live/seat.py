"""A language model in a seat of a live game. It gets the prompts of the stage `flowers_llm`."""

import logging
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

from pipeline.collect.tasks import MOST_CHARACTERS, Json, one_line
from pipeline.errors import UserError, first_line
from pipeline.flowers.players import moves_of, speak
from pipeline.flowers.settings import GamePrompts, PlayerSettings
from pipeline.flowers.table import Table
from pipeline.io.files import digest
from pipeline.lm import Model

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelPlayer:
    """Makes functions that give a model's moves. Each works on a copy, as the game goes on.

    If the model fails, the seat says nothing or makes no pick, so that people are not kept waiting.
    """

    model: Model | None
    settings: PlayerSettings
    prompts: GamePrompts

    def speaking(
        self, name: str, table: Table, seat: int, seed: int, heard: int
    ) -> Callable[[], Json]:
        """A message, written after `heard` messages of people."""
        copy = deepcopy(table)

        def message(model: Model) -> Json:
            speak(model, [copy], seat, self.prompts.speak, self.settings, seed)
            return {"text": one_line(copy.trials[-1].chat[-1][1])[:MOST_CHARACTERS]}

        return lambda: {"kind": "say", "text": "", "heard": heard} | self._tried(name, message)

    def picking(self, name: str, table: Table, seat: int, seed: int) -> Callable[[], Json]:
        """A pick, whose place is None if it is invalid."""
        copy = deepcopy(table)
        own_seed = int(digest([seed, table.number, seat])[:7], 16)  # so no two seats draw alike

        def pick(model: Model) -> Json:
            seats, trial = [(copy, seat)], len(copy.trials) - 1
            [move] = moves_of(model, seats, self.prompts.move, self.settings, own_seed, trial)
            return {"place": move.place}

        return lambda: {"kind": "pick", "place": None} | self._tried(name, pick)

    def _tried(self, name: str, move: Callable[[Model], Json]) -> Json:
        try:
            if self.model is None or self.model.spec.label != name:
                raise UserError(f"The game began with {name}, which this server does not have.")
            return move(self.model)
        except Exception as error:  # whatever a back end raises
            log.warning("A model's seat loses a move. %s", first_line(error))
            return {}

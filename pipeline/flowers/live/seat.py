"""A language model in a seat of a live game. It gets the prompts of the stage `flowers_llm`."""

import logging
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

from pipeline.collect.tasks import MOST_CHARACTERS, Json, one_line
from pipeline.errors import first_line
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

    model: Model | None  # None if no seat is a model's
    settings: PlayerSettings
    prompts: GamePrompts
    seed: int

    def speaking(self, table: Table, seat: int, heard: int) -> Callable[[], Json]:
        """A message, written after `heard` messages of people."""
        copy = deepcopy(table)

        def message(model: Model) -> Json:
            speak(model, [copy], seat, self.prompts.speak, self.settings, self.seed)
            return {"text": one_line(copy.trials[-1].chat[-1][1][:MOST_CHARACTERS])}

        silence = {"kind": "say", "trial": len(table.trials), "heard": heard, "text": ""}
        return lambda: silence | self._tried(message)

    def picking(self, table: Table, seat: int) -> Callable[[], Json]:
        """A pick, whose place is None if it is invalid."""
        copy, trial = deepcopy(table), len(table.trials)
        seed = int(digest([self.seed, table.number, seat])[:7], 16)  # so no two seats draw alike

        def pick(model: Model) -> Json:
            [move] = moves_of(model, [(copy, seat)], self.prompts.move, self.settings, seed, trial)
            return {"place": move.place}

        return lambda: {"kind": "pick", "trial": trial, "place": None} | self._tried(pick)

    def _tried(self, move: Callable[[Model], Json]) -> Json:
        assert self.model
        try:
            return move(self.model)
        except Exception as error:  # whatever a back end raises
            log.warning("A model's seat loses a move. %s", first_line(error))
            return {}

"""The learning agents (appendix A). Each is a Transformer that speaks in vectors."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from pipeline.flowers.game import Deals
from pipeline.flowers.settings import HIGH, Game

LAYERS = 2
WIDTH = 64
HEADS = 8
FEEDFORWARD = 128
MESSAGE = 20  # the length of a message's vector
PAPER_FEATURES = 2  # a flower's value, and whether it is known


class Agent(nn.Module):
    """Encodes a [CLS] token and a token for each flower, with the last round's messages.

    A value is given both as a number and as a category, and each token has its own linear reading
    of the messages.
    """

    def __init__(self, game: Game) -> None:
        super().__init__()
        self.identity = nn.Parameter(torch.randn(1 + game.flowers, WIDTH))
        self._add_inputs(game)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                WIDTH, HEADS, FEEDFORWARD, dropout=0, batch_first=True, norm_first=True
            )
            for _ in range(LAYERS)
        )
        self.norm = nn.LayerNorm(WIDTH)
        self.say = nn.Linear(WIDTH, MESSAGE)
        self.choose = nn.Linear(WIDTH, 1)

    def forward(self, seen: Tensor, messages: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The agent's next message, and its logit for each flower.

        Args:
            seen: The values that the agent sees, [deal, flower], with 0 where one is hidden.
            messages: Each player's message of the last round, or none in the first round.
        """
        tokens = self._tokens(seen, messages)
        for layer in self.layers:
            tokens = layer(tokens)
        tokens = self.norm(tokens)
        return self.say(tokens[:, 0]), self.choose(tokens[:, 1 : 1 + seen.shape[1]])[..., 0]

    def _add_inputs(self, game: Game) -> None:
        self.see = nn.Linear(2 + HIGH.stop, WIDTH)
        self.hear = nn.Linear(game.players * MESSAGE, self.identity.numel(), bias=False)

    def _tokens(self, seen: Tensor, messages: Sequence[Tensor]) -> Tensor:
        """The encoder's input, [deal, token, feature], which opens with [CLS] and the flowers."""
        is_visible = seen > 0
        amount = torch.stack([(seen - 6) / 2 * is_visible, is_visible], -1)
        one_hot = nn.functional.one_hot(seen, HIGH.stop) * 2
        features = torch.cat([amount, one_hot], -1).to(self.identity.dtype)
        # The padding stands for the [CLS] token, which comes first and has no flower.
        tokens = self._state(features)
        if messages:
            tokens = tokens + self.hear(torch.cat(list(messages), -1)).view_as(tokens)
        return tokens

    def _state(self, features: Tensor) -> Tensor:
        """The tokens of [CLS] and the flowers, from each flower's features."""
        return self.identity + nn.functional.pad(self.see(features), (0, 0, 1, 0))


class PaperAgent(Agent):
    """An agent with the paper's inputs.

    A flower is its value and whether that is known. Each message, with its speaker's index, is
    one more token after the flowers.
    """

    def _add_inputs(self, game: Game) -> None:
        self.see = nn.Linear(PAPER_FEATURES, WIDTH)
        self.hear = nn.Linear(MESSAGE + game.players, WIDTH)

    def _tokens(self, seen: Tensor, messages: Sequence[Tensor]) -> Tensor:
        features = torch.stack([seen, seen > 0], -1).to(self.identity.dtype)
        state = self._state(features)
        if not messages:
            return state
        said = torch.stack(list(messages), 1)
        speakers = torch.eye(len(messages)).to(said).expand(len(said), -1, -1)
        return torch.cat([state, self.hear(torch.cat([said, speakers], -1))], 1)


DESIGNS = {"own": Agent, "paper": PaperAgent}


class Team(nn.ModuleList):
    """The agents of one game. They share no parameter.

    Args:
        game: The rules and the condition.
        design: The setting `agents.design`.
    """

    def __init__(self, game: Game, design: str = "own") -> None:
        super().__init__(DESIGNS[design](game) for _ in range(game.players))
        self.game = game
        self.rounds = game.rounds if game.language else 0

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        """Take saved weights. The agents become those of the design that was saved."""
        if (sight := state_dict.get("0.see.weight")) is not None:
            saved = PaperAgent if sight.shape[1] == PAPER_FEATURES else Agent
            for player, agent in enumerate(self):
                if type(agent) is not saved:
                    self[player] = saved(self.game).to(next(agent.parameters()))
        return super().load_state_dict(state_dict, strict, assign)

    def forward(self, deals: Deals, shuffle: bool = False) -> Tensor:
        """Let the agents talk, and return their final logits, [deal, player, flower].

        With `shuffle`, each agent hears what the others said in another deal.
        """
        heard: list[list[Tensor]] = [[] for _ in self]
        for _ in range(self.rounds + 1):
            outputs = [
                agent(deals.seen_by(player), heard[player]) for player, agent in enumerate(self)
            ]
            messages, logits = zip(*outputs, strict=True)
            heard = [_heard_by(player, messages, shuffle) for player in range(len(self))]
        return torch.stack(logits, 1)


def _heard_by(listener: int, messages: Sequence[Tensor], shuffle: bool) -> list[Tensor]:
    """Every player's message. With `shuffle`, the other players' come from the deal before."""
    return [
        message.roll(1, 0) if shuffle and speaker != listener else message
        for speaker, message in enumerate(messages)
    ]

"""The learning agents (appendix A): a Transformer each, which speaks in vectors."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pipeline.flowers.game import Deals
from pipeline.flowers.settings import HIGH, Game

LAYERS, WIDTH, HEADS, FEEDFORWARD, MESSAGE = 2, 64, 8, 128, 20


class Agent(nn.Module):
    """Encodes a [CLS] token and a token for each flower, together with the last round's messages."""

    def __init__(self, game: Game) -> None:
        super().__init__()
        self.identity = nn.Parameter(torch.randn(1 + game.flowers, WIDTH))
        self.see = nn.Linear(2 + HIGH.stop, WIDTH)
        self.hear = nn.Linear(game.players * MESSAGE, self.identity.numel(), bias=False)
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
        """A message and each flower's logit, from the values seen and a message of each player's, or none."""
        amount = torch.stack([(seen - 6) / 2 * (seen > 0), seen > 0], -1)
        features = torch.cat([amount, nn.functional.one_hot(seen, HIGH.stop) * 2], -1).to(
            self.identity.dtype
        )
        tokens = self.identity + nn.functional.pad(self.see(features), (0, 0, 1, 0))
        if messages:
            tokens = tokens + self.hear(torch.cat(list(messages), -1)).view_as(tokens)
        for layer in self.layers:
            tokens = layer(tokens)
        tokens = self.norm(tokens)
        return self.say(tokens[:, 0]), self.choose(tokens[:, 1:])[..., 0]


class Team(nn.ModuleList):
    """The agents of one game. They share no parameter."""

    def __init__(self, game: Game) -> None:
        super().__init__(Agent(game) for _ in range(game.players))
        self.rounds = game.rounds if game.language else 0

    def forward(self, deals: Deals, shuffle: bool = False) -> Tensor:
        """Logits [deal, player, flower]. With `shuffle`, each agent hears what the others said in another deal."""
        heard: list[list[Tensor]] = [[] for _ in self]
        for _ in range(self.rounds + 1):
            said, logits = zip(
                *(agent(deals.seen_by(n), heard[n]) for n, agent in enumerate(self)), strict=True
            )
            heard = [
                [x.roll(1, 0) if shuffle and by != n else x for by, x in enumerate(said)]
                for n in range(len(self))
            ]
        return torch.stack(logits, 1)

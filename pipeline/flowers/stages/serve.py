"""The task in which people play the flowers game together, perhaps with a language model."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import count
from pathlib import Path

from pipeline.collect.tasks import Json, Live, Option, Task, Trial
from pipeline.errors import UserError
from pipeline.flowers import FlowersStudy
from pipeline.flowers.settings import CLOVER, Game
from pipeline.harness.declarations import task
from pipeline.harness.run import Run

# The instructions and the quiz are model-written.
_INSTRUCTIONS = """\
# How to play

You will play {trials} rounds in a group of {players}. In each round, everyone sees the same
{flowers} flowers, each in a different order, and picks one of them.

- Each flower is worth some points, which change in every round. Each flower's worth is hidden from
  one player, so some will be hidden from you.
- If only you pick a flower, it earns its worth. If several players pick it, it earns just {clover}
  points for each of them.
- A pick cannot be changed. You have {seconds:g} seconds for it, and no pick earns nothing.

When your game begins, you are told whether points are shared, and whether you can chat.
The others depend on you, so please stay until the end.
"""


@task(settings=["flowers", "live", "players", "prompt", "model", "seed"])
def flowers(run: Run[FlowersStudy]) -> Task:
    """Play the flowers game, live with other people or a language model."""
    from pipeline.flowers.live import match
    from pipeline.flowers.live.seat import ModelPlayer
    from pipeline.flowers.players import play

    settings, live, prompts = run.settings, run.settings.live, run.settings.prompt.flowers
    game = Game(**settings.flowers.model_dump(exclude={"path"}))
    seats = sorted(set(live.model_seats))
    if len(seats) >= game.players or max(seats, default=0) > game.players:
        raise UserError(
            f"live.model_seats is {live.model_seats}, and the game has {game.players} seats.",
            "Number seats from 1, and leave one for a person. For models alone, run flowers_llm.",
        )
    model = run.model() if seats else None
    name, conditions = model.spec.label if model else None, live.conditions or [game.condition]
    if model:  # so that a model that cannot play is found before anyone waits for it
        one_trial = settings.players.model_copy(update={"games": 1, "trials": 1})
        play(model, game, one_trial, prompts, settings.seed)
    player = ModelPlayer(model, settings.players, prompts, settings.seed)

    def start(setup: Json) -> match.Match:
        return match.Match(match.Setup(**setup), prompts, settings.players.window, player)

    same_in_all = {"live": live.model_dump(), "model": name, "seed": settings.seed}
    numbers = {"trials": live.trials, "seconds": live.seconds, "clover": CLOVER}
    summary = f"People play {live.trials} trials in groups of {game.players}. "
    summary += f"Conditions: {', '.join(conditions)}."
    notice = ""
    if seats:
        summary += f" Seats that {name} takes: {', '.join(map(str, seats))}."
        who = "One player in your game is" if len(seats) == 1 else f"{len(seats)} players are each"
        notice = f"{who} a language model, and not a person."
    return Task(
        folder="flowers",
        instructions=_INSTRUCTIONS.format(**numbers, players=game.players, flowers=game.flowers),
        practice=_QUIZ,
        live=Live(
            people=game.players - len(seats),
            page=Path(match.__file__).with_name("page"),
            setup=partial(_next_setup, game, conditions, same_in_all),
            start=start,
        ),
        columns=match.COLUMNS,
        read_as="flowers.path",
        report={"stages": "[flowers_humans,flowers_report]", "out": "runs/flowers"},
        notice=notice,
        terms=[game.players, game.flowers, live.trials, seats, name],
        summary=summary,
    )


def _next_setup(
    game: Game, conditions: Sequence[str], same_in_all: Json, earlier: Sequence[Json]
) -> Json:
    """The condition with the fewest games, and the first deals that no game of it has had."""
    taken = [(Game(**setup["game"]).condition, setup["number"]) for setup in earlier]
    condition = min(conditions, key=Counter(name for name, _ in taken).__getitem__)
    number = next(number for number in count(1) if (condition, number) not in taken)
    payoff, talk = condition.split("_")
    rules = game.model_dump() | {"payoff": payoff, "language": talk == "language"}
    return {"game": rules, "number": number, **same_in_all}


def _question(question: str, options: Sequence[str], explanation: str) -> Trial:
    """A question of the quiz, whose first option is the right one."""
    marked = [Option(x, is_right=x == options[0], cells={"option": x}) for x in options]
    return Trial("choose", question=question, options=marked, explanation=explanation)


_QUIZ = [
    _question(
        "You and another player both pick a flower that is worth 9. What does your pick earn?",
        [f"{CLOVER} points", "9 points", "Nothing"],
        f"A flower that several players pick earns {CLOVER} points for each.",
    ),
    _question(
        "A flower's worth is hidden from you. Who can see it?",
        ["All the other players", "No one"],
        "Each flower's worth is hidden from just one player.",
    ),
]

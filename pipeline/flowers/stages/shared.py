"""Groups of settings that the stages of the flowers study share."""

SHAPE = ("flowers.players", "flowers.flowers", "flowers.rounds")  # the same in all conditions
CONDITION = (*SHAPE, "flowers.payoff", "flowers.language", "seed")

"""How often a speaker's own data picks that speaker, and how often its parameters come back.

Run: python -m benchmarks.recovery [SIMULATIONS]
"""

import sys
from collections import Counter

from pipeline.reference.fitting import fits
from pipeline.reference.fitting.norms import Norms
from tests.reference.participants import SPEAKERS, simulate

# The speakers that can give just the same probabilities as each one. At alpha 0, incremental RSA
# is literal only with two attributes.
CONTAINED_IN = {"literal": {"rsa", "continuous", "incremental_algorithm"}}


def recover(speaker: str, seed: int, attributes: int) -> Counter[str]:
    """The counts of one simulated experiment."""
    experiment, true_values = simulate(speaker, seed, attributes)
    games, choices = fits.of_people(experiment, Norms())
    fitted = fits.fit_speakers(games, choices, None, folds=5, seed=0)
    right = {speaker, *CONTAINED_IN.get(speaker, ())}
    if speaker == "literal" and attributes == 2:
        right.add("incremental_rsa")
    standings = fits.standings(fitted, choices.crossing)
    estimates, _ = fitted[speaker].likelihood.intervals(fitted[speaker].point)
    return Counter(
        simulations=1,
        picked=any(standings[name][1] == "best" for name in right),
        not_behind=standings[speaker][1] != "behind",
        parameters=len(estimates),
        inside=sum(x.low <= true_values[name] <= x.high for name, x in estimates.items()),
    )


def main(simulations: int = 100) -> None:
    print("| Attributes | Speaker | Picked | Not behind | Parameters inside |")
    print("|---|---|---|---|---|")
    for attributes in (2, 3):
        for speaker in SPEAKERS:
            n = sum((recover(speaker, seed, attributes) for seed in range(simulations)), Counter())
            shares = [n["picked"] / simulations, n["not_behind"] / simulations]
            cells = [f"{share:.2f}" for share in [*shares, n["inside"] / n["parameters"]]]
            print(f"| {attributes} | {speaker} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

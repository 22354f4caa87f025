"""A measure of your own, which the report gives for the model, for people and for RSA.

pragmeter plugins=examples/add_a_measure.py
"""

import pragmeter


@pragmeter.measure
def attributes_named(said: pragmeter.Said) -> int | None:
    """How many attributes a true description names. A false description does not count."""
    return len(said.attributes) if said.is_true else None

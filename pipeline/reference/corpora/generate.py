"""The seeded generator of TUNA-format scenes, which made the default corpus."""

import random

from lxml import etree

from pipeline.reference.domain import Domain

OBJECTS = 7
# The chance that an object's attribute is drawn anew, and not copied from an earlier object.
CHANGE = 0.45


def generate_trials(domain: Domain, count: int, seed: int) -> dict[str, bytes]:
    """The XML files of `count` trials, by file name.

    As in TUNA, the objects of a scene are variations on one another, so that a single word seldom
    picks out the target.
    """
    names = [f"generated-{number}" for number in range(1, count + 1)]
    return {f"{name}.xml": _trial(domain, name, seed) for name in names}


def _objects(domain: Domain, rng: random.Random) -> list[dict[str, str]]:
    """Distinct objects, of which each but the first is a variation on an earlier one."""
    options = {key: list(attribute.wording) for key, attribute in domain.attributes.items()}
    objects = [{key: rng.choice(values) for key, values in options.items()}]
    for _ in range(100 * OBJECTS):  # a small domain may not have that many distinct objects
        varied = dict(rng.choice(objects))
        for key, values in options.items():
            if rng.random() < CHANGE:
                varied[key] = rng.choice(values)
        if varied not in objects and len(objects) < OBJECTS:
            objects.append(varied)
    return objects


def _trial(domain: Domain, name: str, seed: int) -> bytes:
    objects = _objects(domain, random.Random(f"{seed}/{name}"))
    trial = etree.Element("TRIAL", ID=name, CARDINALITY="1", DOMAIN=domain.name, SOURCE="generated")
    scene = etree.SubElement(trial, "DOMAIN")
    for number, features in enumerate(objects, start=1):
        role = "target" if number == 1 else "distractor"
        entity = etree.SubElement(scene, "ENTITY", ID=str(number), TYPE=role)
        for key, value in features.items():
            etree.SubElement(entity, "ATTRIBUTE", NAME=key, TYPE="literal", VALUE=value)
    return etree.tostring(trial, pretty_print=True, xml_declaration=True, encoding="UTF-8")

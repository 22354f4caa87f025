"""The seeded generator of TUNA-format scenes, which made the default corpus."""

import random

from lxml import etree

from pipeline.reference.domain import Domain

OBJECTS = 7
CHANGE = 0.45  # the chance that an object's attribute is drawn anew, and not copied from an earlier object


def generate_trials(domain: Domain, count: int, seed: int) -> dict[str, bytes]:
    """XML files by name. Objects vary on one another, as in TUNA, so that one word seldom picks one out."""
    return {
        f"generated-{n}.xml": _trial(domain, f"generated-{n}", seed) for n in range(1, count + 1)
    }


def _trial(domain: Domain, name: str, seed: int) -> bytes:
    rng = random.Random(f"{seed}/{name}")
    values = {key: list(attribute.wording) for key, attribute in domain.attributes.items()}
    objects = [{key: rng.choice(options) for key, options in values.items()}]
    for _ in range(100 * OBJECTS):  # a small domain may not have that many distinct objects
        varied = {
            k: rng.choice(values[k]) if rng.random() < CHANGE else v
            for k, v in rng.choice(objects).items()
        }
        if varied not in objects and len(objects) < OBJECTS:
            objects.append(varied)

    trial = etree.Element("TRIAL", ID=name, CARDINALITY="1", DOMAIN=domain.name, SOURCE="generated")
    scene = etree.SubElement(trial, "DOMAIN")
    for number, features in enumerate(objects, start=1):
        entity = etree.SubElement(
            scene, "ENTITY", ID=str(number), TYPE="target" if number == 1 else "distractor"
        )
        for key, value in features.items():
            etree.SubElement(entity, "ATTRIBUTE", NAME=key, TYPE="literal", VALUE=value)
    return etree.tostring(trial, pretty_print=True, xml_declaration=True, encoding="UTF-8")

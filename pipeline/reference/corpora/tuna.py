"""Reading the TUNA corpus's XML (van Deemter, van der Sluis and Gatt, 2006)."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from lxml import etree

from pipeline.errors import Problems, UserError, suggest
from pipeline.io import limits
from pipeline.io.archives import members
from pipeline.io.files import digest
from pipeline.io.rows import tidy
from pipeline.io.text import decode
from pipeline.reference.domain import Domain
from pipeline.reference.scenes import TRIAL, Corpus, Scene, Thing

Element = Any
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*\?>")


def read_tuna(path: Path, domain: Domain) -> Corpus:
    """Read one domain's trials that have a single target, from a folder, a zip or one file."""
    scenes: dict[str, Scene] = {}
    trials: dict[str, dict[str, Any]] = {}
    left_out: Counter[str] = Counter()
    with Problems() as problems:
        for file, trial in _trials(path, domain, left_out, problems):
            with problems.noting():
                name = _get(trial, "ID") or Path(file).stem
                if name in trials:
                    raise UserError(
                        f"{file} and {trials[name]['file']} both hold trial {name}.",
                        "Remove one, or change its ID.",
                    )
                scene, target_index = _scene(trial, file, domain)
                # Another trial may show the same objects under other ids; both are sorted alike.
                scene = scenes.setdefault(scene.id, scene)
                trials[name] = {
                    "trial": name,
                    "item": name,
                    "scene": scene.id,
                    "target_id": scene.things[target_index].id,
                    "description": _description(trial),
                    "annotation": _annotation(trial),
                    "file": file,
                    "generated": _get(trial, "SOURCE") == "generated",
                }

    if not trials:
        raise _no_trials(path, domain, left_out)
    counts = {
        "generated": all(trial["generated"] for trial in trials.values()),
        "trials": len(trials),
        "scenes": len(scenes),
        "left_out": {
            reason: left_out[reason] for reason in ("plural", "other_domain", "not_a_trial")
        },
    }
    table = pd.DataFrame([trials[name] for name in sorted(trials)], columns=TRIAL).astype("str")
    return Corpus([scenes[name] for name in sorted(scenes)], table, domain, domain, counts)


def _no_trials(path: Path, domain: Domain, left_out: Counter[str]) -> UserError:
    reasons = ", ".join(f"{count} {reason.replace('_', ' ')}" for reason, count in left_out.items())
    detail = f"left out: {reasons}" if reasons else "no .xml files"
    return UserError(
        f"{path} holds no singular {domain.name} trials ({detail}).",
        "Set corpus.path to a table, or to a folder or zip of TUNA XML with domain set to its "
        "domain. `pragmeter stages=download` fetches TUNA.",
    )


def _trials(
    path: Path, domain: Domain, left_out: Counter[str], problems: Problems
) -> Iterator[tuple[str, Element]]:
    """Each usable trial, with the name of its file. The rest are counted in `left_out`."""
    for file, content in members(path, ".xml"):
        elements = []
        with problems.noting():
            elements = list(_parse(file, content).iter("TRIAL"))
            if not elements:
                left_out["not_a_trial"] += 1
        for trial in elements:
            if reason := _why_left_out(trial, file, domain):
                left_out[reason] += 1
            else:
                yield file, trial


def _parse(file: str, content: bytes) -> Element:
    declared = re.match(rb"\s*<\?xml[^>]*encoding\s*=\s*['\"]([\w-]+)", content)
    text = decode(content, file, declared[1].decode() if declared else None)
    limits.XML_TAGS.check(text.count("<"), file)
    # lxml refuses decoded text that declares an encoding. Keep the line breaks, for line numbers.
    text = _DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), text)
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, load_dtd=False, remove_comments=True
    )
    try:
        root: Element = etree.fromstring(text, parser)
    except etree.XMLSyntaxError as error:
        raise UserError(
            f"{file}, line {error.lineno}: broken XML ({error.msg}).",
            "Repair the file, or move it out of the corpus.",
        ) from error
    dtd = root.getroottree().docinfo.internalDTD
    declared_entities = dtd.entities() if dtd else []
    entities = [*declared_entities, *root.iter(etree.Entity)]
    if entities:
        raise UserError(
            f"{file} has the XML entity &{entities[0].name};, and entities are not expanded.",
            "Write its text out.",
        )
    return root


def _why_left_out(trial: Element, file: str, domain: Domain) -> str | None:
    trial_domain = _get(trial, "DOMAIN").lower()
    folder = Path(file).parent.name.lower()
    if not trial_domain and folder in {"furniture", "people"}:
        trial_domain = folder
    if trial_domain and domain.name and trial_domain != domain.name.lower():
        return "other_domain"
    targets = sum(map(_is_target, trial.iterfind("DOMAIN/ENTITY")))
    if targets > 1 or _get(trial, "CARDINALITY") not in {"", "1"}:
        return "plural"
    return None


def _scene(trial: Element, file: str, domain: Domain) -> tuple[Scene, int]:
    """The trial's scene, named by its content, and the index of its target."""
    entities = trial.findall("DOMAIN/ENTITY")
    place = f"{file}, line {trial.sourceline}"
    limits.OBJECTS.check(len(entities), place)
    if len(entities) < 2 or not any(map(_is_target, entities)):
        raise UserError(
            f"{place}: the trial lacks a target or a distractor.",
            'Its DOMAIN needs one ENTITY with TYPE="target", and at least one other.',
        )
    things = [_thing(entity, file, domain) for entity in entities]
    if len({thing.id for thing in things} - {""}) < len(things):
        raise UserError(f"{place}: an ENTITY's ID is missing or repeated.", "Give each its own ID.")
    target = things[[_is_target(entity) for entity in entities].index(True)]
    things.sort(key=lambda thing: (thing.description, thing.id))
    name = f"scene-{digest([sorted(thing.features) for thing in things])[:10]}"
    return Scene(name, tuple(things)), things.index(target)


def _thing(entity: Element, file: str, domain: Domain) -> Thing:
    values: dict[str, str] = {}
    for element in entity.iterfind("ATTRIBUTE"):
        name, value = _get(element, "NAME"), _get(element, "VALUE")
        place = f"{file}, line {element.sourceline}"
        if name in domain.position:
            continue
        if name not in domain.attributes:
            hint = suggest(name, domain.attributes)
            raise UserError(
                f"{place}: unknown attribute '{name}'.", f"{hint} Or add it in conf/domain/."
            )
        attribute = domain.attributes[name]
        if attribute.optional and value in {"", "unknown"}:
            continue
        spellings = {known.lower(): known for known in attribute.wording}
        if value.lower() not in spellings:
            hint = suggest(value, attribute.wording)
            raise UserError(
                f"{place}: unknown {name} '{value}'.", f"{hint} Or add it in conf/domain/."
            )
        value = spellings[value.lower()]
        if values.setdefault(name, value) != value:
            raise UserError(f"{place}: the entity has a second {name}.", "Keep one.")
    for name, attribute in domain.attributes.items():
        if name not in values and not attribute.optional:
            raise UserError(
                f"{file}, line {entity.sourceline}: the entity has no {name}.",
                "Add it, or mark the attribute `optional: true` in conf/domain/.",
            )
    return Thing(_get(entity, "ID"), domain.describe(values.items()), frozenset(values.items()))


def _description(trial: Element) -> str | None:
    """The words in which a person described the target."""
    for element in trial.findall("STRING-DESCRIPTION") + trial.findall("DESCRIPTION"):
        if text := tidy("".join(element.itertext())):
            return " ".join(text.split())
    return None


def _annotation(trial: Element) -> str | None:
    """The attributes and values that the corpus's annotators found in the description, as JSON."""
    elements = trial.findall("ATTRIBUTE-SET//ATTRIBUTE") or trial.findall("DESCRIPTION//ATTRIBUTE")
    features = {(_get(element, "NAME"), _get(element, "VALUE").lower()) for element in elements}
    return json.dumps(sorted(features)) if features else None


def _is_target(entity: Element) -> bool:
    return _get(entity, "TYPE").lower() == "target"


def _get(element: Element, name: str) -> str:
    return tidy(str(element.get(name, "")))

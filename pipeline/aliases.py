"""Keeps the import paths of version 0.1.0 working for the modules that have moved since."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Modules that kept their names, as: (the old package, the new package, their names).
_MOVED = [
    ("reference", "reference.corpora", "corpus generate own_utterances stimuli tuna wording"),
    ("reference", "reference.speaking", "games pairs prompts utterances"),
    ("reference", "reference.semantics", "meaning meaning_eval reading"),
    ("reference", "reference.measures", "choices correlation design fitting listening people"),
    ("reference", "reference.measures", "profile sensitivity"),
    ("grounding", "grounding.training", "acts dialogues finetune generate_training reward tagger"),
    ("perspective", "perspective.building", "furniture generate layouts meshes pictures rooms"),
    ("perspective", "perspective.building", "shapes world"),
    ("perspective", "perspective.playing", "geometric labels language meaning people players"),
    ("perspective", "perspective.training", "adversary learning objectives placing"),
    ("report", "reference.report", "metrics page thesis_figures"),
    ("report", "perspective.report", "people_page"),
    ("stages", "harness", "command job paths project run usage"),
    ("stages", "harness.stages", "check compare correlate download"),
    ("stages", "reference.stages", "listener meaning_eval parse score_llm score_rsa sensitivity"),
    ("stages", "reference.stages", "utterances"),
]
# For each old module, the modules that now hold its names.
HOMES = {
    f"{old}.{name}": [f"{new}.{name}"] for old, new, names in _MOVED for name in names.split()
} | {
    "stages": [],
    "stages.catalog": ["harness.catalog", "flowers.stages.shared", "perspective.stages.shared"],
    "stages.configs": ["harness.configs", "harness.composing"],
    "stages.settings": ["harness.settings"],
    "stages.study": ["harness.publishing"],
    "stages.scenes": ["reference.stages.shared"],
    "stages.generate": ["harness.stages.generate", "reference.stages.data"],
    "stages.grounding": ["grounding.stages.perplexity"],
    "stages.perspective": ["perspective.stages.shared"],
    "report.findings": ["reference.report.findings", "grounding.report.chapter"],
    "report.summary": ["reference.report.summary", "report.chapters"],
    "report.flowers_figures": ["flowers.report.figures"],
}
for _study, _stages in {
    "grounding": "acts embedding finetune prompt report reward",
    "flowers": "humans llm report train",
    "perspective": "adversary learn people play report scenes",
}.items():
    HOMES |= {f"stages.{_study}_{name}": [f"{_study}.stages.{name}"] for name in _stages.split()}
    HOMES[f"report.{_study}_page"] = [f"{_study}.report.page"]
    HOMES[f"report.{_study}_study"] = [f"{_study}.report.findings"]


def install() -> None:
    """Have Python find the old paths, after it has looked for real modules."""
    sys.meta_path.append(_OldPaths())


class _OldPaths(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package != "pipeline" or old not in HOMES:
            return None
        return ModuleSpec(name, self, is_package=old == "stages")

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix("pipeline.")
        homes = [import_module(f"pipeline.{home}") for home in HOMES[old]]
        derived = _derived_names(old.removeprefix("stages.")) if old.startswith("stages.") else {}
        if len(homes) == 1 and not derived:  # the very module, so that patching it has its effect
            sys.modules[module.__name__] = homes[0]
            return
        for home in reversed(homes):
            vars(module).update({k: x for k, x in vars(home).items() if not k.startswith("__")})
        vars(module).update(derived)


def _derived_names(module: str) -> dict[str, Any]:
    """What was written out in the `stages` package, and now follows from the declarations."""
    catalog, settings = (import_module(f"pipeline.harness.{x}") for x in ("catalog", "settings"))
    stages = catalog.stages()
    if module in stages:
        return {"main": stages[module].function, "check": stages[module].check}
    if module == "settings":
        return {"Settings": settings.schema(), "AllPrompts": settings.section_at(["prompt"])}
    if module == "configs":
        return {"_parse": import_module("pipeline.harness.yaml_files").parse}
    if module != "catalog":
        return {}
    in_order, main = catalog.in_order(stages), [step.stage for step in catalog.main_run()]
    groups = {"MAIN": tuple(stages[name] for name in main)}
    for study in ("grounding", "flowers", "perspective"):
        groups[study.upper()] = tuple(x for x in in_order if x.name.startswith(f"{study}_"))
    grouped = {stage.name for group in groups.values() for stage in group}
    return groups | {
        "OTHER": tuple(stage for stage in in_order if stage.name not in grouped),
        "STAGES": stages,
        "WRITER": catalog.writers(),
        "ROLES": tuple(settings.roles()),
        "DATA": tuple(dict.fromkeys(key for stage in in_order for key in stage.data)),
        "ON_A_SERVER": catalog.for_text_models(),
    }

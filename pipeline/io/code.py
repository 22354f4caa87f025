"""Hashes of a plugin's code, wherever that code is."""

import ast
import inspect
import sys
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

from pydantic import BaseModel

from pipeline.io.files import digest, digest_path, files_under

_OUR_MODULES = {"pipeline", "pragmeter"}


def file_of(definition: Any) -> Path | None:
    """The file that defines a function or class, or the `__init__.py` of its top package.

    A definition in a notebook's cell has no file.
    """
    top = sys.modules.get(str(definition.__module__).partition(".")[0])
    module = top if getattr(top, "__file__", None) else sys.modules.get(definition.__module__)
    file = Path(getattr(module, "__file__", None) or "")
    return file.resolve() if file.is_file() else None


def hash_of(definition: Any) -> str:
    """A hash of a definition's whole package, or of its file and the neighbours that it imports."""
    file = file_of(definition)
    if file is None:
        return digest(_in_a_notebook(definition, seen=set()))
    sources = _python_files(file.parent) if file.name == "__init__.py" else with_neighbours(file)
    return digest([digest_path(source) for source in sources])


def with_neighbours(file: Path) -> list[Path]:
    """A file, and the modules in its folder that it imports, directly or through one another."""
    files = [file]
    if file.parent.name in {"site-packages", "dist-packages"}:  # its neighbours are libraries
        return files
    for source in files:  # the list grows as we go
        for module in _imported_modules(source):
            top, path = file.with_name(module[0]), file.parent.joinpath(*module).with_suffix(".py")
            imported = _python_files(top) if (top / "__init__.py").is_file() else [path]
            files += [path for path in imported if path.is_file() and path not in files]
    return files


def _python_files(folder: Path) -> list[Path]:
    return [path for path in files_under(folder) if path.suffix == ".py"]


def _imported_modules(file: Path) -> list[list[str]]:
    """The parts of each dotted name that a file imports, and that may be a module."""
    names: set[str] = set()
    with suppress(SyntaxError, ValueError):  # running the file says what is wrong with it
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.update([node.module, *(f"{node.module}.{x.name}" for x in node.names)])
    modules = [name.split(".") for name in sorted(names)]
    return [module for module in modules if module[0] not in _OUR_MODULES]


def _in_a_notebook(value: Any, seen: set[int]) -> object:
    """A definition's instructions, with the notebook's values and definitions that it names."""
    if isinstance(value, bool | int | float | str | bytes):
        return repr(value)
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    if isinstance(value, list | tuple | dict):
        contents = list(value.items()) if isinstance(value, dict) else list(value)
    elif isinstance(value, classmethod | staticmethod | property):
        contents = [value.fget if isinstance(value, property) else value.__func__]
    elif inspect.isclass(value) and not file_of(value):
        members = [(name, x) for name, x in vars(value).items() if not name.startswith("__")]
        defaults = [field.default for field in getattr(value, "model_fields", {}).values()]
        contents = [*value.__bases__, vars(value).get("__init__"), *members, *defaults]
    elif inspect.isfunction(value) and not file_of(value):
        contents = [repr(_instructions(value.__code__)), value.__defaults__]
        contents += [value.__globals__.get(name) for name in sorted(_names_in(value.__code__))]
        with suppress(ValueError):  # a variable of an outer function may have no value yet
            contents += [cell.cell_contents for cell in value.__closure__ or ()]
    else:
        return None  # it comes from a library, or is an object that we cannot look into
    if id(value) in seen:
        return None
    return [_in_a_notebook(item, seen | {id(value)}) for item in contents]


def _names_in(code: CodeType) -> set[str]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*map(_names_in, inner))


def _instructions(code: CodeType) -> list[object]:
    """What a function does, without the name or the line numbers of its cell."""
    constants = [_instructions(x) if isinstance(x, CodeType) else repr(x) for x in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]

"""Hashes of a plugin's code, wherever that code is."""

import ast
import inspect
import sys
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

from pipeline.io.files import digest, digest_path, files_under

_OUR_MODULES = {"pipeline", "pragmeter"}
_CONSTANTS = (bool, int, float, str, tuple)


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
        for name in _imported_names(source):
            module, package = file.with_name(f"{name}.py"), file.with_name(name)
            if (package / "__init__.py").is_file():
                files += [path for path in _python_files(package) if path not in files]
            elif module.is_file() and module not in files:
                files.append(module)
    return files


def _python_files(folder: Path) -> list[Path]:
    return [path for path in files_under(folder) if path.suffix == ".py"]


def _imported_names(file: Path) -> list[str]:
    modules: list[str] = []
    with suppress(SyntaxError, ValueError):  # running the file says what is wrong with it
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                modules.append(node.module)
    return sorted({module.partition(".")[0] for module in modules} - _OUR_MODULES)


def _in_a_notebook(value: Any, seen: set[int]) -> object:
    """A definition's instructions, with the notebook's constants and functions that it names."""
    value = getattr(value, "__func__", value)
    if isinstance(value, _CONSTANTS):
        return repr(value)
    if id(value) in seen or not (inspect.isclass(value) or inspect.isfunction(value)):
        return None
    seen.add(id(value))
    if file_of(value):  # it comes from a library
        return None
    if inspect.isclass(value):
        members = {name: x for name, x in vars(value).items() if name != "__firstlineno__"}
        defaults = {name: x.default for name, x in getattr(value, "model_fields", {}).items()}
        return {name: _in_a_notebook(x, seen) for name, x in (members | defaults).items()}
    names = sorted(_names_in(value.__code__))
    used = [_in_a_notebook(value.__globals__.get(name), seen) for name in names]
    return [_instructions(value.__code__), repr(value.__defaults__), used]


def _names_in(code: CodeType) -> set[str]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*map(_names_in, inner))


def _instructions(code: CodeType) -> list[object]:
    """What a function does, without the name or the line numbers of its cell."""
    constants = [_instructions(x) if isinstance(x, CodeType) else repr(x) for x in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]

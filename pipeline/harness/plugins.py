"""Finding studies and plugins: ours, those of installed packages, and those in a user's files."""

import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module, metadata
from itertools import accumulate
from pathlib import Path
from types import ModuleType

from pipeline import registry
from pipeline.errors import UserError, first_line
from pipeline.harness.paths import stage_files
from pipeline.io import limits
from pipeline.io.code import with_neighbours
from pipeline.io.files import digest, read_bytes, user_path

ENTRY_POINTS = "pragmeter.plugins"


def load_own() -> None:
    """Import the `stages` folder of each of our packages. What they define registers itself."""
    for module in stage_files():
        import_module(module)


@cache
def load_installed() -> None:
    """Import our own stages, and then the plugins of installed packages."""
    load_own()
    for entry_point in metadata.entry_points(group=ENTRY_POINTS):
        try:
            entry_point.load()
        except Exception as error:  # another package's code may fail in any way
            raise UserError(
                f"The installed plugin {entry_point.value} failed: {first_line(error)}",
                "Upgrade or uninstall the package that provides it.",
            ) from error


@contextmanager
def loaded(files: Sequence[str]) -> Iterator[None]:
    """Within this block, all that a user's files register is available.

    The files run again for each block, so an edit takes effect without a new process.

    Args:
        files: Python files, as the setting `plugins` names them.
    """
    load_installed()
    paths = {_module_name(path): path for path in map(user_path, files)}
    new = {name: path for name, path in paths.items() if name not in sys.modules}
    neighbours = _neighbouring_modules(new.values())
    # One that the user has already imported may have been edited since, so it is loaded anew.
    set_aside = {name: sys.modules.pop(name) for name in neighbours if name in sys.modules}
    folders = [str(path.absolute().parent) for path in new.values()]
    with registry.temporarily({*new, *neighbours}):
        sys.path[:0] = folders  # so that a plugin can import the files beside it, as a script can
        try:
            for name, path in new.items():
                _execute(name, path)
            yield
        finally:
            for folder in folders:
                sys.path.remove(folder)
            for name in {*new, *neighbours}:
                sys.modules.pop(name, None)
            sys.modules.update(set_aside)


def files_behind(entries: Sequence[registry.Entry], files: Sequence[str]) -> list[str]:
    """Of a user's plugin files and the neighbours that they import, those that define an entry."""
    defining = {entry.file for entry in entries}
    behind = []
    for file in files:
        sources = with_neighbours(user_path(file))
        if any(source.resolve() in defining for source in sources):
            behind += [source.as_posix() for source in sources]
    return list(dict.fromkeys(behind))


def _neighbouring_modules(plugin_files: Iterable[Path]) -> set[str]:
    """The names of the modules and packages that plugins import from their own folders."""
    folders: dict[str, Path] = {}
    for plugin in filter(Path.is_file, plugin_files):
        for source in with_neighbours(plugin)[1:]:
            parts = source.relative_to(plugin.parent).with_suffix("").parts
            for name in accumulate(parts, "{}.{}".format):
                if folders.setdefault(name, plugin.resolve().parent) != plugin.resolve().parent:
                    raise UserError(
                        f"Two plugins import different modules named {name}: one in "
                        f"{folders[name]}, and one beside {plugin}.",
                        "Rename one of those modules.",
                    )
    return set(folders)


def _module_name(path: Path) -> str:
    return f"pragmeter_plugin_{digest(str(path.resolve()))[:12]}"


def _execute(name: str, path: Path) -> None:
    """Run a file, and its neighbours, from source. Cached bytecode can miss a quick edit."""
    if not path.is_file():
        raise UserError(f"plugins: {path} is not a file.", "Give the path of a Python file.")
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path.absolute())
    source = read_bytes(path, limits.FILE)
    writes_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(source, module.__file__, "exec"), vars(module))
    except Exception as error:  # a user's code may fail in any way
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == module.__file__]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        place = f"{path}, line {line}" if line else str(path)
        if isinstance(error, UserError):
            raise UserError(f"{place}: {error}") from error
        raise UserError(
            f"{place}: {type(error).__name__}: {first_line(error)}",
            "Mend the plugin. HYDRA_FULL_ERROR=1 shows the whole traceback.",
        ) from error
    finally:
        sys.dont_write_bytecode = writes_none
    if not files_behind(registry.entries(), [str(path)]):
        raise UserError(
            f"The plugin {path} registers nothing.",
            "Put a decorator, such as @pragmeter.speaker, on a function or class in that file.",
        )

"""How much input is read.

Each limit is far above real studies, and is checked before the work that it bounds.
"""

from dataclasses import dataclass

from pipeline.errors import UserError

MB = 2**20


@dataclass(frozen=True)
class Limit:
    """The largest amount of something that is read, and what a user can do about more."""

    most: int
    what: str
    fix: str

    def check(self, amount: int, place: object) -> None:
        """Refuse an amount that is past the limit."""
        if amount > self.most:
            raise UserError(f"{place} is over the limit of {self.most:,} {self.what}.", self.fix)


FILE = Limit(32 * MB, "bytes (32 MB) in a file", "Split it, or remove what the study does not use.")
ARCHIVE = Limit(
    256 * MB, "bytes (256 MB) in a corpus, unpacked", "Keep only the trials that the study uses."
)
MEMBERS = Limit(100_000, "files in a corpus", "Keep only the trials that the study uses.")
WORKBOOK = Limit(64 * MB, "bytes (64 MB) in a workbook, unpacked", "Save the one sheet as CSV.")
XML_TAGS = Limit(1_000_000, "tags in an XML file", "Put its trials in several files.")
ROWS = Limit(100_000, "rows in a table", "Split it, or delete the empty rows below the data.")
COLUMNS = Limit(256, "columns in a table", "Delete the columns that the study does not use.")
NESTING = Limit(32, "levels of nesting", "Flatten it.")
YAML_FILE = Limit(MB // 4, "bytes (256 KB) in a YAML file", "Keep data in a table.")
YAML_VALUES = Limit(10_000, "values in a YAML file, with aliases expanded", "Keep data in a table.")
MESH = Limit(128 * MB, "bytes (128 MB) in a mesh file", "Simplify the mesh.")
TRIANGLES = Limit(1_000_000, "triangles in a mesh", "Simplify the mesh.")
OBJECTS = Limit(50, "objects in a scene", "Check that each scene has a name of its own.")
ATTRIBUTES = Limit(
    32, "attributes", "Delete other columns, or list them under `position` in a domain file."
)
UTTERANCES = Limit(
    5000,
    "utterances of one source in a game",
    "Use fewer. For logic utterances, set max_attributes in the domain file, "
    "or +domain.max_attributes=3.",
)

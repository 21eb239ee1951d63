"""The formats that cues are read from. A new one is one module here and one line in `FORMATS`."""

from collections.abc import Iterable
from typing import Protocol

from vidshake.cues.cue import Cue
from vidshake.cues.formats import cue_csv, cue_json, time_list
from vidshake.cues.numbers import shown
from vidshake.cues.source import Source
from vidshake.cues.tables import filled_lines, is_comment
from vidshake.errors import CueError


class Format(Protocol):
    @property
    def TITLE(self) -> str | None:
        """For "read as ...". None for vidshake's own formats, which need no note."""

    def recognises(self, source: Source) -> bool: ...

    def read(self, source: Source) -> Iterable[Cue]: ...


# The first to recognise a file reads it, so those with the surest signs come first.
FORMATS: tuple[Format, ...] = (
    cue_json,
    cue_csv,
    time_list,
)


def format_of(source: Source) -> Format:
    for file_format in FORMATS:
        if file_format.recognises(source):
            return file_format
    lines = (item for item in filled_lines(source.text) if not is_comment(item[1]))
    number, line = next(lines, (1, ""))
    raise CueError(
        f"{source.at(number)}: {shown(line.strip())} does not start a cue file or an editor's "
        "markers. A cue file is CSV whose header has a column named time, or one time a line."
    )

"""One time a line, perhaps with a strength or a name: bare lists, and YouTube's chapter lists."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from vidshake.cues.columns import column_of
from vidshake.cues.cue import Cue
from vidshake.cues.decimals import check_decimal_marks
from vidshake.cues.fields import parse_strength
from vidshake.cues.markers import marker_cue
from vidshake.cues.numbers import shown
from vidshake.cues.source import Source
from vidshake.cues.tables import HEADER_WITHIN_LINES, filled_lines, is_comment
from vidshake.cues.times import parse_time
from vidshake.errors import CueError

TITLE = None

_DASHES = r"\-\u2013\u2014"
_CLOCK = r"\d++(?::\d\d?){1,3}+(?:[.,]\d++)?+"
_TIME_FIRST = re.compile(
    rf"""(?:[{_DASHES}*\u2022]\s++|\d++[.)]\s++(?={_CLOCK}))?+ [\[("]?+
    (?P<time> [+\-\u2212]?+ (?: \d++(?:[:;]\d++){{3}} | {_CLOCK}
        | (?:\d++(?:[.,]\d++)*+|[.,]\d++)(?:e[+-]?\d++)?+ (?:\ ?(?:f|ms|s|sec|seconds)\b)?
        | (?:nan|inf|infinity)$ ))
    [\])"]?+ (?:\s*+@(?P<strength>\s*+[^\s;]++))?+
    (?:$|(?:[\s,;|]|[{_DASHES}:](?!\d)|[{_DASHES}](?={_CLOCK}))++(?P<name>.*))""",
    re.VERBOSE | re.IGNORECASE,
)
_TIME_LAST = re.compile(rf"[\s\[(]({_CLOCK})[\])]?$")
_RANGE_END = re.compile(rf"{_CLOCK}[\s,;|:{_DASHES}]*+")
_MORE_NUMBERS = re.compile(r"[+-]?[\d.]++%?(?:$|\s*+[,;\t]|\s++[\d.]++(?:\s|$))")
_TRAILING_COMMENT = re.compile(r"\s(?:#\s|//)")


def recognises(source: Source) -> bool:
    lines = [line for _, line in islice(_lines(source), HEADER_WITHIN_LINES)]
    for line in lines:
        if _parts(line):
            return True
        if _is_table_header(line):
            return False
    return not lines


def read(source: Source) -> Iterator[Cue]:
    source.check_count(sum(1 for _ in _lines(source)) - HEADER_WITHIN_LINES)
    entries: list[tuple[int, str, str, str]] = []
    prose: list[tuple[int, str]] = []
    for number, line in _lines(source):
        if parts := _parts(line):
            entries.append((number, *parts))
        else:
            prose.append((number, line))
    is_chapters = any(name and ":" in time for _, time, _, name in entries)
    if is_chapters:
        source.remark("read as a list of chapters, each a hit at its start.")
    _check_prose(
        source, prose, first_entry=entries[0][0] if entries else 0, is_chapters=is_chapters
    )
    check_decimal_marks(source, [(number, time) for number, time, _, _ in entries])
    for number, time, strength, name in entries:
        origin = source.at(number)
        if is_chapters and ":" not in time and name:
            source.feedback.warn(f"{origin}: {time} is read as seconds; other lines have m:ss.")
        yield _cue(source, origin, time, strength, name)


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    for number, line in filled_lines(source.text):
        if line[0].isdigit() or (line.strip(' \t,;"-=') and not is_comment(line)):
            yield number, line.strip()


def _parts(line: str) -> tuple[str, str, str] | None:
    """A line's time, strength and name."""
    if comment := _TRAILING_COMMENT.search(line):
        line = line[: comment.start()].rstrip()
    if match := _TIME_FIRST.fullmatch(line):
        name = match["name"] or ""
        if ":" in match["time"] and (end := _RANGE_END.match(name)):
            is_range = re.search(f"[{_DASHES}]", line[match.end("time") : match.start("name")])
            name = name[end.end() :] if is_range else name
        return match["time"], (match["strength"] or "").rstrip(","), name
    if (match := _TIME_LAST.search(line)) and not re.search(r"\d[-/.]\d++[-/.]\d", line):
        return match[1], "", line[: match.start()].rstrip(" \t-\u2013\u2014:|,;")
    return None


def _is_table_header(line: str) -> bool:
    """A header with no `time` column: its rows must not pass for times with names."""
    cells = re.split(r"[,;\t]", line[:1000].rstrip(",;"))
    has_unit = re.search(
        r"\b(?:frames?|ms|millis\w*|minutes?|samples?)\b", line.lower().replace("_", " ")
    )
    return bool(has_unit and len(line.split()) < 4) or (
        len(cells) > 1 and any(map(column_of, cells))
    )


def _check_prose(
    source: Source, prose: list[tuple[int, str]], *, first_entry: int, is_chapters: bool
) -> None:
    """A title may stand above a list, and a description around chapters. The rest is a slip."""
    for number, line in prose:
        may_be_time = re.match(r"[+-]?[\d.:]", line) and not re.search(
            r"\d[-/.]\d++[-/.]\d{2}", line
        )
        if may_be_time or (number > first_entry and not is_chapters):
            parse_time(line, fps=source.context.fps, where=source.at(number))
            raise CueError(f"{source.at(number)}: write {shown(line)} as plain seconds.")
    if prose:
        number, line = prose[0]
        more = f" and {len(prose) - 1} more" if len(prose) > 1 else ""
        source.remark(f"Line {number} ({shown(line)}){more} had no time.")


def _cue(source: Source, origin: str, time: str, strength: str, name: str) -> Cue:
    if _MORE_NUMBERS.match(name) or re.search(r"\.\d++,|,\d++,", time):
        raise CueError(
            f"{origin}: there is more than one number, and no header to say what each is. "
            "Put a line such as time,strength at the top, or write one time a line."
        )
    seconds = parse_time(time, fps=source.context.fps, where=origin)
    if not name:
        return Cue(
            seconds, parse_strength(strength, where=origin) if strength else None, origin=origin
        )
    cue = marker_cue(source, seconds, name.strip('"'), origin=origin)
    return replace(cue, strength=parse_strength(strength, where=origin)) if strength else cue

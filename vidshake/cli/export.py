"""`vidshake export`."""

from pathlib import Path
from typing import Any

import click

from vidshake.cli import console, flags


@flags.command(
    *flags.output("The file to write. Default: stdout."),
    *flags.FORCE,
    *flags.QUIET,
    *flags.SHAKE,
    short_help="Write the motion as keyframes, without rendering.",
)
@click.argument("input", type=flags.PATH)
def export(input: Path, output: Path | None, quiet: bool, **given: Any) -> None:
    """Write the motion as keyframes, without rendering."""
    from vidshake.exports import csv_keys
    from vidshake.jobs.planning import plan_file

    request = flags.to_request(given)
    console.check_result(output, [input, *request.cue_files], force=request.force)
    plan = plan_file(input, request, console.feedback(quiet=quiet)).plan
    console.put(csv_keys.write(plan.at(plan.times)), output, force=request.force)

"""`unbake warc`. Its libraries are an extra, so the work is imported only when it is asked for."""

import argparse

from unbake._cli.outcome import Outcome, UsageError
from unbake._extras import needs_extra


def run(arguments: argparse.Namespace, outcome: Outcome) -> None:
    if arguments.visible_text and arguments.summary:
        raise UsageError("argument --visible-text: not allowed with argument --summary")
    if arguments.scheduler and not arguments.output_dir:
        raise UsageError("--scheduler needs --output-dir: a folder or URL that every worker can write to")
    if arguments.output_dir and "-" in arguments.paths:
        raise UsageError("--output-dir names results after their archives, so it cannot read standard input")
    with needs_extra("warc"):
        from unbake._cli.warc_run import Run
    Run(arguments, outcome).start()

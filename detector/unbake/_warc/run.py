"""A run of `unbake warc`: where each archive is worked on, and what the user is told."""

import argparse
import contextlib
import os
import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, as_completed
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from unbake._atomic_write import remove_drafts
from unbake._command.inputs import STDIN, Input, find_inputs, refuse_clashes, text_filter
from unbake._command.outputs import Output, OverwritePolicy
from unbake._command.report import Report, UsageError, is_closed_pipe, reason
from unbake._summary import CrawlSummary
from unbake._text.output import json_line
from unbake._warc import storage
from unbake._warc.archive import ARCHIVE_NAME
from unbake._warc.revisits import corrections_for
from unbake._warc.scan import Findings, Options, Scan
from unbake._warc.tasks import Task
from unbake._warc.workers import Pool, cluster, cores, processes


class Run:
    def __init__(self, arguments: argparse.Namespace, report: Report) -> None:
        self._arguments = arguments
        self._report = report
        self._summary = CrawlSummary()
        self._id = uuid.uuid4().hex
        inputs = (str(path) for path in map(storage.file_behind, arguments.paths) if path)
        self._policy = OverwritePolicy(inputs, overwrite=arguments.force)

    def start(self) -> None:
        arguments = self._arguments
        options = Options(
            arguments.text,
            arguments.visible_text,
            arguments.summary,
            arguments.min_confidence,
            text_filter(arguments),
        )
        sources = list(dict.fromkeys(self._sources()))
        if arguments.output_dir or arguments.corrected:
            refuse_clashes(sources)
        places = {_resolved(each.name) for each in sources}
        tasks = [
            Task(
                Scan(each.name, options),
                each.name if each.name == STDIN else str(storage.local_path(each.name) or each.name),
                self._output(each, arguments.output_dir, ".jsonl", places),
                self._output(each, arguments.corrected, "", places),
            )
            for each in sources
        ]
        outputs = [output for task in tasks for output in task.outputs]
        with contextlib.ExitStack() as stack:
            for folder in {each.path.parent for each in outputs if isinstance(each, Output)}:
                stack.callback(remove_drafts, folder, self._id)
            # The first task's folders are made now, so that a wrong place ends the run at once.
            for output in outputs[:2]:
                try:
                    output.make_folders()
                except Exception as error:  # Each of fsspec's back ends has errors of its own.
                    raise OSError(None, f"cannot write there: {reason(error)}", str(output.path)) from error
            self._work(tasks, stack)
        sys.stdout.buffer.writelines(map(json_line, self._summary.rows()))

    def _output(
        self, source: Input, folder: str | None, suffix: str, inputs: set[str]
    ) -> Output | storage.RemoteOutput | None:
        if not folder:
            return None
        place = f"{folder.removesuffix('/')}/{source.relative.as_posix()}{suffix}"
        if _resolved(place) in inputs:
            raise UsageError(f"the output {place!r} would replace an input; name another folder")
        if path := storage.local_path(place):
            source = source._replace(name=str(storage.file_behind(source.name) or source.name))
            return Output(path, source, self._policy.refusal(path), self._id)
        return storage.RemoteOutput(place, self._policy.refusal(None))

    def _sources(self) -> Iterator[Input]:
        copies = storage.local_path(self._arguments.corrected) if self._arguments.corrected else None
        for place in self._arguments.paths:
            if storage.is_url(place):
                with self._reporting_failure(place):
                    for url in storage.expand(place):
                        yield Input(url, Path(storage.name_in(url)), in_folder=False)
                continue
            found = [
                source
                for source in find_inputs([place], self._report, skip=copies)
                if not source.in_folder or ARCHIVE_NAME.search(source.name)
            ]
            if not found:
                self._report.fail(place, "holds no file named like a WARC, WACZ or ARC archive")
            yield from found

    def _work(self, all_tasks: list[Task], stack: contextlib.ExitStack) -> None:
        tasks = [task for task in all_tasks if self._arguments.force or not task.is_finished()]
        if skipped := len(all_tasks) - len(tasks):
            self._report.tell(
                None, f"skipped {skipped} of {len(all_tasks)} archives, which have results already"
            )
        if not tasks:
            return
        # disable=None draws the bar only on a terminal. Lines on that same terminal would tear it.
        shows_lines = sys.stdout.isatty() and not (self._arguments.output_dir or self._arguments.summary)
        self._bar = stack.enter_context(tqdm(total=len(tasks), unit="archive", disable=shows_lines or None))
        if self._arguments.scheduler:
            self._run_on_workers(tasks, stack.enter_context(cluster(self._arguments.scheduler)))
            return
        jobs = self._arguments.jobs or cores()
        pool = stack.enter_context(processes(jobs)) if jobs > 1 else None
        if self._arguments.corrected:
            tasks = self._with_revisits(tasks, all_tasks, pool)
        has_enough_archives = len(tasks) >= 2 * jobs  # With fewer, most processes would wait for the last.
        if pool and self._arguments.output_dir and has_enough_archives:
            self._run_on_workers(tasks, pool.executor)
            return
        for task in tasks:
            with self._reporting_failure(task.scan.name):
                self._add_findings(task, task.run(sys.stdout.buffer, pool))
            self._bar.update()

    def _with_revisits(self, tasks: list[Task], all_tasks: list[Task], pool: Pool | None) -> list[Task]:
        """A revisit may refer to any local archive. Remote ones are left out, to fetch each only once."""
        places = [task.place for task in all_tasks if storage.is_local_file(task.place)]
        if len(places) < 2:
            return tasks
        found = {}
        with self._reporting_failure(self._arguments.corrected):
            each, confidence = pool.executor.map if pool else map, self._arguments.min_confidence
            found = dict(zip(places, corrections_for(list(map(Path, places)), confidence, each), strict=True))
        return [replace(task, scan=replace(task.scan, revisits=found.get(task.place))) for task in tasks]

    def _run_on_workers(self, tasks: list[Task], executor: Executor) -> None:
        """Each worker takes whole archives."""
        running = {executor.submit(task.run): task for task in tasks}
        for future in as_completed(running):
            task = running.pop(future)
            with self._reporting_failure(task.scan.name):
                self._add_findings(task, future.result())
            self._bar.update()

    def _add_findings(self, task: Task, findings: Findings) -> None:
        self._summary.merge(findings.summary)
        sys.stdout.flush()
        for message in findings.damage:
            self._fail(task.scan.name, message)

    def _fail(self, name: str, message: str) -> None:
        with tqdm.external_write_mode(sys.stderr):
            self._report.fail(name, message)

    @contextlib.contextmanager
    def _reporting_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except BrokenExecutor:
            raise OSError("a worker process was killed, perhaps for lack of memory") from None
        except CancelledError:  # Dask cancels every task when it loses the scheduler.
            raise OSError("lost the scheduler; the same command will go on from what is finished") from None
        except Exception as error:  # each of fsspec's back ends has errors of its own
            if is_closed_pipe(error):
                raise
            self._fail(name, reason(error))


def _resolved(place: str) -> str:
    path = storage.file_behind(place)
    return os.path.realpath(path) if path else place

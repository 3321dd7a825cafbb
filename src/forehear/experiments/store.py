"""The database of responses: one SQLite file, which also holds the design that they answer.

Rows are only ever added, and an order only ever grows. A write is on the disk when its method
returns. The rollback journal is used rather than a write-ahead log, so that no committed trial
lives outside the one file.

A chosen trial is stored together with the answer before it. So whatever stops the server, the trial
that a page was given is the one that its answer is stored for.
"""

import hashlib
import json
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from forehear.core.errors import InputError, concerning
from forehear.core.results import refuse_later_format

from .course import Answered, Run
from .description import FORMAT_VERSION, Description
from .questions import Answer
from .selector import Selector

_SCHEMA = (
    "CREATE TABLE experiment (identity TEXT NOT NULL, description TEXT NOT NULL)",
    """CREATE TABLE runs (
        run INTEGER PRIMARY KEY, key_digest TEXT NOT NULL UNIQUE, participant TEXT NOT NULL,
        started TEXT NOT NULL, consent TEXT NOT NULL, answers TEXT NOT NULL, orders TEXT NOT NULL
    )""",
    """CREATE TABLE trials (
        run INTEGER NOT NULL REFERENCES runs, step INTEGER NOT NULL, phase TEXT NOT NULL,
        design_trial INTEGER NOT NULL, correct INTEGER, answer TEXT NOT NULL, stored TEXT NOT NULL,
        PRIMARY KEY (run, step)
    )""",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_WAIT_S = 30
_LINK = "?"  # among a run's answers, the key of its link's parameters; no question has this name

_Change: TypeAlias = Callable[[sqlite3.Connection], None]
_Rows: TypeAlias = tuple[sqlite3.Row | None, list[sqlite3.Row]]  # of a run, and of its trials


class UnknownRun(Exception):
    """No run has this key."""


class OutOfStep(Exception):
    """The answer is not to the trial that is due, and does not repeat a stored one."""


class Unfitting(Exception):
    """The answer is not one that the trial's question allows."""


@dataclass(frozen=True)
class History:
    """All that is stored of a run."""

    run: Run
    started: str
    answers: dict[str, str]
    link: dict[str, str]
    trials: list[Answered]

    def of_phase(self, name: str) -> list[Answered]:
        return [each for each in self.trials if each.phase.name == name]


class _Request(NamedTuple):
    """A wish for the ``rows`` of a key's run, after any ``change``."""

    key: str
    change: _Change | None
    rows: Future[_Rows]


class Store:
    """A run is reached only by its key, which the participant's browser holds."""

    def __init__(
        self, path: Path, description: Description, selector: Selector | None = None
    ) -> None:
        """Make the database if need be. Refuse one with responses to another design."""
        self._path, self._description, self._selector = path, description, selector
        self._waiting, self._worker = deque[_Request](), ThreadPoolExecutor(1)
        with _explained(path), _transaction(path, create=True) as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _SCHEMA:
                    database.execute(statement)
            if not (runs := database.execute("SELECT count(*) FROM runs").fetchone()[0]):
                database.execute("DELETE FROM experiment")
                row = description.identity, description.model_dump_json()
                database.execute("INSERT INTO experiment VALUES (?, ?)", row)
            elif not _description_in(database).runs_like(description):
                raise InputError(
                    f"it holds {runs} run(s) of an experiment with other sounds or another "
                    "procedure; choose another folder, or move this file out of it"
                )
            self.identity = _identity(database)

    def find(self, key: str) -> Run:
        return self._read(key)[0]

    def join(
        self,
        key: str,
        participant: str,
        *,
        consent: str,
        answers: Mapping[str, str],
        link: Mapping[str, str],
    ) -> Run:
        """Start a run, unless this key has one. Someone with no id gets a random one."""
        first, rng = self._upcoming(key, []), np.random.default_rng()
        named = participant or f"anonymous-{rng.bytes(5).hex()}"
        given = json.dumps({**answers, _LINK: link} if link else answers)

        def add(database: sqlite3.Connection) -> None:
            # A run that was deleted by hand may have left trials, which no one must inherit.
            used = "SELECT max(run) AS run FROM runs UNION SELECT max(run) FROM trials"
            query = f"SELECT coalesce(max(run), 0) + 1 FROM ({used})"
            (number,) = database.execute(query).fetchone()
            orders = {
                phase.name: first if phase.chosen else phase.order(rng, number)
                for phase in self._description.phases
            }
            row = number, _digest(key), named, _now(), consent, given, json.dumps(orders)
            database.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", row)

        return self._read(key, after=add)[0]

    def record(self, key: str, step: int, answer: Answer) -> tuple[Answered, Run]:
        """Store the answer to a step, counted from 0. Sending it again changes nothing."""
        run, rows = self._read(key)
        if step == run.steps and run.status == "unfinished":
            if not run.phase.question.accepts(answer):
                raise Unfitting
            new, upcoming = Answered(run.phase, run.rest_of_block()[0], answer, _now()), []
            if run.phase.chosen:
                earlier = [_answered(self._description, r) for r in rows if r["phase"] == "test"]
                upcoming = self._upcoming(key, [*earlier, new])
            run, rows = self._read(key, after=partial(_append, key, run, new, upcoming))
        if (
            step >= run.steps
            or (stored := _answered(self._description, rows[step])).answer != answer
        ):
            raise OutOfStep
        return stored, run

    def _upcoming(self, key: str, trials: list[Answered]) -> list[int]:
        """Choose any next trial. This is outside a transaction, so no one else waits for it."""
        # The browser knows its key, but not the experiment's seed, so it cannot foresee a draw.
        seed = int(_digest(f"{self._description.seed} {key}"), 16)
        return self._selector.upcoming(trials, seed) if self._selector else []

    def _read(self, key: str, after: _Change | None = None) -> tuple[Run, list[sqlite3.Row]]:
        """Give a run and the rows of its trials, once any change is on the disk."""
        self._waiting.append(request := _Request(key, after, Future()))
        self._worker.submit(self._serve_waiting)
        run, trials = request.rows.result()
        if run is None:
            raise UnknownRun
        return _run(self._description, run, trials), trials

    def _serve_waiting(self) -> None:
        """Serve all who wait in one transaction, since a disk may take 40 ms to sync each."""
        if not (requests := [self._waiting.popleft() for _ in range(len(self._waiting))]):
            return
        try:
            with _explained(self._path), _transaction(self._path) as database:
                if _identity(database) != self.identity:
                    raise InputError("the experiment has been made again; restart the server")
                for change in filter(None, (each.change for each in requests)):
                    change(database)
                results = [_rows_of(database, _digest(each.key)) for each in requests]
        except Exception as error:  # which each of them reports
            for each in requests:
                each.rows.set_exception(error)
        else:
            for each, rows in zip(requests, results, strict=True):
                each.rows.set_result(rows)


def read_all(path: Path) -> tuple[Description, list[History]]:
    """Read everything as it stood at one moment, even while a server is running."""
    with _explained(path), closing(sqlite3.connect(":memory:")) as database:
        with closing(_connect(path)) as live:
            live.backup(database)  # which holds the server up for less time than reading would
        database.row_factory = sqlite3.Row
        description, histories = _description_in(database), []
        for row in database.execute("SELECT * FROM runs ORDER BY run"):
            _, rows = _rows_of(database, row["key_digest"])
            trials = [_answered(description, each) for each in rows]
            run, answers = _run(description, row, rows), json.loads(row["answers"])
            link = answers.pop(_LINK, {})
            histories.append(History(run, row["started"], answers, link, trials))
    return description, histories


def _connect(path: Path, *, create: bool = False) -> sqlite3.Connection:
    address = f"{path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"
    database = sqlite3.connect(address, uri=True, timeout=_WAIT_S, isolation_level=None)
    try:
        refuse_later_format(database.execute("PRAGMA user_version").fetchone()[0], FORMAT_VERSION)
    except BaseException:
        database.close()
        raise
    database.row_factory = sqlite3.Row
    return database


@contextmanager
def _transaction(path: Path, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    with closing(_connect(path, create=create)) as database, database:
        database.execute("PRAGMA synchronous = EXTRA")
        database.execute("PRAGMA fullfsync = ON")  # macOS's plain sync stops at the drive's cache
        database.execute("BEGIN IMMEDIATE")
        yield database


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    with concerning(path):
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(f"it cannot be used as a database of responses ({error})") from None


def _rows_of(database: sqlite3.Connection, key_digest: str) -> _Rows:
    run = database.execute("SELECT * FROM runs WHERE key_digest = ?", (key_digest,)).fetchone()
    query = "SELECT * FROM trials WHERE run = ? ORDER BY step"
    return run, database.execute(query, run[:1]).fetchall() if run else []


def _append(
    key: str, run: Run, new: Answered, upcoming: list[int], database: sqlite3.Connection
) -> None:
    """Store a trial and any that follows it, unless the run has moved on since it was read."""
    stored, trials = _rows_of(database, _digest(key))
    if not stored or _run(run.description, stored, trials) != run:
        return
    name, is_right = new.phase.name, new.phase.question.is_right(new.trial, new.answer)
    row = run.number, run.steps, name, new.trial["trial"], is_right, new.answer.model_dump_json()
    database.execute("INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, new.stored))
    if upcoming:
        orders = json.dumps(run.orders | {name: run.orders[name] + upcoming})
        database.execute("UPDATE runs SET orders = ? WHERE run = ?", (orders, run.number))


def _identity(database: sqlite3.Connection) -> str:
    return str(database.execute("SELECT identity FROM experiment").fetchone()[0])


def _description_in(database: sqlite3.Connection) -> Description:
    return Description.parse(database.execute("SELECT description FROM experiment").fetchone()[0])


def _run(description: Description, row: sqlite3.Row, trials: list[sqlite3.Row]) -> Run:
    marks: dict[str, list[bool | None]] = {phase.name: [] for phase in description.phases}
    for each in trials:
        marks[each["phase"]].append(None if each["correct"] is None else bool(each["correct"]))
    return Run(description, row["run"], row["participant"], json.loads(row["orders"]), marks)


def _answered(description: Description, row: sqlite3.Row) -> Answered:
    phase, answer = description.phase(row["phase"]), Answer.model_validate_json(row["answer"])
    return Answered(phase, phase.trials[row["design_trial"] - 1], answer, row["stored"])


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")

"""What the page may ask of the server.

GET api/experiment          the texts, and each phase's question
PUT api/run                 start a run, if the texts that were shown are still those served
GET api/run                 what is due
PUT api/run/trials/STEP     store an answer; the reply has any feedback, and what is due next

A run belongs to a secret key, which the browser draws and sends as a bearer token. The id in a
participant's link only labels the run. Every request may be repeated without harm.
"""

import hashlib
import html
import json
import re
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import parse_qs, quote

from markdown_it import MarkdownIt
from pydantic import AfterValidator, Field
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from .course import Answered, Run
from .description import Description
from .limits import Limiter
from .questions import Answer, Record
from .store import Store, UnknownRun
from .texts import Texts

_KEY = re.compile(r"Bearer ([0-9a-f]{32})")
_ENDINGS = {
    "finished": ("finished", "completion_url"),
    "screened out": ("screened_out", "screened_out_url"),
}
_WITH_REFERENCES = "two-notes", "training"  # where the examples can be played within a trial


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


class Joining(Record):
    """A request to start: the ``edition`` of the texts shown, and the link's ``query``."""

    edition: str
    query: Annotated[str, Field(max_length=4000)] = ""
    participant: Annotated[str, Field(max_length=200), AfterValidator(_one_line)] = ""
    answers: dict[str, Annotated[str, Field(max_length=500), AfterValidator(_one_line)]] = Field(
        default_factory=dict
    )


class Api:
    def __init__(self, description: Description, texts: Texts, store: Store, limiter: Limiter):
        self._description, self._texts = description, texts
        self._store, self._limiter = store, limiter
        self._html = MarkdownIt("js-default").render  # in which HTML is only text
        self._shown = self._for_the_page()
        self._edition = hashlib.sha256(json.dumps(self._shown).encode()).hexdigest()

    def routes(self) -> list[Route]:
        return [
            Route("/api/experiment", self._experiment),
            Route("/api/run", self._find),
            Route("/api/run", self._join, methods=["PUT"]),
            Route("/api/run/trials/{step:int}", self._record, methods=["PUT"]),
        ]

    def _experiment(self, request: Request) -> JSONResponse:
        return JSONResponse(self._shown | {"edition": self._edition})

    def _for_the_page(self) -> dict[str, Any]:
        """Gather what the page may know, which is no trial and no ending with its code."""
        texts, endings = self._texts, [page for page, _ in _ENDINGS.values()]
        pages = {name: text for name, text in texts["pages"].items() if name not in endings}
        pages |= {"consent": texts["consent"]["text"], "task": texts["task"]["instructions"]}
        told = {"question", "examples", "pause_s", "replay"}
        return {
            "identity": self._store.identity,
            "id_parameter": texts["links"]["id_parameter"],
            "pages": {name: self._html(text) for name, text in pages.items()},
            **{part: texts[part] for part in ("consent", "questions", "task", "choices")},
            "words": texts["words"],
            "keys": {key.lower(): name for key, name in texts["keys"].items()},
            "volume": self._description.volume,
            "phases": {
                phase.name: phase.model_dump(include=told)
                | {"trials": phase.length, "blocks": phase.blocks}
                | {"has_references": (self._description.task, phase.name) == _WITH_REFERENCES}
                for phase in self._description.phases
            },
        }

    def _find(self, request: Request) -> JSONResponse:
        try:
            return JSONResponse(self._state(self._store.find(_key(request))))
        except UnknownRun:
            return JSONResponse(None)

    async def _join(self, request: Request) -> JSONResponse:
        key, joining = _key(request), Joining.model_validate_json(await request.body())
        self._limiter.count_run(request)
        return JSONResponse(self._state(await run_in_threadpool(self._start, key, joining)))

    def _start(self, key: str, joining: Joining) -> Run:
        with suppress(UnknownRun):
            return self._store.find(key)
        if joining.edition != self._edition:  # so they have not agreed to what would be recorded
            raise HTTPException(412)
        parameters = parse_qs(joining.query, keep_blank_values=True)
        return self._store.join(
            key,
            joining.participant,
            consent=self._texts["consent"]["text"],
            answers={name: joining.answers.get(name, "") for name in self._texts["questions"]},
            link={_one_line(name): _one_line(" ".join(each)) for name, each in parameters.items()},
        )

    async def _record(self, request: Request) -> JSONResponse:
        key, answer = _key(request), Answer.model_validate_json(await request.body())
        step = request.path_params["step"]
        answered, run = await run_in_threadpool(self._store.record, key, step, answer)
        return JSONResponse({"feedback": _feedback(answered), "state": self._state(run)})

    def _state(self, run: Run) -> dict[str, Any]:
        state = {"step": run.steps, "progress": run.progress}
        if run.status in _ENDINGS:
            page, link = _ENDINGS[run.status]
            url = self._texts["links"][link].replace("{participant}", quote(run.participant, ""))
            ending = _with_id(self._html(self._texts["pages"][page]), run.participant)
            return state | {"ending": ending, "link": url}
        phase, due = run.phase, run.rest_of_block()
        marks = run.marks[phase.name]
        block, places = phase.block_at(len(marks))
        place, last = len(marks) - places.start, []
        if phase.feedback and block and not place:
            ended = marks[phase.block_at(len(marks) - 1)[1].start :]
            last = [mark for mark in ended if mark is not None]
        return state | {
            "phase": phase.name,
            "block": block,
            "place": place,
            "accuracy": sum(last) / len(last) if last else None,
            "sounds": [trial["stimulus"] for trial in due],
            "cue": phase.question.cue(due[0]),
        }


def _with_id(page: str, participant: str) -> str:
    """Fill the id into rendered Markdown, where it stays text. In a link, braces are encoded."""
    spellings = {"{participant}": html.escape(participant)}
    spellings["%7Bparticipant%7D"] = quote(participant, "")
    return re.sub("|".join(map(re.escape, spellings)), lambda match: spellings[match[0]], page)


def _feedback(answered: Answered) -> dict[str, Any] | None:
    question, given = answered.phase.question, (answered.trial, answered.answer)
    if not answered.phase.feedback or (right := question.is_right(*given)) is None:
        return None
    return {"right": right, **question.feedback(*given)}


def _key(request: Request) -> str:
    if not (match := _KEY.fullmatch(request.headers.get("authorization", ""))):
        raise HTTPException(401, headers={"WWW-Authenticate": "Bearer"})
    return match[1]

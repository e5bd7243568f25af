"""The page's addresses: screens, actions, uploads and downloads."""

from __future__ import annotations

from collections.abc import Callable
from importlib.resources import files
from urllib.parse import unquote

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from fairveil.errors import InputError, mistakes_in, refuse
from fairveil.jobs.writing.ownership import PLAN, PRIVATE, PUBLIC
from fairveil.page.actions import ACTIONS, Action, Asked, perform
from fairveil.page.guard import REPORT_POLICY
from fairveil.page.releasing import Attempt
from fairveil.page.saving import plan_text, with_hierarchies
from fairveil.page.screens import SCREENS, render
from fairveil.page.taking import take_file
from fairveil.page.uploads import MAX_BYTES, safe_name
from fairveil.page.workspace import Workspace
from fairveil.plan.editing import Keys
from fairveil.plan.file import MAX_PLAN_BYTES

_ASSETS = {
    "report.css": ("fairveil.report", "templates/shared/style.css", "text/css"),
    "page.css": ("fairveil.page", "static/page.css", "text/css"),
    "page.js": ("fairveil.page", "static/page.js", "text/javascript"),
    "icon.svg": ("fairveil.page", "static/icon.svg", "image/svg+xml"),
}
_TOO_LARGE = (
    f"The file is over {MAX_BYTES // 10**6} MB, the limit for the page. Ask for it to be named "
    "when fairveil is started, as in: fairveil app FILE"
)


def routes(workspace: Workspace, token: str, stop: Callable[[], None]) -> ASGIApp:
    site = _Site(workspace, token, stop)
    listed = [
        Route("/", site.screen),
        Route("/static/{name}", _asset),
        Route("/do/{action}", site.act, methods=["POST"]),
        Route("/upload", site.upload, methods=["POST"]),
        Route("/close", site.close, methods=["POST"]),
        Route("/plan.toml", site.plan),
        Route("/plan.zip", site.plan_and_hierarchies),
        Route("/releases/{number:int}/report.html", site.report),
        Route("/releases/{number:int}/{part}.zip", site.archive),
        Route("/column-{at:int}", site.screen),
        Route("/{screen}", site.screen),
    ]
    return ExceptionMiddleware(Router(listed, redirect_slashes=False))


def _asset(request: Request) -> Response:
    if not (found := _ASSETS.get(request.path_params["name"])):
        raise HTTPException(404)
    package, name, kind = found
    return Response(files(package).joinpath(name).read_bytes(), media_type=kind)


def _download(content: bytes, name: str) -> Response:
    saved = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=saved, media_type="application/octet-stream")


def _asked(text: str | bytes) -> Asked:
    try:
        return Asked.model_validate_json(text)
    except ValidationError:
        raise HTTPException(400) from None


def _declared(request: Request, *headers: str) -> int:
    sizes = [request.headers.get(name, "0") for name in headers]
    # With no length, a body could be of any size.
    if "content-length" not in request.headers or not all(map(str.isdecimal, sizes)):
        raise HTTPException(411, headers={"Connection": "close"})
    return max(map(int, sizes))


class _Site:
    def __init__(self, workspace: Workspace, token: str, stop: Callable[[], None]) -> None:
        self._workspace, self._token, self._stop = workspace, token, stop

    def screen(self, request: Request) -> Response:
        at = request.path_params.get("at")
        name = request.path_params.get("screen", "open") if at is None else "column"
        if at is None and name not in SCREENS:
            raise HTTPException(404)
        with self._workspace.held():
            return HTMLResponse(render(self._workspace, self._token, name, at))

    async def act(self, request: Request) -> Response:
        if not (action := ACTIONS.get(request.path_params["action"])):
            raise HTTPException(404)
        if _declared(request, "content-length") > 2 * MAX_PLAN_BYTES:
            raise HTTPException(413, headers={"Connection": "close"})
        asked = _asked(await request.body())
        return JSONResponse({"done": await run_in_threadpool(self._apply, action, asked)})

    def _apply(self, action: Action, asked: Asked) -> bool:
        workspace = self._workspace
        with workspace.held():
            workspace.refusal = asked.place, []
            try:
                perform(action, workspace, asked)
            except InputError as error:
                workspace.refusal = asked.place, mistakes_in(error)
            return not workspace.refusal[1]

    async def upload(self, request: Request) -> Response:
        """The page sends a file that is too large as its size alone."""
        asked, uploads = (
            _asked(unquote(request.headers.get("x-asked", ""))),
            self._workspace.uploads,
        )
        if _declared(request, "content-length", "x-size") > MAX_BYTES:
            self._workspace.refusal = asked.place, [_TOO_LARGE]
            return JSONResponse({"done": False}, 413, {"Connection": "close"})
        file, done = uploads.new_folder() / safe_name(asked.text or ""), False

        def take(workspace: Workspace, asked: Asked) -> Keys | None:
            try:
                return take_file(workspace, asked, file)
            except InputError as error:
                # Where the upload is kept would mean nothing to its owner.
                refuse(one.replace(str(file), file.name) for one in mistakes_in(error))
                raise

        try:
            with file.open("wb") as written:
                async for chunk in request.stream():
                    written.write(chunk)
            done = await run_in_threadpool(self._apply, take, asked)
        except (OSError, ClientDisconnect):
            self._workspace.refusal = asked.place, ["The file could not be kept. Is the disk full?"]
        finally:
            if not done:
                uploads.remove(file)
        return JSONResponse({"done": done})

    def close(self, request: Request) -> Response:
        self._stop()
        return JSONResponse({"done": True})

    def plan(self, request: Request) -> Response:
        with self._workspace.held():
            return _download(plan_text(self._workspace).encode(), PLAN)

    def plan_and_hierarchies(self, request: Request) -> Response:
        with self._workspace.held():
            return _download(with_hierarchies(self._workspace), "DO-NOT-SHARE-plan.zip")

    def _attempt(self, request: Request) -> Attempt:
        attempts = filter(None, [self._workspace.attempt, *self._workspace.earlier])
        for attempt in attempts:
            if attempt.number == request.path_params["number"] and attempt.record:
                return attempt
        raise self._outdated()

    def _outdated(self) -> HTTPException:
        """The link is of a screen that another tab has outdated."""
        return HTTPException(303, headers={"Location": f"/release?token={self._token}"})

    def report(self, request: Request) -> Response:
        with self._workspace.held():
            page = self._attempt(request).report.read_bytes()
        return HTMLResponse(page, headers={"Content-Security-Policy": REPORT_POLICY})

    def archive(self, request: Request) -> Response:
        """A table is handed out only while the plan on the page is the one that it was made by."""
        with self._workspace.held():
            attempt, part = self._attempt(request), request.path_params["part"]
            if part == PUBLIC and self._workspace.may_hand_out(attempt):
                attempt.handed_out = True
            elif part != PRIVATE:
                raise self._outdated()
            return FileResponse(attempt.archive(part), filename=attempt.archive_name(part))

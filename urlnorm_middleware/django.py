"""The Django adapter: ``MIDDLEWARE = ["urlnorm_middleware.django.URLNormMiddleware", ...]``."""

import warnings
from collections.abc import Awaitable, Callable, Generator, Mapping
from contextlib import suppress
from copy import copy
from functools import partial
from inspect import isawaitable
from io import BytesIO
from typing import Any
from urllib.parse import unquote_to_bytes

from asgiref.sync import async_to_sync, iscoroutinefunction, markcoroutinefunction, sync_to_async
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured, SynchronousOnlyOperation
from django.http import HttpRequest, HttpResponse
from django.utils.encoding import repercent_broken_unicode

from .decision import Decider, Decision
from .environ import raw_target, read_request, rewrite_environ
from .policy import Policy, policy_from_options
from .scope import raw_path, rewrite_scope
from .screen import is_clean
from .steps import MAX_HELD_BYTES, Answer, Call, Lookup, Order, Redirect, Request, Rewrite, Step
from .target import Codec, parse_target, raw_text, utf8_bytes

__all__ = ["URLNormMiddleware"]

_NAME = "urlnorm_middleware.django.URLNormMiddleware"
_TURNS_404S_INTO_PAGES = "it serves some paths that are a 404 further in"
_BELONGS_AFTER_US = {
    "whitenoise.middleware.WhiteNoiseMiddleware": "links to static files are not repaired",
    "django.contrib.auth.middleware.AuthenticationMiddleware": (
        "guards that check the path do not see probes and rewrites"
    ),
    "django.middleware.csrf.CsrfViewMiddleware": "rewritten pages lose their CSRF cookie",
    "django.middleware.locale.LocaleMiddleware": _TURNS_404S_INTO_PAGES,
    "django.contrib.flatpages.middleware.FlatpageFallbackMiddleware": _TURNS_404S_INTO_PAGES,
    "django.contrib.redirects.middleware.RedirectFallbackMiddleware": _TURNS_404S_INTO_PAGES,
}
_BELONGS_BEFORE_US = {
    "corsheaders.middleware.CorsMiddleware": "redirects can lack CORS headers",
    "django.middleware.common.BrokenLinkEmailsMiddleware": "probes and repaired links send mails",
}

_WSGI_CODEC = Codec(
    lambda path: repercent_broken_unicode(unquote_to_bytes(path)).decode(), utf8_bytes
)

# What is left to do, sync or async: a request for the app, or a look-up.
_Work = Generator[HttpRequest | Lookup, Any, Any]


class URLNormMiddleware:
    """Repair mangled spaces in URLs, as the setting ``URLNORM`` says: a ``Policy`` or a dict."""

    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self._decider = Decider(_configured_policy())
        self._respells_queries = self._decider.rules.respells_queries
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)
        _warn_of_order(list(settings.MIDDLEWARE))

    def __call__(self, request: HttpRequest) -> Any:
        query = request.META.get("QUERY_STRING") or ""
        if is_clean(request.path_info, _raw_target(request), query, self._respells_queries):
            return self.get_response(request)
        work = _carry_out(Decision(self._decider, _read_request(request)), request)
        return self._run_async(work) if self._is_async else self._run_sync(work)

    def _run_sync(self, work: _Work) -> Any:
        try:
            job = next(work)
            while True:
                try:
                    result = _look_up(job) if isinstance(job, Lookup) else self.get_response(job)
                except BaseException as error:
                    job = work.throw(error)
                else:
                    job = work.send(result)
        except StopIteration as done:
            return done.value

    async def _run_async(self, work: _Work) -> Any:
        try:
            job = next(work)
            while True:
                try:
                    result = await (
                        _look_up_async(job) if isinstance(job, Lookup) else self.get_response(job)
                    )
                except BaseException as error:
                    job = work.throw(error)
                else:
                    job = work.send(result)
        except StopIteration as done:
            return done.value


def _configured_policy() -> Policy | None:
    setting = getattr(settings, "URLNORM", None)
    if isinstance(setting, Policy | None):
        return setting
    if not isinstance(setting, Mapping):
        raise ImproperlyConfigured(f"URLNORM must be a Policy or a dict, not {setting!r}")
    try:
        return policy_from_options(setting)
    except (TypeError, ValueError) as error:
        raise ImproperlyConfigured(f"URLNORM: {error}") from None


def _warn_of_order(middleware: list[str]) -> None:
    if _NAME not in middleware:
        return
    ours = middleware.index(_NAME)
    for side, others, harms in (
        ("before", middleware[:ours], _BELONGS_AFTER_US),
        ("after", middleware[ours:], _BELONGS_BEFORE_US),
    ):
        for other in filter(harms.__contains__, others):
            message = f"In MIDDLEWARE, put {_NAME} {side} {other}: as it is, {harms[other]}."
            warnings.warn(message, RuntimeWarning, stacklevel=1)


def _look_up(step: Lookup) -> object:
    found = step.exists(step.path)
    return async_to_sync(_wait_for)(found) if isawaitable(found) else found


async def _wait_for(awaitable: Awaitable[object]) -> object:
    return await awaitable


async def _look_up_async(step: Lookup) -> object:
    try:
        found = step.exists(step.path)
    except SynchronousOnlyOperation:  # It uses the ORM, which is worth a thread.
        found = await sync_to_async(step.exists)(step.path)
    return await found if isawaitable(found) else found


def _carry_out(decision: Decision, request: HttpRequest) -> _Work:
    step = decision.start()
    while isinstance(step, Lookup):
        try:
            found = yield step
        except BaseException as error:
            step = decision.fail(error)
        else:
            step = decision.reply(found)

    if isinstance(step, Call):
        pristine = copy(request)  # Views change what they are given.
        pristine.META = dict(request.META)
        _forget_body(pristine)  # Reading it closes the stream.
        responses: list[Any] = []
        try:
            step = yield from _call(decision, step, request, responses)
            while isinstance(step, Call):
                step = yield from _call(decision, step, pristine, responses)
            if step is Order.DELIVER or step is Order.RELEASE:
                return responses.pop(-1 if step is Order.DELIVER else 0)
        finally:
            for response in responses:
                _discard(response)

    if isinstance(step, Redirect):
        return _RedirectResponse(status=step.status, headers=dict(step.headers))
    return (yield from _serve(request, step if isinstance(step, Rewrite) else None))


def _call(
    decision: Decision, call: Call, request: HttpRequest, responses: list[Any]
) -> Generator[HttpRequest, Any, Step]:
    """Call the app, add its response to the list, and return the step that follows."""
    try:
        response = yield from _serve(request, call.rewrite, is_probe=call.is_probe)
    except BaseException as error:
        return decision.fail(error)
    responses.append(response)
    step = decision.reply(Answer(response.status_code, list(response.items())))
    if step is Order.HOLD:
        # A stream is held unread, so only content in memory counts.
        step = decision.reply(len(getattr(response, "content", b"")) <= MAX_HELD_BYTES)
    return step


class _RedirectResponse(HttpResponse):
    """Django's own redirects would respell and check a Location that is already final."""

    @property
    def url(self) -> str:  # The test client follows this.
        return self["Location"]


def _discard(response: Any) -> None:
    # Not response.close(), which would send request_finished in the middle of the request.
    for close in response._resource_closers:
        with suppress(Exception):
            close()


def _raw_target(request: HttpRequest) -> str:
    scope = getattr(request, "scope", None)
    return raw_target(request.META) if scope is None else raw_path(scope)


def _read_request(request: HttpRequest) -> Request:
    # Not META's path: middleware further out may have moved a prefix out of path_info.
    path, query = request.path_info, request.META.get("QUERY_STRING") or ""
    mount = _path_prefix(request) or request.META.get("SCRIPT_NAME") or ""
    if hasattr(request, "scope"):
        target = parse_target(mount, path, _raw_target(request), raw_text(query))
    else:
        target = parse_target(mount, path, _raw_target(request), query, [_WSGI_CODEC])
    return read_request(request.META, target)


def _path_prefix(request: HttpRequest) -> str:
    prefix = request.path.removesuffix(request.path_info)
    return "" if prefix == request.path else prefix


def _forget_body(request: Any) -> None:
    request._stream, request._body = BytesIO(), b""


def _serve(
    request: HttpRequest, rewrite: Rewrite | None, *, is_probe: bool = False
) -> Generator[HttpRequest, Any, Any]:
    """Have the app serve the request, or a copy of it that has another target."""
    if rewrite is None:
        return (yield request)
    new: Any = copy(request)
    new.META = rewrite_environ(request.META, rewrite, is_probe=is_probe)
    new.path_info = new.META["PATH_INFO"]
    new.path = _path_prefix(request) + new.path_info
    if hasattr(request, "scope"):
        new.scope = rewrite_scope(request.scope, rewrite, is_probe=is_probe)
        new.scope["path"] = new.path  # Django may know of a mount that the scope does not.
        new.META["QUERY_STRING"] = new.scope["query_string"].decode()
    else:
        new.environ = new.META
    vars(new).pop("headers", None)  # Cached from META.
    if is_probe:
        new.method = "GET"
        _forget_body(new)
    response = yield new
    # The copy's uploads. The body's stream is the original's, which Django closes.
    response._resource_closers.append(partial(HttpRequest.close, new))
    return response

import sys
import tracemalloc
import warnings
from contextlib import closing
from io import BytesIO, StringIO
from itertools import count, repeat
from wsgiref.util import FileWrapper
from wsgiref.validate import validator

import pytest
from werkzeug.middleware.lint import LintMiddleware

from tests.hosts import call_wsgi, make_environ
from urlnorm_middleware import Policy, URLNormWSGIMiddleware

TEXT = [("Content-Type", "text/plain")]
REWRITE = Policy(action="rewrite")
MIB = 1024 * 1024


class Body:
    def __init__(self, chunks):
        self.chunks, self.closes = chunks, 0

    def __iter__(self):
        return iter(self.chunks)

    def close(self):
        self.closes += 1


def status_of(environ):
    return "200 OK" if environ["PATH_INFO"] in ("/a b", "/c++") else "404 Not Found"


def eager(environ, start_response):
    start_response(status_of(environ), TEXT)
    return [b"one ", b"two"]


def lazy(environ, start_response):
    start_response(status_of(environ), TEXT)
    yield b"one "
    yield b"two"


def writing(environ, start_response):
    start_response(status_of(environ), TEXT)(b"one ")
    return [b"two"]


def get(app, target, policy=None, **request):
    return call_wsgi(URLNormWSGIMiddleware(app, policy), make_environ(target, **request))


REQUESTS = [
    ("/c++", None, 200, b"one two"),
    ("/x+y", None, 404, b"one two"),
    ("/a+b", None, 301, b""),
    ("/a+b", REWRITE, 200, b"one two"),
    ("/x+y", REWRITE, 404, b"one two"),
]


@pytest.mark.parametrize("app", [eager, lazy, writing])
@pytest.mark.parametrize(("target", "policy", "status", "body"), REQUESTS)
@pytest.mark.parametrize("checker", [validator, LintMiddleware])
def test_both_sides_keep_the_protocol(app, target, policy, status, body, checker):
    environ = make_environ(target) | {"wsgi.errors": StringIO()}
    with warnings.catch_warnings():
        # RFC 9110 §10.2.2 allows what this rule of RFC 2616 forbade.
        warnings.filterwarnings("ignore", "Absolute URLs required")
        reply = call_wsgi(checker(URLNormWSGIMiddleware(checker(app), policy)), environ)
    assert (reply.status, reply.body) == (status, body)


@pytest.mark.parametrize("app", [eager, lazy])
@pytest.mark.parametrize(("target", "policy"), [request[:2] for request in REQUESTS])
def test_every_response_is_closed_once(app, target, policy):
    bodies = []

    def tracked(environ, start_response):
        bodies.append(Body(app(environ, start_response)))
        return bodies[-1]

    get(tracked, target, policy)
    assert {body.closes for body in bodies} == {1}


@pytest.mark.parametrize("target", ["/a?b+c", "/K%C3%B6ln%20Hbf", "/50%25", "/c++"])
def test_the_app_gets_the_same_environ_and_the_server_the_same_iterable(target):
    environ, wrapper = make_environ(target), FileWrapper(BytesIO())

    def app(given, start_response):
        assert given is environ
        start_response("200 OK", TEXT)
        return wrapper

    assert URLNormWSGIMiddleware(app)(environ, lambda *head: None) is wrapper


def test_a_working_stream_is_not_read_ahead():
    numbers = count()

    def app(environ, start_response):
        yield b""
        start_response("200 OK", TEXT)
        yield from (b"%d" % number for number in numbers)

    with closing(URLNormWSGIMiddleware(app)(make_environ("/c++"), lambda *head: None)) as body:
        assert next(iter(body)) == b"0"
    assert next(numbers) == 1


def test_writes_of_a_working_url_go_out_at_once():
    written = []

    def app(environ, start_response):
        write = start_response("200 OK", TEXT)
        write(b"one")
        write(b"two")
        return [b"%d" % len(written)]

    body = URLNormWSGIMiddleware(app)(make_environ("/c++"), lambda *head: written.append)
    assert list(body) == [b"2"]


def test_a_probe_that_writes_forever_is_stopped_quietly(caplog, monkeypatch):
    monkeypatch.setattr("urlnorm_middleware.adapters.dropped._MAX_SECONDS", 0.01)

    def app(environ, start_response):
        write = start_response(status_of(environ), TEXT)
        while "urlnorm.probe" in environ:
            write(b"more")
        return []

    assert get(app, "/a+b").status == 301
    assert caplog.records == []


def test_a_probe_that_writes_runs_to_its_end():
    ended = []

    def app(environ, start_response):
        write = start_response(status_of(environ), TEXT)
        for _ in range(100):
            write(b"more")
        ended.append(environ["PATH_INFO"])
        return []

    assert (get(app, "/a+b").status, ended) == (301, ["/a+b", "/a b"])


def pooled(log, headers=TEXT):
    """An app that takes a connection in its view, and gives it back in its stream."""

    def app(environ, start_response):
        def stream():
            try:
                log.append("read")
                yield from repeat(b"x", 2 if environ["PATH_INFO"] == "/a+b+c" else 10**9)
            finally:
                log.append("give")

        log.append("take")
        start_response("200 OK" if environ["PATH_INFO"] == "/a+b c" else "404 Not Found", headers)
        return stream()

    return app


@pytest.mark.parametrize("policy", [None, Policy(action="report")])
def test_each_stream_cleans_up_before_the_next_call(policy):
    log = []
    get(pooled(log), "/a+b+c", policy)
    assert log == ["take", "read", "give"] * 3


@pytest.mark.parametrize(("headers", "behind"), [(TEXT, 2), ([("Content-Length", "9")], 0)])
def test_a_stream_of_unknown_length_ends_behind_the_redirect(headers, behind):
    log = []
    body = URLNormWSGIMiddleware(pooled(log, headers))(make_environ("/a+b+c"), lambda *head: None)
    assert (list(body), len(log)) == ([], 9 - behind)
    getattr(body, "close", list)()
    assert log == ["take", "read", "give"] * 3


@pytest.mark.parametrize(
    ("target", "policy"),
    [("/c++", None), ("/a+b", REWRITE), ("/a+b", Policy(action="rewrite", when="always"))],
)
def test_the_server_hears_the_start_when_the_app_makes_it(target, policy):
    heard, environ = [], make_environ(target)

    def app(given, start_response):
        given["route"] = given["PATH_INFO"]
        start_response(status_of(given), TEXT)
        given["had heard"] = list(heard)
        return []

    URLNormWSGIMiddleware(app, policy)(environ, lambda *head: heard.append(environ["route"]))
    assert environ["had heard"] == [target.replace("a+b", "a b")]
    assert environ["PATH_INFO"] == target


def test_a_released_404_keeps_its_length():
    assert len(URLNormWSGIMiddleware(eager)(make_environ("/x+y"), lambda *head: None)) == 2


@pytest.mark.parametrize("handles", [True, False])
def test_a_probe_that_fails_before_it_returns_confirms_nothing(handles):
    def app(environ, start_response):
        body = eager(environ, start_response)
        if "urlnorm.probe" in environ:
            try:
                raise KeyError
            except KeyError:
                if not handles:
                    raise
                start_response("500 Error", TEXT, sys.exc_info())
        return body

    assert get(app, "/a+b").status == 404


@pytest.mark.parametrize("writes", [True, False])
def test_a_big_404_goes_out_whole(writes):
    chunks = [bytes([number]) * (MIB // 2) for number in range(4)]

    def app(environ, start_response):
        write = start_response(status_of(environ), TEXT)
        for chunk in chunks[: 3 * writes]:
            write(chunk)
        return chunks[3 * writes :]

    reply = get(app, "/a+b")
    assert (reply.status, reply.body) == (404, b"".join(chunks))


def faulty(status, chunks, handles):
    """An app that fails after some chunks, and may then try to send an error page."""

    def app(environ, start_response):
        start_response(status, TEXT)
        yield from chunks
        try:
            raise KeyError("fault")
        except KeyError:
            if not handles:
                raise
            start_response("500 Error", TEXT, exc_info=sys.exc_info())
        yield from handles

    return app


def observe(app):
    """What a server would have sent, and whether the app raised."""
    statuses, sent = [], []

    def start_response(status, headers, exc_info=None):
        if exc_info and any(sent):
            raise exc_info[1]
        statuses.append(status)
        return sent.append

    try:
        sent.extend(app(make_environ("/x+y"), start_response))
    except KeyError:
        return statuses[-1] if any(sent) else None, b"".join(sent), "raised"
    return statuses[-1], b"".join(sent), None


@pytest.mark.parametrize("status", ["200 OK", "404 Not Found"])
@pytest.mark.parametrize("chunks", [[], [b""], [b"part"]], ids=str)
@pytest.mark.parametrize("handles", [None, [b"sorry"], iter(())], ids=["raises", "page", "empty"])
def test_faults_behave_as_without_the_middleware(status, chunks, handles):
    app = faulty(status, chunks, handles)
    assert observe(URLNormWSGIMiddleware(app)) == observe(app)


def test_an_app_that_raises_still_gives_an_event_and_is_closed():
    events, body = [], Body(1 / 0 for _ in "x")
    with pytest.raises(ZeroDivisionError):
        get(lambda *_: body, "/a+b", Policy(on_event=events.append))
    assert ([event.outcome for event in events], body.closes) == (["skipped"], 1)


def test_a_response_that_the_server_refuses_is_closed():
    body = Body([b"x" * (MIB + 1)])

    def app(environ, start_response):
        start_response("404 Not Found", TEXT)
        return body

    with pytest.raises(ZeroDivisionError):
        URLNormWSGIMiddleware(app)(make_environ("/c++"), lambda *head: 1 / 0)
    assert body.closes == 1


def test_an_app_that_never_starts_its_response_is_left_to_the_server():
    body = URLNormWSGIMiddleware(lambda *_: [])(make_environ("/a+b"), pytest.fail)
    assert list(body) == []


def test_a_close_that_raises_spoils_no_repair(caplog):
    def app(environ, start_response):
        body = Body(eager(environ, start_response))
        body.close = lambda: 1 / 0
        return body

    assert get(app, "/a+b").status == 301
    assert {record.exc_info[0] for record in caplog.records} == {ZeroDivisionError}


@pytest.mark.parametrize("after_writing", [True, False])
def test_a_shutdown_during_a_probe_is_not_swallowed(after_writing):
    def app(environ, start_response):
        if "urlnorm.probe" not in environ:
            return eager(environ, start_response)
        try:
            return writing(environ, start_response) if after_writing else []
        finally:
            sys.exit()

    with pytest.raises(SystemExit):
        get(app, "/a+b")


def test_a_probe_does_not_see_what_the_first_call_changed():
    def app(environ, start_response):
        body = eager(environ, start_response)
        assert "changed" not in environ
        environ.update(changed=True, SCRIPT_NAME=environ["PATH_INFO"], PATH_INFO="")
        return body

    assert get(app, "/a+b").location == "/a%20b"


def test_a_rewrite_leaves_every_path_key_consistent():
    sent = "/app/%7ea+b?c"
    echoes = {"REQUEST_URI": sent, "SCRIPT_URL": "/app/~a+b", "REDIRECT_URL": "/elsewhere"}
    environ, given = make_environ("/%7ea+b?c", mount="/app", **echoes), []
    middleware = URLNormWSGIMiddleware(
        lambda copy, _: given.append(copy), Policy(action="rewrite", when="always")
    )
    middleware(environ, None)

    assert (environ["PATH_INFO"], environ["REQUEST_URI"]) == ("/~a+b", sent)
    assert given == [
        environ
        | dict.fromkeys(["RAW_URI", "REQUEST_URI"], "/app/%7ea%20b?c")
        | {"PATH_INFO": "/~a b", "SCRIPT_URL": "/app/~a b", "urlnorm.original": sent}
    ]


def test_an_inner_instance_leaves_probes_alone():
    paths = []

    def app(environ, start_response):
        paths.append(environ["PATH_INFO"])
        return eager(environ, start_response)

    get(URLNormWSGIMiddleware(app), "/x+y+z")
    assert len(paths) == 1 + 3 + 3


async def async_exists(path):
    return True


@pytest.mark.parametrize(
    "options", [{"exists": async_exists}, {"overrides": {"/a": {"exists": async_exists}}}]
)
def test_an_async_exists_fails_at_construction(options):
    with pytest.raises(TypeError, match="exists must be a plain callable under WSGI"):
        URLNormWSGIMiddleware(eager, Policy(**options))


def test_a_coroutine_from_exists_is_no_yes(caplog):
    assert get(eager, "/a+b", Policy(exists=lambda path: async_exists(path))).status == 404
    assert "exists must be a plain callable" in caplog.text


def test_a_probe_that_writes_and_then_raises_confirms_nothing(caplog):
    def app(environ, start_response):
        body = writing(environ, start_response)
        return 1 / 0 if "urlnorm.probe" in environ else body

    assert get(app, "/a+b").status == 404
    assert [record.exc_info[0] for record in caplog.records] == [ZeroDivisionError]


def test_what_a_probe_writes_is_not_kept_without_end():
    def app(environ, start_response):
        write = start_response(status_of(environ), TEXT)
        if "urlnorm.probe" in environ:
            for _ in range(100):
                write(bytes(MIB))
        return []

    tracemalloc.start()
    status, peak = get(app, "/a+b").status, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert status == 301
    assert peak < 10 * MIB


@pytest.mark.parametrize(
    ("method", "kind", "reads"),
    [("GET", "text/plain", 1), ("HEAD", "text/plain", 0), ("GET", "Text/Event-Stream; a=b", 0)],
)
def test_a_dropped_stream_that_may_be_quiet_is_closed_unread(method, kind, reads):
    numbers = count()
    body = Body(b"%d" % number for number in numbers)

    def app(environ, start_response):
        start_response(status_of(environ), [("Content-Type", kind)])
        return body if "urlnorm.probe" in environ else []

    assert get(app, "/a+b", method=method).status == 301
    assert (next(numbers), body.closes) == (reads, 1)


def test_an_environ_may_lack_what_is_empty():
    environ = make_environ("/a+b")
    del environ["QUERY_STRING"]
    assert call_wsgi(URLNormWSGIMiddleware(eager), environ).location == "/a%20b"


@pytest.mark.parametrize("has_length", [True, False], ids=["at once", "behind the redirect"])
def test_two_open_responses_are_closed_newest_first(has_length):
    """Flask's stream_with_context pops its context on close, which has to be the innermost."""
    closed = []

    def app(environ, start_response):
        length = [("Content-Length", "9")] if has_length else []
        start_response("200 OK", [("Link", "</a%20b>; rel=canonical"), *length])
        body = Body(repeat(bytes(MIB)))
        body.close = lambda: closed.append(environ["PATH_INFO"])
        return body

    assert get(app, "/a+b", Policy(when="canonical")).status == 301
    assert closed == ["/a b", "/a+b"]

import asyncio
from collections.abc import Mapping

import django
import pytest
from django.conf import settings

from tests.hosts import HOSTS
from urlnorm_middleware import Policy

pytest_plugins = ["tests.clock", "tests.sampling", "tests.tools.command"]

settings.configure(
    ALLOWED_HOSTS=["*"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    LOGGING_CONFIG=None,
    MIDDLEWARE=["urlnorm_middleware.django.URLNormMiddleware"],
    ROOT_URLCONF="tests.hosts",
    SECRET_KEY="only for tests",
)
django.setup()


@pytest.fixture(params=HOSTS.values(), ids=HOSTS)
def host(request):
    """Each way of running the middleware in turn."""
    return request.param


def eager_loop():
    loop = asyncio.new_event_loop()
    loop.set_task_factory(asyncio.eager_task_factory)
    return loop


BACKENDS = {"asyncio": ("asyncio", {}), "trio": ("trio", {})}
if hasattr(asyncio, "eager_task_factory"):  # Python 3.12
    BACKENDS["eager"] = "asyncio", {"loop_factory": eager_loop}


@pytest.fixture(params=BACKENDS.values(), ids=BACKENDS)
def anyio_backend(request):
    return request.param


def pytest_make_parametrize_id(val):
    """Name a case by its content, where pytest would give it a number."""
    return describe(val)[:70].encode("unicode_escape").decode()


def describe(value):
    if isinstance(value, Policy):
        options = {name: each for name, each in vars(value).items() if name[0] != "_"}
        return describe({k: each for k, each in options.items() if each != getattr(Policy(), k)})
    if isinstance(value, Mapping):
        return ",".join(f"{describe(key)}={describe(each)}" for key, each in value.items()) or "{}"
    if isinstance(value, set | frozenset):
        return ",".join(sorted(map(describe, value))) or "{}"
    if isinstance(value, list | tuple):
        return ",".join(map(describe, value)) or "[]"
    if isinstance(value, bytes):
        return value[:70].decode("latin-1")
    if isinstance(value, str | int | float | None):
        return str(value)
    return getattr(value, "__name__", type(value).__name__)

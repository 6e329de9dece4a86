"""All that the adapter needs of the private parts of Django.

Tests against Django itself cover what each is for, so that an upgrade cannot break one in silence.
"""

from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

from django.core.signals import request_finished
from django.dispatch.dispatcher import NO_RECEIVERS


def remove_body(request: Any) -> None:
    """Give a copied request an empty body. Reading the real one would close the original's too."""
    request._stream, request._body = BytesIO(), b""


def renew_messages(request: Any) -> None:
    """Give a copy of a request its own store for flash messages, if the request has one."""
    if hasattr(request, "_messages"):
        request._messages = type(request._messages)(request)


def stream_of(response: Any) -> Any:
    """The view's own iterator. ``streaming_content`` wraps it, and passes on no ``aclose()``."""
    return response._iterator


class _Closer(partial[object]):
    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as a function that does nothing, since a cache stores a response's closers."""
        return partial, (tuple,)


def on_close(response: Any, function: Callable[[], object]) -> None:
    response._resource_closers.append(_Closer(function))


def close_quietly(response: Any) -> None:
    """Close a response without ``request_finished``, which would close the database connection."""
    del response._handler_class
    sender = close_quietly  # Any object that no receiver listens to.
    response._handler_class = sender
    request_finished.sender_receivers_cache[sender] = NO_RECEIVERS
    response.close()

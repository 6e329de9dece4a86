"""Repair mangled spaces in URLs, without breaking a URL that works.

These names are public, and so are ``urlnorm_middleware.django.URLNormMiddleware`` and
``urlnorm_middleware.testing.assert_no_mangled_links``. All else is private.
"""

from .adapters.asgi import URLNormASGIMiddleware
from .adapters.wsgi import URLNormWSGIMiddleware
from .events import Event
from .links import canonicalize
from .policy import Policy

__all__ = ["Event", "Policy", "URLNormASGIMiddleware", "URLNormWSGIMiddleware", "canonicalize"]

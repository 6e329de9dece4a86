"""What Django's settings say: the policy, and the middleware's place among the others."""

import warnings
from collections.abc import Mapping

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from ..policy import Policy, policy_from_options

_NAME = "urlnorm_middleware.django.URLNormMiddleware"
_TURNS_404S_INTO_PAGES = "it serves some paths that are a 404 further in"
_BELONGS_AFTER_US = {
    "whitenoise.middleware.WhiteNoiseMiddleware": "links to static files are not repaired",
    "django.contrib.auth.middleware.AuthenticationMiddleware": (
        "guards that check the path do not see probes and rewrites"
    ),
    "django.middleware.locale.LocaleMiddleware": _TURNS_404S_INTO_PAGES,
    "django.contrib.flatpages.middleware.FlatpageFallbackMiddleware": _TURNS_404S_INTO_PAGES,
    "django.contrib.redirects.middleware.RedirectFallbackMiddleware": _TURNS_404S_INTO_PAGES,
}
_BELONGS_BEFORE_US = {
    "corsheaders.middleware.CorsMiddleware": "redirects can lack CORS headers",
    "django.middleware.common.BrokenLinkEmailsMiddleware": "probes and repaired links send mails",
}


def configured_policy() -> Policy | None:
    setting = getattr(settings, "URLNORM", None)
    if isinstance(setting, Policy | None):
        return setting
    if not isinstance(setting, Mapping):
        raise ImproperlyConfigured(f"URLNORM must be a Policy or a dict, not {setting!r}")
    try:
        return policy_from_options(setting, lambda option, path: import_string(path))
    except (TypeError, ValueError) as error:
        raise ImproperlyConfigured(f"URLNORM: {error}") from error.__cause__


def warn_of_order() -> None:
    middleware = list(settings.MIDDLEWARE)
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

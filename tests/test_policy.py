import copy
import dataclasses
import pickle
import re
import tomllib

import pytest

from urlnorm_middleware import Policy, URLNormASGIMiddleware, URLNormWSGIMiddleware


async def async_callback(_):
    return True


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"action": "move"}, "action must be one of 'redirect', 'rewrite', 'report', not 'move'"),
        ({"when": None}, "when must be one of 'missing', 'canonical', 'always'"),
        ({"probe_as": "user"}, "probe_as must be one of 'stranger', 'client', not 'user'"),
        ({"missing": 404}, "missing must be a list of statuses"),
        ({"missing": "404"}, "missing must be a list of statuses"),
        ({"missing": ["404"]}, "missing must be a list of statuses"),
        ({"missing": []}, "missing must be a list of statuses"),
        ({"missing": [404, 40]}, "missing must be a list of statuses"),
        ({"missing": [600]}, "missing must be a list of statuses"),
        ({"missing": async_callback}, "missing must be a plain callable"),
        ({"missing": lambda status: True}, "missing must take (path, status, headers)"),
        ({"overrides": {"/a": {"missing": None}}}, "overrides['/a']: missing must be a list"),
        ({"query": ["plus"]}, "query must be one of 'keep', 'percent', 'plus'"),
        ({"status": 303}, "status must be one of 301, 302, 307, 308"),
        ({"status": 301.0}, "status must be one of"),
        ({"max_age": -1}, "max_age must be 0 or more"),
        ({"max_age": True}, "max_age must be a whole number"),
        ({"max_age": "60"}, "max_age must be a whole number"),
        ({"exists": {"/a"}}, "exists must be a callable"),
        ({"on_event": "print"}, "on_event must be a callable"),
        ({"on_event": async_callback}, "on_event must be a plain callable"),
        ({"exclude": "/admin"}, "exclude must be a list"),
        ({"exclude": re.compile("a")}, "exclude must be a list"),
        ({"exclude": ["admin"]}, "exclude takes prefixes that start with '/'"),
        ({"exclude": [re.compile(b"a")]}, "compiled str patterns"),
        ({"overrides": ["/a"]}, "overrides must be a mapping"),
        ({"overrides": {"a": {}}}, "overrides takes prefixes that start with '/'"),
        ({"overrides": {"/a": "always"}}, "overrides['/a']: must be a mapping"),
        ({"overrides": {"/a": {"overrides": {}}}}, "other than overrides"),
        ({"overrides": {"/a": {"wen": 1}}}, "overrides['/a']: 'wen' is not one of the options"),
        ({"overrides": {"/a": {"when": "now"}}}, "overrides['/a']: when must be one of"),
        ({"slug": True}, "slug must be a string such as '-', a callable or None"),
        ({"slug": "/"}, "slug must hold no slash and no blank"),
        ({"slug": "\u00a0"}, "slug must hold no slash and no blank"),
        ({"slug": "\u200b"}, "slug must hold no slash and no blank"),
        ({"slug": "django.utils.text.slugify"}, "pass the function itself"),
        ({"slug": async_callback}, "slug must be a plain callable"),
        ({"slug": lambda: "-"}, "slug must take (segment)"),
        ({"public_prefix": 1}, "public_prefix must be a path"),
        ({"public_prefix": "https://example.org"}, "public_prefix must be a path"),
        ({"public_prefix": "//example.org"}, "public_prefix must be a path"),
        ({"public_prefix": "/app?x"}, "public_prefix must be a path"),
    ],
)
def test_a_bad_value_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        Policy(**options)


@pytest.mark.parametrize("middleware", [URLNormWSGIMiddleware, URLNormASGIMiddleware])
def test_a_dict_is_no_policy(middleware):
    with pytest.raises(TypeError, match="policy must be a Policy"):
        middleware(None, {"when": "always"})


def test_is_keyword_only():
    with pytest.raises(TypeError):
        Policy("rewrite")


def test_is_frozen_all_the_way_down():
    exclude, options = ["/a"], {"exclude": ["/b/c"]}
    policy = Policy(exclude=exclude, overrides={"/b": options})
    exclude.clear()
    options["exclude"].clear()

    assert (policy.exclude, policy.overrides) == (("/a",), {"/b": {"exclude": ("/b/c",)}})
    with pytest.raises(dataclasses.FrozenInstanceError):
        policy.when = "always"
    with pytest.raises(TypeError):
        policy.overrides["/b"]["when"] = "always"


def test_is_a_value():
    policy = Policy(exclude=[re.compile("a")], overrides={"/b": {"when": "always"}})
    URLNormWSGIMiddleware(None, policy)
    twins = [copy.deepcopy(policy), pickle.loads(pickle.dumps(policy)), dataclasses.replace(policy)]
    assert {policy, *twins} == {policy}


def test_can_come_from_toml():
    options = tomllib.loads('exclude = ["/dl/"]\n[overrides."/p/"]\nstatus = 308')
    assert Policy(**options) == Policy(exclude=("/dl/",), overrides={"/p/": {"status": 308}})

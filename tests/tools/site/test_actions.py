"""Which words and which markup make a link an action."""

import pytest

from urlnorm_middleware.tools.site.actions import actions_in, is_marked_as_action


@pytest.mark.parametrize(
    "target",
    [
        *("/delete", "/5/DELETE/", "/move-up", "/post_delete", "/postRemove", "/delete-item-5.php"),
        *("/a?action=delete", "/a?b=1&unsubscribe", "/a?r=post/delete", "/add-to-cart/1"),
        *("/%64elete", "/%2564elete", "/delete%20", "/delete%E2%80%8B", "/+modify/Home"),
        *("/order/1/actions/refund/", "/l%C3%B6schen-delete", "/delete;jsessionid=1"),
    ],
)
def test_words_of_an_action(target):
    assert actions_in(target)


@pytest.mark.parametrize(
    "target",
    [
        *("/how-to-delete-a-branch", "/Cancel%20Policy", "/Cancel+Policy", "/Star%C2%A0Wars"),
        *("/movies", "/starter", "/deleted", "/add", "/add-to", "/login?next=/5/delete"),
    ],
)
def test_words_of_a_page(target):
    assert not actions_in(target)


@pytest.mark.parametrize(
    ("name", "value", "acts"),
    [
        ("data-method", "post", True),
        ("data-turbo-method", "DELETE", True),
        ("data-method", "GET", False),
        ("data-turbo-confirm", "Sure?", True),
        ("onclick", "return window.Confirm('Sure?')", True),
        ("onclick", "track()", False),
        ("title", "confirm", False),
        ("class", "btn btn-outline-danger", True),
        ("class", "endangered", False),
        ("rel", "nofollow", False),
    ],
)
def test_markup(name, value, acts):
    assert is_marked_as_action([("href", "/a"), (name, value)]) is acts

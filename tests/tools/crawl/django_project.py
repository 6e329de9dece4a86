"""A Django site with rows, a login, a sitemap and a feed, and its tests, run by Django's runner."""

import sys
import tempfile
from io import BytesIO
from urllib.parse import quote_plus

import django
from django.conf import settings

folder = tempfile.TemporaryDirectory()
APPS = ["auth", "contenttypes", "sessions", "sites", "sitemaps"]
settings.configure(
    DATABASES={
        # Django never closes a database in memory, which would hide a closed connection.
        "default": {"ENGINE": "django.db.backends.sqlite3", "TEST": {"NAME": f"{folder.name}/db"}}
    },
    INSTALLED_APPS=[f"django.contrib.{name}" for name in APPS],
    MIDDLEWARE=[
        "urlnorm_middleware.django.URLNormMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    ROOT_URLCONF=__name__,
    SECRET_KEY="only for tests",
    SITE_ID=1,
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
)
django.setup()

from django.contrib.auth.decorators import login_required  # noqa: E402
from django.contrib.auth.models import Group, User  # noqa: E402
from django.contrib.sitemaps import Sitemap  # noqa: E402
from django.contrib.sitemaps.views import sitemap  # noqa: E402
from django.contrib.syndication.views import Feed  # noqa: E402
from django.http import FileResponse, HttpResponse  # noqa: E402
from django.shortcuts import get_object_or_404  # noqa: E402
from django.test import TestCase  # noqa: E402
from django.test.runner import DiscoverRunner  # noqa: E402
from django.urls import path, reverse  # noqa: E402

from urlnorm_middleware.testing import assert_no_mangled_links  # noqa: E402


class Teams(Sitemap):
    def items(self):
        return Group.objects.order_by("name")

    def location(self, team):
        return f"/teams/{quote_plus(team.name)}/"


class TeamFeed(Feed):
    title = description = link = "/"

    def items(self):
        return Group.objects.all()

    def item_link(self, team):
        return reverse("team", args=[team.name.replace(" ", "%20")])


HOME = "<link rel=alternate href=/feed/><a href=/file></a><img src=/c++.png><a href=/account></a>"
urlpatterns = [
    path("", lambda request: HttpResponse(HOME)),
    path("file", lambda request: FileResponse(BytesIO(bytes(10**6)))),
    path("c++.png", lambda request: FileResponse(BytesIO(bytes(10**6)))),
    path("account", login_required(lambda request: HttpResponse('<a href="/my page">'))),
    path(
        "teams/<name>/",
        lambda _, name: HttpResponse(get_object_or_404(Group, name=name)),
        name="team",
    ),
    path("feed/", TeamFeed()),
    path("sitemap.xml", sitemap, {"sitemaps": {"teams": Teams}}),
]


class LinkTests(TestCase):
    def test_clean(self):
        Group.objects.create(name="C++")
        assert_no_mangled_links(self.client, hosts=["example.com"])
        assert Group.objects.count() == 1

    def test_mangled(self):
        Group.objects.create(name="Night Shift")
        self.client.force_login(User.objects.create_user("ann"))
        with self.assertRaises(AssertionError) as raised:  # noqa: PT027
            assert_no_mangled_links(self.client, hosts=["example.com"])
        for words in ("/Night+Shift/", "in sitemap", "/Night%2520Shift/", "in feed", "/my page"):
            assert words in str(raised.exception)


if __name__ == "__main__":
    with folder:
        sys.exit(DiscoverRunner().run_tests([__name__]))

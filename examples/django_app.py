"""One address a page in Django: `when="always"` on a slug route, and rel=canonical.

Run:  python -m examples.django_app runserver 8000 --noreload
Try:  http://127.0.0.1:8000/product/Red+Shoes
"""

from urllib.parse import quote

from django.conf import settings
from django.core.management import execute_from_command_line
from django.http import HttpResponse
from django.urls import path
from django.utils.html import format_html

from urlnorm_middleware import canonicalize

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1", "localhost"],
    ROOT_URLCONF=__name__,
    SECRET_KEY="only for this example",
    MIDDLEWARE=["urlnorm_middleware.django.URLNormMiddleware"],
    URLNORM={"overrides": {"/product/": {"when": "always"}}},
)


def product(request, name):
    canonical = canonicalize(request.build_absolute_uri(quote(request.path)))
    page = format_html('<link rel="canonical" href="{}"><h1>{}</h1>', canonical, name)
    return HttpResponse(page)


urlpatterns = [path("product/<name>", product)]

if __name__ == "__main__":
    execute_from_command_line()

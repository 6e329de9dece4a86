"""How to start each server with the trial site, and nginx in front of it."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.programs import fetch, free_port, require, running

WSGI, ASGI = "tests.deployment.apps:wsgi", "tests.deployment.apps:asgi"
UWSGI = "uwsgi --http-socket 127.0.0.1:{port} --need-app --buffer-size 8192"

# A server's further options go in the place of "...".
WSGI_SERVERS = {
    "gunicorn": "gunicorn --no-control-socket --bind 127.0.0.1:{port} ... " + WSGI,
    "waitress": "waitress-serve --listen 127.0.0.1:{port} ... " + WSGI,
    "uwsgi": f"{UWSGI} --module {WSGI}",
    "werkzeug": (
        'python -c "import werkzeug, tests.deployment.apps as apps;'
        "werkzeug.run_simple('127.0.0.1', {port}, apps.wsgi)\""
    ),
    "runserver": "django-admin runserver {port} --noreload --settings tests.deployment.django_site",
    "granian-wsgi": "granian --interface wsgi --host 127.0.0.1 --port {port} ... " + WSGI,
}
ASGI_SERVERS = {
    "uvicorn-h11": "uvicorn --http h11 --port {port} ... " + ASGI,
    "uvicorn-httptools": "uvicorn --http httptools --port {port} ... " + ASGI,
    "hypercorn": "hypercorn --bind 127.0.0.1:{port} ... " + ASGI,
    "daphne": "daphne --bind 127.0.0.1 --port {port} ... " + ASGI,
    "granian-asgi": "granian --interface asgi --host 127.0.0.1 --port {port} ... " + ASGI,
}
SERVERS = WSGI_SERVERS | ASGI_SERVERS
WITHOUT_RAW_TARGET = {"runserver", "granian-wsgi"}


def server(name, options="", **fields):
    if name == "uvicorn-httptools":
        require("httptools")
    return running(SERVERS[name].replace("...", options), **fields)


def ask(port, target, method="GET", **options):
    return fetch(port, target, method, {"X-Policy": json.dumps(options)})


# The inside of a server block. UP stands for the app's address.
PROXIES = {
    "unchanged": "location / { proxy_pass http://UP; }",
    "normalising": "location / { proxy_pass http://UP/; }",
    "stripping": "location /app/ { proxy_pass http://UP/; }",
    "encoding twice": """location / {
        rewrite ^ $request_uri;
        rewrite ^(.*)$ $1 break;
        proxy_pass http://UP;
    }""",
}


@contextmanager
def nginx(locations, upstream):
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        Path(folder, "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off;
                {"".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                server {{
                    listen 127.0.0.1:{port};
                    {locations.replace("UP", f"127.0.0.1:{upstream}")}
                }}
            }}""")
        with running("nginx -e stderr -p {folder} -c nginx.conf", port, folder=folder):
            yield port

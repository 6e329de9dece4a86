"""Rewrite in Werkzeug: a broken link gets its file at once, with no redirect.

Run:  waitress-serve --listen 127.0.0.1:8000 examples.werkzeug_app:app
Try:  http://127.0.0.1:8000/docs/Annual+Report+2024.txt
"""

from werkzeug.exceptions import NotFound
from werkzeug.middleware.shared_data import SharedDataMiddleware

from examples.common import FILES
from urlnorm_middleware import Policy, URLNormWSGIMiddleware

files = SharedDataMiddleware(NotFound(), {"/docs": str(FILES)})
app = URLNormWSGIMiddleware(files, Policy(action="rewrite"))

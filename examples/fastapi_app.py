"""An `exists` callback in FastAPI: a catch-all route never gives the 404 that starts a repair.

Run:  uvicorn examples.fastapi_app:app --port 8000
Try:  http://127.0.0.1:8000/wiki/New+York
"""

from fastapi import FastAPI

from urlnorm_middleware import Policy, URLNormASGIMiddleware

PAGES = {"/wiki/New York": "A city.", "/wiki/Ctrl+Alt+Del": "Three keys."}


async def exists(path: str) -> bool:
    return path in PAGES


app = FastAPI()
app.add_middleware(URLNormASGIMiddleware, policy=Policy(exists=exists))


@app.get("/wiki/{title}")
async def wiki(title: str):
    return {"title": title, "text": PAGES.get(f"/wiki/{title}", "Write this page!")}

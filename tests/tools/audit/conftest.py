import pytest


@pytest.fixture
def audit(urlnorm, tmp_path):
    """Audit one file's content, or that of each file in a list."""

    def run(content, form="--json", flags=(), **policy):
        files = []
        for number, each in enumerate(content if isinstance(content, list) else [content]):
            files.append(tmp_path / f"input{number or ''}")
            files[-1].write_bytes(each if isinstance(each, bytes) else each.encode())
        return urlnorm("audit", *files, *filter(None, [form]), *flags, policy=policy or None)

    return run

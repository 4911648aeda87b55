import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.support.engines import Engine, tool


class FakeSnow(Engine):
    # It reports ARRAY and OBJECT as VARIANT, so nested columns cannot be read from it.
    json_type = "VARIANT"
    keeps_childless_parents = False  # it ignores FLATTEN's OUTER

    def __init__(self, process):
        self._process = process

    def cast(self, sql, of):
        return f"PARSE_JSON({sql})" if of == "json" else super().cast(sql, of)

    def run(self, sql):
        return [tuple(row) for row in self._ask(sql=sql)]

    def call(self, command, **settings):
        return SimpleNamespace(**self._ask(command=command.__name__, settings=settings))

    def _ask(self, **request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline())
        assert "error" not in reply, reply["error"]
        return reply["answer"]


@contextmanager
def fakesnow_worker():
    # -P keeps this folder's snowflake.py from hiding the connector.
    command = [tool("fakesnow/bin/python"), "-P", Path(__file__).with_name("fakesnow_worker.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield FakeSnow(process)

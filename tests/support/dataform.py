import json
import shutil
import subprocess

from tests.support.engines import tool


def compile_project(folder, definitions=None):
    """With Dataform's own command line, which needs no credentials or network for this."""
    program = tool("dataform/node_modules/.bin/dataform")
    shutil.copytree(program.parents[1] / "@dataform/core", folder / "node_modules/@dataform/core")
    (folder / "package.json").write_text('{"dependencies": {"@dataform/core": "3"}}')
    (folder / "workflow_settings.yaml").write_text("defaultProject: lake\ndefaultDataset: main\ndefaultLocation: US\n")
    (folder / "definitions").mkdir(exist_ok=True)
    for name, text in (definitions or {}).items():
        (folder / "definitions" / name).write_text(text)
    done = subprocess.run([program, "compile", "--json"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return json.loads(done.stdout)

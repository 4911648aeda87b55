import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from lookgen.analysis.lint.rules import RULES
from tests.support.azure import AzureStandIn
from tests.support.bigquery import BigQueryStandIn, run_on_zetasql
from tests.support.duck import Duck, DuckInMemory
from tests.support.forges import FORGES
from tests.support.looker_api import LookerStandIn
from tests.support.mariadb import MariaDb, mariadb_server
from tests.support.postgres import postgres_server
from tests.support.redshift import RedshiftStandIn
from tests.support.snowflake import fakesnow_worker
from tests.support.spark import spark_session
from tests.support.trino import Trino, trino_server
from tests.support.workspace import Workspace

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share an engine which is slow to start go to one worker."""
    for item in items:
        given = item.callspec.params.values() if hasattr(item, "callspec") else ()
        for engine in {"spark", "trino", "zetasql", "mariadb"} & {*item.fixturenames, *map(str, given)}:
            item.add_marker(pytest.mark.xdist_group(engine))


def pytest_collection_finish():
    """Else each of thousands of runs would end by searching all of pytest's own objects for garbage."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def no_outside_settings(tmp_path_factory):
    """No test sees the developer's own git identity, caches or secrets."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("LOOKGEN_", "LOOKERSDK_", "GIT_"))]:
            patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("AZURE_DEVOPS_CACHE_DIR", str(tmp_path_factory.mktemp("azure-cache")))
        patch.setenv("DO_NOT_TRACK", "1")
        patch.setenv("DBT_SEND_ANONYMOUS_USAGE_STATS", "false")
        patch.setenv("NO_PROXY", "127.0.0.1,localhost")
        yield


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")


@pytest.fixture
def project(tmp_path):
    return Workspace(tmp_path / "looker")


@pytest.fixture
def duck(tmp_path):
    return Duck(tmp_path / "lake.duckdb")


@pytest.fixture(scope="session")
def _duck_in_memory():
    return DuckInMemory()


@pytest.fixture
def duck_in_memory(_duck_in_memory):
    _duck_in_memory.reset()
    return _duck_in_memory


@pytest.fixture(scope="session")
def _postgres_server():
    with postgres_server() as server:
        yield server


@pytest.fixture
def postgres(_postgres_server):
    return _postgres_server.new_database()


@pytest.fixture(scope="session")
def _spark(tmp_path_factory):
    with spark_session(tmp_path_factory.mktemp("spark")) as spark:
        yield spark


@pytest.fixture
def spark(_spark):
    _spark.reset()
    return _spark


@pytest.fixture
def azure(tmp_path):
    with AzureStandIn(tmp_path / "azure") as service:
        yield service


@pytest.fixture
def looker(tmp_path, monkeypatch):
    """Its keys are in the environment, and its address is not."""
    with LookerStandIn(tmp_path / "instance") as stand_in:
        monkeypatch.setenv("LOOKERSDK_CLIENT_ID", stand_in.client_id)
        monkeypatch.setenv("LOOKERSDK_CLIENT_SECRET", stand_in.client_secret)
        yield stand_in


@pytest.fixture(params=FORGES)
def service(request, tmp_path):
    with FORGES[request.param](tmp_path / "service") as stand_in:
        yield stand_in


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds for which lookgen would have slept."""
    asked = []
    monkeypatch.setattr("lookgen.network.retries.sleep", asked.append)
    return asked


@pytest.fixture(scope="session")
def _mariadb_port():
    with mariadb_server() as port:
        yield port


@pytest.fixture
def mariadb(_mariadb_port):
    return MariaDb(_mariadb_port)


@pytest.fixture(scope="session")
def _trino_port(tmp_path_factory):
    with trino_server(tmp_path_factory.mktemp("trino")) as port:
        yield port


@pytest.fixture
def trino(_trino_port):
    return Trino(_trino_port)


@pytest.fixture
def snowflake():
    with fakesnow_worker() as worker:
        yield worker


@pytest.fixture
def redshift(postgres, monkeypatch):
    return RedshiftStandIn(postgres, monkeypatch)


@pytest.fixture
def zetasql(monkeypatch):
    return BigQueryStandIn(run_on_zetasql, monkeypatch)


@pytest.fixture
def stock_is_skipped():
    """Leaves out each lint rule that lacks `stock_passes`, for a test of the work that a run saves without those."""
    listed = RULES[:]
    RULES[:] = [rule for rule in listed if rule.stock_passes]
    yield
    RULES[:] = listed

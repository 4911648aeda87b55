"""The real drivers of BigQuery, Redshift, Snowflake and Trino, against servers on loopback."""

import base64
import hashlib
import json
import ssl
from pathlib import Path

import pytest

from lookgen.warehouse.connecting import connect
from lookgen.warehouse.dialect import Address
from lookgen.warehouse.trino import TRINO
from tests.support.bigquery import BigQueryStandIn, run_on_duckdb
from tests.support.loopback import json_server, openssl, python_with_drivers

pytestmark = pytest.mark.engines

# Whatever lookgen passes, the client is anonymous, and no default credentials are looked for.
BIGQUERY_RUNS = """
import sys
from unittest.mock import Mock

import google.auth
from google.auth.credentials import AnonymousCredentials
from google.oauth2.service_account import Credentials

google.auth.default = Mock(side_effect=AssertionError("default credentials were looked for"))
anonymous = AnonymousCredentials()
anonymous.project_id, anonymous.with_scopes = "home", lambda _: anonymous
Credentials.from_service_account_info = lambda info: info["ours"] and anonymous

from google.cloud.bigquery import Client

import lookgen

project, options = sys.argv[1], {"api_endpoint": sys.argv[2]}
arguments = {"credentials_info": {"ours": True}, "client_options": options, "billing_project_id": "payer"}
print(lookgen.generate(project=project, warehouse="bigquery://my-project", connect_args=arguments).summary)
del arguments["billing_project_id"]
url = "bigquery://my-project?billing_project_id=payer"
print(lookgen.verify(project=project, warehouse=url, connect_args=arguments, keys=True, threads=1).summary)
client = Client("payer", anonymous, client_options=options)
print(lookgen.generate(project=project, warehouse="bigquery://my-project", connect_args={"client": client}).outcome)
"""


def test_bigquery_reads_a_dataset_outside_the_us_and_bills_the_project_that_is_named(project, monkeypatch):
    dataset, queries = BigQueryStandIn(run_on_duckdb, monkeypatch), []
    dataset.create("t", {"id": "int", "day": "date", "100%%": "text"}, [(1, "2020-01-01", "a"), (2, None, "b")])
    dataset.demands["t"] = ["day"]
    project.write("more.lkml", 'include: "/base/d/*"\nview: +t { dimension: id { primary_key: yes } }')

    def answer(request):
        path = request.path.partition("?")[0].removeprefix("/bigquery/v2/projects/")
        if path == "my-project/datasets":
            reference = {"projectId": "my-project", "datasetId": "d"}
            return 200, {"datasets": [{"datasetReference": reference, "location": "europe-west2"}]}
        asked = json.loads(request.body)
        queries.append((path, asked.get("location")))
        try:
            rows = dataset.run(asked["query"])
        except Exception as error:
            return 400, {"error": {"message": str(error), "errors": [{"reason": "invalidQuery"}]}}
        types = ["INTEGER" if isinstance(value, int) else "STRING" for value in (rows or [[""]])[0]]
        return 200, {
            "jobComplete": True,
            "schema": {"fields": [{"name": f"c{at}", "type": of} for at, of in enumerate(types)]},
            "rows": [{"f": [{"v": value if value is None else str(value)} for value in row]} for row in rows],
            "totalRows": str(len(rows)),
        }

    with json_server(answer) as port:
        ran = python_with_drivers("-c", BIGQUERY_RUNS, project.root, f"http://127.0.0.1:{port}")
    assert ran.returncode == 0, ran.stderr
    _, verified, again = ran.stdout.splitlines()
    assert " 0 failed, 0 skipped. 1 primary key proved." in verified
    assert (again, set(queries)) == ("unchanged", {("payer/queries", None)})


def test_redshifts_driver_reads_keys_and_verifies(project, redshift, postgres):
    redshift.run('CREATE TABLE t (id int PRIMARY KEY, "50%" text); INSERT INTO t VALUES (1), (2)')
    url = postgres.warehouse.replace("postgresql:", "redshift:") + "?sslmode=disable"
    for command in (["generate"], ["verify", "--keys"]):
        ran = python_with_drivers("-m", "lookgen", *command, "--project", project.root, LOOKGEN_WAREHOUSE=url)
        assert ran.returncode == 0, ran.stderr
    assert " 0 failed, 0 skipped. 1 primary key proved." in ran.stdout


# Each of SIGN_INS is the options of a URL, and environment variables.
SNOWFLAKE_SIGN_INS = """
import json, logging, os, sys
from unittest.mock import patch

from lookgen.errors import LookgenError
from lookgen.warehouse.connecting import connect

logging.basicConfig(level=logging.DEBUG)
arguments = {"host": "127.0.0.1", "port": int(sys.argv[1]), "protocol": "http", "login_timeout": 10}
for options, variables in json.loads(os.environ["SIGN_INS"]):
    try:
        with patch.dict(os.environ, variables), connect(f"snowflake://robot@account/DB?{options}", arguments) as link:
            print(link.query("SELECT 'in'")[0][0])
    except LookgenError as error:
        print(str(error).splitlines()[0])
"""


def test_snowflake_signs_in_with_a_key_from_the_environment_or_a_file_and_never_shows_it():
    openssl("genpkey", "-algorithm", "RSA", "-out", "plain.p8")
    openssl("pkcs8", "-topk8", "-in", "plain.p8", "-passout", "pass:open sesame", "-out", "locked.p8")
    public = openssl("pkey", "-in", "plain.p8", "-pubout", "-outform", "DER")
    plain, locked = Path("plain.p8").read_text(), Path("locked.p8").read_text()
    key, passphrase = "LOOKGEN_PRIVATE_KEY", "LOOKGEN_PRIVATE_KEY_PASSPHRASE"
    line = plain.splitlines()[5]
    cases = [
        ("", {key: plain}, "in"),
        ("", {key: plain.replace("\n", "\\n")}, "in"),
        ("", {key: " ".join(plain.splitlines()[1:-1])}, "in"),
        ("", {key: locked, passphrase: "open sesame"}, "in"),
        ("private_key_file=plain.p8", {key: "another", passphrase: "needless"}, "in"),
        ("private_key_file=locked.p8&authenticator=snowflake_jwt", {passphrase: "open sesame"}, "in"),
        ("", {key: locked}, f"the key in {key} is encrypted, and no passphrase is given."),
        ("", {key: locked, passphrase: "x"}, f"the key in {key} is encrypted, and the passphrase does not open it."),
        ("", {key: plain[:900]}, f"{key} does not hold a private key."),
        (f"private_key_file={line}", {}, "private_key_file cannot be read: No such file or directory."),
    ]
    issuers = []

    def answer(request):
        if "login-request" in request.path:
            claims = json.loads(request.body)["data"]["TOKEN"].split(".")[1]
            issuers.append(json.loads(base64.urlsafe_b64decode(claims + "=="))["iss"])
        column = {"name": "C", "type": "text", "nullable": True, "length": 9, "byteLength": 9}
        session = {"token": "t", "masterToken": "m", "sessionId": 1, "parameters": [], "sessionInfo": {}}
        session |= {"validityInSeconds": 3600, "masterValidityInSeconds": 3600}
        width = 2 if "current_database" in request.body.lower() else 1
        rows = {"rowtype": [column | {"precision": None, "scale": None}] * width, "total": 1, "returned": 1}
        rows |= {"rowset": [["9.1.0" if "version" in request.body.lower() else "in"] * width]}
        rows |= {"queryResultFormat": "json", "queryId": "q", "statementTypeId": 4096}
        return 200, {"success": True, "data": session if "login-request" in request.path else rows}

    with json_server(answer) as port:
        ran = python_with_drivers("-c", SNOWFLAKE_SIGN_INS, port, SIGN_INS=json.dumps([case[:2] for case in cases]))
    assert ran.stdout.splitlines() == [case[2] for case in cases], ran.stderr[-2000:]
    assert issuers == [f"ACCOUNT.ROBOT.SHA256:{base64.b64encode(hashlib.sha256(public).digest()).decode()}"] * 6
    assert not any(secret in ran.stderr for secret in (line, locked.splitlines()[5], "open sesame"))


@pytest.mark.parametrize(
    ("login", "options", "header"),
    [
        ("ana:secret", "", "Basic YW5hOnNlY3JldA=="),
        ("ana", "access_token=t", "Bearer t"),
        ("ana", "http_scheme=https", None),
    ],
)
def test_trino_is_reached_over_https_on_any_port(login, options, header, monkeypatch):
    subject = "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"
    openssl("req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", "key.pem", "-out", "cert.pem", *subject)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")

    def answer(request):
        column = {"name": "c", "type": "unknown", "typeSignature": {"rawType": "unknown", "arguments": []}}
        rows = {"columns": [column], "data": [[request.headers["Authorization"]]]}
        return 200, {"id": "q", "infoUri": "", "stats": {"state": "FINISHED"}, **rows}

    with json_server(answer, tls) as port:
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(Path("cert.pem").resolve()))
        with connect(f"trino://{login}@127.0.0.1:{port}/hive?{options}", None) as connection:
            assert connection.query("SELECT 1")[0][0] == header


def test_trino_stays_on_http_without_credentials_or_where_the_user_says_so():
    for password, options in ((None, {}), ("secret", {"allow_insecure_auth": "true"})):
        assert TRINO.connect_args(Address("ana", password, "host", "hive", options), {}) == {}

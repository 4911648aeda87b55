import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from zlib import crc32

import psycopg

from tests.support.engines import Engine, free_port, missing


class Database(Engine):
    def __init__(self, port, name):
        self.port, self.name = port, name
        self.warehouse = self.url_for("postgres")

    def url_for(self, login):
        return f"postgresql://{login}@127.0.0.1:{self.port}/{self.name}"

    def struct_type(self, members):
        name = f"struct_{crc32(repr(members).encode())}"
        if not self.run(f"SELECT 1 FROM pg_type WHERE typname = '{name}'"):
            self.run(f"CREATE TYPE {name} AS ({self.members(members)})")
        return name

    def run(self, sql):
        with psycopg.connect(self.warehouse, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None


class Server:
    def __init__(self, port):
        self._port, self._numbers = port, count()

    def new_database(self):
        name = f"db{next(self._numbers)}"
        Database(self._port, "postgres").run(f"CREATE DATABASE {name}")
        return Database(self._port, name)


@contextmanager
def postgres_server():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    initdb = next(filter(None, found), None) or missing("PostgreSQL")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory() as data:

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", data, *arguments]
            subprocess.run(command, user=user, cwd=data, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(data, user)
        run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        run("pg_ctl", "-w", "-l", f"{data}/log", "-o", f"{options} -c timezone=UTC", "start")
        try:
            yield Server(port)
        finally:
            run("pg_ctl", "-w", "-m", "immediate", "stop")

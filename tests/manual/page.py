"""A page of the manual, with a scratch machine on which its examples run."""

import contextlib
import http.server
import json
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from blocks import blocks_of, replaced

DEADLINE = 120
SERVERS = json.loads(Path(sys.argv[1]).read_text())
POSTGRES = urllib.parse.urlsplit(os.environ["TRANSLOAD_TEST_POSTGRES_OLD"])
PSQL = Path(os.environ["TRANSLOAD_TEST_PSQL"])

HOST = re.compile(
    r"""(?:\b(?:https?|postgres(?:ql)?|mysql)://(?:[^\s/@"]*@)?
         |(?:Host|HostName|Server|Data\ Source)(?:=|":\s*")(?:tcp:)?)
        ([^\s/;:,"']+)""",
    re.IGNORECASE | re.VERBOSE,
)
SYSTEM_FOLDER = re.compile(r"(?<![\w./-])(?=/(?:etc|run|srv|usr/local|var/lib)/)")

Fixture = Callable[["Page"], None]
FIXTURES: dict[str, list[Fixture]] = {}
Reply = tuple[dict[str, str], Any]


def examples_of(*names: str) -> Callable[[Fixture], Fixture]:
    """Marks the function that runs examples of a page."""

    def register(fixture: Fixture) -> Fixture:
        for name in names:
            FIXTURES.setdefault(name, []).append(fixture)
        return fixture

    return register


def on_loopback(text: str) -> str:
    """No example reaches the host that it names: its fixture must first put in one of ours."""
    for host in HOST.findall(text):
        assert host in ("127.0.0.1", "localhost"), f"{host} is outside, in\n{text}"
    return text


def wait_for(what: str, probe: Callable[[], Any]) -> Any:
    end = time.monotonic() + DEADLINE
    while not (answer := probe()):
        assert time.monotonic() < end, f"gave up waiting for {what}"
        time.sleep(0.02)
    return answer


def get(url: str, headers: dict[str, str] | None = None) -> tuple[int, str]:
    """The status and the body, without following a redirect."""
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPHandler())
    request = urllib.request.Request(on_loopback(url), headers=headers or {})
    with opener.open(request, timeout=DEADLINE) as reply:
        return reply.status, reply.read().decode()


def machine(activity: str, parameters: Any, **more: Any) -> dict[str, Any]:
    """A machine of one task, `Load`."""
    task = {"Type": "Task", "Resource": f"Production-{activity}", "End": True}
    return {
        "StartAt": "Load",
        "States": {"Load": task | {"Parameters": parameters} | more},
    }


class Database:
    """A database on the tests' PostgreSQL."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.url = POSTGRES._replace(path=name).geturl()
        self.keywords = (
            f"Host=127.0.0.1;Port={POSTGRES.port};Database={name};"
            f"Username={POSTGRES.username};Password={POSTGRES.password}"
        )
        self.psql = [str(PSQL), "-XqAt", "--set=ON_ERROR_STOP=1", self.url]

    def sql(self, script: str) -> str:
        ended = subprocess.run(
            self.psql,
            input=f"SET DateStyle = ISO; {script}",
            env=os.environ | {"PGCLIENTENCODING": "UTF8"},
            capture_output=True,
            text=True,
            timeout=DEADLINE,
            check=False,
        )
        assert ended.returncode == 0, ended.stderr
        return ended.stdout.strip()


class Page(contextlib.ExitStack):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.blocks = blocks_of(name)
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.states_at, self.workers_at = self.address(), self.address()
        self.stores: list[dict[str, Any]] = []
        self.program("transload", f'exec {SERVERS["binary"]} "$@"')
        self.variables = {
            "PATH": f"{self.folder}/bin:{PSQL.parent}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": f"http://{self.states_at}",
            "DFAKTO_STATES_HTTP__Listen": self.states_at,
            "DFAKTO_WORKERS_HTTP__Listen": self.workers_at,
            "DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl": f"http://{self.states_at}",
            "DFAKTO_WORKERS_STEPFUNCTIONS__RegisterRetryDelay": "0.1",
        }

    def written(self, words: str) -> str:
        """The one block that has these words. From now on it counts as tested."""
        found = [block for block in self.blocks if words in block.text]
        assert len(found) == 1, f"{len(found)} blocks have {words!r}, and not one"
        found[0].is_taken = True
        return found[0].text

    def block(self, words: str, changes: dict[str, Any] | None = None) -> str:
        """The same, with the changes, and with this machine's ports and system folders."""
        text = SYSTEM_FOLDER.sub(str(self.folder), self.written(words))
        text = re.sub(r"\b(127\.0\.0\.1|0\.0\.0\.0):5500\b", self.states_at, text)
        text = re.sub(r"\b(127\.0\.0\.1|0\.0\.0\.0):5501\b", self.workers_at, text)
        return replaced(text, changes or {})

    def json(self, words: str, changes: dict[str, Any] | None = None) -> Any:
        """A block of JSON, which may be only some members of an object."""
        text = self.block(words, changes)
        return json.loads("{" + text + "}" if text.startswith('"') else text)

    def address(self) -> str:
        return f"127.0.0.1:{SERVERS['ports'].pop()}"

    def write(self, relative: str, content: Any) -> Path:
        path = self.folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = on_loopback(json.dumps(content))
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, relative: str) -> str:
        return (self.folder / relative).read_text()

    def program(self, name: str, script: str) -> None:
        """Puts a script first on the PATH."""
        self.write(f"bin/{name}", f"#!/bin/bash\n{script}\n").chmod(0o755)

    def add_stores(self, *stores: dict[str, Any]) -> None:
        for store in stores:
            keys = {key.lower(): value for key, value in store["Config"].items()}
            assert store["Type"] != "s3" or keys.get("serviceurl"), "it would reach AWS"
        self.stores += stores
        self.write("stores.json", {"Stores": {"Stores": self.stores}})

    def store(self, name: str, kind: str, config: dict[str, Any]) -> None:
        self.add_stores({"Name": name, "Type": kind, "Config": config})

    def database(self, store: str | None, script: str = "") -> Database:
        """A new database, which is a store if it has a name."""
        admin, new = Database("postgres"), Database(f"test_{secrets.token_hex(8)}")
        admin.sql(f"CREATE DATABASE {new.name}")
        self.callback(admin.sql, f"DROP DATABASE {new.name} WITH (FORCE)")
        new.sql(script)
        if store:
            self.store(store, "postgresql", {"ConnectionString": new.url})
        return new

    def files(self, store: str, files: dict[str, Any] | None = None) -> None:
        """A `file` store in the folder of its name."""
        (self.folder / store).mkdir()
        for name, content in (files or {}).items():
            self.write(f"{store}/{name}", content)
        self.store(store, "file", {"BasePath": store})

    def bucket(self, store: str) -> None:
        self.store(store, "s3", SERVERS["s3"] | {"prefix": self.folder.name})

    def sftp(self, store: str, files: dict[str, bytes]) -> None:
        base = Path(SERVERS["sftp"]["basePath"], self.folder.name)
        for name, content in files.items():
            (base / name).parent.mkdir(parents=True, exist_ok=True)
            (base / name).write_bytes(content)
        self.store(store, "sftp", SERVERS["sftp"] | {"basePath": str(base)})

    def web_server(self, answer: Callable[[Any, bytes], Reply]) -> str:
        """Answers each request and its body with headers and JSON. Gives its address."""

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                length = int(self.headers.get("Content-Length", 0))
                headers, value = answer(self, self.rfile.read(length))
                body = json.dumps(value).encode()
                self.send_response(200)
                headers |= {"Content-Type": "application/json"}
                for header in (headers | {"Content-Length": str(len(body))}).items():
                    self.send_header(*header)
                with contextlib.suppress(ConnectionError):
                    self.end_headers()
                    self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_: Any) -> None:
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        self.callback(server.server_close)
        self.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    def start(self, script: str, **streams: Any) -> subprocess.Popen[str]:
        """Starts a shell. It and all that it starts end with the page."""
        shell = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", on_loopback(script)],
            cwd=self.folder,
            env=self.variables,
            text=True,
            start_new_session=True,
            **({"stdin": subprocess.DEVNULL} | streams),
        )
        self.callback(self.stop, shell)
        return shell

    @staticmethod
    def stop(shell: subprocess.Popen[str]) -> None:
        if shell.poll() is None:
            os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()

    def shell(self, script: str, status: int = 0) -> str:
        """Runs a script. Gives its stdout, and its stderr too if it is meant to fail."""
        shell = self.start(script, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, errors = shell.communicate(timeout=DEADLINE)
        assert shell.returncode == status, (
            f"{script}\n{shell.returncode}: {out}{errors}"
        )
        for sign in ("unknown setting", "not used;", "unknown input key"):
            assert sign not in errors, errors
        return out + errors if status else out

    def daemon(self, script: str, address: str) -> subprocess.Popen[str]:
        """Starts a script that goes on serving. Its log is named after its address."""
        with open(self.folder / f"{address}.log", "w") as log:
            shell = self.start(script, stdout=log, stderr=log)
        host, port = address.split(":")

        def listens() -> bool:
            assert shell.poll() is None, f"{script}\nhas ended: {self.log(address)}"
            with socket.socket() as probe:
                return probe.connect_ex((host, int(port))) == 0

        wait_for(script, listens)
        assert "unknown setting" not in self.log(address), self.log(address)
        return shell

    def log(self, address: str) -> str:
        return self.read(f"{address}.log")

    def states(self, script: str = "transload states") -> subprocess.Popen[str]:
        return self.daemon(script, self.states_at)

    def workers(self, script: str = "transload workers") -> subprocess.Popen[str]:
        return self.daemon(script, self.workers_at)

    def call(self, activity: str, given: Any, status: int = 0) -> Any:
        """The activity's output, or what it printed if it is meant to fail."""
        self.write("input.json", given)
        printed = self.shell(f"transload call {activity} input.json", status)
        return printed if status else json.loads(printed)

    def run(self, definition: Any, given: Any) -> Any:
        self.write("machine.json", definition)
        self.write("input.json", given)
        return json.loads(
            self.shell('transload run machine.json --input "$(<input.json)"')
        )

    def query(self, store: str, sql: str) -> Any:
        given = {"ConnectionName": store, "Query": sql, "Type": "Reader"}
        return self.call("SQLQuery", given)["result"]

    def listing(self, pattern: str) -> list[str]:
        files = self.call("FileList", {"FileToken": pattern})["files"]
        return [file["fileToken"] for file in files]

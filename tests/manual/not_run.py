"""The blocks that cannot run in a test, each with its reason and the strongest check that can."""

import json
import re
import shlex
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from blocks import CHECKOUT, equal, read, replaced
from page import DEADLINE, SERVERS, Page, examples_of, get

Check = Callable[[Page, str], None]


def calls_of(page: Page, script: str) -> list[list[str]]:
    """The programs that a script starts, with their arguments. None is found, so none runs."""
    note = 'command_not_found_handle() { echo "${@@Q}" >>calls; }; PATH=/nowhere\n'
    assert not re.search(r"(^|[(;&|]\s*)[\w.]*/", script, re.MULTILINE), (
        "it names a path"
    )
    page.write("calls", "")
    subprocess.run(
        ["bash", "-ec", note + script], cwd=page.folder, timeout=DEADLINE, check=True
    )
    return [shlex.split(line) for line in page.read("calls").splitlines()]


def after(option: str, words: list[str]) -> list[str]:
    return [words[at + 1] for at, word in enumerate(words) if word == option]


def takes_arguments(page: Page, program: str, arguments: list[str]) -> None:
    """The parser refuses a wrong argument before it comes to `--help`."""
    page.shell(shlex.join([program, *arguments, "--help"]))


def cargo(page: Page, words: str) -> None:
    """Tasks take their arguments, and features, variables and tests exist."""
    script = page.written(words).replace(". /tmp/servers.sh", "")
    tests = "".join(path.read_text() for path in CHECKOUT.glob("tests/**/*.rs"))
    for variable in re.findall(r"TRANSLOAD_TEST_\w+", script):
        assert variable in tests, f"no test reads {variable}"
    calls = [call[1:] for call in calls_of(page, script) if call[0] == "cargo"]
    assert calls
    manifest = read("crates/transload/Cargo.toml")
    for call in calls:
        assert all(f"\n{name} = [" in manifest for name in after("--features", call))
        assert all(f'name = "{name}"' in manifest for name in after("--test", call))
        if "test" in call[:2]:
            filters = call[call.index("test") + 1 :][-1:]
            if SERVERS["odbc"] or "odbc" not in script:
                listed = page.shell(shlex.join([SERVERS["tests"], "--list", *filters]))
                assert ": test" in listed, f"no test has {filters} in its name"
        elif call[0] == "xtask":
            assert call[1] not in ("cargo", "python"), (
                "it would run, in spite of --help"
            )
            takes_arguments(
                page, str(Path(SERVERS["binary"]).with_name("xtask")), call[1:]
            )


def docker(page: Page, words: str) -> None:
    """Files, services, ports, secrets and machines exist, and `transload` takes its arguments."""
    services = yaml.safe_load(read("docker-compose.yml"))["services"]
    page.write("machine.json", "")
    calls = [
        call for call in calls_of(page, page.written(words)) if call[0] == "docker"
    ]
    assert calls
    for call in calls:
        assert all((CHECKOUT / file).is_file() for file in after("--file", call)), call
        assert all(tag in services["workers"]["image"] for tag in after("--tag", call))
        assert all(scale.split("=")[0] in services for scale in after("--scale", call))
        verb = next((word for word in call if word in ("exec", "run", "port")), None)
        if not verb:
            continue
        rest = call[call.index(verb) + 1 :]
        while rest[0].startswith("-"):
            rest.pop(0)
        service, command = services[rest[0]], rest[1:]
        match ["transload", *command] if verb == "run" else command:
            case ["transload", *arguments]:
                takes_arguments(page, "transload", arguments)
                for name in after("start", arguments):
                    assert (CHECKOUT / f"config/machines/{name}.json").is_file(), call
            case ["cat", path]:
                assert Path(path).name in read("deploy/generate-secrets.sh"), call
            case ["psql", *_, name, "-c", query]:
                equal(name, service["environment"]["POSTGRES_DB"])
                page.database(None, read(f"config/sample/{name}.sql")).sql(query)
            case _:
                assert service["ports"][0].endswith(f":{command[0]}"), call


def kubectl(page: Page, words: str) -> None:
    """The manifests use each Secret and each of its keys."""
    define = next(
        line for line in page.written("secret()").splitlines() if "()" in line
    )
    base = CHECKOUT / "deploy/kubernetes/base"
    manifests = "".join(path.read_text() for path in base.iterdir() if path.is_file())
    known = manifests + re.sub(
        r"\| `(\w+)` \|", r"DFAKTO_STATES_\1", read("docs/settings-reference.md")
    )
    calls = calls_of(page, f"{define}\n{page.written(words)}")
    for call in [call for call in calls if call[0] == "kubectl"]:
        keys = [word.split("=")[1] for word in call if word.startswith("--from-file=")]
        names = (
            after("generic", call)
            + after("namespace", call)
            + after("--namespace", call)
        )
        assert all(name in known for name in names + keys), call
        for folder in after("--kustomize", call):
            assert (CHECKOUT / folder / "kustomization.yaml").is_file()


def service_of(page: Page, text: str, values: dict[str, Any]) -> dict[str, Any]:
    """The one service of a piece of a Compose file. Its variables are set from now on."""
    (service,) = yaml.safe_load(replaced(text, values)).values()
    page.variables |= service["environment"]
    return service


def compose_password(page: Page, words: str) -> None:
    """The variable gives the first store its password."""
    login, password = page.database(None).keywords.split(";Password=")
    page.store("erp", "postgresql", {"ConnectionString": login})
    values = {"services:\n": "", "${ERP_PASSWORD:?set it in .env}": password}
    service_of(page, page.block(words), values)
    page.shell("transload stores")


def compose_changes(page: Page, _words: str) -> None:
    """With the variables, command and health check of the changed services, a machine runs."""

    def changed(words: str, more: dict[str, str]) -> dict[str, Any]:
        lines = page.block(words).splitlines()
        text = "\n".join(line[1:] for line in lines if line[0] != "-")
        return service_of(
            page, text, {"${STATES_KEY}": "ours", "${STATES_SECRET}": "secret"} | more
        )

    task = {"Type": "Task", "Resource": "Development-FileList", "End": True}
    task["Parameters"] = {"FileToken": "file://source-code/"}
    page.write(
        "etc/transload/machines/list.json", {"StartAt": "A", "States": {"A": task}}
    )
    page.write("srv/source-code/a.sql", "")
    del page.variables["DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl"]
    states = changed("RedisOptions", {})
    changed("stop_grace_period", {"states:5500": page.states_at})
    page.states(shlex.join(["transload", *states["command"]]))
    page.workers()
    page.shell(shlex.join(states["healthcheck"]["test"][1:]))
    equal(json.loads(page.shell("transload start list --wait"))["count"], 1)


def dockerfile(page: Page, words: str) -> None:
    """It starts from the Compose file's image, and ends as that image's user."""
    first, *_, last = page.written(words).splitlines()
    assert first.removeprefix("FROM ") in read("docker-compose.yml")
    assert last in read("deploy/Dockerfile").splitlines()


def scrapes(page: Page, words: str) -> None:
    """Each target gives metrics for the token in the file."""
    (job,) = yaml.safe_load(page.block(words))["scrape_configs"]
    token, file = "a-token-of-this-test", job["authorization"]["credentials_file"]
    page.write(file, token)
    page.states(f"DFAKTO_STATES_METRICS__Token_FILE={file} transload states")
    page.workers()
    for target in job["static_configs"][0]["targets"]:
        status, body = get(
            f"http://{target}/metrics", {"Authorization": f"Bearer {token}"}
        )
        equal((status, body.splitlines()[-1]), (200, "# EOF"))


def connects(host: str, separator: str) -> Check:
    """The store loads, and its check calls the port that stands for the host."""

    def check(page: Page, words: str) -> None:
        listener = page.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(DEADLINE)
        ours = f"127.0.0.1{separator}{listener.getsockname()[1]}"
        page.add_stores(page.json(words, {host: ours, "…": "secret"}))
        page.start(
            "transload stores", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        with listener.accept()[0] as connection:
            assert connection.recv(1), "the store sent nothing"

    return check


def stands_in(file: str, changes: dict[str, str] | None = None) -> Check:
    """The file has the same text, but for its spaces."""

    def check(page: Page, words: str) -> None:
        text = " ".join(replaced(page.written(words), changes or {}).split())
        assert text in " ".join(read(file).split()), f"{file} lacks\n{text}"

    return check


def names_crates(page: Page, words: str) -> None:
    """Each name is that of a crate. tests/crates.rs holds them to the table below it."""
    for name in re.findall(r"[a-z*-]+", re.sub(r"\(.*\)", "", page.written(words))):
        assert list(CHECKOUT.glob(f"crates/{name}")), f"there is no crate {name}"


CONTAINERS = "It needs a Docker engine; tests/containers runs the Compose files on one"
BUILDS = "It builds the project, or runs these very tests"
NO_SERVER = "No such server runs here"
COMPILED = "Rust cannot be run from its text; a test in that file runs the same"
SQL = "crates/store-sql/src"

# The page, words of the block, why it does not run, and what is checked.
NOT_RUN: list[tuple[str, str, str, Check]] = [
    ("README.md", "cargo xtask", BUILDS, cargo),
    ("README.md", "docker compose", CONTAINERS, docker),
    ("docs/architecture.md", "─┬─", "It is a diagram", names_crates),
    ("docs/deploy.md", "cargo xtask", BUILDS, cargo),
    ("docs/deploy.md", "create namespace", "No cluster runs here", kubectl),
    ("docs/deploy.md", "transload-login", "No cluster runs here", kubectl),
    ("docs/development.md", "servers.sh", BUILDS, cargo),
    ("docs/development.md", "xtask bench", BUILDS, cargo),
    ("docs/development.md", "Pair::create", COMPILED, stands_in("tests/manual/mod.rs")),
    ("docs/docker.md", "psql", CONTAINERS, docker),
    ("docs/docker.md", "curl", CONTAINERS, docker),
    ("docs/docker.md", "login-password", CONTAINERS, docker),
    ("docs/docker.md", "--scale", CONTAINERS, docker),
    ("docs/docker.md", "two-orchestrators", CONTAINERS, docker),
    ("docs/docker.md", "docker build", CONTAINERS, docker),
    ("docs/docker.md", "ERP_PASSWORD", CONTAINERS, compose_password),
    ("docs/docker.md", "base-images", CONTAINERS, stands_in("tests/containers/run", {" && ": " "})),
    ("docs/extending.md", "LineCount", COMPILED, stands_in("crates/activities/src/line_count.rs")),
    ("docs/from-bevault.md", "docker compose", CONTAINERS, docker),
    ("docs/from-bevault.md", "image:", CONTAINERS, compose_changes),
    ("docs/metrics.md", "scrape_configs", NO_SERVER, scrapes),
    ("docs/odbc.md", "cargo build", BUILDS, cargo),
    ("docs/odbc.md", "FROM transload", "It installs packages into an image", dockerfile),
    ("docs/odbc.md", "ALTER ACCOUNT", NO_SERVER, stands_in(f"{SQL}/odbc/flavour/snowflake.rs")),
    ("docs/odbc.md", "cargo xtask", NO_SERVER, cargo),
    ("docs/oracle.md", '"oracle"', NO_SERVER, connects("db:1521", ":")),
    ("docs/oracle.md", "CREATE TABLE", NO_SERVER, stands_in(f"{SQL}/oracle/claims.rs", {'"_transload_claims"': "{table}"})),
    ("docs/oracle.md", "cargo xtask", NO_SERVER, cargo),
    ("docs/sqlserver.md", '"sqlserver"', NO_SERVER, connects("erp.example.com,1433", ",")),
    ("docs/sqlserver.md", "cargo xtask", NO_SERVER, cargo),
]  # fmt: skip

for name, words, _reason, check in NOT_RUN:
    examples_of(name)(lambda page, words=words, check=check: check(page, words))

"""The examples of commands, daemons and what they print."""

import json
import shutil
import sys
import threading
from fnmatch import fnmatch
from typing import Any

import botocore.session
from blocks import CHECKOUT, equal, like_json, like_text
from page import POSTGRES, Database, Page, Reply, examples_of, get, machine, wait_for

ORDERS = "CREATE TABLE orders AS SELECT generate_series(1, 3) AS id"
LOAD = {
    "Source": {"ConnectionName": "erp", "TableName": "orders"},
    "Destination": {"ConnectionName": "erp", "TableName": "copy", "CreateTable": True},
}
NOTHING = {"StartAt": "A", "States": {"A": {"Type": "Succeed"}}}


def ready_to_load(page: Page, name: str, **more: Any) -> Database:
    """A database, and a machine of this name that copies three rows within it."""
    page.write(f"machines/{name}.json", machine("SQLBulkInsert", LOAD, **more))
    return page.database("erp", ORDERS)


def both_daemons(page: Page) -> None:
    page.states("transload states --machines machines")
    page.workers()


@examples_of("README.md")
def first_copy(page: Page) -> None:
    erp, dwh = page.database(None, ORDERS), page.database(None)
    changes = {
        "postgres://reader:secret@erp/erp": erp.url,
        "postgres://loader:secret@dwh/dwh": dwh.url,
    }
    # The binary is built already.
    page.program(
        "cargo", f'test "$1" = install -a -f "{CHECKOUT}/${{*: -1}}/src/main.rs"'
    )
    script = page.block("cargo install", changes)
    page.shell(script + script[script.index("transload call") :])
    equal(dwh.sql("SELECT sum(id) FROM orders"), "6")


@examples_of("README.md")
def first_machine(page: Page) -> None:
    erp, dwh = page.database("erp", ORDERS), page.database("dwh")
    page.shell(page.block("mkdir machines"))
    run, states, workers = page.block("transload run").splitlines()
    page.shell(run)
    erp.sql("INSERT INTO orders VALUES (4)")
    page.states(states)
    page.workers(workers)
    page.shell("transload start orders --wait")
    equal(dwh.sql("SELECT count(*) FROM orders"), "4")


@examples_of("docs/commands.md")
def commands(page: Page) -> None:
    erp = ready_to_load(page, "extract-packages")
    page.write("extract.json", page.read("machines/extract-packages.json"))
    page.write("load.json", LOAD)
    page.shell(page.block("transload run"))
    equal(json.loads(page.read("output.json"))["rows"], 3)
    equal(erp.sql("SELECT count(*) FROM copy"), "6")

    both_daemons(page)
    arn, output = page.shell(page.block("transload start")).split("\n", 1)
    like_text(arn, "arn:aws:states:…:execution:extract-packages:")
    equal(json.loads(output)["rows"], 3)

    page.write(
        "night.json",
        """{"StartAt": "Load", "States": {"Load": {
            "Type": "Task",
            "Resource": "SQLBulkInsert",
            "Next": "Reprot",
            "Retry": [{"ErrorEquals": ["States.ALL"],
                       "maxAttempts": 1}]}}}""",
    )
    command, shown = page.block("transload validate").removeprefix("$ ").split("\n", 1)
    equal(page.shell(command, status=1), shown)


@examples_of("docs/schedules.md")
def schedules(page: Page) -> None:
    page.write("machines/extract.json", NOTHING)
    page.write("machines/extract.schedules.json", page.block('"Cron"'))
    states, listing = page.block("--machines").splitlines()
    page.states(states)
    like_text(page.shell(listing), "extract…nightly…MON-FRI…Europe/Brussels")


@examples_of("docs/api.md")
def aws_cli(page: Page) -> None:
    page.write("night.json", NOTHING)
    page.states()
    page.program("aws", f'exec {sys.executable} -m awscli "$@"')
    keys = json.loads(page.read(".local/share/transload/keys.json"))
    pair = {"ID=…": f"ID={keys['accessKey']}", "KEY=…": f"KEY={keys['secretKey']}"}
    assert ":execution:night:" in page.shell(page.block("aws stepfunctions", pair))


@examples_of("docs/aws.md")
def on_aws(page: Page) -> None:
    """A stand-in for AWS hands out one task, and notes who calls what."""
    calls, regions, activities = set(), set(), set()
    account = "arn:aws:states:eu-west-3:123456789012"
    ended = threading.Event()
    page.callback(ended.set)

    def answer(request: Any, body: bytes) -> Reply:
        operation, given = (
            request.headers["X-Amz-Target"].split(".")[1],
            json.loads(body),
        )
        calls.add(operation)
        regions.add(request.headers["Authorization"].split("/")[2])
        if operation == "CreateActivity":
            arn = f"{account}:activity:{given['name']}"
            return {}, {"activityArn": arn, "creationDate": 0}
        if operation == "GetActivityTask":
            arn = given["activityArn"]
            is_first = arn not in activities
            activities.add(arn)
            if is_first and arn.endswith(("SQLBulkInsert", "GZip")):
                return {}, {"taskToken": arn, "input": json.dumps(LOAD)}
            ended.wait()
        return {}, {}

    page.database("erp", ORDERS)
    page.variables |= {"AWS_ACCESS_KEY_ID": "ours", "AWS_SECRET_ACCESS_KEY": "ours"}
    # As it is written, it loads. Only then is it pointed at the stand-in.
    page.shell(page.block("ServiceUrl=", {"transload workers": "transload stores"}))
    stand_in = f"ServiceUrl={page.web_server(answer)} "
    page.variables["DFAKTO_WORKERS_STEPFUNCTIONS__UseAwsCredentials"] = "true"
    page.workers(page.block("ServiceUrl=", {"ServiceUrl= ": stand_in}))
    wait_for("both reports", lambda: {"SendTaskSuccess", "SendTaskFailure"} <= calls)
    equal(regions, {"eu-west-3"})

    statements = page.json('"Statement"')["Statement"]
    allowed = {action for statement in statements for action in statement["Action"]}
    known = (
        botocore.session.get_session()
        .get_service_model("stepfunctions")
        .operation_names
    )
    equal(allowed, {f"states:{call}" for call in calls.copy() if call in known})
    assert all(fnmatch(arn, statements[0]["Resource"]) for arn in activities.copy())


@examples_of("docs/central-stores.md")
def central_stores(page: Page) -> None:
    url = {"ConnectionString": page.database("erp").url}
    central = [
        {"Name": name, "Type": "postgresql", "Config": url} for name in ("erp", "crm")
    ]
    page.write("central.json", {"Stores": {"Stores": central}})
    page.write("none.json", {})
    page.states()
    page.workers("transload workers --stores none.json")
    other = page.address()
    page.daemon(
        f"""DFAKTO_WORKERS_HTTP__Listen={other} \\
            DFAKTO_WORKERS_STEPFUNCTIONS__EnvironmentName=Test transload workers""",
        other,
    )
    push, remove, check = page.block("stores push").splitlines()
    page.shell(push)

    def reports() -> str:
        table = page.shell("transload stores central")
        return table if table.count(" ok") == 4 else ""

    table = wait_for("the reports of both workers", reports)
    for shown in page.block("ENVIRONMENT").splitlines():
        like_text(table, shown)
    page.shell(remove)
    assert "crm" not in page.shell(check)


@examples_of("docs/orchestrator.md")
def shared_database(page: Page) -> None:
    database = page.database(None)
    changes = {
        "Host=db;Database=transload;Username=states;Password=…": database.keywords,
        "…": "a-secret-of-this-test",
    }
    page.states(page.block("STATECORE__Database", changes))
    equal(get(f"http://{page.states_at}/health")[0], 200)
    tables = "SELECT count(*) > 0 FROM pg_tables WHERE schemaname = 'transload_states'"
    equal(database.sql(tables), "t")


@examples_of("docs/operations.md")
def backups(page: Page) -> None:
    database = page.database(None)
    page.write("machines/kept.json", NOTHING)
    page.variables |= {
        "DFAKTO_STATES_STATECORE__Machines": "machines",
        "PGHOST": "127.0.0.1",
        "PGPORT": str(POSTGRES.port),
        "PGUSER": POSTGRES.username,
        "PGPASSWORD": POSTGRES.password,
    }
    for_sqlite, for_postgres = page.block(
        "pg_dump", {"states.dump transload": f"states.dump {database.name}"}
    ).splitlines()

    def backs_up(command: str) -> None:
        states = page.states()
        page.shell(command)
        page.stop(states)

    def restores(place: str) -> None:
        states = page.states(
            f"""DFAKTO_STATES_STATECORE__Database='{place}' \\
                DFAKTO_STATES_STATECORE__Machines= transload states"""
        )
        page.shell("transload start kept --wait")
        page.stop(states)

    if shutil.which("sqlite3"):
        backs_up(for_sqlite)
        restores("states-backup.db")
    else:
        print("skipped: the example of a backup of SQLite needs sqlite3")

    page.variables |= {
        "DFAKTO_STATES_STATECORE__Database": database.url,
        "DFAKTO_STATES_STATECORE__AwsAccessKey": "ours",
        "DFAKTO_STATES_STATECORE__AwsSecretKey": "a-secret-of-this-test",
        "DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationKey": "ours",
        "DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationSecret": "a-secret-of-this-test",
    }
    backs_up(for_postgres)
    other = page.database(None)
    page.shell(f"pg_restore --dbname {other.name} states.dump")
    restores(other.url)


@examples_of("docs/workers.md")
def workers(page: Page) -> None:
    ready_to_load(page, "copy", **page.json("HeartbeatSeconds"))
    equal(json.loads(page.shell("transload run machines/copy.json"))["rows"], 3)

    page.stores.clear()
    page.store("erp", "file", {"BasePath": "missing"})
    page.files("staging")
    both_daemons(page)
    shown = page.json('"entries"')
    health = f"http://{page.workers_at}/health"
    wait_for(f"{shown} at /health", lambda: json.loads(get(health)[1]) == shown)


@examples_of("docs/observing.md")
def logs(page: Page) -> None:
    ready_to_load(page, "copy")
    page.variables["TRANSLOAD_LOG_FORMAT"] = "json"
    both_daemons(page)
    page.shell("transload start copy --name nightly --wait")
    shown = page.json('"timestamp"')

    def line() -> str | None:
        lines = page.log(page.workers_at).split("\n")[:-1]
        return next((line for line in lines if shown["message"] in line), None)

    like_json(json.loads(wait_for("the task's line", line)), shown)


@examples_of("docs/deploy.md")
def under_systemd(page: Page) -> None:
    """All but `systemctl` runs, under a scratch root. tests/deploy starts the daemons as the units say."""
    for folder in ("config", "deploy"):
        shutil.copytree(CHECKOUT / folder, page.folder / folder)
    page.shell("mkdir -p usr/local/bin etc/systemd/system; cp bin/transload .")
    page.program(
        "systemctl",
        'for unit in "${@:3}"; do test -f "etc/systemd/system/$unit.service" || exit; done',
    )
    page.shell(page.block("systemctl"))
    keys = "etc/transload/keys"
    page.states(
        f"""DFAKTO_STATES_STATECORE__AwsAccessKey_FILE={keys}/access-key \\
            DFAKTO_STATES_STATECORE__AwsSecretKey_FILE={keys}/secret-key \\
            usr/local/bin/transload states --machines etc/transload/machines"""
    )
    assert "extract-packages" in page.shell(page.block("transload schedules"))

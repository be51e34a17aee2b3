"""The examples of activities: their inputs, scripts and outputs."""

import gzip
import io
import json
import os
import pty
import re
import shutil
import subprocess
from http.client import HTTPConnection
from typing import Any

import openpyxl
from blocks import equal, like_json, like_text, read
from page import SERVERS, Database, Page, Reply, examples_of

PARTNERS = """CREATE TABLE res_partner (id int, write_date timestamp);
    INSERT INTO res_partner VALUES (1, '2023-06-01'), (2, '2024-06-01')"""
SHOP = """CREATE TABLE emp (id int PRIMARY KEY);
    CREATE TABLE customer (id int PRIMARY KEY, email text, rep_id int REFERENCES emp);
    CREATE TABLE orders (id int PRIMARY KEY, customer_id int REFERENCES customer);
    CREATE TABLE line (order_id int REFERENCES orders);
    INSERT INTO emp VALUES (1), (2);
    INSERT INTO customer VALUES (1, 'ann@shop.test', 1), (2, 'bob@shop.test', 2);
    INSERT INTO orders VALUES (1, 1), (2, 1), (3, 2);"""
ORDER_TABLES = """CREATE TABLE orders (id text, company text, total numeric);
    CREATE TABLE orderlines (orderid text, product varchar(10), qty int, quantity int)"""


def workbook() -> bytes:
    book, content = openpyxl.Workbook(), io.BytesIO()
    sheet = book.create_sheet("March")
    sheet.append(["Order ID", "Amount"])
    sheet.append([7, 1.5])
    book.save(content)
    return content.getvalue()


def document_task(source: Any, script: str) -> dict[str, Any]:
    return {
        "Name": "Orders",
        "ConnectionStringName": "warehouse",
        "SqlTables": [
            {"TableName": "Orders", "DocumentIdColumn": "Id"},
            {"TableName": "OrderLines", "DocumentIdColumn": "OrderId"},
        ],
        "Transforms": [{"Name": "Orders", "Collections": ["Orders"], "Script": script}],
        "Source": source,
    }


def first_customer(archive: Any, store: str = "erp") -> dict[str, Any]:
    branch = {"TableName": "customer", "Filter": "id = 1"}
    return {"ConnectionName": store, "Branches": [branch], "Archive": archive}


def inject(page: Page, archive: Any, store: str) -> Database:
    target = page.database(store)
    page.call("SubsetInject", {"Archive": archive, "ConnectionName": store})
    return target


@examples_of("docs/bulk-insert.md")
def bulk_insert(page: Page) -> None:
    page.database("system-odoo", PARTNERS)
    staging = page.database(
        "bevault-staging",
        f"CREATE TABLE orders (id int, qty int); CREATE SCHEMA stg; SET search_path = stg; {PARTNERS}",
    )
    page.call("SQLBulkInsert", page.json("TruncateFirst"))
    equal(staging.sql("SELECT id FROM stg.res_partner"), "2")

    page.files("logs")
    query = {"Query": "SELECT 17 AS id, 1.5 AS qty"}
    to = {"ConnectionName": "bevault-staging", "TableName": "orders"}
    load = {
        "Source": {"ConnectionName": "system-odoo", "Query": query},
        "Destination": to | {"Rejects": {"FileToken": "file://logs/orders.jsonl"}},
    }
    page.call("SQLBulkInsert", load)
    like_text(page.read("logs/orders.jsonl"), page.block('"reason"'))


@examples_of("docs/incremental.md")
def incremental(page: Page) -> None:
    source = page.database("system-odoo", PARTNERS)
    staging, load = page.database("bevault-staging"), page.json("MergeKeys")
    equal(page.call("SQLBulkInsert", load)["inserted"], 2)
    source.sql("INSERT INTO res_partner VALUES (3, '2024-07-01')")
    equal(page.call("SQLBulkInsert", load)["inserted"], 1)
    equal(staging.sql("SELECT sum(id) FROM stg.partners"), "6")


@examples_of("docs/files.md")
def csv(page: Page) -> None:
    page.files("inbox", {"orders-1.csv": "day;total\n02/03/2026;1,5\n"})
    staging = page.database("staging", "CREATE TABLE orders (day date, total numeric)")
    page.call("SQLBulkInsert", page.json("CultureName"))
    equal(staging.sql("TABLE orders"), "2026-03-02|1.5")


@examples_of("docs/json.md")
def json_files(page: Page) -> None:
    files = {
        "events-1.jsonl.gz": gzip.compress(b'{"id": 1}\n'),
        "orders/1.json": {"result": {"items": [{"id": 2}]}, "next": None},
    }
    page.files("inbox", files)
    staging = page.database(
        "staging",
        """CREATE TABLE events (id int); CREATE SCHEMA stg;
           CREATE TABLE stg.people (person_id int, name text, raw jsonb)""",
    )
    load = page.json("events-")
    page.call("SQLBulkInsert", load)
    equal(staging.sql("TABLE events"), "1")
    page.call("SQLBulkInsert", load | page.json("JsonPath"))
    equal(staging.sql("TABLE events"), "2")
    page.call("sqlInsertFromJson", page.json("JsonColumn"))
    equal(staging.sql("TABLE stg.people"), '1|Ada|{"id": 1, "firstname": "Ada"}')


@examples_of("docs/parquet-and-excel.md")
def excel(page: Page) -> None:
    page.files("inbox", {"orders.xlsx": workbook()})
    dwh = page.database("dwh", "CREATE TABLE orders (order_id int, amount numeric)")
    page.call("SQLBulkInsert", page.json('"Sheet"'))
    equal(dwh.sql("TABLE orders"), "7|1.5")

    page.write("srv/in/budget.xlsx", workbook())
    page.add_stores(page.json('"excel"'))
    answers = [page.query("budget", sql) for sql in page.block("SELECT").splitlines()]
    equal(answers, [[{key: "7", "Amount": "1.5"}] for key in ("Order ID", "id")])


@examples_of("docs/sql-query.md")
def sql_query(page: Page) -> None:
    script = (
        "CREATE TABLE log (at date); INSERT INTO log VALUES ('2023-01-01'), (now())"
    )
    page.database("bevault-staging", script)
    equal(page.call("SQLQuery", page.json("Scalar")), {"scalar": 1})


@examples_of("docs/export.md")
def export(page: Page) -> None:
    erp = page.database(
        "erp",
        """CREATE TABLE orders (id int PRIMARY KEY, placed date, country text);
           INSERT INTO orders VALUES (1, '2020-01-01', 'BE'), (2, now(), 'BE')""",
    )
    page.bucket("lake")
    page.call("SQLExport", page.json("Purge"))
    equal(erp.sql("SELECT id FROM orders"), "2")
    for shown in page.block("_manifest.json").splitlines():
        like_text("\n".join(page.listing("s3://lake/**")), shown)
    page.call("SQLBulkInsert", page.json("orders_restored"))
    equal(erp.sql("TABLE orders_restored"), "1|2020-01-01|BE")


@examples_of("docs/http.md")
def http(page: Page) -> None:
    def answer(request: Any, _body: bytes) -> Reply:
        more = {"Link": '</last>; rel="next"'} if request.path == "/orders" else {}
        return more, [{"path": request.path, "login": request.headers["Authorization"]}]

    api = page.web_server(answer)
    page.files("inbox")
    page.call(
        "Http", page.json("HttpHeaders", {"https://api.example.com": api, "…": "t"})
    )
    stored = json.loads(page.read("inbox/orders.json"))
    equal(stored, [{"path": "/orders?since=2026-01-01", "login": "Bearer t"}])

    staging = page.database("staging", "CREATE TABLE orders (path text, login text)")
    page.run(page.json('"More?"'), {"links": {"next": f"{api}/orders"}, "page": 1})
    equal(staging.sql("SELECT path FROM orders ORDER BY 1"), "/last\n/orders")
    equal(page.listing("file://inbox/orders/**"), [])


@examples_of("docs/file-activities.md")
def whole_files(page: Page) -> None:
    page.sftp("partner", {"out/be/a.csv": b"id\n", "out/other.txt": b""})
    page.bucket("archive")
    page.call("FileCopy", page.json("DestinationFileToken"))
    equal(page.listing("s3://archive/**"), ["s3://archive/partner/2026-01-31/be/a.csv"])


@examples_of("docs/migrate.md")
def migrate(page: Page) -> None:
    page.database(
        "shop",
        """CREATE TABLE artist AS SELECT generate_series(1, 275) AS id;
           CREATE VIEW sales AS SELECT 1;
           CREATE TRIGGER audit BEFORE UPDATE ON artist
               FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()""",
    )
    warehouse = page.database("warehouse")
    output, shown = page.call("Migrate", page.json('"Source"')), page.json("checksum")
    like_json(output, shown)
    equal(output["notes"], shown["notes"])
    equal(warehouse.sql("SELECT count(*) FROM shop.artist"), "275")


@examples_of("docs/scenarios.md")
def scenarios(page: Page) -> None:
    page.database(
        "hr",
        """CREATE TABLE employee (id int PRIMARY KEY, name text);
           CREATE TABLE resume (employee int, format text, PRIMARY KEY (employee, format));
           CREATE TABLE photo (employee int);
           CREATE TABLE orders (day date, customer text);
           INSERT INTO employee VALUES (1, 'Ann'), (700, 'Bob');
           INSERT INTO orders VALUES
               ('2023-01-01', 'O''Neil'), ('2024-02-01', 'O''Neil'), ('2024-02-01', 'Ann')""",
    )
    warehouse = page.database("warehouse")
    variables, extract = page.block("<variables>").split("…")
    orders = f"""<scenario><name>orders</name>{variables}
        <sources><source><name>orders</name>{extract}</source></sources>
        <destinations><destination><name>orders</name><metadata/></destination></destinations>
        </scenario>"""
    sample = read("config/scenarios/employees.xml")
    page.files("source-code", {"employees.xml": sample, "orders.xml": orders})
    given = page.json("ScenarioFileToken")
    page.call("Migrate", given)
    equal(warehouse.sql("SELECT name FROM employee"), "Ann")
    token = "file://source-code/orders.xml"
    page.call(
        "Migrate", given | {"ScenarioFileToken": token, "Variables": {"WHO": "O'Neil"}}
    )
    equal(warehouse.sql("TABLE orders"), "2024-02-01|O'Neil")


@examples_of("docs/subsets.md")
def subsets(page: Page) -> None:
    page.database("production", SHOP)
    page.files("files")
    output = page.call("SubsetExtract", page.json("Branches"))
    shown = page.json('"levels"')
    like_json(output, shown)
    equal(output | {"seconds": 0}, shown | {"seconds": 0})


@examples_of("docs/masking.md")
def masking(page: Page) -> None:
    calls = """CREATE SCHEMA crm; CREATE TABLE crm.call (who int REFERENCES customer, notes text);
        INSERT INTO crm.call VALUES (1, 'private')"""
    page.database("erp", SHOP + calls)
    page.files("secrets", {"mask.txt": "a key of sixteen characters"})
    archive = {"FileToken": "file://secrets/subset/"}
    page.call("SubsetExtract", first_customer(archive) | page.json('"Mask"'))
    masked = """SELECT id <> 1, email LIKE '%@example.com', notes
        FROM customer JOIN crm.call ON who = id"""
    equal(inject(page, archive, "test").sql(masked), "t|t|n/a")


@examples_of("docs/subset-inject.md")
def subset_inject(page: Page) -> None:
    page.database("erp", SHOP)
    staging = page.database("staging", SHOP + "DELETE FROM orders")
    page.files("files")
    given = page.json("OnConflict")
    page.call("SubsetExtract", first_customer(given["Archive"]))
    equal(page.call("SubsetInject", given)["unchanged"], 2)
    equal(staging.sql("SELECT count(*) FROM orders"), "2")


@examples_of("docs/subset-archives.md")
def subset_archives(page: Page) -> None:
    page.database("erp", SHOP)
    page.bucket("lake")
    page.files("secrets", {"support.txt": "the password\n"})
    page.files("copy")
    archives = [
        json.loads(line) for line in page.block("PasswordFileToken").splitlines()
    ]
    for number, archive in enumerate(archives):
        page.call("SubsetExtract", first_customer(archive))
        equal(
            inject(page, archive, f"test-{number}").sql("SELECT id FROM customer"), "1"
        )

    page.call("SubsetExtract", first_customer({"FileToken": "file://copy/plain/"}))
    for shown in page.block("_subset.json").splitlines():
        like_text("\n".join(page.listing("file://copy/plain/**")), shown.split()[0])

    script, age = page.block("age -d"), os.environ.get("TRANSLOAD_TEST_AGE")
    if not (age and shutil.which("jq") and shutil.which("zstd")):
        print("skipped: the example of the age program needs micromamba, jq and zstd")
        return
    files = archives[0]["FileToken"] + "*/*"
    page.call("FileCopy", {"FileToken": files, "DestinationFileToken": "file://copy/"})
    page.program("age", f'exec {age} "$@"')
    # The program reads a password only from a terminal.
    keyboard, terminal = pty.openpty()
    page.callback(os.close, keyboard)
    page.callback(os.close, terminal)
    os.write(keyboard, b"the password\n")
    script = f"exec 9<>{os.ttyname(terminal)}; cd copy/subset-*\n{script}"
    assert "1,ann@shop.test,1" in page.shell(script)


@examples_of("docs/document-etl.md")
def document_etl(page: Page) -> None:
    def put_order(number: int, product: str) -> None:
        order = {
            "Company": "companies/85-A",
            "Lines": [{"Product": product, "Quantity": 2}],
            "@metadata": {"@collection": "Orders"},
        }
        put = {"Type": "PUT", "Id": f"orders/{number}-A", "Document": order}
        body = json.dumps({"Commands": [put]})
        server = HTTPConnection(SERVERS["ravendb"]["Url"].removeprefix("http://"))
        path = f"/databases/{SERVERS['ravendb']['Database']}/bulk_docs"
        server.request("POST", path, body, {"content-length": str(len(body))})
        equal(server.getresponse().status, 200)

    page.store("raven", "ravendb", SERVERS["ravendb"])
    warehouse, task = page.database("warehouse", ORDER_TABLES), page.json("SqlTables")
    put_order(1, "tea")
    preview = page.call("DocumentEtl", task | {"DryRun": True})["preview"]
    equal(preview[0], page.json('"id": "orders/1-A", "rows"'))
    like_json(page.call("DocumentEtl", task), page.json("deletedDocuments"))
    equal(
        warehouse.sql("SELECT orderid, product, qty FROM orderlines"),
        "orders/1-A|tea|2",
    )
    put_order(7, "a name that is too long")
    like_text(page.call("DocumentEtl", task, status=1), page.block("too long"))


@examples_of("docs/document-scripts.md")
def document_scripts(page: Page) -> None:
    line = {"Product": "products/1", "PricePerUnit": 1.5, "Quantity": 3}
    order = {"Company": "Acme", "Lines": [line]}
    documents = [
        order | {"id": "orders/1", "ShipTo": {"Country": "Belgium"}},
        order | {"id": "orders/2", "ShipTo": {"Country": "France"}},
        {"id": "products/1", "Name": "tea", "@metadata": {"@collection": "Products"}},
    ]
    page.files("inbox", {"all.json": documents})
    warehouse = page.database("warehouse", ORDER_TABLES)
    source = {"FileToken": "file://inbox/all.json", "Collection": "Orders"}
    page.call("DocumentEtl", document_task(source, page.block("loadToOrders")))
    rows = "SELECT id, company, total, product, quantity FROM orders, orderlines"
    equal(warehouse.sql(rows), "orders/1|Acme|4.5|tea|3")


@examples_of("docs/document-sources.md")
def document_sources(page: Page) -> None:
    page.sftp(
        "inbox", {"orders-1.jsonl.gz": gzip.compress(b'{"id": "1", "Company": "A"}')}
    )
    page.database(
        "shop",
        """CREATE TABLE orders AS
           SELECT 2 AS id, '{"Company": "B"}'::jsonb AS body, now() AS changed_at""",
    )
    warehouse = page.database("warehouse", ORDER_TABLES)
    for name in ("FileToken", "Incremental"):
        task = document_task(page.json(name), "loadToOrders({Company: this.Company})")
        page.call("DocumentEtl", task | {"Name": name})
    equal(warehouse.sql("SELECT id, company FROM orders ORDER BY id"), "1|A\n2|B")


@examples_of("docs/expressions.md")
def expressions(page: Page) -> None:
    state = {"Type": "Pass", "End": True}
    first = state | {"Parameters": page.json("States.Format")}
    output = page.run({"StartAt": "A", "States": {"A": first}}, {"table": "orders"})
    assert re.fullmatch(r"s3://lake/orders/[-0-9a-f]{36}\.csv", output["FileToken"]), (
        output
    )

    states = {
        "A": {"Type": "Pass", "Assign": {"least": 10}, "Next": "B"},
        "B": state | page.json("$states.input"),
    }
    tables = [{"name": "small", "rows": 1}, {"name": "large", "rows": 11}]
    definition = {"QueryLanguage": "JSONata", "StartAt": "A", "States": states}
    equal(page.run(definition, {"tables": tables}), "large")


@examples_of("docs/connections.md")
def locks(page: Page) -> None:
    erp = page.database("erp", "CREATE TABLE t ()")
    holder = page.start(
        " ".join(erp.psql), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    holder.stdin.write("BEGIN; LOCK t; SELECT 'locked';\n")
    holder.stdin.flush()
    equal(holder.stdout.readline(), "locked\n")
    given = {"ConnectionName": "erp", "Query": "TABLE t", "Timeout": 3}
    shown = page.block("lock timeout", {"reporting": "postgres"})
    like_text(page.call("SQLQuery", given, status=1), shown)

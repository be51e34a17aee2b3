"""The examples of stores and other settings."""

import http.server
import json
import os
import ssl
import threading
from pathlib import Path
from typing import Any

from blocks import equal, replaced
from page import POSTGRES, SERVERS, Page, Reply, examples_of, get

CERTIFICATES = Path(SERVERS["certificates"])
AUTHORITY = {"RootCertificate": str(CERTIFICATES / "ca.crt")}


def writes_a_file(page: Page, folder: str) -> None:
    if not (page.folder / "here").exists():
        page.files("here", {"a.txt": "text"})
    page.call(
        "FileCopy", {"FileToken": "file://here/a.txt", "DestinationFileToken": folder}
    )
    equal(page.listing(folder), [f"{folder}a.txt"])


def exported(variables: str, command: str) -> str:
    return f"set -a\n{variables}\n{command}"


@examples_of("docs/settings.md")
def stores(page: Page) -> None:
    odoo, vault = page.database(None), page.database(None)
    login = odoo.keywords.replace(POSTGRES.password, "secret")
    in_file = {"Server=erp;Database=odoo;User Id=reader;Password=secret": login}
    page.write("stores.json", page.block("source-code", in_file))
    page.write("srv/source/a.sql", "")
    page.write("run/secrets/erp_password", f"{POSTGRES.password}\n")
    variables = page.block("Password_FILE") + page.block(
        "STORES__2__Name", {"postgres://loader:secret@dwh/vault": vault.url}
    )
    checked = page.shell(exported(variables, "transload stores"))
    equal(checked.count(" ok "), 3)


@examples_of("docs/settings.md")
def tls(page: Page) -> None:
    (page.folder / "etc/transload").mkdir(parents=True)
    page.shell(
        "cd etc/transload\n" + page.block("openssl", {"DNS:states": "DNS:localhost"})
    )
    address = page.states_at.replace("127.0.0.1", "localhost")
    variables = page.block("CertificateKey", {"states:5500": address})
    page.states(exported(variables, "transload states"))
    equal(json.loads(page.shell(exported(variables, "transload schedules --json"))), [])


@examples_of("docs/login.md")
def provider(page: Page) -> None:
    asked = []

    def discovery(request: Any, _body: bytes) -> Reply:
        asked.append(request.path)
        issuer = f"http://{request.headers['Host']}/realms/staff"
        addresses = ("issuer", "authorization_endpoint", "token_endpoint", "jwks_uri")
        return {}, dict.fromkeys(addresses, issuer)

    page.write("run/secrets/oidc", "the client's secret")
    hosts = {
        "https://transload.example.com": f"http://{page.states_at}",
        "https://id.example.com": page.web_server(discovery),
    }
    page.states(exported(page.block("OIDC__Issuer", hosts), "transload states"))
    equal(get(f"http://{page.states_at}/login/oidc")[0], 303)
    equal(asked, ["/realms/staff/.well-known/openid-configuration"])


@examples_of("docs/file-stores.md")
def s3(page: Page) -> None:
    ours = SERVERS["s3"]
    store = page.json('"s3"', {"company-lake": ours["bucketName"]})
    store["Config"] |= {
        "AccessKey": ours["accessKey"],
        "SecretKey": ours["secretKey"],
        "ServiceUrl": ours["serviceUrl"],
    }
    page.add_stores(store)
    writes_a_file(page, "s3://lake/in/")


@examples_of("docs/file-stores.md")
def sftp(page: Page) -> None:
    ours, keygen = SERVERS["sftp"], os.environ["TRANSLOAD_TEST_SSH_KEYGEN"]
    home = Path(ours["basePath"]).parent
    page.shell(
        f"mkdir -p run/secrets; {keygen} -t ed25519 -N '' -f run/secrets/partner"
    )
    (home / "authorized_keys").write_text(page.read("run/secrets/partner.pub"))
    changes = {
        "sftp.partner.example": "127.0.0.1",
        "loader": ours["username"],
        "SHA256:…": page.shell(f"{keygen} -lf {home}/host.pub").split()[1],
        "/outgoing": ours["basePath"],
    }
    store = page.json('"sftp"', changes)
    store["Config"]["Port"] = ours["port"]
    page.add_stores(store)
    writes_a_file(page, "sftp://partner/in/")


@examples_of("docs/ftp-and-gitlab.md")
def ftp_and_gitlab(page: Page) -> None:
    ftp, gitlab = SERVERS["ftp"], SERVERS["gitlab"]
    changes = {
        "ftp.example.com": ftp["HostName"],
        "loader": ftp["Username"],
        '"Password": "secret"': f'"Password": "{ftp["Password"]}"',
        "https://gitlab.com": gitlab["baseUri"],
        "secret": gitlab["accessToken"],
    }
    partner, code = page.json('"ftp"', changes)["Stores"]["Stores"]
    partner["Config"] |= AUTHORITY
    page.add_stores(partner, code)
    writes_a_file(page, "ftp://partner/in/")
    writes_a_file(page, "gitlab://code/main/in/")


@examples_of("docs/mysql.md")
def mysql(page: Page) -> None:
    """The tests' server has no certificate that an authority has signed, so `VerifyFull` must refuse it."""
    login = {"Server=db;Database=shop;User Id=loader;Password=…": SERVERS["mysql"]}
    store = page.json('"mysql"', login)
    page.add_stores(store)
    refusal = page.shell("transload stores", status=1)
    assert "certificate" in refusal or "TLS" in refusal, refusal
    unverified = replaced(
        store["Config"]["ConnectionString"], {"VerifyFull": "Preferred"}
    )
    page.store("unverified", "mysql", {"ConnectionString": unverified})
    equal(page.query("unverified", "SELECT 1 AS one"), [{"one": 1}])


@examples_of("docs/sqlite.md")
def sqlite(page: Page) -> None:
    page.write("srv/data/shop.db", b"")
    page.add_stores(page.json('"sqlite"'))
    equal(page.query("shop", "SELECT 1 AS one"), [{"one": 1}])


@examples_of("docs/odbc.md")
def odbc(page: Page) -> None:
    erp, store = page.database(None), page.json('"odbc"')
    password = store["Config"]["Password"]
    erp.sql(f"CREATE ROLE {erp.name} LOGIN PASSWORD '{password}'")
    page.callback(erp.sql, f"DROP ROLE {erp.name}")
    driver = Path(os.environ["TRANSLOAD_TEST_ODBC_DRIVERS"], "psqlodbcw.so")
    source = f"Driver={driver}\nServername=127.0.0.1\nPort={POSTGRES.port}\nDatabase={erp.name}"
    page.write("odbc.ini", f"[erp]\n{source}\n")
    page.variables["ODBCSYSINI"] = str(page.folder)
    if not SERVERS["odbc"]:
        print("skipped: the example of an odbc store needs the feature odbc")
        return
    page.add_stores(page.json('"odbc"', {"UID=etl": f"UID={erp.name}"}))
    equal(page.query("erp", "SELECT current_user::text AS me"), [{"me": erp.name}])


@examples_of("docs/ravendb.md")
def ravendb(page: Page) -> None:
    """A stand-in that demands a client's certificate, and answers only the health check."""
    asked = []

    class Statistics(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            asked.append(self.path)
            body = b'{"DatabaseId": "a", "LastDatabaseEtag": 0, "CountOfTombstones": 0}'
            head = b"HTTP/1.1 200 OK\r\nRaven-Server-Version: 7.2\r\nContent-Length: %d"
            self.wfile.write(head % len(body) + b"\r\n\r\n" + body)

    context = ssl.create_default_context(
        ssl.Purpose.CLIENT_AUTH, cafile=CERTIFICATES / "ca.crt"
    )
    context.load_cert_chain(CERTIFICATES / "server.crt", CERTIFICATES / "server.key")
    context.verify_mode = ssl.CERT_REQUIRED
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    server = page.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Statistics))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    page.callback(server.shutdown)

    for part in ("crt", "key"):
        page.write(
            f"etc/transload/shop.{part}", (CERTIFICATES / f"server.{part}").read_text()
        )
    store = page.json(
        '"ravendb"', {"a.raven.example": f"127.0.0.1:{server.server_port}"}
    )
    store["Config"] |= AUTHORITY
    page.add_stores(store)
    page.shell("transload stores")
    equal(asked, ["/databases/Shop/stats"])

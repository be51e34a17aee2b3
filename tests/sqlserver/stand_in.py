"""Speaks just enough of MS-TDS to take a login, a bulk load and a query of one table, `t`.

It runs no SQL. It prints its port, each batch, and each loaded row as it understands the bytes.
Arguments: certificate, key, password, then each column of `t` as `name type`.
"""

import datetime
import re
import socket
import socketserver
import ssl
import struct
import sys
import threading
import uuid
from decimal import Decimal

CERTIFICATE, KEY, PASSWORD, *COLUMNS = sys.argv[1:]
COLLATION = "SQL_Latin1_General_CP1_CI_AS"
FIXED = {
    "tinyint": b"\x26\x01",
    "int": b"\x26\x04",
    "bigint": b"\x26\x08",
    "money": b"\x6e\x08",
    "datetime": b"\x6f\x08",
    "uniqueidentifier": b"\x24\x10",
    "date": b"\x28",
}
SCALED = {"time": 0x29, "datetime2": 0x2A, "datetimeoffset": 0x2B}
TABLES = {"t": [tuple(column.split(" ", 1)) for column in COLUMNS]}
ROWS: list[bytes] = []
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
TLS.load_cert_chain(CERTIFICATE, KEY)
TLS.maximum_version = ssl.TLSVersion.TLSv1_2
PRINTING = threading.Lock()


def say(line: str) -> None:
    with PRINTING:
        print(" ".join(line.splitlines()), flush=True)


def counted(text: str, form: str = "<B") -> bytes:
    return struct.pack(form, len(text)) + text.encode("utf-16le")


def token(kind: int, body: bytes) -> bytes:
    return struct.pack("<BH", kind, len(body)) + body


def done(status: int = 0, count: int = 0) -> bytes:
    return struct.pack("<BHHQ", 0xFD, status, 0, count)


def error(code: int, message: str) -> bytes:
    body = struct.pack("<IBB", code, 1, 14) + counted(message, "<H") + b"\0\0\1\0\0\0"
    return token(0xAA, body) + done(2)


def parts(declared: str) -> tuple[str, list[int]]:
    name, *numbers = re.findall(r"\w+", declared.split(" ")[0].replace("max", "65535"))
    return name, [int(number) for number in numbers]


def type_info(declared: str) -> bytes:
    name, numbers = parts(declared)
    if name in FIXED:
        return FIXED[name]
    if name in SCALED:
        return bytes([SCALED[name], *numbers])
    if name == "decimal":
        return bytes([0x6A, 17, *numbers])
    kind, width = (0xE7, 2) if name == "nvarchar" else (0xA7, 1)
    return (
        struct.pack("<BH", kind, min(numbers[0] * width, 65535)) + b"\x09\x04\xd0\0\x34"
    )


def metadata(columns: list[tuple[str, ...]]) -> bytes:
    described = (
        b"\0\0\0\0\x09\0" + type_info(kind) + counted(name) for name, kind in columns
    )
    return struct.pack("<BH", 0x81, len(columns)) + b"".join(described)


def texts(rows: list[list[object]], width: int) -> bytes:
    answer = metadata([("", "nvarchar(200)")] * width)
    for row in rows:
        answer += b"\xd1"
        for value in row + [None] * (width - len(row)):
            data = str(value).encode("utf-16le")
            answer += (
                b"\xff\xff" if value is None else struct.pack("<H", len(data)) + data
            )
    return answer + done()


def number(value: int | None) -> bytes:
    cell = b"\0" if value is None else struct.pack("<Bq", 8, value)
    return metadata([("", "bigint")]) + b"\xd1" + cell + done()


def take(data: bytes, declared: str) -> tuple[bytes | None, bytes]:
    """The bytes of the first value, and the rest."""
    if "(max)" in declared:
        if data.startswith(b"\xff" * 8):
            return None, data[8:]
        value, data = b"", data[8:]
        while size := int.from_bytes(data[:4], "little"):
            value, data = value + data[4 : 4 + size], data[4 + size :]
        return value, data[4:]
    width, null = (2, 65535) if "char" in declared else (1, 0)
    size, data = int.from_bytes(data[:width], "little"), data[width:]
    return (None, data) if size == null else (data[:size], data[size:])


def spell(value: bytes, declared: str) -> object:
    name, numbers = parts(declared)
    match name:
        case "nvarchar" | "varchar":
            return value.decode("utf-16le" if name == "nvarchar" else "cp1252")
        case "uniqueidentifier":
            return uuid.UUID(bytes_le=value)
        case "money":
            high, low = struct.unpack("<iI", value)
            return Decimal(f"{(high << 32) + low}e-4")
        case "decimal":
            units = int.from_bytes(value[1:], "little")
            return Decimal(f"{'+' if value[0] else '-'}{units}e-{numbers[1]}")
        case "date":
            return datetime.date.fromordinal(int.from_bytes(value, "little") + 1)
        case "datetime":
            return "day {} at {}/300 s".format(*struct.unpack("<iI", value))
        case "time":
            return f"{int.from_bytes(value, 'little')}e-{numbers[0]} s"
        case "datetime2":
            return f"{spell(value[-3:], 'date')} at {spell(value[:-3], f'time({numbers[0]})')}"
        case "datetimeoffset":
            moment = spell(value[:-2], f"datetime2({numbers[0]})")
            return f"{moment} UTC{struct.unpack('<h', value[-2:])[0]:+}"
    return int.from_bytes(value, "little", signed=name != "tinyint")


def catalog_row(name: str, declared: str) -> list[object]:
    kind, numbers = parts(declared)
    if "char" in kind:
        size = (
            -1 if "max" in declared else numbers[0] * (2 if kind == "nvarchar" else 1)
        )
        return [name, kind, size, 0, 0, COLLATION, "true"]
    return [name, kind, 0, *[0, 0, *numbers][-2:], None, "true"]


class Session(socketserver.BaseRequestHandler):
    request: socket.socket
    tls: ssl.SSLObject | None = None

    def read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                part = (self.tls.read if self.tls else self.request.recv)(
                    size - len(data)
                )
            except ssl.SSLWantReadError:
                if self.incoming.write(self.request.recv(65536)):
                    continue
                part = b""
            if not part:
                raise EOFError
            data += part
        return data

    def receive(self) -> tuple[int, bytes]:
        kind, status, length = struct.unpack(">BBH4x", self.read(8))
        body = self.read(length - 8)
        return kind, body if status & 1 else body + self.receive()[1]

    def send(self, body: bytes, kind: int = 4) -> None:
        for start in range(0, len(body), 4088):
            part = body[start : start + 4088]
            last = start + len(part) == len(body)
            packet = struct.pack(">BBH4x", kind, last, len(part) + 8) + part
            if self.tls:
                self.tls.write(packet)
                packet = self.outgoing.read()
            self.request.sendall(packet)

    def shake_hands(self) -> None:
        """The handshake travels inside PRELOGIN packets."""
        self.receive()
        self.send(b"\0\0\x0b\0\x06\x01\0\x11\0\x01\xff" + b"\x10\0\0\0\0\0" + b"\x03")
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        tls = TLS.wrap_bio(self.incoming, self.outgoing, server_side=True)
        while not tls.version():
            self.incoming.write(self.receive()[1])
            try:
                tls.do_handshake()
            except ssl.SSLWantReadError:
                pass
            self.send(self.outgoing.read(), kind=0x12)
        self.tls = tls

    def log_in(self, login: bytes) -> bytes:
        def field(at: int) -> bytes:
            start, length = struct.unpack_from("<HH", login, at)
            return login[start : start + 2 * length]

        swapped = (byte ^ 0xA5 for byte in field(44))
        password = bytes((byte << 4 | byte >> 4) & 255 for byte in swapped).decode(
            "utf-16le"
        )
        user, host = field(40).decode("utf-16le"), field(52).decode("utf-16le")
        if password != PASSWORD:
            return error(18456, f"Login failed for user '{user}'.")
        self.user = user
        say(f"login of {user} at {host}")
        answer = token(0xAD, b"\x01\x74\0\0\x04" + counted("stand-in") + b"\x10\0\0\0")
        if (user, host) == ("redirected", "127.0.0.1"):
            route = struct.pack("<BH", 0, PORT) + counted("localhost", "<H")
            answer += token(0xE3, struct.pack("<BH", 20, len(route)) + route + b"\0\0")
        return answer + done()

    def answer(self, sql: str) -> bytes:
        say(f"sql: {sql}")
        if made := re.search(r"CREATE TABLE (#\w+) \((.*)\)", sql):
            columns = [column.split(" ")[:2] for column in made[2].split(", ")]
            TABLES[made[1]] = [(name.strip("[]"), kind) for name, kind in columns]
        elif asked := re.match(r"SELECT TOP 0 .* FROM \S*?([#\w]+)\]?$", sql):
            self.table = asked[1]
            return metadata(TABLES[self.table]) + done()
        elif sql == "SELECT * FROM t":
            return metadata(TABLES["t"]) + b"".join(ROWS) + done()
        elif "FROM sys.databases" in sql:
            return texts([[COLLATION, 0, "false", "false"]], 4)
        elif "sp_describe_first_result_set" in sql:
            rows = [catalog_row(*column) for column in TABLES["t"]]
            return texts([[0, 0, row[0], 1, 0, *row[1:6]] for row in rows], 10)
        elif "JOIN sys.schemas" in sql:
            return texts([["dbo", "t"]] if "= N't'" in sql else [], 2)
        elif "FROM sys.objects" in sql:
            return texts([["U ", 0]], 2)
        elif "FROM sys.columns c" in sql:
            return texts([catalog_row(*column) for column in TABLES["t"]], 17)
        elif self.user in sql and self.user in ("security_policies", "ignore_dup_key"):
            return texts([["found"]], 1)
        elif "SELECT MIN(CASE" in sql:
            return number(None)
        elif sql.endswith(("@result", "ROWCOUNT_BIG()", "SELECT @@TRANCOUNT")):
            return number(1)
        return done()

    def load(self, data: bytes) -> bytes:
        columns, count = TABLES[self.table], 0
        assert data.startswith(metadata(columns))
        data = data.removeprefix(metadata(columns))
        while data[0] == 0xD1:
            rest, values = data[1:], []
            for _, declared in columns:
                value, rest = take(rest, declared)
                values.append("NULL" if value is None else str(spell(value, declared)))
            if values[0] == "duplicate-value":
                violation = "Violation of PRIMARY KEY constraint 'k'."
                return error(
                    2627, f"{violation} The duplicate key value is ({values[0]})."
                )
            say(f"row: {'|'.join(values)}")
            ROWS.append(data[: len(data) - len(rest)])
            data, count = rest, count + 1
        return done(0x10, count)

    def handle(self) -> None:
        try:
            self.shake_hands()
            self.send(self.log_in(self.receive()[1]))
            while True:
                match self.receive():
                    case 1, batch:
                        self.send(self.answer(batch[batch[0] :].decode("utf-16le")))
                    case 3, call:
                        say(f"call of {len(call) // 1000} kB")
                        self.send(done())
                    case 6, _:
                        self.send(done(0x20))
                    case 7, rows:
                        self.send(self.load(rows))
        except (EOFError, OSError):
            pass


with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Session) as server:
    PORT = server.server_address[1]
    say(f"port {PORT}")
    server.serve_forever()

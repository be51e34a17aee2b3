"""The fenced blocks of a page, and how what they show is compared with what happens."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[2]
FENCED = re.compile(r"^[ >]*(```+|~~~+).*?\n(.*?)^[ >]*\1 *$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    line: int
    text: str
    is_taken: bool = False


def pages() -> list[str]:
    found = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
    return [str(path.relative_to(CHECKOUT)) for path in found]


def read(relative: str) -> str:
    return (CHECKOUT / relative).read_text()


def blocks_of(page: str) -> list[Block]:
    text = read(page)
    return [
        Block(text.count("\n", 0, found.start()) + 1, textwrap.dedent(found[2]))
        for found in FENCED.finditer(text)
    ]


def replaced(text: str, changes: dict[str, Any]) -> str:
    for old, new in changes.items():
        assert old in text, f"{old!r} is no longer in\n{text}"
        text = text.replace(old, str(new))
    return text


def equal(real: Any, expected: Any) -> None:
    assert real == expected, f"expected {expected!r}\nand got  {real!r}"


def has_shape(real: Any, shown: Any) -> bool:
    """The same keys and types. Each item that is shown is like one of the real ones."""
    if isinstance(shown, dict) and isinstance(real, dict):
        return shown.keys() == real.keys() and all(
            has_shape(real[key], shown[key]) for key in shown
        )
    if isinstance(shown, list) and isinstance(real, list):
        return all(any(has_shape(one, item) for one in real) for item in shown)
    return type(real) is type(shown)


def like_json(real: Any, shown: Any) -> None:
    assert has_shape(real, shown), f"the page shows {shown}\nand it is      {real}"


def like_text(real: str, shown: str) -> None:
    """It holds the words that are shown, with any numbers, ids and spaces. … is any text."""
    wildcards = {r"[0-9a-f]{16}": r"\w{16}", r"\d+": r"\d+", r"\s+": r"\s+", "…": ".*"}
    parts = re.split(f"({'|'.join(wildcards)})", shown.strip())
    pattern = "".join(
        next(
            (
                any_such
                for kind, any_such in wildcards.items()
                if re.fullmatch(kind, part)
            ),
            re.escape(part),
        )
        for part in parts
    )
    assert re.search(pattern, real), f"the page shows\n{shown}\nand it is\n{real}"

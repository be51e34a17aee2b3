"""Runs every fenced block of the manual. The argument is the file of servers from mod.rs.

A fixture takes each block of its page by some words in it, so the page can change around them.
TRANSLOAD_TEST_PAGE picks the pages whose path holds its value.
"""

import importlib
import os
import re
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

from blocks import blocks_of, pages
from page import FIXTURES, SERVERS, Page

for module in ("of_activities", "of_commands", "of_stores", "not_run"):
    importlib.import_module(module)


def faults_of(name: str) -> list[str]:
    faults, taken = [], set()
    for fixture in FIXTURES.get(name, []):
        try:
            with Page(name) as page:
                fixture(page)
        except Exception:  # noqa: BLE001 - every page is tried
            faults.append(f"{name}: {traceback.format_exc()}")
        else:
            taken |= {block.line for block in page.blocks if block.is_taken}
    return faults or [
        f"{name}:{block.line}: nothing runs this block; give it a fixture in tests/manual"
        for block in blocks_of(name)
        if block.line not in taken
    ]


def needs_bucket(name: str) -> bool:
    return any(re.search(r'"s3("|://)', block.text) for block in blocks_of(name))


def main() -> None:
    wanted = os.environ.get("TRANSLOAD_TEST_PAGE", "")
    names = [name for name in sorted({*pages(), *FIXTURES}) if wanted in name]
    assert names, f"no page has {wanted!r} in its path"
    names = [name for name in names if needs_bucket(name) == bool(SERVERS["s3"])]
    with ThreadPoolExecutor(2) as pool:
        faults = [fault for found in pool.map(faults_of, names) for fault in found]
    sys.exit("\n\n".join(faults) or None)


main()

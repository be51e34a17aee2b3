"""Runs two Maps on the orchestrator at ENDPOINT, and prints the times of its pages as JSON.

Each page's entry is its address, its median and slowest time in milliseconds, and its kilobytes.
"""

import json
import os
import re
import statistics
import time
import urllib.parse
import urllib.request
from typing import Any

import boto3  # type: ignore[import-untyped]

ENDPOINT = os.environ["ENDPOINT"]
ITEMS = 5000
ANSWERED = 200
# Each address, with words that show that the page is the full one.
PAGES = [
    ("/", "5,554 earlier failures"),
    ("/machines", "load-100"),
    ("/machines?q=load-99", "run-"),
    ("/executions", "run-100000"),
    ("/executions?status=failed&before=500", "run-495"),
    ("/executions?status=timed-out", "No execution matches"),
    ("/executions?status=standing", "run-99990"),
    ("/executions?name=run-7", "load-4"),
    ("/machines/busy", "run-100000"),
    ("/machines/load-1", "Rows"),
    ("/machines/busy/executions?before=500", "run-498"),
    ("/machines/busy/executions?status=running", "No execution matches"),
    ("/machines/load-1/executions?status=standing", "No execution matches"),
    ("/machines/busy/schedules", "nightly"),
    ("/activities", "bench"),
    ("/stores", "Stores"),
    ("/machines/ended-map/executions/items", "5,000"),
    ("/machines/ended-map/executions/items?state=Item", "item 1"),
    ("/machines/ended-map/executions/items/events", "ExecutionSucceeded"),
    ("/machines/running-map/executions/items", "5,000"),
    ("/machines/running-map/executions/items?state=Item", "item 200"),
]


def start_map(client: Any, name: str, item: dict[str, str]) -> str:
    processor = {"StartAt": "Item", "States": {"Item": {**item, "End": True}}}
    each = {"Type": "Map", "ItemProcessor": processor, "End": True}
    machine = client.create_state_machine(
        name=name,
        definition=json.dumps({"StartAt": "Each", "States": {"Each": each}}),
        roleArn="arn:aws:iam::000000000000:role/bench",
    )
    execution = client.start_execution(
        stateMachineArn=machine["stateMachineArn"],
        name="items",
        input=json.dumps([{"table": f"table_{n}"} for n in range(ITEMS)]),
    )
    return str(execution["executionArn"])


def run_maps() -> None:
    client = boto3.client(
        "stepfunctions",
        endpoint_url=ENDPOINT,
        aws_access_key_id=os.environ["ACCESS_KEY"],
        aws_secret_access_key=os.environ["SECRET_KEY"],
        region_name="local",
    )
    ended = start_map(client, "ended-map", {"Type": "Pass"})
    while client.describe_execution(executionArn=ended)["status"] == "RUNNING":
        time.sleep(0.1)
    activity = client.create_activity(name="bench")["activityArn"]
    start_map(client, "running-map", {"Type": "Task", "Resource": activity})
    for _ in range(ANSWERED):
        token = client.get_activity_task(activityArn=activity)["taskToken"]
        client.send_task_success(taskToken=token, output='{"rows": 1000}')


def log_in() -> urllib.request.OpenerDirector:
    browser = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    )
    form = browser.open(f"{ENDPOINT}/login").read().decode()
    token = re.findall(r'name="form_token" value="([^"]+)"', form)[0]
    fields = {"form_token": token, "password": os.environ["SECRET_KEY"]}
    browser.open(f"{ENDPOINT}/login", urllib.parse.urlencode(fields).encode()).read()
    return browser


def main() -> None:
    run_maps()
    browser = log_in()
    figures = []
    for path, words in PAGES:
        times, page = [], b""
        for _ in range(int(os.environ["REQUESTS"])):
            started = time.perf_counter()
            page = browser.open(ENDPOINT + path).read()
            times.append((time.perf_counter() - started) * 1000)
        if words.encode() not in page:
            raise SystemExit(f"{path} lacks '{words}'")
        figures.append([path, statistics.median(times), max(times), len(page) / 1000])
    print(json.dumps(figures))


if __name__ == "__main__":
    main()

"""Checks of the API as boto3 sees it. The argument names the one to run."""

import datetime
import json
import os
import sys
from collections.abc import Callable
from typing import Any
from unittest import mock

import boto3
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import ClientError

ROLE = "arn:aws:iam::000000000000:role/test"
DEFINITION = json.dumps(
    {"StartAt": "A", "States": {"A": {"Type": "Task", "Resource": "a", "End": True}}}
)


def connect(signature: Any = "v4", **changes: str) -> Any:
    settings = {
        "endpoint_url": os.environ["AWS_ENDPOINT_URL"],
        "aws_access_key_id": os.environ["AWS_ACCESS_KEY_ID"],
        "aws_secret_access_key": os.environ["AWS_SECRET_ACCESS_KEY"],
    }
    config = Config(
        retries={"total_max_attempts": 1},
        signature_version=signature,
        inject_host_prefix=False,
    )
    return boto3.client("stepfunctions", config=config, **(settings | changes))


def refusal(call: Callable[..., Any], **request: Any) -> str:
    try:
        call(**request)
    except ClientError as error:
        return "{Code}: {Message}".format(**error.response["Error"])
    raise AssertionError(f"accepted: {request}")


def require_members(client: Any) -> None:
    """Fails any later call whose reply lacks a member that AWS's model requires."""

    def check(value: Any, shape: Any) -> None:
        if shape.type_name == "structure":
            assert set(shape.required_members) <= set(value), (shape.name, value)
            for name in set(shape.members) & set(value):
                check(value[name], shape.members[name])
        elif shape.type_name == "list":
            for item in value:
                check(item, shape.member)
        elif shape.type_name == "string" and shape.enum:
            assert value in shape.enum, (shape.name, value)

    def after_call(parsed: Any, model: Any, **_: Any) -> None:
        if "Error" not in parsed:
            check(parsed, model.output_shape)

    client.meta.events.register("after-call", after_call)


def create(client: Any, name: str, **more: Any) -> str:
    return client.create_state_machine(
        name=name, definition=DEFINITION, roleArn=ROLE, **more
    )["stateMachineArn"]


def operations() -> None:
    client = connect()
    require_members(client)

    def pages(operation: str, member: str, key: str, **request: Any) -> list[Any]:
        found = list(
            client.get_paginator(operation).paginate(
                PaginationConfig={"PageSize": 2}, **request
            )
        )
        assert len(found) > 1
        return [item[key] for page in found for item in page[member]]

    tags = [{"key": "team", "value": "data"}]
    for name in "cba":
        activity = client.create_activity(name=name)["activityArn"]
        machine = create(client, name, tags=tags)
    assert create(client, "a") == machine
    assert pages("list_activities", "activities", "name") == list("abc")
    assert pages("list_state_machines", "stateMachines", "name") == list("abc")
    assert client.describe_activity(activityArn=activity)["name"] == "a"
    assert client.list_tags_for_resource(resourceArn=machine)["tags"] == tags
    client.tag_resource(resourceArn=machine, tags=[{"key": "new", "value": ""}])
    client.untag_resource(resourceArn=machine, tagKeys=["team", "new"])
    assert client.list_tags_for_resource(resourceArn=machine)["tags"] == []
    described = client.describe_state_machine(stateMachineArn=machine)
    assert (described["definition"], described["status"]) == (DEFINITION, "ACTIVE")
    client.update_state_machine(
        stateMachineArn=machine,
        roleArn="other",
        loggingConfiguration=described["loggingConfiguration"],
        tracingConfiguration=described["tracingConfiguration"],
    )
    validated = client.validate_state_machine_definition(definition="{")
    assert validated["diagnostics"][0]["code"] == "INVALID_JSON_DESCRIPTION"

    first, _, last = [
        client.start_execution(stateMachineArn=machine, name=name, input="[1]")
        for name in "xyz"
    ]
    execution = {"executionArn": first["executionArn"]}
    task = client.get_activity_task(activityArn=activity)
    client.send_task_failure(taskToken=task["taskToken"], error="E")
    client.stop_execution(executionArn=last["executionArn"])
    statuses = pages("list_executions", "executions", "status", stateMachineArn=machine)
    assert statuses == ["ABORTED", "RUNNING", "FAILED"]
    client.redrive_execution(**execution)
    for _ in range(2):
        task = client.get_activity_task(activityArn=activity)
        client.send_task_heartbeat(taskToken=task["taskToken"])
        client.send_task_success(taskToken=task["taskToken"], output="2")
    ended = client.describe_execution(**execution)
    assert (ended["input"], ended["output"], ended["redriveCount"]) == ("[1]", "2", 1)
    bare = client.describe_execution(includedData="METADATA_ONLY", **execution)
    assert "output" not in bare and bare["inputDetails"] == {"included": False}
    assert client.describe_state_machine_for_execution(**execution)["name"] == "a"
    kinds = pages("get_execution_history", "events", "type", **execution)
    assert kinds[5:7] == ["ExecutionFailed", "ExecutionRedriven"]
    assert kinds[::-1] == pages(
        "get_execution_history", "events", "type", reverseOrder=True, **execution
    )

    client.delete_state_machine(stateMachineArn=machine)
    client.delete_activity(activityArn=activity)
    for call, request, code in [
        (client.describe_execution, execution, "ExecutionDoesNotExist"),
        (client.list_executions, {"stateMachineArn": machine}, "StateMachineDoesNot"),
        (client.describe_activity, {"activityArn": activity}, "ActivityDoesNotExist"),
        (client.list_tags_for_resource, {"resourceArn": machine}, "ResourceNotFound"),
        (client.list_state_machines, {"nextToken": "garbage"}, "InvalidToken"),
    ]:
        assert refusal(call, **request).startswith(code)


def not_offered() -> None:
    client = connect()
    kms = {"type": "CUSTOMER_MANAGED_KMS_KEY", "kmsKeyId": "key"}
    for member, value, words in [
        ("type", "EXPRESS", "StateMachineTypeNotSupported"),
        ("publish", True, "does not offer versions"),
        ("loggingConfiguration", {"level": "ALL"}, "InvalidLoggingConfiguration"),
        ("tracingConfiguration", {"enabled": True}, "InvalidTracingConfiguration"),
        ("encryptionConfiguration", kms, "InvalidEncryptionConfiguration"),
    ]:
        assert words in refusal(create, client=client, name="a", **{member: value})
    assert client.list_state_machines()["stateMachines"] == []

    arn = create(client, "a")
    machine = {"stateMachineArn": arn}
    for call, request, words in [
        (client.start_execution, {"stateMachineArn": arn + ":1"}, "versions or alias"),
        (client.start_execution, machine | {"traceHeader": "Root=1"}, "X-Ray"),
        (client.start_sync_execution, machine, "STANDARD only"),
        (client.publish_state_machine_version, machine, "does not offer versions"),
        (client.list_state_machine_aliases, machine, "does not offer aliases"),
        (client.list_executions, {"mapRunArn": "arn"}, "does not offer map runs"),
        (client.describe_map_run, {"mapRunArn": "arn"}, "UnknownOperation"),
        (client.test_state, {"definition": "{}", "roleArn": ROLE}, "transload run"),
    ]:
        assert words in refusal(call, **request), request


def signatures() -> None:
    def register(client: Any) -> str:
        return refusal(client.create_activity, name="refused")

    assert register(connect(UNSIGNED)).startswith("MissingAuthenticationToken")
    assert register(connect(aws_access_key_id="x")).startswith("UnrecognizedClient")
    assert register(connect(aws_secret_access_key="x")).startswith("InvalidSignature")

    def clock_off_by(minutes: int) -> Any:
        now = datetime.datetime.now(datetime.UTC)
        time = now + datetime.timedelta(minutes=minutes)
        return mock.patch("botocore.auth.get_current_datetime", return_value=time)

    for minutes in (-16, 17):
        with clock_off_by(minutes):
            assert "Signature expired" in register(connect())
    with clock_off_by(-10):
        connect().create_activity(name="accepted")
    for region in ("us-east-1", "cn-north-1", "local"):
        listed = connect(region_name=region).list_activities()["activities"]
        assert [activity["name"] for activity in listed] == ["accepted"]


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print(json.dumps("passed"))

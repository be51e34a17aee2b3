"""Calls a Step Functions endpoint through boto3: one JSON request a line, one JSON reply a line."""

import json
import os
import sys
from typing import Any

import boto3
from botocore import xform_name
from botocore.config import Config
from botocore.exceptions import ClientError


def answer(client: Any, operation: str, parameters: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"reply": getattr(client, xform_name(operation))(**parameters)}
    except ClientError as error:
        return {"refusal": error.response["Error"]["Code"]}


def main() -> None:
    client = boto3.client(
        "stepfunctions",
        endpoint_url=os.environ["ENDPOINT"],
        aws_access_key_id=os.environ["ACCESS_KEY"],
        aws_secret_access_key=os.environ["SECRET_KEY"],
        region_name="eu-west-1",
        config=Config(retries={"total_max_attempts": 1}, read_timeout=70),
    )
    for line in sys.stdin:
        operation, parameters = json.loads(line)
        reply = answer(client, operation, parameters)
        print(json.dumps(reply, default=str), flush=True)


if __name__ == "__main__":
    main()

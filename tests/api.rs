//! The orchestrator's API, through boto3 and the aws CLI.

use crate::support::*;

const DATABASE: &str = "DFAKTO_STATES_STATECORE__Database";

/// Runs a function of `api/with_boto3.py` against a new orchestrator.
fn with_boto3(sandbox: &Sandbox, check: &str) {
    let (_states, script) = (sandbox.states(), checkout("tests/api/with_boto3.py"));
    let mut python = sandbox.python(&[script.to_str().unwrap(), check]);
    assert_eq!(Process::start(&mut python, "").wait().output(), "passed");
}

fn on_postgres(db: &Db) -> Sandbox {
    let mut sandbox = Sandbox::create();
    sandbox.set(DATABASE, &db.address.connection_string());
    sandbox
}

fn pass() -> Value {
    json!({"StartAt": "A", "States": {"A": {"Type": "Pass", "End": true}}})
}

#[test]
fn boto3_uses_every_operation_on_sqlite() {
    with_boto3(&Sandbox::create(), "operations");
}

#[test]
fn boto3_uses_every_operation_on_postgres() {
    let db = Db::create(Cluster::New);
    with_boto3(&on_postgres(&db), "operations");
}

#[test]
fn what_is_not_offered_is_refused() {
    with_boto3(&Sandbox::create(), "not_offered");
}

#[test]
fn only_calls_that_are_signed_with_the_keys_and_in_time_count() {
    with_boto3(&Sandbox::create(), "signatures");
}

#[test]
fn the_aws_cli_runs_a_machine() {
    let sandbox = Sandbox::create();
    let states = sandbox.states();
    std::fs::write(sandbox.path("night.json"), pass().to_string()).unwrap();
    let aws = |line: &str| {
        let mut command = sandbox.python(&["-m", "awscli", "stepfunctions"]);
        command.args(line.split(' ')).arg(format!("--endpoint-url=http://{}", states.address));
        Process::start(&mut command, "").wait()
    };
    aws("create-state-machine --name night --definition file://night.json --role-arn none")
        .output();
    let machine = "--state-machine-arn arn:aws:states:eu-west-1:123456789012:stateMachine:night";
    aws(&format!("start-execution {machine} --name first")).output();
    let second = aws(&format!("start-execution {machine} --name second --input [2]")).output();
    let execution = second["executionArn"].as_str().unwrap();
    assert_eq!(
        aws(&format!("describe-execution --execution-arn {execution}")).output()["output"],
        "[2]"
    );
    let listed = aws(&format!("list-executions {machine} --page-size 1 --query executions[].name"));
    assert_eq!(listed.output(), json!(["second", "first"]));
    let again = aws(&format!("start-execution {machine} --name first"));
    assert!(again.stderr.contains("(ExecutionAlreadyExists)"), "{again:?}");
}

#[test]
fn a_redrive_does_not_repeat_a_load_that_has_committed() {
    let pair = Pair::create();
    pair.source.sql("CREATE TABLE t AS SELECT generate_series(1, 1000) AS id");
    pair.target.sql(
        "CREATE TABLE t (id int);
         CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END $$;
         CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON t INITIALLY DEFERRED
             FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION hold()",
    );
    let mut lock = pair.target.session();
    lock.sql("SELECT pg_advisory_lock(1)");
    let (_states, mut first, mut sdk) =
        (pair.sandbox.states(), pair.sandbox.workers(), pair.sandbox.sdk());
    let machine = json!({"StartAt": "Load", "States": {"Load": {
        "Type": "Task", "Resource": "Production-SQLBulkInsert", "End": true,
    }}});
    let arn =
        sdk.start(&machine, &pair.input(json!({"TableName": "t"}), json!({"TableName": "t"})));

    // The load commits, and the orchestrator never hears of it.
    pair.target.wait_for_backend("wait_event = 'advisory'");
    first.signal(Signal::SIGSTOP);
    sdk.call("StopExecution", json!({"executionArn": arn})).unwrap();
    drop(lock);
    pair.target.wait_until("SELECT count(*) > 0 FROM t");
    drop(first);

    let _second = pair.sandbox.workers();
    sdk.call("RedriveExecution", json!({"executionArn": arn})).unwrap();
    let output = sdk.finish(&arn).unwrap();
    assert_eq!((&output["rows"], &output["skipped"]), (&json!(1000), &json!(true)));
    pair.assert_copied("t");
}

#[test]
fn the_count_limit_is_a_setting() {
    let mut sandbox = Sandbox::create();
    sandbox.set("DFAKTO_STATES_stateCore__ExecutionsCountLimit", "1");
    let (_states, mut sdk) = (sandbox.states(), sandbox.sdk());
    let first = json!({"executionArn": sdk.start(&pass(), &json!({}))});
    let machine = sdk.call("DescribeExecution", first.clone()).unwrap()["stateMachineArn"].take();
    let second = sdk.call("StartExecution", json!({"stateMachineArn": machine})).unwrap();
    wait_until("the removal", || sdk.call("DescribeExecution", first.clone()).is_err());
    sdk.finish(second["executionArn"].as_str().unwrap()).unwrap();
}

#[test]
fn a_shared_database_needs_given_keys_and_is_nothing_to_run() {
    let db = Db::create(Cluster::Old);
    let mut sandbox = on_postgres(&db);
    sandbox
        .unset("DFAKTO_STATES_STATECORE__AwsAccessKey")
        .unset("DFAKTO_STATES_STATECORE__AwsSecretKey");
    let refused = sandbox.transload(&["states"]);
    assert_eq!(refused.status, Some(2));
    assert!(refused.stderr.contains("must share their keys"), "{refused:?}");
    assert_eq!(sandbox.run(&pass(), &json!([1])).output(), json!([1]));
    assert_eq!(db.sql("SELECT count(*) FROM pg_namespace WHERE nspname = 'transload_states'"), "0");
}

#[test]
fn run_says_that_it_knows_no_child_machine() {
    let machine = json!({"StartAt": "A", "States": {"A": {
        "Type": "Task", "Resource": "arn:aws:states:::states:startExecution.sync",
        "Parameters": {"StateMachineArn": "child"}, "End": true,
    }}});
    let refused = Sandbox::create().run(&machine, &json!({}));
    assert_eq!(refused.status, Some(2));
    assert!(refused.stderr.contains("starts another machine"), "{refused:?}");
}

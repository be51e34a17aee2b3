//! A worker written with beVault's own Python library, against our orchestrator.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::signal::killpg;

use super::{one_task, push, status};
use crate::support::{Cluster, Db, Process, Sandbox, Signal, checkout, json, wait_until};

/// The library starts processes of its own, which must end with it.
struct Group(Process);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = killpg(self.0.id(), Signal::SIGKILL);
    }
}

fn start_worker(python: &str, sandbox: &Sandbox) -> Group {
    let ours = |key: &str| sandbox.get(&format!("DFAKTO_WORKERS_STEPFUNCTIONS__{key}"));
    let local = json!([{"Name": "both", "Type": "postgresql", "Config": {}}]);
    // By default the library logs into a folder of the system.
    let log_file = json!({"name": "File", "args": {"path": sandbox.path("vendor.log")}});
    let logging = json!({"logging": {"writeTo": [log_file]}}).to_string();
    std::fs::write(sandbox.path("logging_config.json"), logging).unwrap();
    let mut command = Command::new(python);
    command
        .arg("-B")
        .arg(checkout("tests/central_stores/vendor/main.py"))
        .current_dir(sandbox.path(""))
        .process_group(0)
        .env_clear()
        .envs([("HOME", sandbox.path("")), ("TMPDIR", sandbox.path(""))])
        .envs([("AWS_CONFIG_FILE", "/dev/null"), ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null")])
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("STORE_CONFIG", local.to_string())
        .env("stepFunctions__serviceUrl", ours("ServiceUrl"))
        .env("stepFunctions__authenticationKey", ours("AuthenticationKey"))
        .env("stepFunctions__authenticationSecret", ours("AuthenticationSecret"))
        .env("stepFunctions__EnvironmentName", "python")
        .env("stepFunctions__DefaultMaxConcurrency", "1")
        .env("stepFunctions__enableStatesStoreSync", "true")
        .env("stepFunctions__statesStatusHeartbeatSeconds", "1");
    Group(Process::start(&mut command, ""))
}

#[test]
fn the_vendors_worker_uses_central_stores_and_reports_on_them() {
    let python = std::env::var("TRANSLOAD_TEST_VENDOR_PYTHON").unwrap_or_default();
    if python.is_empty() {
        // Not `eprintln!`, whose output a passing test never shows.
        let _ =
            writeln!(std::io::stderr(), "skipped: bevault-workers needs micromamba on the PATH");
        return;
    }
    let [old, new] = [(); 2].map(|()| Db::create(Cluster::Old));
    let store = |name: &str, Db { address, .. }: &Db, password: &str| {
        json!({"Name": name, "Type": "postgresql", "HealthCheckDelaySeconds": 1, "Config": {
            "host": "127.0.0.1", "port": address.port, "database": address.name,
            "username": address.user, "password": password,
        }})
    };
    let sandbox = Sandbox::create();
    let (_states, mut sdk) = (sandbox.states(), sandbox.sdk());
    let password = &old.address.password;
    let refused = store("refused", &old, "wr0ng-s3cret");
    push(&sandbox, &[store("erp", &old, password), store("both", &old, password), refused]);
    let worker = start_worker(&python, &sandbox);

    wait_until("a failed check", || status(&sandbox, "refused")["status"] == "Error");
    assert!(status(&sandbox, "refused")["message"].as_str().unwrap().contains("authentication"));
    assert_eq!(status(&sandbox, "both")["status"], "Disabled");
    let erp = status(&sandbox, "erp");
    assert_eq!([&erp["environmentName"], &erp["status"]], ["python", "Success"]);
    assert!(erp["lastSuccessDate"].is_number());

    let input = json!({"store": "erp", "sql": "SELECT current_database()"});
    let mut ask = || sdk.execute(&one_task("python_query"), &input).unwrap()["rows"][0][0].take();
    assert_eq!(ask(), *old.address.name);
    push(&sandbox, &[store("erp", &new, &new.address.password)]);
    wait_until("the change", || ask() == *new.address.name);

    assert_eq!(sandbox.transload(&["stores", "remove", "refused"]).status, Some(0));
    let checked = sandbox.transload(&["stores", "central", "--check"]);
    assert_eq!(checked.status, Some(0), "{}", checked.stdout);
    let log = worker.0.log();
    assert!(log.contains("Reloaded") && !log.contains("loop error"), "{log}");
}

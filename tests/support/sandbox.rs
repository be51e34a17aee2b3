//! A place to run the binary, cut off from the developer's own settings.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use xtask::loopback;

use super::{Daemon, Db, Outcome, Process, Sdk};

const ACCESS_KEY: &str = "TESTACCESSKEY";

/// A temporary working folder and data folder, and the only variables that the binary sees.
///
/// It starts with the store `files`, and with an address and keys on which its daemons meet.
pub struct Sandbox {
    folder: TempDir,
    variables: BTreeMap<String, String>,
    stores: usize,
    states_address: String,
    secret_key: String,
}

impl Sandbox {
    /// A new sandbox.
    pub fn create() -> Self {
        let (address, secret_key) = (free_address(), loopback::password());
        let mut sandbox = Self {
            folder: TempDir::new().unwrap(),
            variables: BTreeMap::new(),
            stores: 0,
            states_address: address.clone(),
            secret_key: secret_key.clone(),
        };
        let [data, files] = ["data", "files"].map(|name| sandbox.path(name).display().to_string());
        fs::create_dir(&files).unwrap();
        sandbox
            .set("TRANSLOAD_DATA_DIR", &data)
            // No test may reach a cloud's metadata address, even by a fault of the binary.
            .set("AWS_EC2_METADATA_DISABLED", "true")
            .set("DFAKTO_STATES_HTTP__Listen", &address)
            .set("DFAKTO_STATES_STATECORE__AwsAccessKey", ACCESS_KEY)
            .set("DFAKTO_STATES_STATECORE__AwsSecretKey", &secret_key)
            .set("DFAKTO_STATES_METRICS__Public", "true")
            .set("DFAKTO_WORKERS_HTTP__Listen", &free_address())
            .set("DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl", &format!("http://{address}"))
            .set("DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationKey", ACCESS_KEY)
            .set("DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationSecret", &secret_key)
            .store("files", "file", &[("Config__BasePath", &files)]);
        sandbox
    }

    /// Another machine with the same settings and keys, whose orchestrator has its own address.
    pub fn neighbour(&self) -> Self {
        let mut other =
            Self { stores: self.stores, secret_key: self.secret_key.clone(), ..Self::create() };
        let own = [
            "TRANSLOAD_DATA_DIR",
            "DFAKTO_STATES_HTTP__Listen",
            "DFAKTO_WORKERS_STEPFUNCTIONS__ServiceUrl",
        ];
        other.variables.extend(
            self.variables.clone().into_iter().filter(|(name, _)| !own.contains(&name.as_str())),
        );
        other
    }

    /// Our own client of this sandbox's orchestrator.
    pub fn client(&self) -> protocol::Client {
        protocol::Client::new(protocol::ClientOptions {
            endpoint: format!("http://{}", self.states_address),
            region: "local".into(),
            keys: protocol::KeySource::given(
                ACCESS_KEY.into(),
                self.secret_key.clone().into(),
                None,
            ),
            accept_invalid_certificates: false,
            authorities: None,
        })
        .unwrap()
    }

    /// Sets a variable for the commands that start from now on.
    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    /// The value of a variable.
    pub fn get(&self, name: &str) -> &str {
        &self.variables[name]
    }

    /// Removes a variable.
    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.variables.remove(name);
        self
    }

    /// Adds a store, with keys such as `HealthCheck` and `Config__ConnectionString`.
    pub fn store(&mut self, name: &str, kind: &str, keys: &[(&str, &str)]) -> &mut Self {
        for (key, value) in [("Name", name), ("Type", kind)].iter().chain(keys) {
            self.set(&format!("DFAKTO_WORKERS_STORES__STORES__{}__{key}", self.stores), value);
        }
        self.stores += 1;
        self
    }

    /// Adds a store whose `Config` has these keys.
    pub fn store_with_config(
        &mut self,
        name: &str,
        kind: &str,
        config: &[(&str, String)],
    ) -> &mut Self {
        for (key, text) in config {
            self.set(
                &format!("DFAKTO_WORKERS_STORES__STORES__{}__Config__{key}", self.stores),
                text,
            );
        }
        self.store(name, kind, &[])
    }

    /// Adds a `postgresql` store.
    pub fn database(&mut self, name: &str, db: &Db) -> &mut Self {
        self.store(
            name,
            "postgresql",
            &[("Config__ConnectionString", &db.address.connection_string())],
        )
    }

    /// A path in the working folder.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// Writes a file into the store `files`, and returns its token.
    pub fn file(&self, relative: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path("files").join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        format!("file://files/{relative}")
    }

    /// The binary with these arguments, for [`Process::start`].
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_transload"));
        command.args(arguments).current_dir(&self.folder).env_clear();
        command
            .env("HOME", self.folder.path())
            .env("TMPDIR", self.folder.path())
            // unixODBC may be only unpacked.
            .envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"))
            .envs(&self.variables);
        command
    }

    /// Runs any command of the binary to its end.
    #[track_caller]
    pub fn transload(&self, arguments: &[&str]) -> Outcome {
        Process::start(&mut self.command(arguments), "").wait()
    }

    /// Runs `transload call`.
    #[track_caller]
    pub fn call(&self, activity: &str, input: &Value) -> Outcome {
        self.start_call(activity, input).wait()
    }

    /// Starts `transload call` without waiting for it.
    pub fn start_call(&self, activity: &str, input: &Value) -> Process {
        Process::start(&mut self.command(&["call", activity, "-"]), &input.to_string())
    }

    /// Runs `transload run`.
    #[track_caller]
    pub fn run(&self, machine: &Value, input: &Value) -> Outcome {
        self.start_run(machine, input).wait()
    }

    /// Starts `transload run` without waiting for it.
    pub fn start_run(&self, machine: &Value, input: &Value) -> Process {
        let file = format!("machine-{:08x}.json", rand::random::<u32>());
        fs::write(self.path(&file), machine.to_string()).unwrap();
        Process::start(&mut self.command(&["run", &file, "--input", &input.to_string()]), "")
    }

    /// Starts the orchestrator and waits until it listens. A restart has the same address and data.
    #[track_caller]
    pub fn states(&self) -> Daemon {
        let process = Process::start(&mut self.command(&["states"]), "");
        Daemon::listening(process, self.states_address.clone())
    }

    /// Starts a worker daemon on a port of its own and waits until it listens.
    #[track_caller]
    pub fn workers(&self) -> Daemon {
        let (mut command, address) = (self.command(&["workers"]), free_address());
        command.env("DFAKTO_WORKERS_HTTP__Listen", &address);
        Daemon::listening(Process::start(&mut command, ""), address)
    }

    /// Python with these arguments, and this sandbox's orchestrator and keys in AWS's variables.
    pub fn python(&self, arguments: &[&str]) -> Command {
        let mut python = super::sdk::python();
        python.args(arguments).current_dir(&self.folder).envs([
            ("AWS_ENDPOINT_URL", format!("http://{}", self.states_address).as_str()),
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY),
            ("AWS_SECRET_ACCESS_KEY", &self.secret_key),
            ("AWS_DEFAULT_REGION", "eu-west-1"),
        ]);
        python.env("HOME", self.folder.path());
        python
    }

    /// A boto3 client of this sandbox's orchestrator.
    pub fn sdk(&self) -> Sdk {
        Sdk::connect(&self.states_address, ACCESS_KEY, &self.secret_key)
    }
}

fn free_address() -> String {
    format!("127.0.0.1:{}", loopback::free_port().unwrap())
}

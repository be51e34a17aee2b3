//! The settings of the workers daemon.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use crate::endpoint::Endpoint;
use crate::layer::Layer;
use crate::{
    Error, Key, KeyPair, Pem, SigningKeys, Sources, StoreSettings, Value, json, store_list,
};

const STORES_FILE: &str = "stores.json";
const DEFAULT_LISTEN: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 5501);
const SHORTEST_DELAY_SECONDS: f64 = 0.01;

pub(crate) const STORE_CONFIG_FILE: &str = "StoreConfigFile";
pub(crate) const LISTEN: &str = "Http:Listen";
pub(crate) const ENVIRONMENT_NAME: &str = "StepFunctions:EnvironmentName";
pub(crate) const MAX_CONCURRENCY: &str = "StepFunctions:DefaultMaxConcurrency";
pub(crate) const HEARTBEAT_DELAY: &str = "StepFunctions:DefaultHeartbeatDelay";
pub(crate) const REGISTER_RETRY_DELAY: &str = "StepFunctions:RegisterRetryDelay";
pub(crate) const DRAIN_SECONDS: &str = "StepFunctions:DrainSeconds";
pub(crate) const IGNORE_CERTIFICATES: &str = "StepFunctions:IgnoreSelfSignedCertificates";
pub(crate) const ROOT_CERTIFICATE: &str = "StepFunctions:RootCertificate";
pub(crate) const SPECIFIC_ERRORS: &str = "StepFunctions:SpecificErrors";
pub(crate) const STORE_SYNC: &str = "StepFunctions:EnableStatesStoreSync";
pub(crate) const CENTRAL_FILE_ROOTS: &str = "StepFunctions:CentralFileRoots";
pub(crate) const ALLOW_LINK_LOCAL: &str = "StepFunctions:AllowLinkLocalHttp";

/// Everything that the workers read.
#[derive(Clone, Debug)]
pub struct WorkersSettings {
    /// How to reach the orchestrator and take its tasks.
    pub step_functions: StepFunctionsSettings,
    /// Where health and the list of activities are served.
    pub listen: SocketAddr,
    /// Where an orchestrator on this machine keeps its generated keys. It may not exist.
    pub data_folder: PathBuf,
    /// The stores, without the deleted ones.
    pub stores: Vec<StoreSettings>,
}

/// The `StepFunctions` section.
#[derive(Clone, Debug)]
pub struct StepFunctionsSettings {
    /// The orchestrator's address: the regional one of AWS when the setting is empty.
    pub service_url: String,
    /// The region that requests are signed for.
    pub region: String,
    /// The given pair, else AWS's chain if it was chosen, else the generated pair if there is one.
    pub keys: Option<SigningKeys>,
    /// The prefix of activity names. It may be empty.
    pub environment_name: String,
    /// How many tasks of each activity run at once.
    pub max_concurrency: usize,
    /// The time between the heartbeats of a task.
    pub heartbeat_delay: Duration,
    /// The time between attempts to register with an orchestrator that is down.
    pub register_retry_delay: Duration,
    /// How long running tasks may go on after a request to stop.
    pub drain_time: Duration,
    /// Turns off the check of the orchestrator's certificate.
    pub ignore_self_signed_certificates: bool,
    /// The authorities that may sign the orchestrator's certificate, in place of the system's.
    pub root_certificate: Option<Pem>,
    /// Fails tasks under the most specific error name, not the one that beVault gives.
    pub specific_errors: bool,
    /// Takes central stores from the orchestrator, and reports on all stores.
    pub store_sync: bool,
    /// The absolute folders within which central `file` stores may lie.
    pub central_file_roots: Vec<PathBuf>,
    /// Lets `Http` reach link-local addresses, such as a cloud's metadata service.
    pub allow_link_local_http: bool,
}

impl WorkersSettings {
    /// What the names of their variables start with.
    pub const PREFIX: &str = "DFAKTO_WORKERS_";

    /// Reads `appsettings.json`, the stores file and the `DFAKTO_WORKERS_` variables. Later wins.
    pub fn load(sources: &Sources) -> Result<Self, Error> {
        let [application, variables] = read_outer_layers(sources)?;
        let stores_file = read_stores_file(sources, &Layer::merge(&[&application, &variables])?)?;
        let layers = [&application, &stores_file, &variables];
        let settings = Layer::merge(&layers)?;
        settings.warn_of_near_misses(Key::OF_WORKERS);

        let data_folder = sources.data_folder()?;
        let mut step_functions = StepFunctionsSettings::read(&settings, sources)?;
        if step_functions.keys.is_none() {
            // Commands that need no orchestrator must work even where the folder cannot be read.
            step_functions.keys = KeyPair::read(&data_folder)
                .unwrap_or_else(|error| {
                    tracing::warn!("{error}");
                    None
                })
                .map(SigningKeys::from);
        }
        let mut stores = store_list::gather(&layers)?;
        stores.iter_mut().for_each(|store| store.data_folder.clone_from(&data_folder));
        Ok(Self { step_functions, listen: listen(&settings)?, data_folder, stores })
    }

    /// Only `listen`, for a probe: a stores file that is being edited says nothing of a running daemon.
    pub fn load_listen(sources: &Sources) -> Result<SocketAddr, Error> {
        let [application, variables] = read_outer_layers(sources)?;
        let stores_file = read_stores_file(sources, &Layer::merge(&[&application, &variables])?);
        listen(&Layer::merge(&[&application, &stores_file.unwrap_or_default(), &variables])?)
    }
}

/// The layers below and above the stores file, either of which may name it.
fn read_outer_layers(sources: &Sources) -> Result<[Layer; 2], Error> {
    let application = json::read(&sources.folder.join(json::APP_SETTINGS))?.unwrap_or_default();
    Ok([application, Layer::of_variables(sources, WorkersSettings::PREFIX)?])
}

fn listen(settings: &Layer) -> Result<SocketAddr, Error> {
    settings.parse_or(LISTEN, DEFAULT_LISTEN.into(), Value::socket_address)
}

fn read_stores_file(sources: &Sources, settings: &Layer) -> Result<Layer, Error> {
    if let Some(path) = &sources.stores_file {
        let path = sources.folder.join(path);
        return json::read(&path)?
            .ok_or_else(|| Error::new(path.display(), "the stores file does not exist"));
    }
    // An appsettings.json may name the usual file although all stores come from variables.
    match settings.given(STORE_CONFIG_FILE).filter(|name| name.text() != STORES_FILE) {
        Some(name) => {
            let path = sources.folder.join(name.text());
            json::read(&path)?
                .ok_or_else(|| name.fault(format!("{} does not exist", path.display())))
        }
        None => Ok(json::read(&sources.folder.join(STORES_FILE))?.unwrap_or_default()),
    }
}

impl StepFunctionsSettings {
    fn read(settings: &Layer, sources: &Sources) -> Result<Self, Error> {
        let Endpoint { url: service_url, region, keys } = Endpoint::read(settings, sources)?;
        let delay = |key| {
            settings.parse_or(key, Duration::from_secs(5), |value| {
                value.seconds(SHORTEST_DELAY_SECONDS)
            })
        };
        Ok(Self {
            service_url,
            region,
            keys,
            environment_name: settings
                .get(ENVIRONMENT_NAME)
                .map_or(Ok("Production".to_owned()), environment_name)?,
            max_concurrency: settings
                .parse_or(MAX_CONCURRENCY, 5, |value| value.number(1..=1000))?,
            heartbeat_delay: delay(HEARTBEAT_DELAY)?,
            register_retry_delay: delay(REGISTER_RETRY_DELAY)?,
            drain_time: settings
                .parse_or(DRAIN_SECONDS, Duration::from_secs(25), |value| value.seconds(0.0))?,
            ignore_self_signed_certificates: settings.parse_or(
                IGNORE_CERTIFICATES,
                false,
                Value::boolean,
            )?,
            root_certificate: Pem::given(settings, ROOT_CERTIFICATE, &sources.folder),
            specific_errors: settings.parse_or(SPECIFIC_ERRORS, false, Value::boolean)?,
            store_sync: settings.parse_or(STORE_SYNC, true, Value::boolean)?,
            central_file_roots: settings.parse_or(CENTRAL_FILE_ROOTS, Vec::new(), folders)?,
            allow_link_local_http: settings.parse_or(ALLOW_LINK_LOCAL, false, Value::boolean)?,
        })
    }
}

fn folders(value: &Value) -> Result<Vec<PathBuf>, Error> {
    let folders = Vec::from_iter(std::env::split_paths(value.text().trim()));
    if !folders.iter().all(|folder| folder.is_absolute()) {
        return Err(
            value.fault("must be absolute folders with a colon between, as in /srv/in:/srv/out")
        );
    }
    Ok(folders)
}

/// Refuses what Step Functions refuses in the name of an activity.
fn environment_name(value: &Value) -> Result<String, Error> {
    const FORBIDDEN: &str = r##"<>{}[]?*"#%\^|~`$&,;:/"##;
    let name = value.text().trim();
    if name.contains(|character: char| {
        character.is_whitespace() || character.is_control() || FORBIDDEN.contains(character)
    }) {
        return Err(value.fault(format!(
            "starts the names of activities, which cannot hold spaces or any of {FORBIDDEN}"
        )));
    }
    Ok(name.to_owned())
}

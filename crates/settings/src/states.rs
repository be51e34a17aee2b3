//! The settings of the orchestrator.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use crate::layer::Layer;
use crate::{
    Error, Key, KeyPair, LoginSettings, MetricsAccess, Pem, Sources, StoreSettings, StoresKey,
    Value, json,
};

const DEFAULT_LISTEN: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 5500);
const MEBIBYTE: usize = 1 << 20;

pub(crate) const LISTEN: &str = "Http:Listen";
pub(crate) const CERTIFICATE: &str = "Http:Certificate";
pub(crate) const CERTIFICATE_KEY: &str = "Http:CertificateKey";
pub(crate) const ACCESS_KEY: &str = "StateCore:AwsAccessKey";
pub(crate) const SECRET_KEY: &str = "StateCore:AwsSecretKey";
pub(crate) const STORES_KEY: &str = "StateCore:StoresKey";
pub(crate) const DATABASE: &str = "StateCore:Database";
pub(crate) const MACHINES: &str = "StateCore:Machines";
pub(crate) const LEASE_SECONDS: &str = "StateCore:LeaseSeconds";
pub(crate) const MAX_PAYLOAD_BYTES: &str = "StateCore:MaxPayloadBytes";
pub(crate) const MAX_HISTORY_EVENTS: &str = "StateCore:MaxHistoryEvents";
pub(crate) const RETENTION_DAYS: &str = "StateCore:ExecutionRetentionDays";
pub(crate) const COUNT_LIMIT: &str = "StateCore:ExecutionsCountLimit";

/// Everything that the orchestrator reads.
#[derive(Clone, Debug)]
pub struct StatesSettings {
    /// Where the API is served.
    pub listen: SocketAddr,
    /// The chain with which the API is served over TLS.
    pub certificate: Option<Pem>,
    /// The private key of that chain.
    pub certificate_key: Option<Pem>,
    /// The given pair. Without one the orchestrator uses [`KeyPair::read_or_create`].
    pub keys: Option<KeyPair>,
    /// The given key. Without one the orchestrator uses [`StoresKey::read_or_create`].
    pub stores_key: Option<StoresKey>,
    /// The ways into the pages.
    pub login: LoginSettings,
    /// Who may read the metrics.
    pub metrics: MetricsAccess,
    /// Where everything is kept.
    pub database: StatesDatabase,
    /// A folder of definitions and schedules to load at start.
    pub machines: Option<PathBuf>,
    /// The least time for which a worker may be silent before it loses its task.
    pub shortest_lease: Duration,
    /// The largest input or output of a state.
    pub max_payload_bytes: usize,
    /// The longest history of an execution.
    pub max_history_events: u64,
    /// For how long an ended execution is kept. `None` keeps all.
    pub retention_days: Option<u32>,
    /// How many ended executions each state machine keeps. `None` keeps all.
    pub executions_count_limit: Option<u32>,
    /// Holds the generated keys and, by default, the database. It may not exist yet.
    pub data_folder: PathBuf,
}

/// The orchestrator's database.
#[derive(Clone, Debug)]
pub enum StatesDatabase {
    /// A file. Its folder may not exist yet.
    Sqlite(PathBuf),
    /// A connection string, in the form of a `postgresql` store.
    Postgres(StoreSettings),
}

impl StatesSettings {
    /// What the names of its variables start with.
    pub const PREFIX: &str = "DFAKTO_STATES_";

    /// Reads `appsettings.json` and the `DFAKTO_STATES_` variables. Later wins.
    pub fn load(sources: &Sources) -> Result<Self, Error> {
        let application = json::read(&sources.folder.join(json::APP_SETTINGS))?.unwrap_or_default();
        let settings = Layer::merge(&[&application, &Layer::of_variables(sources, Self::PREFIX)?])?;
        settings.warn_of_near_misses(Key::OF_STATES);

        let data_folder = sources.data_folder()?;
        Ok(Self {
            listen: settings.parse_or(LISTEN, DEFAULT_LISTEN.into(), Value::socket_address)?,
            certificate: Pem::given(&settings, CERTIFICATE, &sources.folder),
            certificate_key: Pem::given(&settings, CERTIFICATE_KEY, &sources.folder),
            keys: KeyPair::given(&settings, ACCESS_KEY, SECRET_KEY)?,
            stores_key: settings.given(STORES_KEY).map(StoresKey::given).transpose()?,
            login: LoginSettings::read(&settings, &sources.folder)?,
            metrics: MetricsAccess::read(&settings)?,
            database: settings.parse_or(
                DATABASE,
                StatesDatabase::Sqlite(data_folder.join("states.db")),
                |value| Ok(database(value, sources)),
            )?,
            machines: settings.given(MACHINES).map(|path| sources.folder.join(path.text())),
            shortest_lease: settings
                .parse_or(LEASE_SECONDS, Duration::from_secs(20), |value| value.seconds(1.0))?,
            max_payload_bytes: settings.parse_or(MAX_PAYLOAD_BYTES, 8 * MEBIBYTE, |value| {
                value.number(1..=256 * MEBIBYTE)
            })?,
            max_history_events: settings.parse_or(MAX_HISTORY_EVENTS, 2_000_000, |value| {
                value.number(10..=1_000_000_000)
            })?,
            retention_days: settings.parse_or(RETENTION_DAYS, Some(90), limit)?,
            executions_count_limit: settings.parse_or(COUNT_LIMIT, None, limit)?,
            data_folder,
        })
    }
}

/// 0 stands for no limit.
fn limit(value: &Value) -> Result<Option<u32>, Error> {
    Ok(Some(value.number(0..=1_000_000)?).filter(|limit| *limit > 0))
}

fn database(value: &Value, sources: &Sources) -> StatesDatabase {
    if !value.text().contains('=') && !value.text().contains("://") {
        return StatesDatabase::Sqlite(sources.folder.join(value.text()));
    }
    let mut store = StoreSettings::new("orchestrator", "postgresql", [("", ""); 0]);
    store.config.push("ConnectionString", value.clone());
    StatesDatabase::Postgres(store)
}

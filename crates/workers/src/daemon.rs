//! The daemon as a whole: a worker, health checks and the HTTP endpoints.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use protocol::{Authorities, Client, ClientError, ClientOptions, KeySource};
use settings::{KeyPair, Pem, SigningKeys, StepFunctionsSettings, WorkersSettings};
use stores::{Driver, Stores};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use tracing::{info, warn};

use crate::announce::Announcer;
use crate::health::Health;
use crate::metrics::Metrics;
use crate::sync::StoreSync;
use crate::{Queue, Roster, Shutdown, Worker, http};

const KEY_FILE_PAUSE: Duration = Duration::from_millis(200);

/// Why the daemon cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The HTTP address is taken or is not this machine's.
    #[error("cannot listen on {0}: {1}; set DFAKTO_WORKERS_HTTP__Listen to a free address")]
    Listen(SocketAddr, io::Error),
    /// The generated keys cannot be read.
    #[error(transparent)]
    Keys(#[from] settings::Error),
    /// The orchestrator's address cannot be used.
    #[error(transparent)]
    Client(#[from] ClientError),
}

/// Runs the daemon until the shutdown has drained it. `drivers` open the central stores.
pub async fn serve(
    settings: WorkersSettings,
    stores: Arc<Stores>,
    drivers: &'static [Driver],
    shutdown: &Shutdown,
) -> Result<(), StartError> {
    let WorkersSettings { step_functions: settings, listen, data_folder, .. } = settings;
    let unusable = |error| StartError::Listen(listen, error);
    let listener = TcpListener::bind(listen).await.map_err(unusable)?;
    info!("listening on http://{}", listener.local_addr().map_err(unusable)?);

    if stores.iter().next().is_none() {
        warn!(
            "no store is configured here, so tasks can use only central ones: write stores.json, \
             give --stores FILE, or set the DFAKTO_WORKERS_STORES variables"
        );
    }
    let queues = Queue::all(&settings.environment_name);
    let health = Arc::new(Health::default());
    let local = stores.iter().map(|store| health.add(store.clone())).collect();
    let metrics = Arc::new(Metrics::new(health.clone(), &queues));
    let router = http::router(health.clone(), metrics.clone(), &queues);
    let _http = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future()));

    let keys = match &settings.keys {
        Some(keys) => keys.clone(),
        None => match shutdown.unless_requested(generated_keys(&data_folder)).await {
            Some(keys) => keys?.into(),
            None => return Ok(()),
        },
    };
    info!("taking tasks from {}", settings.service_url);
    let client = client(&settings, keys)?;
    let id = uuid::Uuid::new_v4().to_string();
    let announcer = Announcer::new(client.clone(), &id, &settings, &queues, health.clone());
    let _announcing = AbortOnDropHandle::new(tokio::spawn(announcer.run()));
    let stores = Roster::new(stores);
    stores.set_awaited(settings.store_sync);
    let _sync = settings.store_sync.then(|| {
        let sync = StoreSync {
            client: client.clone(),
            environment: settings.environment_name.clone(),
            drivers,
            file_roots: settings.central_file_roots.clone(),
            data_folder,
            local,
            roster: stores.clone(),
            health,
        };
        AbortOnDropHandle::new(tokio::spawn(sync.run()))
    });
    Worker { client, stores, settings, observer: Some(metrics) }
        .run_as(id, &queues, shutdown)
        .await;
    info!("stopped");
    Ok(())
}

/// A client of the orchestrator that the settings name.
pub fn client(
    settings: &StepFunctionsSettings,
    keys: impl Into<SigningKeys>,
) -> Result<Client, ClientError> {
    let authorities = settings.root_certificate.as_ref().map(authorities).transpose();
    let authorities = authorities.map_err(|fault| ClientError::Invalid(fault.to_string()))?;
    if authorities.is_some() && settings.ignore_self_signed_certificates {
        warn!("RootCertificate has no effect while IgnoreSelfSignedCertificates is on");
    }
    if authorities.is_some() && !settings.service_url.to_lowercase().starts_with("https:") {
        warn!("RootCertificate has no effect, as ServiceUrl does not start with https://");
    }
    let keys = match keys.into() {
        SigningKeys::Pair(pair, token) => KeySource::given(pair.access_key, pair.secret_key, token),
        SigningKeys::AwsChain => KeySource::aws_chain(&settings.region),
    };
    Client::new(ClientOptions {
        endpoint: settings.service_url.clone(),
        region: settings.region.clone(),
        keys,
        accept_invalid_certificates: settings.ignore_self_signed_certificates,
        authorities,
    })
}

fn authorities(pem: &Pem) -> Result<Authorities, settings::Error> {
    Authorities::from_pem(&pem.read()?)
        .ok_or_else(|| pem.fault("must hold certificates in PEM form"))
}

async fn generated_keys(data_folder: &Path) -> Result<KeyPair, settings::Error> {
    warn!(
        "waiting for `transload states` to write {}; for an orchestrator elsewhere, set \
         DFAKTO_WORKERS_STEPFUNCTIONS__AuthenticationKey and __AuthenticationSecret",
        KeyPair::file(data_folder).display()
    );
    loop {
        if let Some(keys) = KeyPair::read(data_folder)? {
            return Ok(keys);
        }
        tokio::time::sleep(KEY_FILE_PAUSE).await;
    }
}

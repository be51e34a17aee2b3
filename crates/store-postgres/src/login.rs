//! Plain tokio-postgres connections, for the orchestrator's own database.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, TryFutureExt};
use settings::StoreSettings;
use tokio_postgres::{AsyncMessage, Client};

use crate::connection::Connection;
use crate::options::Options;
use crate::socket::Server;

/// A client, and the stream of the server's messages that must be polled for it to work.
pub type Login = (Client, BoxStream<'static, Result<AsyncMessage, tokio_postgres::Error>>);

/// A function that logs in as a store with these settings would: same hosts, TLS and keep-alives.
pub fn connector(
    settings: &StoreSettings,
) -> Result<impl Fn() -> BoxFuture<'static, Result<Login, String>> + use<>, settings::Error> {
    let server = Arc::new(Server::new(settings.name.clone(), Options::from_settings(settings)?));
    Ok(move || {
        let server = server.clone();
        let login = async move { Connection::open(&server).await.map(Connection::into_login) };
        login.map_err(|error| error.to_string()).boxed()
    })
}

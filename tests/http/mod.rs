//! `Http`, against servers that each test starts on loopback ports.

mod replies;
mod requests;
pub(crate) mod server;

use self::server::Server;
use crate::support::{Outcome, Sandbox, Value};

const JSON: &str = "Content-Type: application/json";
const FAILED: &str = "Transload.HttpFailed";

/// Calls `Http`, with the server's address in front of the input's `Uri`.
fn call(sandbox: &Sandbox, server: &Server, mut input: Value) -> Outcome {
    input["Uri"] = format!("{}{}", server.url, input["Uri"].as_str().unwrap_or("/")).into();
    sandbox.call("Http", &input)
}

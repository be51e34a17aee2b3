//! The orchestrator through our own client, which also has Transload's operations.

use protocol::Operation;
use serde_json::Value;

use super::Sandbox;

/// Takes requests as they are on the wire.
pub struct Api(protocol::Client, tokio::runtime::Runtime);

impl Api {
    /// Calls the sandbox's orchestrator, also after a restart.
    pub fn of(sandbox: &Sandbox) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Self(sandbox.client(), runtime.unwrap())
    }

    /// Makes a call that must succeed.
    #[track_caller]
    pub fn call<O: Operation>(&self, request: Value) -> O::Output {
        let request: O = serde_json::from_value(request).unwrap();
        self.1.block_on(self.0.call(&request)).unwrap()
    }

    /// As [`Api::call`], with the reply as it is on the wire.
    #[track_caller]
    pub fn json<O: Operation>(&self, request: Value) -> Value {
        serde_json::to_value(self.call::<O>(request)).unwrap()
    }
}

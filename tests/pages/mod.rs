//! The web pages.
//!
//! ```ignore
//! let sandbox = Sandbox::create();
//! let states = sandbox.states();
//! let mut client = PageClient::operator(&sandbox, &states);
//! assert!(client.get("/machines").ok().contains("No state machines"));
//! let next = client.post("/machines", &[("name", "nightly")]).location();
//! ```

mod activities;
mod browser;
mod client;
mod execution;
mod login;
mod login_oidc;
mod login_stand_in;
mod machines;
mod stores;

pub use client::{PageClient, Reply, password};

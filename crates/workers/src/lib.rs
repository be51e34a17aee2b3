//! The daemon: register, poll, heartbeat, report and serve health.

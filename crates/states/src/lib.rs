//! The orchestrator: API, persistence and timers.

//! Runs RavenDB's SQL ETL scripts on an embedded JavaScript engine.

//! The RavenDB driver: changes, deletes and attachments over HTTP.

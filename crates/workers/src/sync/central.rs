//! Opening a store that the orchestrator has sent.

use std::path::{Component, Path, PathBuf};

use protocol::CentralStore;
use settings::StoreSettings;
use stores::{Driver, ErrorKind, NamedStore, Store};
use tracing::warn;

/// Always gives a store: one that cannot be opened fails its checks and its tasks with the reason.
pub(super) fn open(central: &CentralStore, drivers: &[Driver], roots: &[PathBuf]) -> NamedStore {
    let kind = central.kind.as_deref().unwrap_or_default();
    let opened =
        StoreSettings::central(&central.name, kind, &central.config).and_then(|settings| {
            confine(&settings, roots)?;
            Store::open(&settings, drivers)
        });
    NamedStore {
        name: central.name.clone(),
        kind: kind.to_lowercase(),
        health_check: central.enable_health_check == Some(true),
        health_check_delay: central.health_check_delay_seconds,
        store: opened.unwrap_or_else(|fault| {
            warn!("a central store cannot be used: {fault}");
            Store::Unusable(ErrorKind::InvalidInput.because(fault.to_string()))
        }),
    }
}

/// Whoever can write a central store must not thereby read and write all of this machine's files.
fn confine(settings: &StoreSettings, roots: &[PathBuf]) -> Result<(), settings::Error> {
    let base_path = settings.config.get(&["BasePath"]).filter(|_| settings.kind == "file");
    if base_path.is_none_or(|path| is_within(Path::new(path.text()), roots)) {
        return Ok(());
    }
    Err(settings.fault(
        "the BasePath of a central store must be absolute, without '..', and within a folder \
         that the workers list in DFAKTO_WORKERS_STEPFUNCTIONS__CentralFileRoots",
    ))
}

fn is_within(path: &Path, roots: &[PathBuf]) -> bool {
    path.components().all(|part| part != Component::ParentDir)
        && roots.iter().any(|root| path.starts_with(root))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_within_a_root_only_by_whole_folders() {
        let within = |path: &str| is_within(Path::new(path), &["/srv/a".into(), "/srv/b/".into()]);
        assert!(["/srv/a", "/srv/b", "/srv//a/./in"].into_iter().all(within));
        assert!(!["/srv", "/srv/ab", "/srv/a/../c", "srv/a", " /srv/a"].into_iter().any(within));
        assert!(!is_within(Path::new("/srv/a"), &[]));
    }
}

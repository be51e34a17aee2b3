//! The parts that a pattern finds in exports' folders, where runs that failed or were replaced may still lie.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use stores::{ErrorKind, FileStore, FileToken, Result};

use super::folder::STARTED;
use super::sweep::is_part;
use super::{ExportFolder, StoredPart, Unended, manifest};
use crate::Files;

/// The files of a token or a pattern, without the parts that their export does not count.
/// Also gives the runs among them whose purge has not ended.
pub async fn published(
    store: Arc<dyn FileStore>,
    token: &FileToken,
) -> Result<(Files, Vec<Unended>)> {
    let files = Files::matching(store.clone(), token).await?;
    if !token.is_pattern() || files.parts.iter().all(|part| run_of(&part.token).is_none()) {
        return Ok((files, Vec::new()));
    }
    // A listing has all parts of a run only if that run counted before and after it.
    let before = Counted::among(&files).await?;
    let mut files = Files::matching(store, token).await?;
    let Counted { paths, unended } = Counted::among(&files).await?;
    if paths != before.paths {
        return Err(ErrorKind::FileFailed
            .because(format!("an export was published while {token} was listed"))
            .and("Run the task again"));
    }
    files.parts.retain(|part| run_of(&part.token).is_none() || paths.contains(part.token.path()));
    if files.parts.is_empty() {
        let cause =
            format!("{token} matches only parts of exports that are unfinished or replaced");
        return Err(ErrorKind::FileFailed.because(cause));
    }
    Ok((files, unended))
}

#[derive(Default)]
struct Counted {
    paths: BTreeSet<String>,
    unended: Vec<Unended>,
}

impl Counted {
    async fn among(files: &Files) -> Result<Self> {
        let mut exports: BTreeMap<String, BTreeMap<String, Vec<FileToken>>> = BTreeMap::new();
        for part in &files.parts {
            if let Some((folder, run)) = run_of(&part.token) {
                let runs = exports.entry(format!("{}{folder}", part.token.root())).or_default();
                runs.entry(run.to_owned()).or_default().push(part.token.clone());
            }
        }
        let mut counted = Self::default();
        for (folder, found) in exports {
            let export = ExportFolder::new(files.store.clone(), folder.parse()?);
            let runs = export.content().await?.runs;
            for run in &runs {
                let path = |part: &StoredPart| format!("{}{}", export.token.path(), part.path);
                counted.paths.extend(run.parts.iter().map(path));
                counted
                    .unended
                    .extend(Unended::of(&export, run).filter(|_| found.contains_key(&run.name)));
            }
            if !runs.is_empty() {
                continue;
            }
            // Parts that were copied without their manifest are files like any other.
            for (run, parts) in found {
                if files.store.stat(&export.mark(&run, STARTED)?).await?.is_none() {
                    counted.paths.extend(parts.iter().map(|part| part.path().to_owned()));
                }
            }
        }
        Ok(counted)
    }
}

/// For a part, the path of its export's folder and the name of its run.
fn run_of(file: &FileToken) -> Option<(&str, &str)> {
    let mut path = file.path().rsplit_once('/').filter(|(_, name)| is_part(name))?.0;
    loop {
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        if manifest::started(name).is_some() {
            return Some((folder, name));
        }
        path = folder.strip_suffix('/')?;
    }
}

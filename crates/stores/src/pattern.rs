//! The files that a token with `*`, `?` or `**` stands for.

use std::collections::HashSet;

use regex::Regex;

use crate::{ErrorKind, FileEntry, FileStore, FileToken, Result};

const MAX_FILES: usize = 1_000_000;
const MAX_DEPTH: usize = 64;

/// The file of this very name, else those that match it as a pattern, in the order of their paths.
///
/// `*` and `?` stand for characters of one name, and a name of `**` for any folders. An extension matches in any case.
/// No wildcard at the start of a name matches a hidden file, or the lock file that Excel keeps beside a workbook.
pub async fn matching(store: &dyn FileStore, token: &FileToken) -> Result<Vec<FileEntry>> {
    let exact = || async { Ok(Vec::from_iter(store.stat(token).await?)) };
    if !token.is_pattern() {
        return exact().await;
    }
    // Some servers refuse to look up a name that has a wildcard.
    if let Ok(found) = exact().await
        && found.iter().any(|file| file.token == *token)
    {
        return Ok(found);
    }
    let mut names: Vec<_> = token.path().split('/').collect();
    if names.last() == Some(&"**") {
        names.push("*");
    }
    let mut found = Vec::new();
    let mut open = vec![(token.root(), names.as_slice())];
    let mut seen = HashSet::new();
    while let Some((folder, names)) = open.pop() {
        let [name, rest @ ..] = names else { continue };
        // Several `**` lead to one folder in very many ways.
        if !seen.insert((folder.path().to_owned(), names.len())) {
            continue;
        }
        if !rest.is_empty() && !name.contains(['*', '?']) {
            open.push((folder.join(&format!("{name}/"))?, rest));
            continue;
        }
        let (listing, wildcard) = (store.list(&folder).await?, Wildcard::new(name)?);
        if rest.is_empty() {
            found.extend(listing.files.into_iter().filter(|file| wildcard.matches(&file.token)));
        } else {
            let below = if *name == "**" { names } else { rest };
            let folders = listing.folders.into_iter().filter(|folder| wildcard.matches(folder));
            open.extend(folders.map(|folder| (folder, below)));
        }
        if found.len() > MAX_FILES || folder.path().matches('/').count() > MAX_DEPTH {
            return Err(ErrorKind::InvalidInput.because(format!(
                "{token} reaches more than {MAX_FILES} files or {MAX_DEPTH} levels of folders"
            )));
        }
        if *name == "**" {
            open.push((folder, rest));
        }
    }
    found.sort_by(|one, other| one.token.path().cmp(other.token.path()));
    found.dedup_by(|one, other| one.token == other.token);
    Ok(found)
}

/// The pattern of one name.
struct Wildcard {
    regex: Regex,
    skips_hidden: bool,
}

impl Wildcard {
    fn new(pattern: &str) -> Result<Self> {
        let (stem, extension) = pattern.split_at(pattern.find('.').unwrap_or(pattern.len()));
        let translate = |part| regex::escape(part).replace(r"\*", ".*").replace(r"\?", ".");
        let regex = Regex::new(&format!("^{}(?i){}$", translate(stem), translate(extension)))
            .map_err(|_| ErrorKind::InvalidInput.because(format!("{pattern} is too long")))?;
        Ok(Self { regex, skips_hidden: pattern.starts_with(['*', '?']) })
    }

    fn matches(&self, token: &FileToken) -> bool {
        let name = token.name();
        let hidden = name.starts_with('.') || name.starts_with("~$");
        !(hidden && self.skips_hidden) && self.regex.is_match(name)
    }
}

#[cfg(test)]
mod tests {
    use settings::StoreSettings;

    use super::*;
    use crate::{Store, local};

    #[tokio::test]
    async fn patterns_find_files_as_a_shell_would() {
        let base = tempfile::tempdir().unwrap();
        let files =
            ["a.csv", "B.CSV", "a.txt", ".a.csv", "~$a.csv", "x/a.csv", "x/y/b.csv", "[1]?.txt"];
        for path in files.map(|path| base.path().join(path)) {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        let settings =
            StoreSettings::new("s", "file", [("BasePath", base.path().to_str().unwrap())]);
        let Store::Files(store) = local::open(&settings).unwrap() else { panic!("no file store") };
        for (pattern, expected) in [
            ("*.csv", "B.CSV a.csv"),
            ("b.*", ""),
            ("?.txt", "a.txt"),
            (".*", ".a.csv"),
            ("*/*.csv", "x/a.csv"),
            ("**/*.csv", "B.CSV a.csv x/a.csv x/y/b.csv"),
            ("x/**", "x/a.csv x/y/b.csv"),
            ("**/**/b.csv", "x/y/b.csv"),
            ("[1]?.txt", "[1]?.txt"),
            ("none/*", ""),
            ("x", ""),
        ] {
            let found = matching(&*store, &format!("file://s/{pattern}").parse().unwrap()).await;
            let paths: Vec<_> = found.iter().flatten().map(|file| file.token.path()).collect();
            assert_eq!((paths.join(" ").as_str(), found.is_ok()), (expected, true), "{pattern}");
        }
    }
}

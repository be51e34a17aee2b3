//! Listing a folder, page by page.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use stores::Result;
use url::Url;

use super::api::{Api, escape, failure, header};
use super::location::Location;

const MAX_PAGES: usize = 10_000;
const LINK_MODE: &str = "120000";

#[derive(Deserialize)]
pub(super) struct Node {
    pub(super) name: String,
    pub(super) path: String,
    #[serde(rename = "type")]
    kind: String,
    mode: String,
}

impl Node {
    pub(super) fn is_folder(&self) -> bool {
        self.kind == "tree"
    }

    pub(super) fn is_link(&self) -> bool {
        self.mode == LINK_MODE
    }

    /// Neither a link nor a submodule.
    pub(super) fn is_file(&self) -> bool {
        self.kind == "blob" && !self.is_link()
    }
}

#[derive(Deserialize)]
struct Commit {
    id: String,
}

impl Api {
    /// What lies in a folder, or all below it. A missing folder is empty.
    pub(super) async fn tree(&self, folder: &Location, recursive: bool) -> Result<Vec<Node>> {
        // Pages of a branch that moves meanwhile could skip a file.
        let head = self.url(&format!("commits/{}", escape(&folder.branch)), &[("stats", "false")]);
        let head: Commit = parse(&self.body(self.get(&head).await?).await?)?;
        let query = [
            ("ref", head.id.as_str()),
            ("path", &folder.path),
            ("recursive", if recursive { "true" } else { "false" }),
            ("pagination", "keyset"),
            ("per_page", "100"),
        ];
        let mut url = self.url("tree", &query);
        let mut nodes = Vec::new();
        for number in 0..MAX_PAGES {
            let page = match self.get(&url).await {
                Err(refusal) if number == 0 && refusal.lacks("invalid revision or path") => {
                    return Ok(nodes);
                }
                page => page?,
            };
            let next = header(&page, "link").and_then(next_page).map(|next| url.join(next));
            nodes.extend(parse::<Vec<Node>>(&self.body(page).await?)?);
            let Some(next) = next else { return Ok(nodes) };
            // The link has GitLab's public address, which need not be the one that it is reached at.
            let next: Url =
                next.map_err(|_| failure("GitLab's link to the next page is broken"))?;
            url.set_query(next.query());
        }
        Err(failure(format!("it has more than {MAX_PAGES} pages of 100 files")))
    }
}

fn next_page(links: &str) -> Option<&str> {
    let mut links = links.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, rest)| rest.contains(r#"rel="next""#)).map(|(target, _)| target)
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body)
        .map_err(|error| failure(format!("GitLab's answer is not understood: {error}")))
}

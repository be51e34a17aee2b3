//! A stand-in for GitLab with one project, written from the documents of its files, repositories and commits APIs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, stream};
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use url::form_urlencoded;
use xtask::loopback;

use super::{Sandbox, Value, json};

const API: &str = "/api/v4/projects/data%2Fextracts/repository/";
const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:";

type Files = BTreeMap<String, Bytes>;
type Query = HashMap<String, String>;
type Reply = Result<Response, (u16, &'static str)>;

/// A project with the empty branch `main`, on a server of its own.
pub struct GitlabProject {
    /// The server's address.
    pub url: String,
    /// A token with the scope `api`.
    pub token: String,
    /// A token with the scope `read_repository`.
    pub reading_token: String,
    project: Arc<Mutex<Project>>,
    _running: oneshot::Sender<()>,
}

/// What happens to one request.
pub enum Mishap {
    /// It is answered with this status, and may be repeated at once.
    Status(u16),
    /// It is carried out, and answered with 502.
    LostAnswer,
    /// It is redirected to this address.
    Redirect(String),
    /// Its answer breaks off halfway.
    Cut,
    /// Its answer stops halfway, and the connection stays open.
    Stall,
    /// Once it is answered, somebody deletes this file from `main`.
    ThenDelete(&'static str),
}

#[derive(Default)]
struct Project {
    tokens: [String; 2],
    commits: Vec<Files>,
    branches: HashMap<String, usize>,
    lfs_objects: Option<Files>,
    mishaps: Vec<(String, Mishap)>,
    requests: Vec<(String, HeaderMap)>,
}

impl GitlabProject {
    /// A new server.
    pub fn create() -> Self {
        let (token, reading_token) = (loopback::password(), loopback::password());
        let project = Arc::new(Mutex::new(Project {
            tokens: [token.clone(), reading_token.clone()],
            commits: vec![Files::new()],
            branches: [("main".to_owned(), 0)].into(),
            lfs_objects: Some(Files::new()),
            ..Project::default()
        }));
        let router = Router::new().fallback(serve).layer(DefaultBodyLimit::max(300 << 20));
        let router = router.with_state(project.clone());
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (running, dropped) = oneshot::channel();
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                let listener = TcpListener::from_std(listener).unwrap();
                tokio::spawn(axum::serve(listener, router).into_future());
                let _ = dropped.await;
            });
        });
        Self { url, token, reading_token, project, _running: running }
    }

    /// The `Config` of its store, with `more` keys that win over the usual ones.
    pub fn config<'a>(&self, more: &[(&'a str, &str)]) -> Vec<(&'a str, String)> {
        let usual =
            [("baseUri", &*self.url), ("projectId", "data/extracts"), ("accessToken", &self.token)];
        usual.iter().chain(more).map(|&(key, value)| (key, value.to_owned())).collect()
    }

    /// Adds itself to a sandbox as a `gitlab` store. Its tokens start with `gitlab://<name>/main/`.
    pub fn add_to(&self, sandbox: &mut Sandbox, name: &str) {
        sandbox.store_with_config(name, "gitlab", &self.config(&[]));
    }

    /// Commits a file, to a new branch if need be. One named `*.link` is a link.
    pub fn push(&self, branch: &str, path: &str, content: impl Into<Bytes>) {
        let mut project = self.project();
        let mut files = project.files(branch).cloned().unwrap_or_default();
        files.insert(path.to_owned(), content.into());
        project.commit(branch, files);
    }

    /// Commits a file to `main` as a pointer to an object in Git LFS.
    pub fn push_to_lfs(&self, path: &str, content: &'static [u8]) {
        let pointer = format!("{LFS_POINTER}{}\nsize {}\n", digest(content), content.len());
        self.project().lfs_objects.as_mut().unwrap().insert(pointer.clone(), content.into());
        self.push("main", path, pointer);
    }

    /// From now on, pointers are ordinary files.
    pub fn switch_off_lfs(&self) {
        self.project().lfs_objects = None;
    }

    /// A file as it is on a branch.
    pub fn file(&self, branch: &str, path: &str) -> Option<Bytes> {
        self.project().files(branch)?.get(path).cloned()
    }

    /// How many commits were made.
    pub fn commits(&self) -> usize {
        self.project().commits.len() - 1
    }

    /// Lets a mishap befall the next request whose method and decoded address hold `words`.
    pub fn befall(&self, words: &str, mishap: Mishap) {
        self.project().mishaps.push((words.to_owned(), mishap));
    }

    /// The method and decoded address of each request so far, with its headers.
    pub fn requests(&self) -> Vec<(String, HeaderMap)> {
        self.project().requests.clone()
    }

    fn project(&self) -> MutexGuard<'_, Project> {
        self.project.lock().unwrap()
    }
}

async fn serve(
    State(project): State<Arc<Mutex<Project>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let (mishap, reply) = {
        let mut project = project.lock().unwrap();
        let line = format!("{method} {}", decode(&uri.to_string()));
        let due = project.mishaps.iter().position(|(words, _)| line.contains(words));
        let mishap = due.map(|at| project.mishaps.remove(at).1);
        project.requests.push((line, headers.clone()));
        match mishap {
            Some(Mishap::Status(status)) => return refusal(status, "Retry later"),
            Some(Mishap::Redirect(to)) => {
                return (StatusCode::FOUND, [("location", to)]).into_response();
            }
            _ => {}
        }
        let reply = project.answer(&method, &uri, &headers, &body);
        if let Some(Mishap::ThenDelete(path)) = mishap {
            let mut files = project.files("main").unwrap().clone();
            files.remove(path);
            project.commit("main", files);
        }
        (mishap, reply.unwrap_or_else(|(status, message)| refusal(status, message)))
    };
    let rest = match mishap {
        Some(Mishap::LostAnswer) => return refusal(502, "Bad Gateway"),
        Some(Mishap::Stall) => stream::pending().boxed(),
        Some(Mishap::Cut) => stream::once(async {
            tokio::task::yield_now().await;
            Err(std::io::Error::other("cut"))
        })
        .boxed(),
        _ => return reply,
    };
    let whole = axum::body::to_bytes(reply.into_body(), usize::MAX).await.unwrap();
    let half = stream::iter([Ok(whole.slice(..whole.len() / 2))]);
    Body::from_stream(half.chain(rest)).into_response()
}

impl Project {
    fn answer(&mut self, method: &Method, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Reply {
        if let Some(object) = uri.path().strip_prefix("/objects/") {
            return Ok(object.to_owned().into_response());
        }
        let token = headers.get("private-token").ok_or((404, "404 Project Not Found"))?;
        let scope = self.tokens.iter().position(|known| token == known);
        let scope = scope.ok_or((401, "401 Unauthorized"))?;
        let route = uri.path().strip_prefix(API).ok_or((404, "404 Project Not Found"))?;
        let route = Vec::from_iter(route.split('/'));
        if scope == 1 && !(route[0] == "files" && method.is_safe()) {
            return Err((403, "insufficient_scope"));
        }
        let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let query: Query = query.into_owned().collect();
        if !method.is_safe() {
            assert_eq!(headers["content-type"], "application/json");
        }
        match (method.as_str(), route.as_slice()) {
            ("GET", ["files", path, "raw"]) => {
                let blob = self.blob(path, &query)?;
                let lfs = self
                    .lfs_objects
                    .as_ref()
                    .filter(|_| query.get("lfs").is_some_and(|lfs| lfs == "true"));
                let object = lfs.and_then(|objects| objects.get(str::from_utf8(blob).ok()?));
                Ok(object.unwrap_or(blob).clone().into_response())
            }
            ("HEAD", ["files", path]) => {
                Ok([("x-gitlab-content-sha256", digest(self.blob(path, &query)?))].into_response())
            }
            ("POST" | "PUT", ["files", path]) => {
                let mut change: Value = serde_json::from_slice(body).unwrap();
                change["file_path"] = decode(path).into();
                change["action"] = if method == Method::PUT { "update" } else { "create" }.into();
                self.apply(&change, std::slice::from_ref(&change))
            }
            ("POST", ["commits"]) => {
                let commit: Value = serde_json::from_slice(body).unwrap();
                self.apply(&commit, commit["actions"].as_array().unwrap())
            }
            ("GET", ["commits", name]) => {
                let head = self.resolve(&decode(name)).ok_or((404, "404 Commit Not Found"))?;
                Ok(axum::Json(json!({"id": format!("{head:040}")})).into_response())
            }
            ("GET", ["tree"]) => self.tree(query),
            _ => Err((404, "404 Not Found")),
        }
    }

    fn resolve(&self, name: &str) -> Option<usize> {
        let branch = self.branches.get(if name == "HEAD" { "main" } else { name }).copied();
        branch.or_else(|| name.parse().ok().filter(|_| name.len() == 40))
    }

    fn files(&self, name: &str) -> Option<&Files> {
        self.commits.get(self.resolve(name)?)
    }

    fn blob(&self, path: &str, query: &Query) -> Result<&Bytes, (u16, &'static str)> {
        let files = self.files(&query["ref"]).ok_or((404, "404 Commit Not Found"))?;
        files.get(&decode(path)).ok_or((404, "404 File Not Found"))
    }

    fn commit(&mut self, branch: &str, files: Files) {
        self.branches.insert(branch.to_owned(), self.commits.len());
        self.commits.push(files);
    }

    fn apply(&mut self, commit: &Value, actions: &[Value]) -> Reply {
        let branch = commit["branch"].as_str().ok_or((400, "branch is missing"))?;
        commit["commit_message"].as_str().ok_or((400, "commit_message is missing"))?;
        let head = self.branches.get(branch);
        let head =
            head.ok_or((400, "You can only create or edit files when you are on a branch"))?;
        let mut files = self.commits[*head].clone();
        for action in actions {
            let path = action["file_path"].as_str().unwrap();
            match (action["action"].as_str().unwrap(), files.remove(path)) {
                ("create", Some(_)) => return Err((400, "A file with this name already exists")),
                ("update" | "delete", None) => {
                    return Err((400, "A file with this name doesn't exist"));
                }
                ("delete", _) => {}
                _ => {
                    assert_eq!(action["encoding"], "base64");
                    let content = BASE64_STANDARD.decode(action["content"].as_str().unwrap());
                    files.insert(path.to_owned(), content.unwrap().into());
                }
            }
        }
        if files == self.commits[*head] {
            return Err((400, "The commit is empty"));
        }
        self.commit(branch, files);
        Ok((StatusCode::CREATED, axum::Json(json!({"branch": branch}))).into_response())
    }

    fn tree(&self, mut query: Query) -> Reply {
        let files = self.files(&query["ref"]).ok_or((404, "404 Tree Not Found"))?;
        let folder =
            if query["path"].is_empty() { String::new() } else { format!("{}/", query["path"]) };
        let mut nodes = BTreeSet::new();
        for below in files.keys().filter_map(|path| path.strip_prefix(&folder)) {
            nodes
                .extend(below.match_indices('/').map(|(end, _)| (&below[..end], "tree", "040000")));
            nodes.insert((
                below,
                "blob",
                if below.ends_with(".link") { "120000" } else { "100644" },
            ));
        }
        if nodes.is_empty() && !folder.is_empty() {
            return Err((404, "404 invalid revision or path Not Found"));
        }
        nodes.retain(|(below, ..)| query["recursive"] == "true" || !below.contains('/'));
        let start = query.get("page_token").map_or(0, |token| token.parse().unwrap());
        let size = query.get("per_page").map_or(20, |size| size.parse().unwrap()).min(100);
        let page = Vec::from_iter(nodes.iter().skip(start).take(size).map(|(below, kind, mode)| {
            let name = below.rsplit('/').next();
            json!({"name": name, "type": kind, "path": format!("{folder}{below}"), "mode": mode})
        }));
        let mut reply = axum::Json(page).into_response();
        if start + size < nodes.len() {
            query.insert("page_token".to_owned(), (start + size).to_string());
            let query =
                form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
            let link = format!(r#"<{API}tree>; rel="first", <{API}tree?{query}>; rel="next""#);
            reply.headers_mut().insert("link", link.parse().unwrap());
        }
        Ok(reply)
    }
}

fn refusal(status: u16, message: &str) -> Response {
    let status = StatusCode::from_u16(status).unwrap();
    (status, [("retry-after", "0")], axum::Json(json!({"message": message}))).into_response()
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn digest(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}

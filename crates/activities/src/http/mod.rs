//! `Http`: sends one request, and gives its reply in the output or in a store.

mod content;
mod headers;
mod input;
mod redirect;
mod request;

use std::collections::BTreeMap;

use formats::MAX_RATIO;
use hyper::ext::ReasonPhrase;
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Method, Response, StatusCode};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use stores::{ErrorKind, Result};
use url::Url;

use self::content::Inline;
use self::input::Input;
use self::request::{Answer, Request};
use crate::files::Place;
use crate::{Activity, Task};

pub(crate) fn activity() -> Activity {
    Activity::new(
        "Http",
        "Sends a request, and answers with its reply or writes that to a store",
        run,
    )
    .repeatable()
    .fails_as_in_bevault(&[ErrorKind::HttpStatus])
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Output {
    /// The status by its name in .NET, such as `OK` or `NotFound`.
    status_code: String,
    /// The status as a number.
    status: u16,
    /// The server's words for the status.
    reason: String,
    /// The size of the body in bytes, after decompression. For `HEAD`, what the server states.
    length: u64,
    /// The reply's headers by their names in lower case, without cookies.
    headers: BTreeMap<String, String>,
    /// The addresses in the `Link` header by their relations, such as `next`.
    links: BTreeMap<String, String>,
    /// With `ReturnCookies`: the reply's cookies, as the value of a `Cookie` header.
    #[serde(skip_serializing_if = "Option::is_none")]
    cookies: Option<String>,
    /// The body, if it is JSON and no store is named.
    #[serde(skip_serializing_if = "Option::is_none")]
    json_content: Option<Value>,
    /// The body, if it is other text and no store is named.
    #[serde(skip_serializing_if = "Option::is_none")]
    text_content: Option<String>,
    /// The file that holds the body.
    #[serde(skip_serializing_if = "Option::is_none")]
    content_file_token: Option<String>,
}

async fn run(task: Task, input: Input) -> Result<Output> {
    let (target, time_limit) = (input.target(&task.stores)?, input.time_limit()?);
    let request = input.request(&task.stores).await?;
    let label = request.label();
    task.progress.set_label(label.clone());
    let outcome = tokio::time::timeout(time_limit, exchange(&task, &input, request, target)).await;
    let late = |_| {
        Err(ErrorKind::HttpFailed
            .because(format!("there was no whole reply within {time_limit:?}"))
            .and("Timeout sets that limit, in minutes"))
    };
    outcome.unwrap_or_else(late).map_err(|error| error.at(label))
}

async fn exchange(
    task: &Task,
    input: &Input,
    request: Request,
    target: Option<Place>,
) -> Result<Output> {
    let (method, asked) = (request.method.clone(), request.url.clone());
    let Answer { response, unfollowed } = request.send(task).await?;
    let status = response.status();
    let mut output = Output::new(&response, input.return_cookies);
    let answered = format!("the server answered {} {}", output.status, output.status_code);
    if !status.is_success() && input.fail_if_error != Some(false) {
        let error = ErrorKind::HttpStatus.because(answered);
        return Err(match unfollowed {
            Some(why) => error.and(format!(
                "The redirect is not followed, as {why}; with FailIfError off, the output shows it"
            )),
            None => error,
        });
    }
    let max_ratio = input.max_compression_ratio.unwrap_or(MAX_RATIO);
    let has_end = content::is_framed(&response) || content::is_compressed(&response);
    let is_trusted = has_end || input.allow_unknown_length || !status.is_success();
    let kept = match target {
        _ if method == Method::HEAD => {
            let stated = headers::joined(response.headers(), &CONTENT_LENGTH);
            output.length = stated.parse().unwrap_or_default();
            Ok(())
        }
        _ if status == StatusCode::NO_CONTENT => Ok(()),
        Some(_) if !is_trusted => Err(content::unusable(content::ENDLESS)),
        Some(target) if status.is_success() => {
            output.save(task, response, max_ratio, target, &asked).await
        }
        _ => output.hold(task, response, max_ratio, is_trusted).await,
    };
    match kept {
        Err(error) if status.is_success() => Err(error.at(answered)),
        // The status is what was asked for, and an error page must not hide it.
        Err(_) | Ok(()) => Ok(output),
    }
}

impl Output {
    fn new(response: &Response, with_cookies: bool) -> Self {
        let (status, all) = (response.status(), response.headers());
        let reason = match response.extensions().get::<ReasonPhrase>() {
            Some(own) => String::from_utf8_lossy(own.as_bytes()),
            None => status.canonical_reason().unwrap_or_default().into(),
        };
        Self {
            status_code: dotnet_name(status),
            status: status.as_u16(),
            reason: reason.into_owned(),
            length: 0,
            headers: headers::public(all),
            links: headers::links(all, response.url()),
            cookies: with_cookies.then(|| headers::cookies(all)),
            json_content: None,
            text_content: None,
            content_file_token: None,
        }
    }

    /// Writes the body to a file, or into a folder.
    async fn save(
        &mut self,
        task: &Task,
        response: Response,
        max_ratio: u32,
        mut file: Place,
        asked: &Url,
    ) -> Result<()> {
        if file.token.is_folder() {
            file = file.join(&headers::file_name(response.headers(), asked))?;
        }
        let name = file.token.name().to_lowercase();
        let as_gzip = name.ends_with(".gz") || name.ends_with(".tgz");
        let (writer, bytes) =
            file.fill(content::stream(task, response, max_ratio, as_gzip)?).await?;
        task.supervisor.check().await?;
        writer.finish().await?;
        (self.length, self.content_file_token) = (bytes, Some(file.to_string()));
        Ok(())
    }

    /// Takes the body into the output. Unless it `is_trusted` to be whole, it has to show that itself.
    async fn hold(
        &mut self,
        task: &Task,
        response: Response,
        max_ratio: u32,
        is_trusted: bool,
    ) -> Result<()> {
        let content_type = headers::joined(response.headers(), &CONTENT_TYPE);
        let chunks = content::stream(task, response, max_ratio, false)?;
        let (length, inline) = content::read(task, chunks, &content_type).await?;
        self.length = length;
        match inline {
            // An error would fail the callers of webhooks, who have no use for the body.
            Some(inline) if !is_trusted && !inline.shows_its_end() => {
                tracing::warn!("the reply's body is left out of the output: {}", content::ENDLESS);
            }
            Some(Inline::Json(json)) => self.json_content = Some(json),
            Some(Inline::Text(text)) => self.text_content = Some(text),
            None => {}
        }
        if !task.can_report(self) {
            (self.json_content, self.text_content) = (None, None);
            return Err(content::too_large(task));
        }
        Ok(())
    }
}

/// The name that .NET's `HttpStatusCode` has for a status, else its number.
fn dotnet_name(status: StatusCode) -> String {
    match (status.as_u16(), status.canonical_reason()) {
        (413, _) => "RequestEntityTooLarge".to_owned(),
        (414, _) => "RequestUriTooLong".to_owned(),
        (416, _) => "RequestedRangeNotSatisfiable".to_owned(),
        (422, _) => "UnprocessableEntity".to_owned(),
        (505, _) => "HttpVersionNotSupported".to_owned(),
        (number @ (418 | 425), _) | (number, None) => number.to_string(),
        (_, Some(words)) => words.replace([' ', '-'], ""),
    }
}

//! Calls to a Storm UI.

use std::io::BufReader;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::error::Category;
use ureq::http::{HeaderMap, StatusCode};
use ureq::{Agent, Body};

use super::UiError;
use crate::client;
use crate::files::printable;

/// Bytes in an answer.
const MAX_ANSWER_BYTES: u64 = 256 << 20;
/// A call that fails in a way that may pass is made this often, with this pause.
const TRIES: u32 = 3;
const PAUSE: Duration = Duration::from_millis(500);

pub(crate) struct Ui {
    /// Up to and including `/api/v1`.
    url: String,
    agent: Agent,
    headers: HeaderMap,
    timeout: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Complaint {
    error: Option<String>,
    error_message: Option<String>,
}

impl Ui {
    /// `url` may be that of the UI's front page. The headers go to no other address.
    pub fn new(
        url: &str,
        headers: HeaderMap,
        ca: Option<&Path>,
        timeout: Duration,
    ) -> Result<Self, UiError> {
        if url.contains('@') {
            let fix = "the URL holds no user or password; \
                       give an Authorization header with --header-file";
            return Err(UiError::Setup(fix.to_owned()));
        }
        let url = url.split(['?', '#']).next().unwrap_or(url).trim().trim_end_matches('/');
        let url = url.trim_end_matches("/index.html").trim_end_matches("/api/v1");
        let (url, agent) =
            client::transport(url, ca).map_err(|error| UiError::Setup(error.to_string()))?;
        Ok(Self { url: url + "/api/v1", agent, headers, timeout })
    }

    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, UiError> {
        for _ in 1..TRIES {
            match self.get_once(path) {
                Err(error) if error.may_pass() => std::thread::sleep(PAUSE),
                result => return result,
            }
        }
        self.get_once(path)
    }

    fn get_once<T: DeserializeOwned>(&self, path: &str) -> Result<T, UiError> {
        let url = format!("{}{path}", self.url);
        let request = self
            .headers
            .iter()
            .fold(self.agent.get(&url), |it, (name, value)| it.header(name, value));
        let (head, body) = match request.config().timeout_global(Some(self.timeout)).build().call()
        {
            Ok(response) => response.into_parts(),
            Err(error) => return Err(no_answer(url, error)),
        };
        match head.status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Err(UiError::Denied { url, status: head.status })
            }
            status if status.is_redirection() => Err(UiError::Redirected { url }),
            status if !status.is_success() => {
                Err(UiError::Failed { url, status, said: first_line(body) })
            }
            _ => {
                let reader = body.into_with_config().limit(MAX_ANSWER_BYTES).reader();
                serde_json::from_reader(BufReader::new(reader)).map_err(|error| unread(url, error))
            }
        }
    }
}

fn no_answer(url: String, error: ureq::Error) -> UiError {
    match error {
        ureq::Error::Timeout(_) => UiError::TimedOut { url },
        ureq::Error::BodyExceedsLimit(_) => {
            UiError::Foreign { url, fault: format!("it is over {} MiB", MAX_ANSWER_BYTES >> 20) }
        }
        error => UiError::Unreachable { url, cause: error.to_string() },
    }
}

/// serde's own words may quote a value, which may be a secret.
fn unread(url: String, error: serde_json::Error) -> UiError {
    let fault = match error.classify() {
        Category::Io => return no_answer(url, std::io::Error::from(error).into()),
        Category::Data if error.to_string().starts_with("missing field") => error.to_string(),
        Category::Data => format!(
            "a field at line {}, column {} is of another type",
            error.line(),
            error.column()
        ),
        Category::Syntax | Category::Eof => "it is not JSON".to_owned(),
    };
    UiError::Foreign { url, fault }
}

/// The rest is a stack trace.
fn first_line(mut body: Body) -> String {
    let said = body.read_json().ok().and_then(|it: Complaint| it.error_message.or(it.error));
    printable(
        said.as_deref().and_then(|text| text.lines().next()).unwrap_or("no reason given"),
        200,
    )
}

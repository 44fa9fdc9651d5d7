//! A blocking client of the service, for the command line and the agent.

mod error;
mod request;
mod server;

use std::fmt;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::Body;
use ureq::http::{HeaderValue, Method};

pub(crate) use error::ClientError;
use error::{Failure, Next};
use request::Request;
pub(crate) use request::{segment, with_query};
use server::Server;

use crate::api::{MAX_LIMIT, Page};

/// Bytes in an answer.
const MAX_ANSWER_BYTES: u64 = 2 << 30;

/// Where the service is, and how to be let in.
#[derive(Clone, Default)]
pub(crate) struct Connection {
    /// The URLs of servers that share one state. The token goes to no others.
    pub servers: Vec<String>,
    pub token: Option<String>,
    /// Certificates in PEM, to trust as well as the system's.
    pub ca: Option<PathBuf>,
}

impl fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Connection");
        fields.field("servers", &self.servers).field("ca", &self.ca).finish_non_exhaustive()
    }
}

/// Tries the servers in turn, and stays with the one that answers. Clones share that choice.
#[derive(Clone)]
pub(crate) struct Client {
    servers: Arc<[Server]>,
    current: Arc<AtomicUsize>,
    authorization: Option<HeaderValue>,
    time_limit: Option<Duration>,
    patience: Duration,
}

/// The URL without a final slash, and the same transport for a server that is not ours.
pub(crate) fn transport(
    url: &str,
    ca: Option<&std::path::Path>,
) -> Result<(String, ureq::Agent), ClientError> {
    let Server { url, agent } = Server::all(&[url.to_owned()], ca)?.swap_remove(0);
    Ok((url, agent))
}

impl Client {
    /// A client that tries each server once for a request. Nothing is sent yet.
    pub fn new(connection: Connection) -> Result<Self, ClientError> {
        Ok(Self {
            servers: Server::all(&connection.servers, connection.ca.as_deref())?.into(),
            current: Arc::default(),
            authorization: connection.token.as_deref().map(bearer).transpose()?,
            time_limit: None,
            patience: Duration::ZERO,
        })
    }

    /// The same, with this time limit for each server tried. Without one, only silence is limited.
    pub fn within(&self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self.clone() }
    }

    /// The same, but it keeps trying for this long while no server leads, or it is told to slow
    /// down.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// A path includes any query.
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ClientError> {
        self.call(&Request::new(Method::GET, path))
    }

    pub fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        let body = serde_json::to_vec(body)
            .map_err(|error| ClientError::Setup(format!("cannot write the request: {error}")))?;
        self.call(&Request::new(Method::POST, path).with_body("application/json", &body))
    }

    pub fn put<T: DeserializeOwned>(
        &self,
        path: &str,
        content_type: &'static str,
        text: &str,
    ) -> Result<T, ClientError> {
        self.call(&Request::new(Method::PUT, path).with_body(content_type, text.as_bytes()))
    }

    /// Sends a request that has no body.
    pub fn send<T: DeserializeOwned>(&self, method: Method, path: &str) -> Result<T, ClientError> {
        self.call(&Request::new(method, path))
    }

    /// The first `most` items of a list, from as many pages as that takes.
    pub fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        most: usize,
    ) -> Result<Vec<T>, ClientError> {
        let (mut items, mut cursor) = (Vec::new(), None);
        while items.len() < most {
            let limit = (most - items.len()).min(MAX_LIMIT as usize).to_string();
            let query = [("limit", Some(&*limit)), ("cursor", cursor.as_deref())];
            let page: Page<T> = self.get(&with_query(path, &query))?;
            items.extend(page.items);
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        Ok(items)
    }

    /// An answer that is read as it comes.
    pub fn stream(&self, path: &str) -> Result<impl BufRead + use<>, ClientError> {
        let read = |_: &Server, body: Body| Ok(BufReader::new(body.into_reader()));
        self.exchange(&Request::new(Method::GET, path), read)
    }

    fn call<T: DeserializeOwned>(&self, request: &Request) -> Result<T, ClientError> {
        self.exchange(request, |server, body| {
            let bytes = body.into_with_config().limit(MAX_ANSWER_BYTES).read_to_vec();
            let bytes = bytes.map_err(|error| Failure::no_answer(&server.url, &error, request))?;
            serde_json::from_slice(&bytes).map_err(|error| Failure::garbled(&server.url, &error))
        })
    }

    fn exchange<T>(
        &self,
        request: &Request,
        read: impl Fn(&Server, Body) -> Result<T, Failure>,
    ) -> Result<T, ClientError> {
        let deadline = Instant::now() + self.patience;
        let mut has_warned = false;
        loop {
            let failure = match self.try_each(request, &read) {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            let left = deadline.saturating_duration_since(Instant::now());
            let Some(pause) = failure.next.pause().filter(|pause| *pause < left) else {
                return Err(failure.error);
            };
            if !std::mem::replace(&mut has_warned, true) {
                tracing::warn!("the service cannot take the request yet; trying again");
            }
            thread::sleep(pause);
        }
    }

    fn try_each<T>(
        &self,
        request: &Request,
        read: impl Fn(&Server, Body) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let count = self.servers.len();
        let first = self.current.load(Ordering::Relaxed);
        let mut failures = Vec::new();
        for index in (first..first + count).map(|index| index % count) {
            let server = &self.servers[index];
            let answer = server.ask(request, self.authorization.as_ref(), self.time_limit);
            let answer = answer.and_then(|body| read(server, body));
            // Even a request that cannot be repeated spares the next one a silent server.
            let is_silent = answer.as_ref().is_err_and(|failure| failure.error.is_silence());
            self.current.store((index + usize::from(is_silent)) % count, Ordering::Relaxed);
            match answer {
                Err(failure) if matches!(failure.next, Next::Another | Next::AnotherOrLater) => {
                    failures.push(failure);
                }
                answer => return answer,
            }
        }
        Err(Failure::of_all(failures))
    }
}

fn bearer(token: &str) -> Result<HeaderValue, ClientError> {
    let is_one_word = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    let header = HeaderValue::try_from(format!("Bearer {token}")).ok().filter(|_| is_one_word);
    let mut header = header.ok_or_else(|| {
        ClientError::Setup("the token is not one word of ASCII; give the token alone".into())
    })?;
    header.set_sensitive(true);
    Ok(header)
}

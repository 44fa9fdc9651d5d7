//! One server: its address, its transport, and one exchange with it.

use std::fs;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use ureq::http::header::{AUTHORIZATION, CONTENT_TYPE, EXPECT, RETRY_AFTER};
use ureq::http::{self, HeaderValue, Response, Uri};
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Body, Proxy};

use super::error::{ClientError, Failure};
use super::request::Request;
use crate::api::{ErrorBody, MAX_WAIT_SECONDS, cryptography};

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// Longer than any request is held.
const SILENCE_LIMIT: Duration = Duration::from_secs(MAX_WAIT_SECONDS as u64 + 10);
/// A body above this is announced first, so that a refusal is read and not lost in a broken pipe.
const LARGE_BODY_BYTES: usize = 256 << 10;

pub(super) struct Server {
    /// Without a final slash.
    pub url: String,
    pub agent: Agent,
}

impl Server {
    pub fn all(urls: &[String], ca: Option<&Path>) -> Result<Vec<Self>, ClientError> {
        let uris = urls.iter().map(|url| parse(url.trim())).collect::<Result<Vec<_>, _>>()?;
        if uris.is_empty() {
            return Err(ClientError::Setup("no server is named; give --server URL".into()));
        }
        let mut roots = ca.map(read_certificates).transpose()?.unwrap_or_default();
        if uris.iter().any(|uri| uri.scheme_str() == Some("https")) {
            let system = rustls_native_certs::load_native_certs().certs;
            roots.extend(system.iter().map(|der| Certificate::from_der(der).to_owned()));
        }
        let tls = TlsConfig::builder().root_certs(RootCerts::new_with_certs(&roots));
        let tls = tls.unversioned_rustls_crypto_provider(cryptography()).build();
        Ok(uris.iter().map(|uri| Self::new(uri, tls.clone())).collect())
    }

    fn new(uri: &Uri, tls: TlsConfig) -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(Proxy::try_from_env().filter(|_| !is_loopback(uri)))
            .tls_config(tls)
            .user_agent(concat!("rackwise/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(Some(CONNECT_LIMIT))
            .timeout_connect(Some(CONNECT_LIMIT))
            .timeout_per_write(Some(SILENCE_LIMIT))
            .build();
        Self { url: uri.to_string().trim_end_matches('/').to_owned(), agent: config.new_agent() }
    }

    /// The body of a 2xx answer, not yet read.
    pub fn ask(
        &self,
        request: &Request,
        authorization: Option<&HeaderValue>,
        time_limit: Option<Duration>,
    ) -> Result<Body, Failure> {
        let response = self
            .run(request, authorization, time_limit)
            .map_err(|error| Failure::no_answer(&self.url, &error, request))?;
        let (head, mut body) = response.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let Ok(ErrorBody { error }) = body.read_json() else {
            return Err(Failure::foreign(&self.url, head.status, request));
        };
        let seconds = head.headers.get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
        Err(Failure::refused(&self.url, error, seconds.map(Duration::from_secs), request))
    }

    fn run(
        &self,
        request: &Request,
        authorization: Option<&HeaderValue>,
        time_limit: Option<Duration>,
    ) -> Result<Response<Body>, ureq::Error> {
        let uri = format!("{}{}", self.url, request.path);
        let mut head = http::Request::builder().method(&request.method).uri(uri);
        let is_large = request.body.len() > LARGE_BODY_BYTES;
        for (name, value) in [
            (AUTHORIZATION, authorization.cloned()),
            (CONTENT_TYPE, request.content_type.map(HeaderValue::from_static)),
            (EXPECT, is_large.then(|| HeaderValue::from_static("100-continue"))),
        ] {
            if let Some(value) = value {
                head = head.header(name, value);
            }
        }
        match request.method {
            http::Method::GET | http::Method::DELETE => self.run_within(head.body(())?, time_limit),
            _ => self.run_within(head.body(request.body)?, time_limit),
        }
    }

    fn run_within(
        &self,
        request: http::Request<impl ureq::AsSendBody>,
        time_limit: Option<Duration>,
    ) -> Result<Response<Body>, ureq::Error> {
        let request = self.agent.configure_request(request).timeout_global(time_limit);
        self.agent.run(request.timeout_per_read(time_limit.or(Some(SILENCE_LIMIT))).build())
    }
}

fn parse(url: &str) -> Result<Uri, ClientError> {
    if url.contains('@') {
        // It is not repeated, as it may hold a password.
        let fix = "a server's URL holds no user or password; give a token with --token-file";
        return Err(ClientError::Setup(fix.into()));
    }
    let is_sound = |uri: &Uri| {
        let host = uri.host().unwrap_or_default();
        let has_no_port = uri.authority().is_some_and(|authority| authority.as_str() == host);
        matches!(uri.scheme_str(), Some("http" | "https"))
            && !host.is_empty()
            && (has_no_port || uri.port_u16().is_some())
            && uri.query().is_none()
    };
    url.parse().ok().filter(is_sound).ok_or_else(|| {
        ClientError::Setup(format!(
            "`{url}` is not a server's URL; write it as http://HOST:PORT or https://HOST:PORT"
        ))
    })
}

fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_ascii_lowercase();
    let is_own = |address: IpAddr| address.to_canonical().is_loopback() || address.is_unspecified();
    host.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        || host.parse().is_ok_and(is_own)
}

fn read_certificates(path: &Path) -> Result<Vec<Certificate<'static>>, ClientError> {
    let refuse = |why: String| ClientError::Setup(format!("--ca `{}` {why}", path.display()));
    let pem = fs::read(path).map_err(|error| refuse(format!("cannot be read: {error}")))?;
    let mut certificates = Vec::new();
    for item in parse_pem(&pem) {
        let item = item.map_err(|_| refuse("is damaged; copy the certificate again".into()))?;
        if let PemItem::Certificate(certificate) = item {
            certificates.push(certificate);
        }
    }
    if certificates.is_empty() {
        return Err(refuse("holds no certificate; give the authority's, in PEM".into()));
    }
    Ok(certificates)
}

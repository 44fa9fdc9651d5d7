//! A server on loopback that gives scripted answers, one for each connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

/// Closes the connection once the request has been read.
pub const HANG_UP: String = String::new();

pub fn answer(status: u16, headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {length}\r\n\r\n{body}"
    )
}

pub fn ok(body: &Value) -> String {
    answer(200, "", &body.to_string())
}

pub fn refusal(status: u16, code: &str, message: &str) -> String {
    answer(status, "", &json!({ "error": { "code": code, "message": message } }).to_string())
}

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    /// The last answer is repeated.
    pub fn new(script: &[String]) -> Self {
        Self::start(script, None)
    }

    /// The same behind TLS, with its self-signed certificate in PEM.
    pub fn secure(script: &[String]) -> (Self, String) {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
        #[expect(deprecated, reason = "it is the provider that the product is built with")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![issued.cert.der().clone()], key.into())
            .unwrap();
        (Self::start(script, Some(Arc::new(config))), issued.cert.pem())
    }

    fn start(script: &[String], tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let (requests, script) = (Arc::new(Mutex::new(Vec::new())), script.to_vec());
        let seen = Arc::clone(&requests);
        thread::spawn(move || {
            for (turn, stream) in listener.incoming().flatten().enumerate() {
                let reply = &script[turn.min(script.len() - 1)];
                // A client that refuses the handshake is what some tests expect.
                _ = match tls.clone().map(|config| ServerConnection::new(config).unwrap()) {
                    Some(session) => serve(StreamOwned::new(session, stream), reply, &seen),
                    None => serve(stream, reply, &seen),
                };
            }
        });
        Self { url, requests }
    }

    /// Each with its head and its body.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(stream: impl Read + Write, reply: &str, seen: &Mutex<Vec<String>>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut request = String::new();
    let is_http = stream.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase);
    while is_http && !request.ends_with("\r\n\r\n") && stream.read_line(&mut request)? > 0 {}
    let length = request.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
    stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request)?;
    seen.lock().unwrap().push(request);
    stream.get_mut().write_all(reply.as_bytes())?;
    stream.get_mut().flush()
}

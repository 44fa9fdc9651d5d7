//! All that stands between the socket and the routes: TLS, who is calling, and the limits.

mod body;
mod caller;
mod gate;
mod keyring;
mod limits;
mod loopback;
mod refusal;
#[cfg(test)]
mod tests;
mod tls;

use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::{Router, middleware};
use axum_server::accept::{TcpConfigAcceptor, TcpKeepaliveConfig, TcpSocketConfig};
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use axum_server::{Handle, Server};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpSocket;

pub(crate) use caller::Caller;
use gate::Gate;
use keyring::Keyring;
pub(crate) use limits::RequestLimits;

use crate::files::Report;
pub(crate) use crate::files::tokens::Role;

/// How long requests that are under way may go on after a shutdown begins.
const GRACE: Duration = Duration::from_secs(3);
/// Connections that may wait to be accepted. After a restart, every agent comes at once.
const BACKLOG: u32 = 4096;
/// The silence after which a peer is probed, so that the stream to a vanished one ends.
const PROBE_AFTER: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub(crate) struct FrontSettings {
    pub listen: SocketAddr,
    /// The token file.
    pub tokens: Option<PathBuf>,
    /// The certificate chain and its private key, in PEM.
    pub tls: Option<(PathBuf, PathBuf)>,
    pub limits: RequestLimits,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum FrontError {
    #[error(
        "{0} is not a loopback address, so callers must have tokens; make one with \
         `rackwise token add`, and give its file after --tokens"
    )]
    Exposed(SocketAddr),
    #[error(transparent)]
    Tokens(#[from] Report),
    #[error("cannot use `{}` for TLS: {cause}", path.display())]
    Tls { path: PathBuf, cause: String },
    #[error("cannot listen on {address}: {cause}; choose another address with --listen")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("cannot accept connections: {0}")]
    Accept(io::Error),
}

impl FrontError {
    /// The mistakes in the token file, if that is what is wrong.
    pub fn report(&self) -> Option<&Report> {
        if let Self::Tokens(report) = self { Some(report) } else { None }
    }

    /// Whether the settings are wrong in themselves.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Exposed(_) | Self::Tokens(_) | Self::Tls { .. })
    }
}

/// A socket that listens, with all that guards it.
pub(crate) struct Front {
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<RustlsConfig>,
    gate: Arc<Gate>,
}

impl Front {
    /// Checks the settings and takes the port. It needs no runtime.
    pub fn bind(settings: FrontSettings) -> Result<Self, FrontError> {
        let FrontSettings { listen, tokens, tls, limits } = settings;
        let is_exposed = !loopback::is_loopback(listen.ip());
        if is_exposed && tokens.is_none() {
            return Err(FrontError::Exposed(listen));
        }
        let keyring = tokens.map(Keyring::open).transpose()?;
        let tls = tls.map(|(chain, key)| tls::configure(&chain, &key)).transpose()?;
        let refused = |cause| FrontError::Listen { address: listen, cause };
        let listener = TcpListener::bind(listen).map_err(refused)?;
        let address = listener.local_addr().map_err(refused)?;
        if is_exposed && tls.is_none() {
            tracing::warn!(
                "tokens sent to {address} cross the network in the clear; \
                 give --tls-cert and --tls-key, unless a proxy ends TLS"
            );
        }
        Ok(Self { listener, address, tls, gate: Arc::new(Gate::new(keyring, limits)) })
    }

    /// With the real port, if port 0 was asked for.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Serves until `shutdown` completes, and then until requests end or their grace does.
    pub async fn serve(
        self,
        routes: Router,
        shutdown: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), FrontError> {
        allow_many_connections();
        let (handle, gate) = (Handle::new(), Arc::clone(&self.gate));
        let stop = async {
            tokio::select! {
                () = shutdown => {}
                () = gate.follow_tokens() => {}
            }
            gate.close();
            handle.graceful_shutdown(Some(GRACE));
            std::future::pending().await
        };
        tokio::select! {
            result = self.accept(routes, handle.clone()) => result.map_err(FrontError::Accept),
            never = stop => never,
        }
    }

    async fn accept(self, routes: Router, handle: Handle<SocketAddr>) -> io::Result<()> {
        self.listener.set_nonblocking(true)?;
        // Listening again is how the standard library's short backlog is lengthened.
        let socket = TcpSocket::from_std_stream(TcpStream::from(OwnedFd::from(self.listener)));
        let mut server = Server::<SocketAddr>::from_listener(socket.listen(BACKLOG)?)
            .http1_only()
            .handle(handle)
            .accept_error_handler(|peer, error| match peer {
                Some(peer) => tracing::debug!(%peer, %error, "a connection failed to start"),
                None => tracing::warn!(%error, "cannot accept a connection"),
            });
        server.http_builder().http1().header_read_timeout(self.gate.limits.header_time);
        let probes = TcpKeepaliveConfig::new().time(PROBE_AFTER);
        let plain = TcpConfigAcceptor::new(TcpSocketConfig::new().nodelay(true).keepalive(probes));
        let service = Router::new()
            .fallback_service(routes)
            .layer(middleware::from_fn_with_state(self.gate, gate::pass))
            .into_make_service_with_connect_info::<SocketAddr>();
        match self.tls {
            Some(tls) => {
                server.acceptor(RustlsAcceptor::new(tls).acceptor(plain)).serve(service).await
            }
            None => server.acceptor(plain).serve(service).await,
        }
    }
}

/// Each agent holds connections open, and the usual soft limit is 1,024 files.
fn allow_many_connections() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}

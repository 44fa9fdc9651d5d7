//! The arguments that say where the service is, and how to be let in.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::cli::exit::Usage;
use crate::client::{Client, Connection};
use crate::files::agent::AgentFile;
use crate::files::sources::read_token;

pub(in crate::cli) const CONNECTION_HEADING: &str = "Connection";
/// Longer than a failover takes.
const PATIENCE: Duration = Duration::from_secs(15);
const DEFAULT_SERVER: &str = "http://127.0.0.1:7700";

// The environment is read by hand, so that clap counts only what was typed as a conflict.
#[derive(clap::Args)]
pub(in crate::cli) struct ConnectionArguments {
    /// The service's URL; repeat it, or use commas, for standbys [env: RACKWISE_SERVER]
    /// [default: http://127.0.0.1:7700]
    #[arg(long, value_name = "URL", help_heading = CONNECTION_HEADING)]
    server: Vec<String>,
    /// A file that holds the token [default: the token in RACKWISE_TOKEN]
    #[arg(long, value_name = "FILE", help_heading = CONNECTION_HEADING)]
    token_file: Option<PathBuf>,
    /// Certificates in PEM, to trust as well as the system's
    #[arg(long, value_name = "FILE", help_heading = CONNECTION_HEADING)]
    ca: Option<PathBuf>,
}

impl ConnectionArguments {
    /// Takes what was not typed from an agent's file.
    pub fn or_from(&self, file: &AgentFile) -> Self {
        let typed = Some(self.server.clone()).filter(|servers| !servers.is_empty());
        Self {
            server: typed.or_else(|| file.servers.clone()).unwrap_or_default(),
            token_file: self.token_file.clone().or_else(|| file.token_file.clone()),
            ca: self.ca.clone().or_else(|| file.ca.clone()),
        }
    }

    pub fn client(&self) -> anyhow::Result<Client> {
        let servers = match self.server.is_empty() {
            true => variable("RACKWISE_SERVER").unwrap_or_else(|| DEFAULT_SERVER.to_owned()),
            false => self.server.join(","),
        };
        let servers = servers.split(',').filter(|url| !url.trim().is_empty());
        let token = self.token_file.as_deref().map(token_in).transpose()?;
        let connection = Connection {
            servers: servers.map(str::to_owned).collect(),
            token: token.or_else(|| variable("RACKWISE_TOKEN")),
            ca: self.ca.clone(),
        };
        Ok(Client::new(connection).map_err(|error| Usage(error.to_string()))?)
    }

    /// A client that waits out a failover.
    pub fn patient_client(&self) -> anyhow::Result<Client> {
        Ok(self.client()?.with_patience(PATIENCE))
    }

    /// Whether `--server` was typed.
    pub fn names_a_server(&self) -> bool {
        !self.server.is_empty()
    }

    /// What was typed, for another command line. Each argument has a space before it.
    pub fn as_typed(&self) -> String {
        let servers = self.server.iter().map(|url| ("--server", url.into()));
        let files = [("--token-file", &self.token_file), ("--ca", &self.ca)];
        let files = files.map(|(flag, path)| Some((flag, path.as_ref()?.to_string_lossy())));
        let all = servers.chain(files.into_iter().flatten());
        all.map(|(flag, value)| format!(" {flag} {}", quoted(&value))).collect()
    }
}

/// An empty one counts as unset.
fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn token_in(path: &Path) -> Result<String, Usage> {
    let why = match read_token(path) {
        Ok(token) if token.is_empty() => "it is empty; put the token in it".to_owned(),
        Ok(token) => return Ok(token),
        // The whole report would quote the line, and so the token.
        Err(report) => {
            report.diagnostics().iter().map(|it| format!("{}; {}", it.message, it.fix)).collect()
        }
    };
    Err(Usage(format!("--token-file `{}`: {why}", path.display())))
}

/// As one word of a shell's.
fn quoted(text: &str) -> String {
    match text.chars().all(|it| it.is_alphanumeric() || "-_./:,".contains(it)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

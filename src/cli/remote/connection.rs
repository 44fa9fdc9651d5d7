//! The arguments that say where the service is, and how to be let in.

use std::env;
use std::path::{Path, PathBuf};

use crate::cli::exit::Usage;
use crate::client::{Client, Connection};
use crate::files::sources::read_token;

const DEFAULT_SERVER: &str = "http://127.0.0.1:7700";

// The environment is read by hand, so that clap counts only what was typed as a conflict.
#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(in crate::cli) struct ConnectionArguments {
    /// The service's URL; repeat it, or use commas, for standbys [env: RACKWISE_SERVER]
    /// [default: http://127.0.0.1:7700]
    #[arg(long, value_name = "URL")]
    #[allow(rustdoc::bare_urls, reason = "this is the text of --help")]
    server: Vec<String>,
    /// A file that holds the token [default: the token in RACKWISE_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Certificates in PEM, to trust as well as the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

impl ConnectionArguments {
    /// Takes what was not typed from an agent's file.
    #[cfg(unix)]
    pub fn or_from(&self, file: &crate::files::agent::AgentFile) -> Self {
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

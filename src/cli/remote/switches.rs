//! `rackwise nightly` and `rackwise repair`

use clap::Subcommand;
use serde::de::DeserializeOwned;
use ureq::http::Method;

use super::service::{Service, Why, to_the_second};
use crate::api::{NightlyStatus, RepairResumed};
use crate::cli::Exit;
use crate::cli::view::write_line;
use crate::wording::{counted, some_of};

#[derive(Subcommand)]
pub(in crate::cli) enum Nightly {
    /// Start no nightly rebalance until this is resumed
    Pause(Switch),
    /// Rebalance on the cluster file's schedule again
    Resume(Switch),
}

#[derive(Subcommand)]
pub(in crate::cli) enum Repair {
    /// Accept that the silent nodes are lost, and place their workers elsewhere
    Resume(Switch),
}

#[derive(clap::Args)]
pub(in crate::cli) struct Switch {
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    service: Service,
}

impl Switch {
    fn send<T: DeserializeOwned>(&self, route: &str) -> anyhow::Result<T> {
        Ok(self.service.client()?.send(Method::POST, &self.why.add_to(route))?)
    }
}

pub(super) fn nightly(command: &Nightly) -> anyhow::Result<Exit> {
    let (switch, route) = match command {
        Nightly::Pause(switch) => (switch, "/v1/nightly/pause"),
        Nightly::Resume(switch) => (switch, "/v1/nightly/resume"),
    };
    let nightly: NightlyStatus = switch.send(route)?;
    switch.service.printing.show(&nightly, |out| write_line(out, describe_nightly(&nightly)))?;
    Ok(Exit::Done)
}

pub(super) fn describe_nightly(nightly: &NightlyStatus) -> String {
    let when = match (nightly.paused, nightly.next_at) {
        (true, _) => "paused until `rackwise nightly resume`".to_owned(),
        (false, Some(next)) => format!("next at {}", to_the_second(next)),
        (false, None) => "never due again".to_owned(),
    };
    format!("Nightly rebalance: {}; {when}", nightly.schedule)
}

pub(super) fn repair(Repair::Resume(switch): &Repair) -> anyhow::Result<Exit> {
    let resumed: RepairResumed = switch.send("/v1/repair/resume")?;
    let line = match &resumed.given_up[..] {
        [] => "Repair is not paused; nothing changed".to_owned(),
        nodes => {
            let count = counted(nodes.len(), "silent node");
            format!("Resumed repair, and gave up {count} as lost: {}", some_of(nodes))
        }
    };
    switch.service.printing.show(&resumed, |out| write_line(out, &line))?;
    Ok(Exit::Done)
}

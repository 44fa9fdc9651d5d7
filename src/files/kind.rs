use super::reader::Document;
use super::{Diagnostic, Report, json};
use crate::model::keywords;

keywords! {
    /// What a file describes.
    pub(crate) enum Kind {
        Cluster = "cluster",
        Topology = "topology",
        Placement = "placement",
        Plan = "plan",
        State = "state",
        Workload = "workload",
        Agent = "agent",
        Tokens = "tokens",
    }
}

const TELLING_KEYS: [(Kind, [&str; 4]); 2] = [
    (Kind::Topology, ["spouts", "bolts", "streams", "shared_memory"]),
    (Kind::Cluster, ["racks", "nodes", "scheduling", "owners"]),
];

/// These count only where the keys above decide nothing.
const SETTINGS_KEYS: [(Kind, &str); 5] = [
    (Kind::Tokens, "tokens"),
    (Kind::Agent, "command"),
    (Kind::Agent, "servers"),
    (Kind::Agent, "token_file"),
    (Kind::Agent, "data"),
];

impl Kind {
    /// The kind that a document's keys point to, with one of those keys. `None` if they point to
    /// neither kind, or to both.
    pub(super) fn of(document: &Document<'_>) -> Option<(Self, &'static str)> {
        if document.is_json {
            return Self::of_json_keys(|key| document.has(key));
        }
        if document.has("templates") {
            return Some((Self::Workload, "templates"));
        }
        let may_be_state = |key: &&str| *key == "nodes" || !document.has(key);
        if document.has("version")
            && TELLING_KEYS.iter().flat_map(|(_, keys)| keys).all(may_be_state)
        {
            return Some((Self::State, "version"));
        }
        let mut settings = SETTINGS_KEYS.into_iter().filter(|(_, key)| document.has(key));
        Self::of_telling_keys(|key| document.has(key)).or_else(|| settings.next())
    }

    /// The same for JSON, even if it is broken or cut off.
    pub(super) fn of_json(text: &str) -> Option<Self> {
        let keys = json::top_level_keys(text);
        Self::of_json_keys(|key| keys.iter().any(|own| own == key)).map(|(kind, _)| kind)
    }

    fn of_json_keys(has: impl Fn(&str) -> bool) -> Option<(Self, &'static str)> {
        let printed = [(Self::Plan, "plan_version"), (Self::Placement, "topologies")];
        printed.into_iter().find(|(_, key)| has(key)).or_else(|| Self::of_telling_keys(has))
    }

    fn of_telling_keys(has: impl Fn(&str) -> bool) -> Option<(Self, &'static str)> {
        let mut kinds = TELLING_KEYS
            .iter()
            .filter_map(|(kind, keys)| keys.iter().find(|key| has(key)).map(|&key| (*kind, key)));
        kinds.next().filter(|_| kinds.next().is_none())
    }

    /// Refuses a file of another kind with one message, instead of one for each of its keys.
    pub(super) fn expect(self, document: &Document<'_>) -> Result<(), Report> {
        match Self::of(document) {
            // Both kinds have this key, and the reader will ask for the missing version.
            Some((_, "nodes")) if self == Self::State => Ok(()),
            Some((_, "owners")) if self == Self::Workload => Ok(()),
            // One stray key is likelier than the wrong file, and the reader will name it.
            Some((Self::Agent | Self::Tokens, _)) => Ok(()),
            Some((other, key)) if other != self => {
                let message = format!("this is a {other} file, but a {self} file is needed here");
                let fix = if [self, other].contains(&Self::State) {
                    "give the state file after --state, and keep it out of folders of topologies"
                } else if [self, other].contains(&Self::Workload) {
                    "give a workload to `rackwise simulate`, after --cluster and its file"
                } else if matches!(other, Self::Placement | Self::Plan) {
                    "give a placement after --from, and a plan to `rackwise apply --plan`"
                } else {
                    "give the cluster file after --cluster, and topology files on their own"
                };
                Err(Diagnostic::error(document.place_of(key), &message, fix).into())
            }
            _ => Ok(()),
        }
    }
}

//! The arguments that tell a round the time, and what earlier rounds left behind.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::delivery::is_same_file;
use super::output;
use crate::files::{Report, format_time, parse_time, read_state};
use crate::model::{State, Time};

#[derive(clap::Args)]
pub(super) struct Past {
    /// The state file: waiting times, rate limits' tokens, heartbeats and measurements
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// The time: RFC 3339, Unix seconds, or `now` [default: the latest in the state file]
    #[arg(long, value_name = "TIME", value_parser = time)]
    now: Option<Time>,
}

impl Past {
    /// The state file may be missing only if it is `about_to_write`, as on a job's first run.
    pub fn read(&self, about_to_write: Option<&Path>) -> Result<State, Report> {
        let is_yet_to_come = |path: &Path| {
            about_to_write.is_some_and(|out| is_same_file(out, path))
                && matches!(path.try_exists(), Ok(false))
        };
        let path = self.state.as_deref().filter(|path| !is_yet_to_come(path));
        let state = path.map(read_state).transpose()?.map(output::warned).unwrap_or_default();
        let now = self.now.unwrap_or(state.now);
        if path.is_some() && now < state.now {
            output::note(format_args!(
                "warning: --now is {}, but the state file goes up to {}",
                format_time(now),
                format_time(state.now)
            ));
        }
        Ok(State { now, ..state })
    }
}

fn time(text: &str) -> Result<Time, String> {
    if text.trim().eq_ignore_ascii_case("now") {
        return Ok(Time::from_millis(Timestamp::now().as_millisecond()));
    }
    parse_time(text).map_err(|complaint| format!("{}, or `now`", complaint.fix))
}

//! `--wait`: asks until something is over, and shows how far it is.

use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish};

use crate::cli::{Exit, output};
use crate::files::{parse_duration, printable};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(super) struct Waiting {
    /// Stay until it is over, and show progress on standard error
    #[arg(long)]
    pub wait: bool,
    /// Stop waiting after this long, such as 90s or 2h, with status 1 [default: no limit]
    #[arg(long, value_name = "DURATION", requires = "wait", value_parser = parse_duration)]
    timeout: Option<Duration>,
}

pub(super) enum Progress {
    /// How far it is.
    Going(String),
    Over(Exit),
}

impl Waiting {
    /// Without `--wait` it never looks, and is done.
    pub fn until(
        &self,
        mut look: impl FnMut() -> anyhow::Result<Progress>,
    ) -> anyhow::Result<Exit> {
        if !self.wait {
            return Ok(Exit::Done);
        }
        let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        loop {
            let progress = look().map_err(|error| {
                // What was asked for has been accepted, so this is not a mistake of the caller's.
                anyhow::anyhow!("stopped waiting; what was accepted stands: {error:#}")
            });
            let line = match progress? {
                Progress::Over(exit) => return Ok(exit),
                Progress::Going(line) => printable(&line, usize::MAX),
            };
            if spinner.is_hidden() && spinner.message() != line {
                output::note(&line);
            }
            spinner.set_message(line);
            spinner.tick();
            let left = self.timeout.unwrap_or(Duration::MAX).saturating_sub(started.elapsed());
            if left.is_zero() {
                drop(spinner);
                output::note("error: --timeout has passed; the service carries on");
                return Ok(Exit::Failed);
            }
            thread::sleep(pause.min(left));
            pause = LONGEST_PAUSE.min(pause * 3 / 2);
        }
    }
}

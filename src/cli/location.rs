//! The arguments that say where the service's store is.

use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, value_parser};

use crate::store::Location;

/// Not derived, because `--data` must conflict with `--database` but win over its variable.
pub(super) struct LocationArguments(Location);

impl LocationArguments {
    pub(super) fn location(&self) -> Location {
        self.0.clone()
    }
}

impl clap::Args for LocationArguments {
    fn augment_args(command: Command) -> Command {
        let data = Arg::new("data")
            .long("data")
            .value_name("DIR")
            .value_parser(value_parser!(PathBuf))
            .required_unless_present("database")
            .help("The folder that holds the service's state, or a postgres:// URL");
        // The store checks the URL: clap would print a wrong one, password and all.
        let database = Arg::new("database")
            .long("database")
            .value_name("URL")
            .env("RACKWISE_DATABASE")
            .hide_env_values(true)
            .help("The PostgreSQL database that holds it instead, which servers can share");
        command.arg(data).arg(database)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for LocationArguments {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let Some(data) = matches.get_one::<PathBuf>("data") else {
            let url = matches.get_one::<String>("database").cloned().unwrap_or_default();
            return Ok(Self(Location::Postgres(url)));
        };
        if matches.value_source("database") == Some(ValueSource::CommandLine) {
            let message = "--data and --database each name the store; give only one";
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
        }
        // Any URL counts, so that a mistyped one does not become a folder.
        Ok(Self(match data.to_str().filter(|text| text.contains("://")) {
            Some(url) => Location::Postgres(url.to_owned()),
            None => Location::Folder(data.clone()),
        }))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

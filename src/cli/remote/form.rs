//! The arguments of a command that works on files with `--cluster`, and on the service without.

use clap::builder::Resettable;
use clap::{Arg, ArgMatches, Args, Command, Error, FromArgMatches, Id};

const CLUSTER: &str = "cluster";

/// An argument that both forms declare, under one name and type, belongs to both. Any other
/// argument of the file form needs `--cluster`, so that half of that form never acts on a service.
pub(in crate::cli) enum Form<F, S> {
    Files(F),
    Service(S),
}

fn declared<A: Args>() -> Vec<Arg> {
    A::augment_args(Command::new("form")).get_arguments().cloned().collect()
}

fn is_among(argument: &Arg, others: &[Arg]) -> bool {
    others.iter().any(|other| other.get_id() == argument.get_id())
}

impl<F: Args, S: Args> Args for Form<F, S> {
    fn augment_args(command: Command) -> Command {
        let (files, service) = (declared::<F>(), declared::<S>());
        let needed = files.iter().filter(|it| it.is_required_set() && it.get_id() != CLUSTER);
        let needed: Vec<Id> = needed.map(|argument| argument.get_id().clone()).collect();
        let command = F::augment_args(command).mut_args(|argument| {
            if argument.get_id() == CLUSTER {
                let help = "The cluster file; without it, the command talks to the service";
                argument.required(false).requires_all(&needed).help(help)
            } else if is_among(&argument, &service) {
                argument.requires(Resettable::Reset)
            } else if is_among(&argument, &files) {
                argument.required(false).requires(CLUSTER).help_heading("With --cluster")
            } else {
                argument
            }
        });
        // clap forgives a missing argument that conflicts with a given one, so naming only
        // `--cluster` would let `--from` through beside `--server`.
        let of_files = files.iter().filter(|argument| !is_among(argument, &service));
        let of_files: Vec<Id> = of_files.map(|argument| argument.get_id().clone()).collect();
        let own = service.iter().filter(|argument| !is_among(argument, &files)).cloned();
        // Each form numbers its arguments from 0, which would interleave them in the help.
        command.args(own.map(|argument| {
            let place = files.len() + argument.get_display_order();
            argument.conflicts_with_all(&of_files).display_order(place)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<F: Args, S: Args> FromArgMatches for Form<F, S> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        if matches.contains_id(CLUSTER) {
            return F::from_arg_matches(matches).map(Self::Files);
        }
        S::from_arg_matches(matches).map(Self::Service)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|form| *self = form)
    }
}

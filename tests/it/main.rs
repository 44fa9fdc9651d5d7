//! Tests of the command and of the public library, in one binary so that they link once.
#![cfg(feature = "cli")]

mod backup;
#[path = "../../benches/placement/cases/mod.rs"]
mod cases;
mod changes;
mod client;
mod closed_pipes;
mod cluster_command;
mod constraints;
mod files;
mod flux;
mod graph;
mod health;
mod help;
mod init;
mod library;
mod load;
mod logging;
mod manual;
mod nimbus;
mod placing;
mod plans;
mod policy;
mod postgres;
mod quality;
mod questions;
mod queue;
mod rack_maps;
mod random_rounds;
mod refusals;
mod reports;
mod schedule_command;
mod schema;
mod score;
mod service;
mod sharing;
mod simulation;
mod storm_ui;
mod strategies;
mod support;
mod tokens;

//! How to read a rack map, for the imports that take one.

use std::path::Path;

use crate::cli::arguments::keyword;
use crate::cli::exit::Usage;
use crate::cli::output;
use crate::files::rack_map::{Dependencies, MapFormat, MapOptions, RackMap, read_rack_map};

#[derive(clap::Args)]
pub(super) struct MapChoices {
    /// The map's format [default: told from its content]
    #[arg(long = "as", value_name = "FORMAT", value_parser = keyword::<MapFormat>())]
    format: Option<MapFormat>,
    /// Keep a host that is in two racks in the first
    #[arg(long)]
    keep_first: bool,
    /// Kubernetes: the label that names the rack [default: the zone]
    #[arg(long, value_name = "LABEL")]
    rack_label: Option<String>,
    /// CSV: take only rows with this role; may be repeated [default: all but network and power
    /// gear]
    #[arg(long = "role", value_name = "ROLE")]
    roles: Vec<String>,
}

impl MapChoices {
    pub fn read(&self, file: &Path) -> anyhow::Result<RackMap> {
        let Self { format, keep_first, rack_label, roles } = self;
        let options = MapOptions {
            format: *format,
            rack_label: rack_label.clone(),
            roles: roles.clone(),
            keep_first: *keep_first,
        };
        let map = output::warned(read_rack_map(file, &options, &mut Dependencies::default())?);
        for (flag, is_given, only) in [
            ("--rack-label", rack_label.is_some(), MapFormat::Kubernetes),
            ("--role", !roles.is_empty(), MapFormat::Csv),
        ] {
            if is_given && map.format != only {
                return Err(
                    Usage(format!("{flag} is for {only}, but this is {}", map.format)).into()
                );
            }
        }
        Ok(map)
    }
}

//! Flux, Storm's YAML for topologies.

mod graph;
mod includes;
mod sheet;
mod substitution;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use graph::Graph;
use includes::Includes;
use sheet::{Field, Sheet};
use substitution::Values;

use super::config::{Description, Spot};
use super::yaml::{self, Node};
use super::{Options, properties};
use crate::files::folders::identity;
use crate::files::roster::Named;
use crate::files::{Diagnostic, Loaded, Place, Report, read_text};
use crate::model::SpecPart;

/// A YAML file with any of these keys is meant as a topology, or as a part of one.
const TELLING_KEYS: [&str; 7] =
    ["name", "includes", "components", "spouts", "bolts", "streams", "topologySource"];

/// What the Flux files of one run share.
pub(super) struct Context {
    values: Values,
    resource_roots: Vec<PathBuf>,
    /// The entries of storm.yaml, each with its place.
    defaults: BTreeMap<String, (Node, Place)>,
}

impl Context {
    /// The values of storm.yaml.
    pub fn default_values(&self) -> serde_json::Map<String, serde_json::Value> {
        self.defaults.iter().map(|(key, (node, _))| (key.clone(), node.to_json())).collect()
    }

    pub fn read(options: &Options) -> Result<Self, Report> {
        let mut values = Values { environment: options.environment, ..Values::default() };
        for path in &options.properties {
            let entries = properties::read(path)?.into_iter();
            values.properties.extend(entries.map(|entry| (entry.key, entry.value)));
        }
        if let Some(root) = options.resource_roots.iter().find(|root| !root.is_dir()) {
            let place = Place::file(&root.to_string_lossy());
            let fix = "check the path; a jar has to be unpacked first";
            return Err(Diagnostic::error(place, "the resource root is not a folder", fix).into());
        }
        let defaults = options.storm_yaml.as_deref().map(read_defaults).transpose()?;
        let resource_roots = options.resource_roots.clone();
        Ok(Self { values, resource_roots, defaults: defaults.unwrap_or_default() })
    }
}

fn read_defaults(path: &Path) -> Result<BTreeMap<String, (Node, Place)>, Report> {
    let (name, text) = (path.to_string_lossy(), read_text(path, yaml::MAX_BYTES)?);
    let root = yaml::parse(&name, &text)?;
    if !root.is_null() && !is_storm_yaml(&root) {
        let fix = "give a file of dotted keys, such as `topology.priority: 10`";
        return Err(Diagnostic::error(Place::file(&name), "this is not a storm.yaml", fix).into());
    }
    let entry = |(key, node): (&String, &Node)| {
        (key.clone(), (node.clone(), yaml::place(&name, node.line, &format!("{key}:"))))
    };
    Ok(root.map().into_iter().flatten().map(entry).collect())
}

fn is_storm_yaml(root: &Node) -> bool {
    !is_flux(root) && root.map().is_some_and(|entries| entries.keys().any(|key| key.contains('.')))
}

fn is_flux(root: &Node) -> bool {
    root.map().is_some_and(|entries| TELLING_KEYS.iter().any(|key| entries.contains_key(*key)))
}

/// What a YAML file seems to be, which matters when it is found in a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Look {
    /// It cannot be read, or it is in a cycle of includes.
    Broken,
    /// It states a name and spouts of its own.
    Whole,
    /// Some of a topology, or nothing at all: an include, or a file that was cut off.
    Part,
    StormYaml,
    Other,
}

/// A YAML file, read as a topology.
pub(super) struct Reading {
    pub look: Look,
    /// The identities of the files that it includes.
    pub includes: Vec<PathBuf>,
    pub result: Result<Loaded<Named>, Report>,
}

pub(super) fn read(path: &Path, context: &Context) -> Reading {
    let main = match Sheet::read(path, &context.values) {
        Ok(main) => main,
        Err(broken) => {
            return Reading { look: Look::Broken, includes: Vec::new(), result: Err(broken) };
        }
    };
    let mut report = Report::default();
    let includes = Includes::read(&main, context, &mut report);
    let look = if includes.has_cycle { Look::Broken } else { look_of(&main) };
    let description = describe(&main, &includes, context, &mut report);
    let named = description.filter(|_| report.errors() == 0).and_then(|description| {
        let topology = report.absorb(description.to_topology())?;
        Some(Named { topology, place: description.place(&Spot::Field(SpecPart::Whole, "name")) })
    });
    let includes = includes.found.iter().map(|include| identity(&include.sheet.path)).collect();
    Reading { look, includes, result: report.conclude(named) }
}

fn look_of(sheet: &Sheet) -> Look {
    let root = sheet.root().node;
    if root.get("name").and(root.get("spouts")).is_some() {
        Look::Whole
    } else if is_storm_yaml(root) || (root.is_null() && sheet.path.ends_with("storm.yaml")) {
        Look::StormYaml
    } else if is_flux(root) || root.map().is_none() {
        Look::Part
    } else {
        Look::Other
    }
}

fn describe(
    main: &Sheet,
    includes: &Includes,
    context: &Context,
    report: &mut Report,
) -> Option<Description> {
    let (file, source) = (main.root(), main.path.to_string_lossy().into_owned());
    if let Some(class) = file.get("topologySource") {
        refuse_source(file, class, report);
        return None;
    }
    if is_storm_yaml(file.node) {
        let message = "this is Storm's configuration, not a topology";
        report.add(Diagnostic::error(Place::file(&source), message, "give it after --storm-yaml"));
        return None;
    }
    let mut graph = Graph::default();
    graph.merge(file, true, report);
    for include in &includes.found {
        graph.merge(include.sheet.root(), include.overrides, report);
    }
    if graph.is_empty() {
        if report.errors() == 0 {
            report.add(no_components(&source, &includes.missing));
        }
        return None;
    }
    let mut description = Description { source, ..Description::default() };
    for (key, (node, place)) in &context.defaults {
        description.defaults.insert(key.clone(), node.to_json());
        description.places.insert(Spot::Key(SpecPart::Whole, key.clone()), place.clone());
    }
    graph.describe(&mut description, report);
    let name = graph.name.or_else(|| file.require("name", report))?;
    description.name = name.text(report)?.to_owned();
    description.places.insert(Spot::Field(SpecPart::Whole, "name"), name.place());
    if description.name.contains(['/', '.', ':', '\\']) {
        name.error(
            report,
            "Storm allows none of `/ . : \\` in a topology's name",
            "rename the topology",
        );
    }
    Some(description)
}

fn refuse_source(file: Field<'_>, class: Field<'_>, report: &mut Report) {
    let graph = ["spouts", "bolts", "streams"].into_iter();
    match graph
        .filter_map(|key| file.get(key))
        .find(|it| it.node.list().is_none_or(|items| !items.is_empty()))
    {
        Some(other) => {
            let message = format!("Flux does not allow both `topologySource` and `{}`", other.key);
            class.error(report, &message, "remove `topologySource`, and list the whole graph");
        }
        None => class.error(
            report,
            "`topologySource` builds the graph in a Java class, which cannot be evaluated here",
            "list the spouts, bolts and streams; or submit it to Storm, and import Nimbus's \
             `*-stormcode.ser` file or use `rackwise import storm`",
        ),
    }
}

fn no_components(source: &str, missing: &[String]) -> Diagnostic {
    let place = Place::file(source);
    if missing.is_empty() {
        let fix = "add `spouts`; if another file includes this one, give that file instead";
        return Diagnostic::error(place, "the file defines no spout or bolt", fix);
    }
    let message = format!(
        "`{}` was not found, and nothing else defines a spout or a bolt",
        missing.join("`, `")
    );
    Diagnostic::error(
        place,
        &message,
        "give the folder that holds the resources with --resource-root",
    )
}

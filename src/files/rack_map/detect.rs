//! Tells a map's format from its content.

use super::reading::MapFile;
use super::{MapFormat, hadoop, slurm, spreadsheet};
use crate::files::{Diagnostic, Report};

/// The lines that are judged.
const SAMPLE: usize = 200;

pub(super) fn format_of(file: &MapFile) -> Result<MapFormat, Report> {
    let lines: Vec<_> = file.lines(&['#', ';', '!']).take(SAMPLE).collect();
    let refuse = |message, fix| Err(Diagnostic::error(file.whole(), message, fix).into());
    let any = |test: &dyn Fn(&str) -> bool| lines.iter().any(|line| test(line));
    let most = |test: &dyn Fn(&str) -> bool| {
        2 * lines.iter().filter(|line| test(line)).count() >= lines.len()
    };
    let has_value = |line: &str, test: fn(&str) -> bool| {
        line.split_once('=').is_some_and(|(_, value)| test(value.trim()))
    };
    Ok(match lines.first() {
        None => return refuse("the rack map is empty", "restore its content"),
        Some(first) if first.starts_with('{') => MapFormat::Kubernetes,
        Some(first) if first.starts_with('<') => MapFormat::Cloudera,
        Some(first) if first.starts_with("apiVersion:") => {
            return refuse("this is Kubernetes YAML", "save `kubectl get nodes -o json` instead");
        }
        _ if file.text.starts_with("#!") => {
            let fix = "give the data file that it reads, or name it as `script` under [rack_map] \
                       in a cluster file";
            return refuse("this is a script, not a rack map", fix);
        }
        _ if any(&|line| line.eq_ignore_ascii_case(hadoop::AMBARI_SECTION)) => MapFormat::Ambari,
        _ if any(&|line| line.starts_with("[[racks") || line.starts_with("[[nodes")) => {
            return refuse("this is a cluster file, not a rack map", "give it after --cluster");
        }
        _ if any(&slurm::is_statement) => MapFormat::Slurm,
        _ if spreadsheet::has_header(&file.text) => MapFormat::Csv,
        _ if most(&|line| has_value(line, |it| it.starts_with('/'))) => MapFormat::Ambari,
        _ if most(&|line| has_value(line, |it| it.contains(':'))) => MapFormat::Cassandra,
        _ if most(&hadoop::is_table_line) => MapFormat::HadoopTable,
        _ if most(&|line| hadoop::data_line(line).is_some()) => MapFormat::HadoopData,
        _ => {
            let fix = "a spreadsheet needs a header row with `host` and `rack`; for the other \
                       formats, name one with --as (`format` under [rack_map]) to see what is wrong";
            return refuse("cannot tell what kind of rack map this is", fix);
        }
    })
}

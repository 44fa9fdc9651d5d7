//! How far `traffic` is from the exact best.

use anyhow::Result;
use rackwise::placement::Effort;
use rayon::prelude::*;

use crate::cases::Case;
use crate::cases::gap::Gap;
use crate::cases::oracle::best;
use crate::table::{Table, cell};

const NAMES_SHOWN: usize = 8;

pub fn measure(cases: &[Case], efforts: &[Effort]) -> Result<()> {
    let optima: Vec<_> = cases.par_iter().map(best).collect();
    let feasible = optima.iter().flatten().count();
    println!("\n{} instances, of which {feasible} can be placed whole", cases.len());
    let table = Table::start(&["missed", "optimal", "mean_cost", "exact_mean", "cost_ratio"]);
    let mut notes = Vec::new();
    for &effort in efforts {
        let gap = Gap::measure(cases, &optima, effort)?;
        let compared = feasible - gap.missed.len();
        let cells = [
            gap.missed.len().to_string(),
            (compared - gap.dearer.len()).to_string(),
            cell(Some(gap.cost / compared as f64), 4),
            cell(Some(gap.exact_cost / compared as f64), 4),
            cell(Some(gap.cost_ratio()), 4),
        ];
        table.row(&format!("traffic {effort}"), &cells);
        let dearer = gap.dearer.iter().map(|(name, excess)| format!("{name} (+{excess:.2})"));
        for (kind, names) in [("missed", gap.missed), ("furthest off", dearer.collect())] {
            if !names.is_empty() {
                let shown = &names[..names.len().min(NAMES_SHOWN)];
                notes.push(format!("{kind} at {effort}: {}", shown.join(", ")));
            }
        }
    }
    notes.iter().for_each(|note| println!("  {note}"));
    Ok(())
}

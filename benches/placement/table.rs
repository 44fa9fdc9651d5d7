//! A plain table, printed a row at a time because a row can take minutes.

const LABEL_WIDTH: usize = 16;
const LEAST_WIDTH: usize = 7;

pub struct Table(&'static [&'static str]);

impl Table {
    /// Prints the headings.
    pub fn start(headings: &'static [&'static str]) -> Self {
        let table = Self(headings);
        table.row("", headings);
        table
    }

    pub fn row(&self, label: &str, cells: &[impl AsRef<str>]) {
        print!("  {label:LABEL_WIDTH$}");
        for (heading, cell) in self.0.iter().zip(cells) {
            print!("  {:>width$}", cell.as_ref(), width = heading.len().max(LEAST_WIDTH));
        }
        println!();
    }
}

/// A figure, or a dash where there is none.
pub fn cell(figure: Option<f64>, decimals: usize) -> String {
    figure.map_or_else(|| "-".to_owned(), |figure| format!("{figure:.decimals$}"))
}

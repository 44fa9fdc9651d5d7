//! Lays rows of text out in columns.

use comfy_table::{CellAlignment, Table, presets};

use crate::files::printable;

/// A table with no borders, whose first `text_columns` are aligned left and the rest right.
pub(super) fn columns(
    header: &[&str],
    text_columns: usize,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell, usize::MAX)));
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= text_columns {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

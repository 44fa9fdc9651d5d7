//! Finds a spreadsheet's separator and header, and what each column holds.

use std::collections::BTreeMap;

use csv::{ReaderBuilder, StringRecord, Trim};

/// The rows and the bytes in which the header is looked for, below any titles.
const SEARCHED_ROWS: usize = 50;
const SEARCHED_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Field {
    Host,
    Address,
    Rack,
    Site,
    Location,
    Role,
    Status,
    Cpu,
    Memory,
    Slots,
    Gpu,
}

/// Each field's titles, the most telling first, without spaces, punctuation or a unit.
const TITLES: [(Field, &str); 11] = [
    (
        Field::Host,
        "hostname host hosts fqdn nodename node servername devicename machinename name server \
         device machine supervisor nodes",
    ),
    (
        Field::Address,
        "ipaddress ip primaryip primaryip4 primaryipv4 ipv4address ipv4 address ipaddr primaryip6 \
         primaryipv6 ipv6address ipv6",
    ),
    (Field::Rack, "rack rackname rackid racknumber rackno racks cabinet"),
    (Field::Site, "site sitename datacenter datacentre dc"),
    (Field::Location, "location room rackgroup"),
    (Field::Role, "role devicerole"),
    (Field::Status, "status state"),
    (Field::Cpu, "vcpus vcpu vcores cores cpucores numcores cpu cpucapacity cpus cpucount"),
    (Field::Memory, "memory mem ram memorycapacity totalmemory memorysize ramsize"),
    (Field::Slots, "slots workerslots workers"),
    (Field::Gpu, "gpu gpus gpucount"),
];

const UNITS: [&str; 11] =
    ["kb", "kib", "mb", "mib", "gb", "gib", "tb", "tib", "points", "percent", "pcore"];

pub(super) struct Column {
    pub position: usize,
    pub title: String,
    /// The unit that its title names, such as `gb` or `cores`.
    pub unit: Option<&'static str>,
}

pub(super) struct Header {
    pub separator: u8,
    /// How many rows are above it.
    pub row: usize,
    pub titles: StringRecord,
    pub columns: BTreeMap<Field, Column>,
}

pub(super) fn rows(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
    builder.from_reader(text.as_bytes())
}

impl Header {
    /// The row, under any separator, that names the most fields: a host, and a rack or a size.
    pub fn find(text: &str) -> Option<Self> {
        let sample = &text[..text.floor_char_boundary(SEARCHED_BYTES)];
        let candidates = b",;\t|".iter().flat_map(|&separator| {
            let records = rows(sample, separator).into_records().map_while(Result::ok);
            let records = records.take(SEARCHED_ROWS).enumerate();
            records.filter_map(move |(row, titles)| Self::of(separator, row, titles))
        });
        candidates.min_by_key(|header| (usize::MAX - header.columns.len(), header.row))
    }

    fn of(separator: u8, row: usize, titles: StringRecord) -> Option<Self> {
        let mut ranked: Vec<_> = (titles.iter().enumerate())
            .filter_map(|(position, title)| Some((field_of(title)?, position, title)))
            .collect();
        ranked.sort_unstable();
        let mut columns = BTreeMap::new();
        for ((field, _, unit), position, title) in ranked {
            columns.entry(field).or_insert(Column { position, title: title.to_owned(), unit });
        }
        let has = |fields: &[Field]| fields.iter().any(|field| columns.contains_key(field));
        // Above a Hadoop table, whose columns need not be separated by tabs.
        let is_comment = separator == b'\t' && titles.get(0)?.starts_with('#') && titles.len() < 4;
        let is_header = has(&[Field::Host, Field::Address])
            && has(&[Field::Rack, Field::Cpu, Field::Memory])
            && !is_comment;
        is_header.then_some(Self { separator, row, titles, columns })
    }

    /// A row's cell; `None` if it is missing, empty or a mark for nothing.
    pub fn cell<'r>(&self, row: &'r StringRecord, field: Field) -> Option<&'r str> {
        let cell = unquoted(row.get(self.columns.get(&field)?.position)?);
        let nothing = ["", "-", "–", "—", "n/a", "#n/a", "none", "null"];
        (!nothing.iter().any(|mark| mark.eq_ignore_ascii_case(cell))).then_some(cell)
    }

    pub fn unused_titles(&self) -> Vec<&str> {
        let is_used = |position| self.columns.values().any(|column| column.position == position);
        let unused = self.titles.iter().enumerate().filter(|it| !is_used(it.0) && !it.1.is_empty());
        unused.map(|(_, title)| title).collect()
    }
}

/// Quotes survive the parser when a space follows the separator.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).trim()
}

/// The field that a title names, how telling the title is (0 is best), and its unit.
pub(super) fn field_of(title: &str) -> Option<(Field, usize, Option<&'static str>)> {
    let title = title.to_lowercase().replace(" in ", " ").replace('%', "percent");
    let plain: String = title.chars().filter(|it| it.is_alphanumeric()).collect();
    // NetBox's prefix for a custom field.
    let plain = plain.strip_prefix("cf").unwrap_or(&plain);
    let unit = UNITS.into_iter().find(|unit| plain.ends_with(unit));
    let stem = &plain[..plain.len() - unit.map_or(0, str::len)];
    TITLES.into_iter().find_map(|(field, titles)| {
        let rank = titles.split_whitespace().position(|known| known == stem)?;
        let counts_cores = field == Field::Cpu && !["cpu", "cpucapacity"].contains(&stem);
        Some((field, rank, unit.or(counts_cores.then_some("cores"))))
    })
}

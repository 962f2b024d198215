//! Rows that a spreadsheet has for its readers: units or more headings under the header, subtotals, and totals.
//!
//! As records they would turn columns of numbers into text, and double every sum. A first pass notes the rows that could
//! be such, so only a file that has one is read again to make sure.

use std::collections::HashSet;

use millrace_sdk::Fault;

use super::read::Csv;

/// Letter case does not count.
const TOTALS: &[&str] = &[
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "totaal",
    "totale",
    "total général",
];
/// A subtotal's label starts or ends with one of these, as in `Total East` and `Zwischensumme`.
const PARTS_OF_SUBTOTALS: &[&str] = &["total", "summe", "ergebnis", "totaal", "subtotal"];
/// Letter case counts, so that sizes such as `M` are not units.
const UNITS: &str = "mm cm m km in ft mi mg g kg t lb ml l ms s sec min h d Hz V A W kW Wh kWh MW MWh Pa hPa kPa bar \
                     mph kph kn ppm dB kB MB GB deg EUR USD GBP CHF m2 m3";
/// What people put where a figure is missing. Letter case does not count.
const NO_FIGURE: &[&str] = &["n/a", "na", "n.a.", "nan", "null", "none", "nil", "unknown", "missing", "tbd", "?"];
const ROWS_BELOW_UNITS: usize = 30;

#[derive(Clone, Copy)]
pub enum Aside {
    Units(u64),
    Headings(u64),
    Totals(u64),
}

impl Aside {
    pub fn refusal(self) -> Fault {
        let skip = "set `units_and_totals` to `skip`, or to `keep` if it is a record";
        Fault::Bad(match self {
            Self::Units(line) => format!("line {line}: this looks like a row of units; {skip}"),
            Self::Totals(line) => format!("line {line}: this looks like a row of totals; {skip}"),
            Self::Headings(line) => format!(
                "line {line}: this looks like a second row of headings; to make it the header set `skip_lines` to {}, \
                 or else {skip}",
                line - 1
            ),
        })
    }
}

/// The rows that are no records.
#[derive(Clone, Copy, Default)]
pub struct Found {
    under_header: Option<Aside>,
    /// The first line that is surely a subtotal. Then all with such a label are, though some add up other subtotals.
    subtotal: Option<u64>,
    last_row: Option<u64>,
}

impl Found {
    pub fn first(&self) -> Option<Aside> {
        self.under_header.or(self.subtotal.or(self.last_row).map(Aside::Totals))
    }

    #[inline]
    pub fn has_row_of(&self, csv: &Csv) -> bool {
        let line = csv.row_line();
        matches!(self.under_header, Some(Aside::Units(own) | Aside::Headings(own)) if own == line)
            || self.last_row == Some(line)
            || (self.subtotal.is_some() && is_labelled_subtotal(csv))
    }
}

#[derive(Default)]
pub struct Suspects {
    rows: u64,
    first_has_no_figure: bool,
    may_have_subtotal: bool,
    /// The line of the latest row, if that starts as a row of totals does.
    totals: Option<u64>,
}

impl Suspects {
    /// Is called once `csv` has scanned each row.
    #[inline]
    pub fn see(&mut self, csv: &Csv) {
        self.rows += 1;
        if self.rows == 1 {
            self.first_has_no_figure = !csv.cells().any(is_figure);
        }
        self.may_have_subtotal = self.may_have_subtotal || (self.rows > 2 && is_labelled_subtotal(csv));
        let label = csv.cells().next().unwrap_or_default();
        self.totals = (label.is_empty() || says_total(label)).then(|| csv.row_line());
    }

    /// `header` is `None` if the file has none.
    pub fn confirmed(&self, csv: &Csv, header: Option<Header>) -> Result<Found, Fault> {
        let mut found = Found::default();
        if let Some(header) = header.filter(|_| self.first_has_no_figure) {
            found.under_header = under_header(csv.restarted()?, header)?;
        }
        if self.may_have_subtotal {
            found.subtotal = first_subtotal(csv.restarted()?.without(found))?;
        }
        // The totals of one row cannot be told from a second row.
        if let Some(line) = self.totals.filter(|_| self.rows > 2 + u64::from(found.under_header.is_some()))
            && ends_in_totals(csv.restarted()?.without(found), line)?
        {
            found.last_row = Some(line);
        }
        Ok(found)
    }
}

#[derive(Clone, Copy)]
pub struct Header {
    /// Merged cells leave a gap after their heading, or repeat it.
    spans_columns: bool,
}

impl Header {
    pub fn of(headings: &[&str]) -> Self {
        let spans = |pair: &[&str]| !pair[0].trim().is_empty() && (pair[1].trim().is_empty() || pair[0] == pair[1]);
        Self { spans_columns: headings.windows(2).any(spans) }
    }
}

/// Units and headings stand over columns of figures. A unit that is not known is told by the row's lack of a name.
fn under_header(mut csv: Csv, header: Header) -> Result<Option<Aside>, Fault> {
    csv.scan()?;
    let (line, first) = (csv.row_line(), Vec::from_iter(csv.cells().map(String::from)));
    let mut only_figures = vec![None; first.len()];
    for _ in 0..ROWS_BELOW_UNITS {
        if !csv.scan()? {
            break;
        }
        for (known, cell) in only_figures.iter_mut().zip(csv.cells()).filter(|(_, cell)| !is_blank(cell)) {
            *known = Some(*known != Some(false) && is_figure(cell));
        }
    }
    let over_figures = first.iter().zip(only_figures).filter(|(cell, known)| *known == Some(true) && !cell.is_empty());
    let over_figures: HashSet<_> = over_figures.map(|(cell, _)| cell.as_str()).collect();
    if over_figures.iter().any(|cell| is_unit(cell) || is_blank(&first[0])) {
        return Ok(Some(Aside::Units(line)));
    }
    let is_word = |cell: &&&str| !is_blank(cell) && !NO_FIGURE.iter().any(|gap| gap.eq_ignore_ascii_case(cell));
    let words = over_figures.iter().filter(is_word).count();
    Ok((words >= if header.spans_columns { 1 } else { 2 }).then_some(Aside::Headings(line)))
}

/// The first labelled row with a figure that adds up the two or more rows above it, back to the last such label.
fn first_subtotal(mut csv: Csv) -> Result<Option<u64>, Fault> {
    let mut sums = Sums::default();
    while csv.scan()? {
        if !is_labelled_subtotal(&csv) {
            sums.add(&csv);
        } else if std::mem::take(&mut sums).are_in(&csv) {
            return Ok(Some(csv.row_line()));
        }
    }
    Ok(None)
}

/// The row has only figures after a label that no other row has. With no label, one of them must be its column's sum.
fn ends_in_totals(mut csv: Csv, line: u64) -> Result<bool, Fault> {
    let (mut sums, mut labels) = (Sums::default(), HashSet::new());
    loop {
        if !csv.scan()? {
            return Ok(false);
        }
        let label = csv.cells().next().unwrap_or_default();
        let is_repeated = (label.is_empty() || says_total(label)) && !labels.insert(label.to_ascii_lowercase());
        if csv.row_line() == line {
            let filled = || csv.cells().skip(1).filter(|cell| !is_blank(cell));
            return Ok(!is_repeated
                && filled().all(|cell| is_figure(cell) || says_total(cell))
                && (sums.are_in(&csv) || (filled().any(is_figure) && !label.is_empty())));
        }
        sums.add(&csv);
    }
}

#[derive(Default)]
struct Sums {
    rows: u64,
    /// Two for each column, as [`amounts`] gives them.
    columns: Vec<f64>,
}

impl Sums {
    fn add(&mut self, csv: &Csv) {
        self.rows += 1;
        self.columns.resize(2 * csv.cells().len(), 0.0);
        self.columns.iter_mut().zip(csv.cells().flat_map(amounts)).for_each(|(sum, own)| *sum += own);
    }

    fn are_in(&self, csv: &Csv) -> bool {
        let is_sum = |(own, sum): (f64, &f64)| (own - sum).abs() < own.abs() * 1e-9;
        self.rows > 1 && csv.cells().flat_map(amounts).zip(&self.columns).any(is_sum)
    }
}

/// The row's first value is such a label, and the rest are figures.
#[inline]
fn is_labelled_subtotal(csv: &Csv) -> bool {
    let mut filled = csv.cells().filter(|cell| !cell.is_empty());
    let label = filled.next().map_or("", |label| label.trim_end_matches(':')).as_bytes();
    let is_at_an_end = |part: &&str| {
        let (part, Some(spare)) = (part.as_bytes(), label.len().checked_sub(part.len())) else { return false };
        label[spare..].eq_ignore_ascii_case(part)
            || (label.get(part.len()) == Some(&b' ') && label[..part.len()].eq_ignore_ascii_case(part))
    };
    PARTS_OF_SUBTOTALS.iter().any(is_at_an_end) && filled.all(|cell| is_blank(cell) || is_figure(cell))
}

#[inline]
fn says_total(cell: &str) -> bool {
    let cell = cell.strip_suffix(':').unwrap_or(cell);
    TOTALS.iter().any(|label| label.eq_ignore_ascii_case(cell))
}

fn is_blank(cell: &str) -> bool {
    cell.bytes().all(|byte| byte == b'-')
}

/// A number however it is written, as in `1.234,5`, `$20` or `15%`.
fn is_figure(cell: &str) -> bool {
    cell.contains(|each: char| each.is_ascii_digit()) && !cell.contains(char::is_alphabetic)
}

fn is_unit(cell: &str) -> bool {
    let is_known = |part: &str| UNITS.split(' ').any(|unit| unit == part);
    cell.split('/').all(is_known)
        || cell.contains(['°', '%', 'µ', '²', '³', '€', '$', '£'])
        || (cell.starts_with(['(', '[']) && cell.ends_with([')', ']']))
}

/// Read with a decimal point and with a decimal comma, since `1,650` may be either.
fn amounts(cell: &str) -> [f64; 2] {
    let read = |mark: char| {
        let kept = cell.chars().filter(|each| each.is_ascii_digit() || *each == '-' || *each == mark);
        kept.map(|each| if each == mark { '.' } else { each }).collect::<String>().parse().unwrap_or(0.0)
    };
    if is_figure(cell) { ['.', ','].map(read) } else { [0.0; 2] }
}

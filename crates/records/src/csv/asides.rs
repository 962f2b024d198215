//! Rows that a spreadsheet has for its readers: units under the header, and totals at the end.
//!
//! As records they would turn columns of numbers into text, and double every sum. A first pass notes the rows that could
//! be such, so only a file that has one is read again to make sure.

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
/// Letter case counts, so that sizes such as `M` are not units.
const UNITS: &str = "mm cm m km in ft mi mg g kg t lb ml l ms s sec min h d Hz V A W kW Wh kWh MW MWh Pa hPa kPa bar \
                     mph kph kn ppm dB kB MB GB deg EUR USD GBP CHF m2 m3";
const ROWS_BELOW_UNITS: usize = 30;

pub struct Aside {
    pub line: u64,
    pub kind: &'static str,
}

#[derive(Default)]
pub struct Suspects {
    rows: u64,
    first_may_be_units: bool,
    /// The line of the latest row, if that starts as a row of totals does.
    totals: Option<u64>,
}

impl Suspects {
    /// Is called once `csv` has scanned each row.
    #[inline]
    pub fn see(&mut self, csv: &Csv) {
        self.rows += 1;
        if self.rows == 1 {
            self.first_may_be_units =
                !csv.cells().any(is_figure) && (csv.cells().next().is_some_and(is_blank) || csv.cells().any(is_unit));
        }
        let label = csv.cells().next().unwrap_or_default();
        self.totals = (label.is_empty() || says_total(label)).then(|| csv.row_line());
    }

    pub fn confirmed(&self, csv: &Csv, has_header: bool) -> Result<Vec<Aside>, Fault> {
        let mut asides = Vec::new();
        if self.first_may_be_units && has_header {
            asides.extend(units_line(csv.restarted()?)?.map(|line| Aside { line, kind: "units" }));
        }
        // The totals of one row cannot be told from a second row.
        if let Some(line) = self.totals.filter(|_| self.rows > 2 + asides.len() as u64)
            && ends_in_totals(csv.restarted()?, line, asides.len())?
        {
            asides.push(Aside { line, kind: "totals" });
        }
        Ok(asides)
    }
}

/// Units stand over columns of figures. One that is not known is told by the row's lack of a name.
fn units_line(mut csv: Csv) -> Result<Option<u64>, Fault> {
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
    let is_nameless = is_blank(&first[0]);
    let mut over_figures = first.iter().zip(only_figures).filter(|(_, known)| *known == Some(true));
    Ok(over_figures.any(|(cell, _)| is_unit(cell) || (is_nameless && !cell.is_empty())).then_some(line))
}

/// The row has only figures after a label that no other row has. With no label, one of them must be its column's sum.
fn ends_in_totals(mut csv: Csv, line: u64, rows_of_units: usize) -> Result<bool, Fault> {
    let (mut sums, mut labels) = (Vec::<f64>::new(), Vec::<String>::new());
    for _ in 0..rows_of_units {
        csv.scan()?;
    }
    while csv.scan()? && csv.row_line() < line {
        let label = csv.cells().next().unwrap_or_default();
        if (label.is_empty() || says_total(label)) && !labels.iter().any(|known| known.eq_ignore_ascii_case(label)) {
            labels.push(label.into());
        }
        sums.resize(csv.cells().len(), 0.0);
        sums.iter_mut().zip(csv.cells()).for_each(|(sum, cell)| *sum += amount(cell).unwrap_or(0.0));
    }
    let label = csv.cells().next().unwrap_or_default();
    let filled = || csv.cells().zip(&sums).skip(1).filter(|(cell, _)| !is_blank(cell));
    let is_sum = |(cell, sum): (&str, &f64)| amount(cell).is_some_and(|own| (own - sum).abs() < own.abs() * 1e-9);
    Ok(!labels.iter().any(|known| known.eq_ignore_ascii_case(label))
        && filled().all(|(cell, _)| is_figure(cell) || says_total(cell))
        && filled().any(|pair| is_sum(pair) || (is_figure(pair.0) && !label.is_empty())))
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

fn amount(cell: &str) -> Option<f64> {
    cell.replace(',', ".").parse().ok()
}

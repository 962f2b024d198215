//! Rows of separated values, as programs and spreadsheets write them.

mod asides;
mod header;
pub mod read;
mod rows;
mod scan;
pub mod write;

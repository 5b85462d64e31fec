//! Standard output, for people or as JSON Lines.

use std::fmt::Display;
use std::io::{self, BufWriter, Stdout, Write};

use serde::Serialize;

/// Whoever read the output, such as `head`, has had enough.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct Closed;

pub struct Output {
    pub json: bool,
    writer: BufWriter<Stdout>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, writer: BufWriter::with_capacity(64 << 10, io::stdout()) }
    }

    /// Stored text must not steer a terminal, so control characters are shown as `�`.
    pub fn text<T: Display>(&mut self, text: T) -> anyhow::Result<()> {
        let text = text.to_string().replace(|c: char| c.is_control() && c != '\n', "\u{fffd}");
        checked(writeln!(self.writer, "{}", text.trim_end()))
    }

    pub fn json(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        checked(
            serde_json::to_writer(&mut self.writer, value)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(self.writer)),
        )
    }

    pub fn either<T: Display>(&mut self, value: &impl Serialize, text: impl FnOnce() -> T) -> anyhow::Result<()> {
        if self.json { self.json(value) } else { self.text(text()) }
    }

    /// The whole of a command's output.
    pub fn only<T: Display>(mut self, value: &impl Serialize, text: impl FnOnce() -> T) -> anyhow::Result<()> {
        self.either(value, text)?;
        self.finish()
    }

    /// Rows in columns that line up.
    pub fn table<const N: usize>(&mut self, rows: &[[String; N]]) -> anyhow::Result<()> {
        let widths: [_; N] =
            std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
        let padded = |row: &[String; N]| {
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:0$}  ", width.min(40))).collect()
        };
        rows.iter().try_for_each(|row| self.text::<String>(padded(row)))
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        checked(self.writer.flush())
    }
}

fn checked(result: io::Result<()>) -> anyhow::Result<()> {
    result.map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Closed.into(),
        _ => anyhow::Error::new(error).context("cannot write the output"),
    })
}

//! JSON Lines, written and read.

use std::io::{self, BufRead, Write};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::{Event, FORMAT_VERSION, Reporter};
use crate::util::text::printable;

/// Writes each event with one call, so an unbuffered file gets whole lines at once.
pub struct Jsonl<W> {
    pub out: W,
    line: Vec<u8>,
}

impl<W: Write> Jsonl<W> {
    pub fn new(out: W) -> Self {
        Self { out, line: Vec::new() }
    }
}

impl<W: Write> Reporter for Jsonl<W> {
    fn report(&mut self, event: &Event) -> io::Result<()> {
        self.line.clear();
        write_json(&mut self.line, event, false)?;
        self.line.push(b'\n');
        self.out.write_all(&self.line)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Writes JSON that is safe on a terminal and in any reader of lines. With `in_html`, `<` is escaped too, so that it
/// can stand inside a script element.
pub fn write_json(out: &mut impl Write, value: &impl Serialize, in_html: bool) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, Escaping { in_html }))?)
}

/// Escapes the control characters that JSON allows to stand, such as U+009B and U+2028.
struct Escaping {
    in_html: bool,
}

impl serde_json::ser::Formatter for Escaping {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        let is_markup = |c: char| self.in_html && c == '<';
        if text.bytes().all(|byte| byte < 0x7f && !is_markup(byte.into())) {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|c| {
            let mut buffer = [0; 4];
            let encoded = &*c.encode_utf8(&mut buffer);
            if is_markup(c) || printable(encoded) != encoded {
                write!(out, "\\u{:04x}", c as u32)
            } else {
                out.write_all(encoded.as_bytes())
            }
        })
    }
}

/// The events of a results file. A torn last line, as a kill or a reboot leaves, is passed over.
/// The first event, if there is any, is a `run_start` in a format that this runner knows.
pub fn parse_results(text: impl BufRead) -> impl Iterator<Item = Result<Event>> {
    // After a power cut, the end of a file may read as zeros.
    let trimmed = |line: &str| Ok(line.trim_matches(['\0', ' ', '\t']).to_owned());
    let split_at_cr = move |line: io::Result<String>| match line {
        Ok(line) => Vec::from_iter(line.split('\r').map(trimmed)),
        Err(error) => vec![Err(error)],
    };
    let lines = text.lines().flat_map(split_at_cr).zip(1usize..);
    let mut lines = lines.filter(|(line, _)| !line.as_ref().is_ok_and(String::is_empty)).peekable();
    let mut is_first = true;
    std::iter::from_fn(move || {
        let (line, number) = lines.next()?;
        let parsed = line.map_err(anyhow::Error::from).and_then(|line| match serde_json::from_str(&line) {
            Err(error) if lines.peek().is_none() && line.starts_with('{') && !error.is_data() => Ok(None),
            parsed => {
                parsed.map(Some).with_context(|| format!("line {number} is not an event of a results file"))
            }
        });
        Some(parsed.transpose()?.and_then(|event| checked(event, std::mem::take(&mut is_first))))
    })
}

fn checked(event: Event, is_first: bool) -> Result<Event> {
    match &event {
        Event::RunStart(start) => ensure!(
            start.format <= FORMAT_VERSION,
            "this runner reads format {FORMAT_VERSION}, not {}; use a newer one",
            start.format
        ),
        _ => ensure!(!is_first, "it does not begin with run_start, so its first lines are lost"),
    }
    Ok(event)
}

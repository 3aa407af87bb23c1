//! Results as log entries, each short enough that logcat keeps the whole of it.

use std::io;

use log::Level;

use crate::report::{Event, Reporter, RunStart, text};
use crate::util::text::{counted, printable};

/// Logcat cuts an entry near 4 KiB, and `android_logger` at 4,000 bytes, even inside a character.
const LONGEST_ENTRY: usize = 3900;

/// One entry for each line, and more for a long one. None holds a NUL, which would end it early.
pub fn entries(text: &str) -> impl Iterator<Item = String> {
    text.lines().flat_map(|line| {
        let mut rest = printable(line).into_owned();
        std::iter::from_fn(move || {
            let entry: String = rest.drain(..rest.floor_char_boundary(LONGEST_ENTRY)).collect();
            (!entry.is_empty()).then_some(entry)
        })
    })
}

pub struct Logcat<W> {
    write: W,
    start: RunStart,
}

impl<W: FnMut(Level, &str)> Logcat<W> {
    pub fn new(write: W) -> Self {
        Self { write, start: RunStart::default() }
    }
}

impl<W: FnMut(Level, &str)> Reporter for Logcat<W> {
    fn report(&mut self, event: &Event) -> io::Result<()> {
        let level = |is_bad| if is_bad { Level::Error } else { Level::Info };
        let (level, lines) = match event {
            Event::RunStart(start) => {
                self.start = (**start).clone();
                (Level::Info, vec![format!("running {} on {}", counted(start.cases, "case"), start.runtime)])
            }
            Event::Case(case) => {
                let title = format!("{} {} ({})", case.verdict, printable(&case.name), case.outcome);
                let details = text::case_lines(case).into_iter().map(|line| format!("  {line}"));
                (level(case.is_red()), std::iter::once(title).chain(details).collect())
            }
            Event::Note { text, warning: false } => (Level::Warn, vec![text.clone()]),
            Event::RunEnd(end) => {
                let causes = end.causes.iter().map(|cause| {
                    printable(&format!("{}: {}", cause.severity(), cause.headline())).into_owned()
                });
                (level(end.exit_status != 0), causes.chain(text::summary_lines(&self.start, end)).collect())
            }
            _ => return Ok(()),
        };
        lines.iter().flat_map(|line| entries(line)).for_each(|entry| (self.write)(level, &entry));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(32))]
        #[test]
        fn a_long_line_is_split_and_nothing_is_lost(lead in 0..8usize, unit in "[aé€😀]{1,5}", count in 0..5000usize) {
            let line = "x".repeat(lead) + &unit.repeat(count);
            let entries: Vec<String> = entries(&line).collect();
            prop_assert!(entries.iter().all(|entry| (1..4000).contains(&entry.len())));
            prop_assert_eq!(entries.concat(), line);
        }
    }

    #[test]
    fn lines_stay_apart_and_a_nul_is_spelt_out() {
        assert_eq!(entries("a\0b\r\n\nc").collect::<Vec<_>>(), ["a\\u{0}b", "c"]);
    }

    #[test]
    fn a_failure_is_logged_whole_as_errors() {
        let message = "é".repeat(5000);
        let case = serde_json::json!({
            "event": "case", "suite": "add", "name": "add_1", "outcome": "error", "verdict": "failed", "message": message,
        });
        let mut log = Vec::new();
        let write = |level, entry: &str| log.push((level, entry.to_owned()));
        Logcat::new(write).report(&serde_json::from_value(case).unwrap()).unwrap();
        let (levels, entries): (Vec<Level>, Vec<String>) = log.into_iter().unzip();
        assert_eq!(levels, [Level::Error; 4]);
        assert_eq!(entries[0], "failed add_1 (error)");
        assert_eq!(entries[1..].concat(), format!("  {message}"));
    }
}

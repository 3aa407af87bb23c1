//! What a runtime printed during a call, kept within a fixed size.

use memchr::memmem;

/// How much is kept of the start, and at least how much of the end.
const KEPT_BYTES: usize = 8192;
const KEPT_BYTES_OF_ERROR: usize = 2048;

/// Keeps the start and the end of a long text, and the first error wherever it is.
#[derive(Default)]
pub struct Transcript {
    error_phrases: &'static [&'static str],
    text: Vec<u8>,
    /// Saved before the middle of `text` is dropped.
    first_error: Option<Vec<u8>>,
}

impl Transcript {
    /// An error is the text that starts at one of `error_phrases`.
    #[cfg_attr(not(unix), allow(dead_code, reason = "only Unix captures standard error"))]
    pub fn new(error_phrases: &'static [&'static str]) -> Self {
        Self { error_phrases, ..Self::default() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.text.extend(bytes);
        if self.text.len() > 3 * KEPT_BYTES {
            self.first_error = self.first_error.take().or_else(|| self.find_error());
            self.text.splice(KEPT_BYTES..self.text.len() - KEPT_BYTES, *b"\n...\n");
        }
    }

    /// An error near the end may still be incomplete. It stays in `text`, so it is found the next time.
    fn find_error(&self) -> Option<Vec<u8>> {
        let starts =
            self.error_phrases.iter().filter_map(|phrase| memmem::find(&self.text, phrase.as_bytes()));
        Some(self.text[starts.min()?..].get(..KEPT_BYTES_OF_ERROR)?.into())
    }

    /// A saved error comes first.
    pub fn text(&self) -> String {
        let parts: Vec<&[u8]> = self.first_error.iter().chain([&self.text]).map(Vec::as_slice).collect();
        String::from_utf8_lossy(&parts.join(&b'\n')).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_kept_wherever_it_is_and_however_the_text_is_split() {
        let length = 8 * KEPT_BYTES;
        for before in (0..length).step_by(1021).chain(3 * KEPT_BYTES - 20..3 * KEPT_BYTES + 5) {
            let text = format!("start{}Error: why{}end", "-".repeat(before), "-".repeat(length - before));
            for block in [7, 4096, length] {
                let mut transcript = Transcript::new(&["Error"]);
                text.as_bytes().chunks(block).for_each(|bytes| transcript.push(bytes));
                let kept = transcript.text();
                assert!(
                    ["start", "Error: why", "end"].iter().all(|part| kept.contains(part)),
                    "{before}, {block}"
                );
                assert!(kept.len() < 4 * KEPT_BYTES);
            }
        }
    }
}

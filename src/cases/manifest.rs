//! `manifest.txt`: a line per case, `PATH` or `PATH LABEL`.

use std::ops::Range;

pub struct Manifest {
    text: String,
    lines: Vec<Range<usize>>,
}

/// One line of a manifest.
#[derive(Clone, Copy)]
pub struct Line<'a>(&'a str);

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Self {
        let text = crate::util::text::decode(bytes).into_owned();
        let mut lines = Vec::new();
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]) {
            if !text[start..end].trim().is_empty() {
                lines.push(start..end);
            }
            start = end + 1;
        }
        Self { text, lines }
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn line(&self, index: usize) -> Line<'_> {
        Line(self.text[self.lines[index].clone()].trim())
    }
}

impl<'a> Line<'a> {
    pub fn whole(self) -> &'a str {
        self.0
    }

    /// The path and the label, which is the path again where the line has none.
    pub fn split(self) -> (&'a str, &'a str) {
        match memchr::memchr(b' ', self.0.as_bytes()) {
            Some(space) => (&self.0[..space], self.0[space..].trim_start()),
            None => (self.0, self.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_follows_the_first_space() {
        let manifest = Manifest::parse(b"\xef\xbb\xbfa/b \r\n\r\n/c_1 a/long label\t");
        assert_eq!(manifest.len(), 2);
        assert_eq!(manifest.line(0).split(), ("a/b", "a/b"));
        assert_eq!(manifest.line(1).split(), ("/c_1", "a/long label"));
    }
}

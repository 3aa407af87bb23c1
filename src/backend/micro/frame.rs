//! Frames on the line, as docs/micro-protocol.md describes them.

/// The special bytes of SLIP.
const END: u8 = 0xc0;
const ESCAPE: u8 = 0xdb;
const ESCAPED_END: u8 = 0xdc;
const ESCAPED_ESCAPE: u8 = 0xdd;
/// Noise that holds no end marker is dropped once it is this long.
const LONGEST_FRAME: usize = 1 << 17;

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub sequence: u32,
    pub kind: u8,
    pub payload: Vec<u8>,
}

impl Frame {
    pub fn encode(&self) -> Vec<u8> {
        let mut body = [&self.sequence.to_le_bytes()[..], &[self.kind], &self.payload].concat();
        body.extend(crc32fast::hash(&body).to_le_bytes());
        // The first end marker cuts off any noise that came before the frame.
        let mut bytes = vec![END];
        for byte in body {
            match byte {
                END => bytes.extend([ESCAPE, ESCAPED_END]),
                ESCAPE => bytes.extend([ESCAPE, ESCAPED_ESCAPE]),
                plain => bytes.push(plain),
            }
        }
        bytes.push(END);
        bytes
    }

    fn check(body: &[u8]) -> Option<Self> {
        let (checked, checksum) = body.split_last_chunk()?;
        let (sequence, rest) = checked.split_first_chunk()?;
        let (kind, payload) = rest.split_first()?;
        (crc32fast::hash(checked) == u32::from_le_bytes(*checksum)).then(|| Self {
            sequence: u32::from_le_bytes(*sequence),
            kind: *kind,
            payload: payload.into(),
        })
    }
}

#[derive(Default)]
pub struct Decoder {
    body: Vec<u8>,
    is_escaped: bool,
}

impl Decoder {
    /// The frames that these bytes complete. A damaged one is `None`.
    pub fn add(&mut self, bytes: &[u8]) -> Vec<Option<Frame>> {
        let mut frames = Vec::new();
        for &byte in bytes {
            let was_escaped = std::mem::replace(&mut self.is_escaped, byte == ESCAPE);
            match byte {
                END if self.body.is_empty() => {}
                END => frames.push(Frame::check(&std::mem::take(&mut self.body))),
                ESCAPE => {}
                _ if self.body.len() == LONGEST_FRAME => self.body.clear(),
                ESCAPED_END if was_escaped => self.body.push(END),
                _ if was_escaped => self.body.push(ESCAPE),
                plain => self.body.push(plain),
            }
        }
        frames
    }
}

/// A payload's whole words.
pub fn words(payload: &[u8]) -> Vec<usize> {
    payload.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word) as usize).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_greeting_has_the_bytes_that_the_manual_shows() {
        let bytes = Frame { sequence: 0xc0, kind: 1, payload: Vec::new() }.encode();
        let shown = Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02X}"))).join(" ");
        assert!(include_str!("../../../docs/micro-protocol.md").contains(&shown), "{shown}");
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]
        #[test]
        fn damage_never_changes_a_frame_or_costs_the_next(
            payload in prop::collection::vec(prop_oneof![any::<u8>(), Just(END), Just(ESCAPE), Just(ESCAPED_END)], 0..40),
            (at, lost) in (any::<prop::sample::Index>(), 0..4usize),
            noise in prop::collection::vec(any::<u8>(), 0..4),
        ) {
            let frame = Frame { sequence: 7, kind: 0x80, payload };
            let (mut damaged, mut decoder) = (frame.encode(), Decoder::default());
            let at = at.index(damaged.len());
            damaged.splice(at..(at + lost).min(damaged.len()), noise);
            prop_assert!(decoder.add(&damaged).into_iter().flatten().all(|read| read == frame));
            prop_assert_eq!(decoder.add(&frame.encode()).pop(), Some(Some(frame)));
        }
    }
}

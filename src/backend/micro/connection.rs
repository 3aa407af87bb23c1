//! Requests and their replies, over a line that may damage or lose bytes. See docs/micro-protocol.md.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::frame::{Decoder, Frame, words};
use super::line::{Heard, Line};
use crate::backend::BoardInfo;
use crate::util::interrupt;

const PROTOCOL_VERSION: usize = 1;
/// A request is sent again after this long without a byte. The time grows on a line that is slow.
const SHORTEST_PATIENCE: Duration = Duration::from_millis(100);
const LONGEST_PATIENCE: Duration = Duration::from_secs(2);
/// After a damaged frame, the rest of the damage gets this long to arrive.
const SETTLING_TIME: Duration = Duration::from_millis(10);
/// A command that keeps saying that it is busy is given up after this long.
const LONGEST_BUILD: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    Hello = 1,
    WriteModel,
    Load,
    ClearOutputs,
    WriteInput,
    Invoke,
    DescribeOutput,
    ReadOutput,
}

impl Request {
    /// Only these can take long, and only these can be blamed on a case.
    pub fn runs_kernels(self) -> bool {
        matches!(self, Self::Load | Self::Invoke)
    }
}

const OK: u8 = 0x80;
const FAILED: u8 = 0x81;
const CRASHED: u8 = 0x82;
const DAMAGED: u8 = 0x83;
const OUT_OF_SEQUENCE: u8 = 0x84;

/// Why a request has no answer.
#[derive(Debug, PartialEq)]
pub enum Failure {
    /// TFLM has refused it, with this log.
    Refused(String),
    Crashed {
        what: String,
        address: usize,
        log: String,
    },
    /// The board has forgotten its greeting.
    Restarted,
    Silent,
    /// The line is gone, and this is how that showed.
    Closed(String),
}

#[derive(Clone, PartialEq)]
pub struct Greeting {
    pub info: BoardInfo,
    pub kernels: String,
    pub build: String,
    /// The most bytes of a model or a tensor that one request may carry.
    pub chunk_size: usize,
}

pub struct Connection {
    line: Box<dyn Line>,
    decoder: Decoder,
    sequence: u32,
    patience: Duration,
}

impl Connection {
    /// The first sequence number is random, so that a late reply to an earlier run is not taken for this one's.
    pub fn new(line: Box<dyn Line>) -> Self {
        Self { line, decoder: Decoder::default(), sequence: fastrand::u32(..), patience: SHORTEST_PATIENCE }
    }

    /// Sends a request until it is answered, for up to `timeout`. Its payload is `arguments` and then `data`.
    pub fn ask(
        &mut self,
        request: Request,
        arguments: &[usize],
        data: &[u8],
        timeout: Duration,
    ) -> Result<Vec<u8>, Failure> {
        self.sequence = self.sequence.wrapping_add(1);
        let arguments = arguments.iter().flat_map(|word| (*word as u32).to_le_bytes());
        let payload = arguments.chain(data.iter().copied()).collect();
        let bytes = Frame { sequence: self.sequence, kind: request as u8, payload }.encode();
        let closed = |error: std::io::Error| Failure::Closed(error.to_string());
        let began = Instant::now();
        let (mut waiting_since, mut patience) = (began, self.patience);
        let (mut sent, mut resend_at, mut saw_damage) = (began, began, false);
        loop {
            if Instant::now() >= resend_at {
                if resend_at > began && !std::mem::take(&mut saw_damage) {
                    patience = (patience * 2).min(LONGEST_PATIENCE);
                }
                self.line.write(&bytes).map_err(closed)?;
                sent = Instant::now();
                resend_at = sent + patience;
            }
            let left = timeout.saturating_sub(waiting_since.elapsed());
            match self
                .line
                .read(left.min(resend_at.saturating_duration_since(Instant::now())))
                .map_err(closed)?
            {
                Heard::Bytes(bytes) => {
                    // A long reply may be on its way, but endless noise must not put off the next try for ever.
                    resend_at = (Instant::now() + patience).min(sent + LONGEST_PATIENCE);
                    for frame in self.decoder.add(&bytes) {
                        match frame.filter(|frame| frame.kind != DAMAGED) {
                            None => saw_damage = true,
                            Some(frame) if frame.sequence == self.sequence && frame.kind >= OK => {
                                self.learn_pace(request, patience, began.elapsed());
                                return answer_in(frame);
                            }
                            // It answers an earlier try, or it is our own request from a line that echoes.
                            Some(_) => {}
                        }
                    }
                    if saw_damage {
                        resend_at = (Instant::now() + SETTLING_TIME).min(sent + LONGEST_PATIENCE);
                    }
                }
                Heard::Remark if request == Request::Hello && began.elapsed() < LONGEST_BUILD => {
                    waiting_since = Instant::now()
                }
                Heard::Remark | Heard::Nothing => {}
            }
            if waiting_since.elapsed() >= timeout || interrupt::requested() {
                return Err(Failure::Silent);
            }
        }
    }

    /// On a slow line, a copy of each request would queue up behind the first, unless the patience grew.
    fn learn_pace(&mut self, request: Request, patience: Duration, taken: Duration) {
        if request != Request::Hello && !request.runs_kernels() {
            self.patience =
                if taken * 4 < patience { patience * 7 / 8 } else { patience }.max(SHORTEST_PATIENCE);
        }
    }
}

fn answer_in(Frame { kind, payload, .. }: Frame) -> Result<Vec<u8>, Failure> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace('\r', "");
    Err(match kind {
        OK => return Ok(payload),
        FAILED => Failure::Refused(text(&payload)),
        CRASHED => {
            let said = text(payload.get(4..).unwrap_or_default());
            let (what, log) = said.split_once('\n').unwrap_or((&said, ""));
            Failure::Crashed {
                what: what.into(),
                address: words(&payload).first().copied().unwrap_or(0),
                log: log.into(),
            }
        }
        OUT_OF_SEQUENCE => Failure::Restarted,
        other => Failure::Closed(format!("the firmware has sent a reply of the unknown kind {other}")),
    })
}

impl Greeting {
    pub fn read(payload: &[u8]) -> Result<Self> {
        let version = words(payload).first().copied().unwrap_or(0);
        ensure!(
            version == PROTOCOL_VERSION,
            "its firmware speaks version {version} of the protocol, and this runner speaks version {PROTOCOL_VERSION}; \
             build the firmware with this runner's micro/server"
        );
        let parse = || {
            let (numbers, text) = payload.split_at_checked(12)?;
            let ([_, memory_bytes, chunk_size], text) =
                (words(numbers).try_into().ok()?, String::from_utf8_lossy(text));
            let mut lines = text.lines().map(|line| crate::util::text::printable(line).to_string());
            let info = BoardInfo { name: lines.next()?, arch: lines.next()?, memory_bytes };
            let (kernels, build) = (lines.next()?, lines.next()?);
            (chunk_size > 0).then_some(Self {
                info,
                kernels,
                build,
                chunk_size: usize::min(chunk_size, 1 << 14),
            })
        };
        parse().context("its greeting is incomplete; build the firmware with this runner's micro/server")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    /// Answers each request that is written with the next of its replies.
    struct Script(VecDeque<fn(u32) -> Vec<u8>>, Vec<u8>);

    impl Line for Script {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<()> {
            let request = Decoder::default().add(bytes).pop().flatten().unwrap();
            self.1 = self.0.pop_front().map_or(Vec::new(), |reply| reply(request.sequence));
            Ok(())
        }

        fn read(&mut self, timeout: Duration) -> std::io::Result<Heard> {
            if self.1.is_empty() {
                std::thread::sleep(timeout);
                return Ok(Heard::Nothing);
            }
            Ok(Heard::Bytes(std::mem::take(&mut self.1)))
        }
    }

    fn reply(sequence: u32, kind: u8, payload: &[u8]) -> Vec<u8> {
        Frame { sequence, kind, payload: payload.into() }.encode()
    }

    fn ask(replies: &[fn(u32) -> Vec<u8>], seconds: f64) -> Result<Vec<u8>, Failure> {
        let mut connection = Connection::new(Box::new(Script(replies.iter().copied().collect(), Vec::new())));
        connection.ask(Request::Invoke, &[], &[], Duration::from_secs_f64(seconds))
    }

    #[test]
    fn damaged_lost_late_and_echoed_frames_are_never_the_answer() {
        let replies: [fn(u32) -> Vec<u8>; 6] = [
            |sequence| {
                reply(sequence, OK, b"wrong")
                    .iter()
                    .map(|byte| if *byte == b'w' { b'W' } else { *byte })
                    .collect()
            },
            |_| reply(0, DAMAGED, b""),
            |_| Vec::new(),
            |sequence| reply(sequence.wrapping_sub(1), OK, b"late"),
            |sequence| reply(sequence, Request::Invoke as u8, b"echo"),
            |sequence| [b"booting...".to_vec(), reply(sequence, OK, b"right")].concat(),
        ];
        assert_eq!(ask(&replies, 60.0), Ok(b"right".into()));
    }

    #[test]
    fn a_crash_a_restart_and_silence_are_told_apart() {
        let crash = ask(&[|sequence| reply(sequence, CRASHED, b"\x34\x12\0\0an abort\nlast\r\nwords")], 60.0);
        assert_eq!(
            crash,
            Err(Failure::Crashed { what: "an abort".into(), address: 0x1234, log: "last\nwords".into() })
        );
        assert_eq!(
            ask(&[|_| Vec::new(), |sequence| reply(sequence, OUT_OF_SEQUENCE, b"")], 60.0),
            Err(Failure::Restarted)
        );
        assert_eq!(ask(&[], 0.05), Err(Failure::Silent));
    }

    #[test]
    fn a_greeting_of_another_version_or_cut_short_is_refused() {
        let refusal = |payload: &[u8]| Greeting::read(payload).err().unwrap().to_string();
        assert!(refusal(b"\x02\0\0\0").contains("speaks version 2"));
        assert!(refusal(b"\x01\0\0\0\0\0\x01\0\0\x04\0\0board\n").contains("incomplete"));
    }
}

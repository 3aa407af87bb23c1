//! A board that says whatever a fuzzer likes.

use std::io;
use std::time::Duration;

use tflite_model::{BuiltinOp, Graph, GraphTensor, Op, TensorType};

use super::board::Board;
use super::connection::{Connection, Greeting, Request};
use super::frame::{Decoder, Frame};
use super::interpreter::MicroModel;
use super::line::{Heard, Line};
use crate::backend::{MicroBackend, Model, Wire};
use crate::tensor::{ElementType, Tensor, Value};

/// Each reply in the script is a length, a kind and a payload. A fuzzer cannot guess checksums, so the line
/// adds them. The kind 0 stands for noise, which is sent as it is.
struct Scripted {
    script: std::vec::IntoIter<u8>,
    sequence: u32,
}

impl Line for Scripted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.sequence = Decoder::default().add(bytes).pop().flatten().map_or(0, |request| request.sequence);
        Ok(())
    }

    fn read(&mut self, _timeout: Duration) -> io::Result<Heard> {
        let (length, kind) =
            self.script.next().zip(self.script.next()).ok_or(io::ErrorKind::UnexpectedEof)?;
        let payload = self.script.by_ref().take(length.into()).collect();
        Ok(Heard::Bytes(if kind == 0 {
            payload
        } else {
            Frame { sequence: self.sequence, kind, payload }.encode()
        }))
    }
}

/// Returns the output, if the script gets that far.
pub fn run_case_on_board_that_says(script: &[u8]) -> Option<Value> {
    let mut connection =
        Connection::new(Box::new(Scripted { script: Vec::from(script).into_iter(), sequence: 0 }));
    let greeting = Greeting::read(&connection.ask(Request::Hello, &[], &[], Duration::MAX).ok()?).ok()?;
    let settings = MicroBackend { wire: Wire::Command(String::new()), reset: None };
    let board = Board::new(settings, connection, greeting).into();

    let [x, y] = ["x", "y"].map(|name| GraphTensor::new(name, TensorType::Float32, &[1]));
    let file = Graph::single_op(Op::new(BuiltinOp::Neg), [x], [y]).write().ok()?;
    let model = MicroModel::new(&board, &file).ok()?;
    let mut interpreter = model.interpreter().ok()?;
    interpreter.allocate().ok()?;
    interpreter.set_input(0, &Tensor::zeros(ElementType::F32, vec![1]).ok()?.into()).ok()?;
    interpreter.invoke().ok()?;
    interpreter.output(0).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn output_when_described_as(description: &[u8], bytes: &[u8]) -> Option<Value> {
        let greeting = b"\x01\0\0\0\0\0\x01\0\0\x04\0\0a\nb\nc\nd\n";
        let payloads: [&[u8]; 8] = [greeting, b"", b"", b"", b"", b"", description, bytes];
        run_case_on_board_that_says(
            &payloads.map(|payload| [&[payload.len() as u8, 0x80], payload].concat()).concat(),
        )
    }

    #[test]
    fn an_output_is_taken_only_if_its_size_its_shape_and_its_bytes_agree() {
        let four_bytes = b"\x04\0\0\0\x01\0\0\0";
        assert_eq!(
            output_when_described_as(four_bytes, b"abcd").unwrap().as_tensor().unwrap().bytes(),
            b"abcd"
        );
        assert_eq!(output_when_described_as(four_bytes, b"abc"), None);
        assert_eq!(output_when_described_as(b"\x04\0\0\0\x02\0\0\0", b"abcd"), None);
        assert_eq!(output_when_described_as(b"\xff\xff\xff\xff", b"abcd"), None);
    }
}

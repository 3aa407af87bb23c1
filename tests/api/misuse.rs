//! Wrong use of the library's safe API ends in an error, and never in a crash or in undefined behaviour.

use tflite_op_runner::{Backend, Fault, Interpreter, Kernels, Runner, Tensor, Tflite, Value};

use crate::common::model::{self, Model, one_op, ops, tensor, types};

fn with_interpreter(model: &[u8], test: impl FnOnce(&mut dyn Interpreter)) {
    let mut runtime = Tflite::new().library(crate::common::runtime()).open().unwrap();
    runtime.start().unwrap();
    test(&mut *runtime.load(model).unwrap().interpreter().unwrap());
}

fn floats(values: &[f32]) -> Value {
    Tensor::from_values([values.len()], values).unwrap().into()
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Fault>, words: &str) {
    let message = result.err().expect("the call was accepted").to_string();
    assert!(message.contains(words), "expected {words:?} in {message:?}");
}

#[test]
fn an_index_out_of_range_is_a_fault() {
    with_interpreter(&model::neg(), |interpreter| {
        interpreter.allocate().unwrap();
        interpreter.set_input(0, &floats(&[1.0, 2.0])).unwrap();
        interpreter.invoke().unwrap();
        // The third would become 0 as a C int.
        for index in [1, 99, usize::MAX / 2 + 1, usize::MAX] {
            assert_refused(interpreter.output(index), "has no output");
            assert_refused(interpreter.input_layout(index), "has no input");
            assert_refused(interpreter.resize(index, &[2]), "has no input");
            assert_refused(interpreter.set_input(index, &floats(&[1.0, 2.0])), "has no input");
        }
        assert_refused(interpreter.zero_tensor(99), "tensor 99");
        assert_eq!(interpreter.output(0).unwrap(), floats(&[-1.0, -2.0]));
    });
}

#[test]
fn tensors_are_out_of_reach_until_they_are_allocated() {
    let assert_unallocated = |interpreter: &mut dyn Interpreter, input: &Value| {
        interpreter.poison_outputs();
        assert_refused(interpreter.set_input(0, input), "`allocate`");
        assert_refused(interpreter.zero_tensor(0), "`allocate`");
        assert_refused(interpreter.invoke(), "`allocate`");
        assert_refused(interpreter.output(0), "`invoke`");
    };
    let add = one_op(ops::ADD, &["a", "b", "y"].map(|name| tensor(name, types::F32, &[2])));
    with_interpreter(&add.build(), |interpreter| {
        assert_unallocated(interpreter, &floats(&[1.0, 2.0]));
        interpreter.allocate().unwrap();
        interpreter.invoke().unwrap();

        let long = floats(&vec![1.0; 1 << 20]);
        interpreter.resize(0, &[1 << 20]).unwrap();
        assert_unallocated(interpreter, &long);
        assert_refused(interpreter.allocate(), "failed to allocate");
        assert_unallocated(interpreter, &long);
    });
}

#[test]
fn only_a_successful_invoke_has_outputs() {
    let tensors = ["a", "b", "y"].map(|name| tensor(name, types::I32, &[1]));
    with_interpreter(&one_op(ops::DIV, &tensors).build(), |interpreter| {
        let integer = |value: i32| Value::from(Tensor::from_values([1], &[value]).unwrap());
        interpreter.allocate().unwrap();
        assert_refused(interpreter.output(0), "`invoke`");
        interpreter.set_input(0, &integer(6)).unwrap();
        interpreter.set_input(1, &integer(3)).unwrap();
        interpreter.invoke().unwrap();
        assert_eq!(interpreter.output(0).unwrap(), integer(2));
        interpreter.set_input(1, &integer(0)).unwrap();
        assert_refused(interpreter.invoke(), "failed to invoke");
        assert_refused(interpreter.output(0), "`invoke`");
    });
}

/// Takes the last of its input's strings, as long as there are three.
fn gather_third_string() -> Vec<u8> {
    let index = model::Tensor { constant: 2i32.to_le_bytes().into(), ..tensor("index", types::I32, &[1]) };
    let tensors = [tensor("x", types::STRING, &[3]), index, tensor("y", types::STRING, &[1])];
    Model { inputs: vec![0], ..one_op(ops::GATHER, &tensors) }.build()
}

fn strings(values: &[&str]) -> Value {
    Tensor::from_strings(vec![values.len()], values).unwrap().into()
}

/// Kernels trust the offsets in a string tensor, and that it has as many as its shape says.
#[test]
fn a_value_must_fit_its_input() {
    with_interpreter(&gather_third_string(), |interpreter| {
        interpreter.allocate().unwrap();
        assert_refused(interpreter.set_input(0, &strings(&["a"])), "takes string 3");
        interpreter.set_input(0, &strings(&["a", "b", "c"])).unwrap();
        // These 23 bytes are as many as the three strings take.
        let bytes = Tensor::from_values([23], &[0x7f_u8; 23]).unwrap();
        assert_refused(interpreter.set_input(0, &bytes.into()), "takes string 3");
    });
}

#[test]
fn an_input_that_was_not_set_is_zero() {
    with_interpreter(&gather_third_string(), |interpreter| {
        let run =
            |interpreter: &mut dyn Interpreter| interpreter.invoke().and_then(|()| interpreter.output(0));
        interpreter.allocate().unwrap();
        assert_eq!(run(interpreter).unwrap(), strings(&[""]));
        interpreter.set_input(0, &strings(&["a", "b", "c"])).unwrap();
        assert_eq!(run(interpreter).unwrap(), strings(&["c"]));
        interpreter.resize(0, &[4]).unwrap();
        interpreter.allocate().unwrap();
        assert_eq!(run(interpreter).unwrap(), strings(&[""]));
    });
}

/// Such an input's memory is the model's bytes, which the caller has only lent.
#[test]
fn an_input_that_is_a_constant_is_not_written() {
    let x = model::Tensor { constant: vec![0; 8], ..tensor("x", types::F32, &[2]) };
    with_interpreter(&one_op(ops::NEG, &[x, tensor("y", types::F32, &[2])]).build(), |interpreter| {
        interpreter.allocate().unwrap();
        assert_refused(interpreter.set_input(0, &floats(&[1.0, 2.0])), "is a constant");
        assert_refused(interpreter.zero_tensor(0), "tensor 0");
        interpreter.invoke().unwrap();
    });
}

#[test]
fn a_delegate_is_not_left_out_silently() {
    let unstarted = Tflite::new().library(crate::common::runtime()).kernels(Kernels::Xnnpack).open().unwrap();
    assert_refused(unstarted.load(&model::neg()), "was not started");
}

#[test]
#[cfg(all(unix, not(target_os = "ios")))]
fn a_thread_named_main_may_not_fork_beside_others() {
    let run = || {
        let backend = Tflite::new().library(crate::common::runtime());
        let runner = Runner::new().path(crate::common::repository("testdata/neg.zip")).backend(backend);
        runner.isolate(std::time::Duration::from_secs(9)).run().map(drop)
    };
    let result = std::thread::Builder::new().name("main".into()).spawn(run).unwrap().join().unwrap();
    assert!(result.unwrap_err().to_string().contains("other threads"));
}

#[test]
fn a_signature_of_another_subgraph_is_refused_with_or_without_a_runner() {
    let mut graph = tflite_model::Graph::read(&model::neg().into()).unwrap();
    graph.subgraphs.push(graph.main().clone());
    graph.signatures[0].subgraph = 1;
    let (model, backend) = (graph.write().unwrap(), Tflite::new().library(crate::common::runtime()));
    assert_refused(backend.open().unwrap().load(&model), "not the model's first subgraph");

    // The suite has parsed each case's own model by the time that this one replaces it.
    let runner = Runner::new().path(crate::common::repository("testdata/neg.zip")).backend(backend);
    let failures = runner.prepare_model(move |_, _| Ok(model.clone())).run().unwrap_err().to_string();
    assert!(failures.contains("not the model's first subgraph"), "{failures}");
}

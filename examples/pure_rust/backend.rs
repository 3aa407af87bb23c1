//! A backend in pure Rust, for models that are one elementwise op.

use std::collections::BTreeMap;

use tflite_op_runner::{
    Backend, Element, ElementType, Fault, Interpreter, Model, ModelOutline, PortInfo, Runtime, RuntimeInfo,
    Tensor, Value, anyhow,
};

pub type Kernel = fn(&Tensor) -> Result<Tensor, Fault>;

/// The kernels, by the name of their op.
#[derive(Clone)]
pub struct PureRust(pub BTreeMap<&'static str, Kernel>);

impl Default for PureRust {
    fn default() -> Self {
        let kernels: [(&str, Kernel); 4] = [
            ("NEG", neg),
            ("EXP", |x| map(x, f32::exp)),
            ("FLOOR", |x| map(x, f32::floor)),
            ("SIN", |x| map(x, f32::sin)),
        ];
        Self(kernels.into())
    }
}

fn neg(x: &Tensor) -> Result<Tensor, Fault> {
    match x.element_type() {
        ElementType::I32 => map(x, i32::wrapping_neg),
        ElementType::I64 => map(x, i64::wrapping_neg),
        _ => map(x, |value: f32| -value),
    }
}

pub fn map<T: Element>(x: &Tensor, function: impl Fn(T) -> T) -> Result<Tensor, Fault> {
    let values = x.to_vec().map_err(|_| Fault::unsupported(format!("no kernel for {}", x.element_type())))?;
    Tensor::from_values(x.shape(), &values.into_iter().map(function).collect::<Vec<T>>())
}

impl Backend for PureRust {
    fn open(&self) -> anyhow::Result<Box<dyn Runtime>> {
        Ok(Box::new(self.clone()))
    }
}

impl Runtime for PureRust {
    fn info(&self) -> RuntimeInfo {
        RuntimeInfo::new("pure-rust", "1.0")
    }

    fn load<'a>(&'a self, model: &'a [u8]) -> Result<Box<dyn Model + 'a>, Fault> {
        let outline = ModelOutline::read(model)?;
        let lacking = || Fault::unsupported(format!("no kernel for {}", outline.ops.join(" then ")));
        let ([op], [Some(layout)]) = (&outline.ops[..], &outline.input_layouts[..]) else {
            return Err(lacking());
        };
        let kernel = *self.0.get(op.as_str()).ok_or_else(lacking)?;
        Ok(Box::new(OneOp { kernel, layout: layout.clone(), outline }))
    }
}

struct OneOp {
    kernel: Kernel,
    layout: (ElementType, Vec<usize>),
    outline: ModelOutline,
}

impl Model for OneOp {
    fn inputs(&self) -> &[PortInfo] {
        &self.outline.inputs
    }

    fn outputs(&self) -> &[PortInfo] {
        &self.outline.outputs
    }

    fn interpreter(&self) -> Result<Box<dyn Interpreter + '_>, Fault> {
        Ok(Box::new(Instance { kernel: self.kernel, layout: self.layout.clone(), input: None, output: None }))
    }
}

struct Instance {
    kernel: Kernel,
    layout: (ElementType, Vec<usize>),
    input: Option<Tensor>,
    output: Option<Tensor>,
}

impl Interpreter for Instance {
    fn input_layout(&self, _input: usize) -> Result<Option<(ElementType, Vec<usize>)>, Fault> {
        Ok(Some(self.layout.clone()))
    }

    fn resize(&mut self, _input: usize, shape: &[usize]) -> Result<(), Fault> {
        self.layout.1 = shape.into();
        Ok(())
    }

    fn set_input(&mut self, _input: usize, value: &Value) -> Result<(), Fault> {
        self.input = value.as_tensor().cloned();
        Ok(())
    }

    fn invoke(&mut self) -> Result<(), Fault> {
        let input = self.input.as_ref().ok_or_else(|| Fault::unsupported("the input is not a tensor"))?;
        self.output = Some((self.kernel)(input)?);
        Ok(())
    }

    fn output(&mut self, _output: usize) -> Result<Value, Fault> {
        self.output.clone().map(Value::from).ok_or_else(|| Fault::error("nothing was invoked"))
    }
}

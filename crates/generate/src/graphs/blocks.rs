//! The blocks that today's models are made of, written out as converters write them.

use BuiltinOp::*;

use super::fusions::{soft_cap, swish};
use super::net::Net;
use crate::ops::prelude::*;
use crate::ops::{call_once, initialize_variable};

pub const EPSILON: f32 = 1e-5;

/// Added to a score, this hides a token.
const MASKED: f64 = -10_000.0;

/// A batch of sequences of tokens.
pub fn tokens(net: &mut Net) -> Id {
    let shape = [net.few().min(2), net.few(), net.width().max(4)];
    net.batch(&shape)
}

pub fn rms_norm(net: &mut Net) {
    let x = tokens(net);
    let normalized = by_root_mean_square(net, x, &[2]);
    net.with_channels(Mul, normalized);
}

pub fn layer_norm(net: &mut Net) {
    let x = tokens(net);
    let normalized = standardized(net, x, &[2]);
    let scaled = net.with_channels(Mul, normalized);
    net.with_channels(Add, scaled);
}

pub fn by_root_mean_square(net: &mut Net, x: Id, axes: &[usize]) -> Id {
    let squares = match net.pick("square", &[Mul, Square]) {
        Mul => net.binary(Mul, x, x),
        _ => net.unary(Square, x),
    };
    let mean = match net.pick("mean", &[Mean, Mean, Sum]) {
        Mean => net.reduce(Mean, squares, axes, true),
        _ => {
            let (sum, shape) = (net.reduce(Sum, squares, axes, true), net.shape_of(x));
            net.with_scalar(Mul, sum, 1.0 / axes.iter().map(|axis| shape[*axis] as f32).product::<f32>())
        }
    };
    by_root(net, x, mean)
}

/// With a mean of 0 and a variance of 1 along `axes`.
pub fn standardized(net: &mut Net, x: Id, axes: &[usize]) -> Id {
    let mean = net.reduce(Mean, x, axes, true);
    let (centred, squares) = (net.binary(Sub, x, mean), net.binary(SquaredDifference, x, mean));
    let variance = net.reduce(Mean, squares, axes, true);
    by_root(net, centred, variance)
}

fn by_root(net: &mut Net, x: Id, square: Id) -> Id {
    let positive = net.with_scalar(Add, square, EPSILON);
    let (root, code) = net.pick("root", &[(Rsqrt, Mul), (Rsqrt, Mul), (Sqrt, Div)]);
    let root = net.unary(root, positive);
    net.binary(code, x, root)
}

/// Turns pairs of channels by an angle that depends on the token's position.
pub fn rotary(net: &mut Net) {
    let [length, heads, half] = [net.few(), net.few(), net.width().div_ceil(2)];
    let x = net.feed(&[1, length, heads, 2 * half]);
    let positions = net.integers("positions", Int32, &[1, length, 1, 1], 0, 30);
    let options = CastOptions { in_data_type: Int32, out_data_type: Float32 };
    let positions = net.computing(Op::new(Cast).with_options(options), &[positions], &[1, length, 1, 1]);
    let frequencies = Vec::from_iter((0..half).map(|pair| libm::powf(1e4, -(pair as f32) / half as f32)));
    let frequencies = net.fixed("frequencies", &[half], &frequencies);
    let angles = net.binary(Mul, positions, frequencies);
    let (sin, cos) = (net.unary(Sin, angles), net.unary(Cos, angles));
    let [first, second] = match net.pick("halves", &[Split, Slice, StridedSlice]) {
        Split => net.halves(x, 3),
        code => [0..half, half..2 * half].map(|run| net.slice(code, x, 3, run)),
    };
    let turned = [(first, Sub, second), (second, Add, first)].map(|(half, code, other)| {
        let terms = [net.binary(Mul, half, cos), net.binary(Mul, other, sin)];
        net.binary(code, terms[0], terms[1])
    });
    net.concatenate(&turned, 3);
}

pub fn gated_feed_forward(net: &mut Net) {
    let x = tokens(net);
    let (channels, hidden) = (net.channels(x), net.random.between(4, 20));
    let [gate, up] = if net.flag("one_projection") {
        let both = net.dense(x, 2 * hidden, Activation::None);
        net.halves(both, 2)
    } else {
        [(); 2].map(|()| net.dense(x, hidden, Activation::None))
    };
    let gate = if net.pick("gelu", &[false, true]) { net.unary(Gelu, gate) } else { swish(net, gate) };
    let gated = net.binary(Mul, gate, up);
    let down = net.dense(gated, channels, Activation::None);
    net.binary(Add, x, down);
}

pub fn squeeze_and_excite(net: &mut Net) {
    let shape = [net.few().min(2), net.few() + 1, net.few() + 1, net.width().min(65)];
    let x = net.batch(&shape);
    let means = net.reduce(Mean, x, &[1, 2], true);
    let squeezed = net.pointwise(means, shape[3].div_ceil(4).max(4), Activation::Relu);
    let excited = net.pointwise(squeezed, shape[3], Activation::None);
    let gate = net.unary(Logistic, excited);
    net.binary(Mul, x, gate);
}

/// The sizes of one step of attention. Its tensors have the axes batch, token, head and channel.
pub struct Heads {
    pub queries: usize,
    /// Several heads of queries may share one head of keys and values.
    pub keys: usize,
    pub depth: usize,
    pub new_tokens: usize,
    pub cached_tokens: usize,
}

impl Heads {
    pub fn draw(net: &mut Net) -> Self {
        let (queries, keys) = match net.option("heads", &["each", "grouped", "one"]) {
            "each" => (2, 2),
            "grouped" => (4, 2),
            _ => (3, 1),
        };
        let new_tokens =
            if net.option("step", &["decode", "prefill"]) == "decode" { 1 } else { net.few() + 1 };
        let cached_tokens = new_tokens + net.random.between(2, 6);
        Self { queries, keys, depth: net.width().min(33), new_tokens, cached_tokens }
    }

    pub fn of_queries(&self) -> [usize; 4] {
        [1, self.new_tokens, self.queries, self.depth]
    }

    pub fn of_keys(&self, tokens: usize) -> [usize; 4] {
        [1, tokens, self.keys, self.depth]
    }

    /// An input that hides some of the cached tokens, but never the first two.
    pub fn mask(&self, net: &mut Net) -> Id {
        let (shape, row) = ([1, 1, self.new_tokens, self.cached_tokens], self.cached_tokens);
        net.custom("mask", Float32, &shape, move |random| {
            let score = |at: usize| if at % row >= 2 && random.chance(0.3) { MASKED } else { 0.0 };
            Elements::Reals((0..count(&shape)).map(score).collect())
        })
    }
}

/// Writes new keys and values into a cache, and attends to all that it then holds.
pub fn attention(net: &mut Net) {
    let heads = Heads::draw(net);
    let (shape, is_variable) =
        (heads.of_keys(heads.cached_tokens), net.option("cache", &["ports", "variables"]) == "variables");
    let handles = is_variable.then(|| variables(net, &shape));
    let queries = net.feed(&heads.of_queries());
    let last = heads.cached_tokens - heads.new_tokens;
    let start = net.custom("start", Int32, &[4], move |random| {
        Elements::integers([0, random.between(0, last) as i64, 0, 0])
    });
    let [keys, values] = [0, 1].map(|which| {
        let cache = match handles {
            Some(handles) => net.computing(Op::new(ReadVariable), &[handles[which]], &shape),
            None => net.feed(&shape),
        };
        let new = net.feed(&heads.of_keys(heads.new_tokens));
        let updated = net.moving(Op::new(DynamicUpdateSlice), &[cache, new, start], &shape);
        match handles {
            Some(handles) => net.add_op(Op::new(AssignVariable), &[handles[which], updated], &[]),
            None => net.expose(updated),
        }
        updated
    });
    let mask = heads.mask(net);
    attend(net, [queries, keys, values], Some(mask), 1.0 / libm::sqrtf(heads.depth as f32), None);
}

/// Two variables, which CALL_ONCE fills. Each invoke must see what those before it wrote.
fn variables(net: &mut Net, shape: &[usize]) -> [Id; 2] {
    let mut start = Subgraph::default();
    let handle_ops = ["keys", "values"].map(|name| {
        let values = Vec::from_iter((0..count(shape)).map(|_| net.random.uniform(-2.0, 2.0) as f32));
        initialize_variable(&mut start, GraphTensor::constant(name, shape, &values))
    });
    call_once(net, start);
    handle_ops.map(|op| net.op_as(op, &[], &[], Resource, Scaling::None))
}

/// softmax(scale × queries × keys + mask) × values, for each head.
pub fn attend(net: &mut Net, operands: [Id; 3], mask: Option<Id>, scale: f32, cap: Option<f32>) -> Id {
    let [queries, keys, values] = operands.map(|operand| net.transpose(operand, &[0, 2, 1, 3]));
    let (shape, groups) = (net.shape_of(queries), net.shape_of(keys)[1]);
    let scaled = net.with_scalar(Mul, queries, scale);
    // The heads that share their keys become the rows of one matrix, and are then parted again.
    let for_each_head = |net: &mut Net, x: Id, other: Id, adj_y: bool| {
        if groups == 1 || groups == shape[1] {
            return net.matmul(x, other, adj_y);
        }
        let rows = net.reshape(x, &[1, groups, shape[1] / groups * shape[2], net.channels(x)]);
        let product = net.matmul(rows, other, adj_y);
        net.reshape(product, &with_axis(&shape, 3, net.channels(product)))
    };
    let scores = for_each_head(net, scaled, keys, true);
    let scores = cap.map_or(scores, |cap| soft_cap(net, scores, cap));
    let scores = mask.map_or(scores, |mask| net.binary(Add, scores, mask));
    let weights = net.unary(Softmax, scores);
    let attended = for_each_head(net, weights, values, false);
    net.transpose(attended, &[0, 2, 1, 3])
}

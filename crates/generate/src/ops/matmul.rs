//! Products of matrices.

use super::prelude::*;
use super::sparse::make_sparse;

/// An operand that is multiplied with weights, in sums of `terms` products.
pub fn factor(d: &Draw, terms: usize) -> Domain {
    // A hybrid kernel multiplies its input's scale with a sum of integers, before the weights' scale shrinks that.
    ANY.summed(4 * terms * if d.form.is_hybrid() { 1 << 16 } else { 1 })
}

/// The type of a bias, and what the op's options say of it.
pub struct Bias {
    pub tensor_type: TensorType,
    pub option: TensorType,
}

impl Bias {
    pub fn usual_type(d: &Draw) -> TensorType {
        match d.form.main {
            Int16 => Int64,
            Int8 | Uint8 => Int32,
            float => float,
        }
    }

    /// An int16 op may name the type of its bias, and only then can that be int32.
    pub fn draw(d: &mut Draw) -> Self {
        let usual = Self { tensor_type: Self::usual_type(d), option: TensorType::default() };
        if d.form.main != Int16 {
            return usual;
        }
        match d.option("bias_type", &["default", "int64", "int32"]) {
            "int64" => Self { tensor_type: Int64, option: Int64 },
            "int32" => Self { tensor_type: Int32, option: Int32 },
            _ => usual,
        }
    }
}

/// A bias is a constant or an input. One that is left out is either marked as absent, or missing from the list.
pub const BIASES: [&str; 6] = ["present", "present", "present", "input", "absent", "none"];

/// A bias for the products of two factors, in one of `kinds`.
pub fn optional_bias(
    d: &mut Draw,
    kinds: &[&str],
    [x, weights]: [Id; 2],
    tensor_type: TensorType,
    channels: usize,
) -> Option<Id> {
    match d.option("bias", kinds) {
        "absent" => Some(ABSENT),
        "none" => None,
        kind => {
            let bias = d.bias(tensor_type, channels, x, weights);
            d.roles[bias].is_constant = kind == "present";
            Some(bias)
        }
    }
}

pub fn fully_connected(d: &mut Draw) {
    let [rows, mut depth, units] = matrices(d);
    let packed = d.form.weights.filter(|weights| is_packed(*weights));
    let has_ragged_rows = packed.is_some() && d.is_beyond(Beyond::PackedRow);
    let layout = match (d.form.main, d.form.weights) {
        _ if has_ragged_rows || depth == 0 || d.scenario.size.is_long() => "dense",
        (Float32, Some(Float32 | Int8)) | (Int8, Some(Int8)) => {
            d.option("layout", &["dense", "dense", "dense", "dense", "sparse"])
        }
        (Float32, Some(Int4)) => d.option("layout", &["dense", "dense", "dense", "blockwise"]),
        _ => "dense",
    };
    // Sparse weights come in blocks along a row, as do blockwise scales.
    let block = match layout {
        "sparse" if d.form.weights == Some(Int8) => 16,
        "sparse" => d.option("block", &[1, 4]),
        "blockwise" => d.option("block", &[32, 64]),
        // A row of packed weights is made of whole bytes.
        _ => packed.map_or(1, |weights| 8 / bits(weights)),
    };
    depth = depth.next_multiple_of(block) * if layout == "blockwise" { 2 } else { 1 }
        + usize::from(has_ragged_rows);

    let keep_num_dims = d.flag("keep_dims");
    let shape = match d.pick("batch axes", &[1, 1, 2, 3]) {
        _ if d.is_beyond(Beyond::Axes) => vec![2, 1, 2, 2, rows.min(3), depth],
        1 => vec![rows, depth],
        2 => vec![d.few().min(2), rows, depth],
        _ => vec![rows, 1, d.few().min(2), depth],
    };
    let x = d.input(&shape, factor(d, depth));
    d.resizable(x, 0);
    let groups = match layout {
        "blockwise" => d.weight_blocks([units, depth], block),
        "sparse" => Groups::Whole,
        _ => d.weight_groups(0),
    };
    let weights = if layout == "dense" {
        d.second_operand(&[units, depth], depth, groups)
    } else {
        d.weights(&[units, depth], depth, groups)
    };
    if layout == "sparse" {
        make_sparse(d, weights, block);
        // Only the version tells a delegate of sparse weights, and another layer of the model may have raised that.
        if d.pick("shared version", &[false, true]) {
            d.set_version(12);
        }
    }
    d.class("units", units);
    let bias = Bias::draw(d);
    let options = FullyConnectedOptions {
        fused_activation_function: d.activation(),
        keep_num_dims,
        asymmetric_quantize_inputs: is_asymmetric(d),
        quantized_bias_type: bias.option,
        ..Default::default()
    };
    // A long sum overflows most easily where there is no wide bias.
    let kinds: &[&str] = if d.scenario.values == Values::OneSign && d.scenario.size == Size::Long {
        &["present", "absent", "none"]
    } else {
        &BIASES
    };
    let bias = optional_bias(d, kinds, [x, weights], bias.tensor_type, units);
    let inputs = Vec::from_iter([x, weights].into_iter().chain(bias));
    let is_widened = bits(d.form.main) == 8 && d.is_beyond(Beyond::ResultType);
    let y = if is_widened { d.output_as(Int16, Scaling::Calibrated) } else { d.output() };
    d.apply_with(options, &inputs, &[y]);
}

pub fn batch_matmul(d: &mut Draw) {
    let [rows, depth, columns] = matrices(d);
    let options = BatchMatMulOptions {
        adj_x: d.flag("adj_x"),
        adj_y: d.flag("adj_y"),
        asymmetric_quantize_inputs: is_asymmetric(d),
    };
    let most = if rows * depth * columns > 4000 { 2 } else { 8 };
    let batches = match d.is_beyond(Beyond::Axes) {
        true => vec![2; 4],
        false => d.short_axes(d.pick("batch axes", &[0, 1, 1, 2, 3]), most),
    };
    let [left, right] = match d.option("broadcast", &["none", "none", "left", "right"]) {
        "left" => [d.broadcast_from(&batches), batches],
        "right" => [batches.clone(), d.broadcast_from(&batches)],
        _ => [batches.clone(), batches],
    };
    let matrix = |batches: &[usize], [a, b]: [usize; 2], is_adjoint| {
        [batches, &if is_adjoint { [b, a] } else { [a, b] }].concat()
    };
    let x = d.input(&matrix(&left, [rows, depth], options.adj_x), factor(d, depth));
    d.resizable(x, left.len() + usize::from(options.adj_x));
    d.class("batch_axes", left.len().max(right.len()));
    d.class("matrices", count(&right));
    let y = d.second_operand(&matrix(&right, [depth, columns], options.adj_y), depth, Groups::Whole);
    // In attention both matrices are activations, which have zero points.
    if d.form.main == Int8 && d.flag("zero_point") {
        d.rescale(y, Scaling::FromValues);
    }
    let is_raw = d.form.main == Int8 && d.is_beyond(Beyond::ResultType);
    let product = if is_raw { d.output_as(Int32, Scaling::Product(x, y)) } else { d.output() };
    d.apply_with(options, &[x, y], &[product]);
}

/// Whether a hybrid kernel gives its input a zero point when it rounds it.
pub fn is_asymmetric(d: &mut Draw) -> bool {
    d.form.is_hybrid() && d.flag("asymmetric")
}

/// The rows of the result, the length of each sum, and the columns of the result.
fn matrices(d: &mut Draw) -> [usize; 3] {
    // Sums of 8-bit products are defined in 32 bits, which a very long one would overflow.
    d.never(Size::VeryLong);
    let mut sizes = [d.few(), d.few(), d.few()];
    match d.scenario.size {
        Size::Large => sizes = [d.width(), d.random.between(5, 20), d.width()],
        Size::Huge => sizes = [d.width(), d.random.between(17, 33), d.width()],
        Size::Model => sizes = d.random.one_of(&[[1, 256, 100], [16, 64, 64], [1, 128, 128], [8, 96, 48]]),
        Size::Long if d.scenario.values == Values::OneSign => sizes[1] = d.width(),
        Size::Long | Size::Empty => sizes[d.pick("stressed axis", &[0, 1])] = d.width(),
        _ => {
            let axes: &[usize] = d.pick("stressed axes", &[&[2][..], &[1, 2], &[0, 2], &[1], &[0, 1, 2]]);
            axes.iter()
                .for_each(|axis| sizes[*axis] = d.width().min(if *axis == 0 { 33 } else { usize::MAX }));
        }
    }
    sizes
}

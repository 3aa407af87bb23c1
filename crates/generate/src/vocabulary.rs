//! Which keys the classes have, and which values go with each. A test holds this table against the drawn cases.

use tflite_model::BuiltinOp;

/// A key that the classes of some cases have, and the values that it can take in any suite.
#[derive(Clone, Copy, Debug)]
pub struct ClassKey {
    /// Such as `size`.
    pub name: &'static str,
    /// Whether a value, or an item of a list, can be a number.
    pub has_numbers: bool,
    words: Words,
}

#[derive(Clone, Copy, Debug)]
enum Words {
    /// They are separated by white space.
    Listed(&'static str),
    Ops,
    /// Two ops with a dot between them, as in `transpose.batch_matmul`.
    OpPairs,
}

impl ClassKey {
    /// Every key, in alphabetical order. Nothing is drawn to find them.
    pub fn all() -> &'static [Self] {
        KEYS
    }

    /// `None` if no case has a class with this key.
    pub fn named(name: &str) -> Option<Self> {
        KEYS.iter().find(|key| key.name == name).copied()
    }

    /// The words that a value, or an item of a list, can be. A flag has `false` and `true`. For a key whose words are
    /// pairs of ops, these are the ops.
    pub fn words(self) -> Vec<String> {
        match self.words {
            Words::Listed(words) => words.split_whitespace().map(String::from).collect(),
            Words::Ops | Words::OpPairs => BuiltinOp::ALL.iter().map(|op| op.name().to_lowercase()).collect(),
        }
    }

    /// Whether a value, or an item of a list, can be this word.
    pub fn has_word(self, word: &str) -> bool {
        let words = self.words();
        let is_known = |word: &str| words.iter().any(|known| known == word);
        match self.words {
            Words::Listed(_) | Words::Ops => is_known(word),
            Words::OpPairs => {
                word.split_once('.').is_some_and(|(first, second)| is_known(first) && is_known(second))
            }
        }
    }

    const fn or_numbers(self) -> Self {
        Self { has_numbers: true, ..self }
    }
}

const fn words(name: &'static str, words: &'static str) -> ClassKey {
    ClassKey { name, has_numbers: false, words: Words::Listed(words) }
}

const fn flag(name: &'static str) -> ClassKey {
    words(name, "false true")
}

const fn numbers(name: &'static str) -> ClassKey {
    words(name, "").or_numbers()
}

const fn ops(name: &'static str) -> ClassKey {
    ClassKey { name, has_numbers: false, words: Words::Ops }
}

const fn op_pairs(name: &'static str) -> ClassKey {
    ClassKey { name, has_numbers: false, words: Words::OpPairs }
}

#[rustfmt::skip]
const KEYS: &[ClassKey] = &[
    words("activation", "none relu relu6 relu_n1_to_1 tanh"),
    words("addend", "channels input scalar"),
    flag("adj_x"),
    flag("adj_y"),
    flag("after_layer"),
    words("algorithm", "default philox threefry"),
    flag("all"),
    words("alpha", "broadcast channels full").or_numbers(),
    flag("approximate"),
    flag("asymmetric"),
    words("auxiliary", "no_weights none other_depth same_depth"),
    words("axes", "all both negative one").or_numbers(),
    numbers("axis"),
    flag("background"),
    numbers("bands"),
    numbers("base_dilation"),
    numbers("batch_axes"),
    numbers("batch_dims"),
    numbers("beta"),
    words("beyond", "
        axes broadcast degenerate_scale empty indices no_axes no_bias own_scales packed_row result_type
        setting type zero_point
    "),
    words("bias", "absent input none present").or_numbers(),
    words("bias_type", "default int32 int64"),
    numbers("bits"),
    numbers("block"),
    numbers("blocks"),
    words("body", "
        copied growing other_shapes passed_through same_shape stablehlo_add stablehlo_maximum
        stablehlo_minimum stablehlo_multiply swapped
    "),
    numbers("boundaries"),
    numbers("boxes"),
    words("broadcast", "both channels left none right scalar scalar_left some"),
    words("cache", "ports variables"),
    flag("cap"),
    numbers("cell_clip"),
    flag("clamped"),
    flag("class_by_class"),
    numbers("classes"),
    numbers("classes_each"),
    flag("coarse"),
    words("combiner", "mean sqrtn sum"),
    words("condition", "full rows scalar"),
    numbers("coordinates"),
    words("corners", "aligned default half_pixel"),
    words("count", "even odd"),
    flag("coupled"),
    flag("cropped"),
    words("custom_op", "detection mfcc numeric_verify spectrogram"),
    words("decomposition", "mul sub"),
    flag("diagonal"),
    numbers("dilation"),
    numbers("dilations"),
    words("divisor", "any large"),
    flag("dropped_rows"),
    numbers("entries"),
    flag("exclusive"),
    words("exponent", "constant input"),
    numbers("filter"),
    flag("flipped"),
    words("folded", "true"),
    words("function", "add clamp gelu hard_swish leaky_relu maximum minimum mul soft_cap swish"),
    words("given", "options tensor"),
    words("groups", "layer").or_numbers(),
    flag("has_weights"),
    words("heads", "each grouped one"),
    numbers("id"),
    numbers("indent"),
    words("indices", "int16 int32 int64"),
    flag("inferred"),
    ops("inner_outputs"),
    flag("interior"),
    words("k", "all most one"),
    flag("keep_dims"),
    words("kernel", "basic full"),
    flag("layer_norm"),
    words("layout", "blockwise dense sparse"),
    numbers("length"),
    words("lengths", "cropped padded"),
    words("limit", "all few more").or_numbers(),
    words("lure", "constants island itself no_ops variable zero_or_one"),
    flag("margins"),
    words("mask", "begin beyond ellipsis end false new_axis none offset short shrink true"),
    numbers("matrices"),
    words("matrix", "square tall wide"),
    numbers("memory"),
    flag("merged"),
    words("mode", "reflect symmetric"),
    numbers("multiples"),
    numbers("multiplier"),
    flag("narrow_range"),
    flag("negative_indices"),
    flag("neighbours"),
    flag("nested"),
    flag("one_projection"),
    flag("one_scale"),
    flag("one_value"),
    words("operand", "constant input"),
    words("operands", "constant constant_indices constant_table inputs left_constant right_constant same"),
    ops("ops"),
    numbers("order"),
    numbers("overlap"),
    flag("own_scales"),
    flag("padded"),
    words("padding", "same valid"),
    words("pads", "channels image"),
    words("parameters", "constant input"),
    numbers("parts"),
    words("pattern", "
        attention batch_norm bottleneck branches classifier dequantized dilated gated_feed_forward
        layer_add_activation layer_norm odml_attention odml_group_norm odml_l2_norm odml_rms_norm
        odml_update_kv_cache pad_window quantized_island random rms_norm rotary spelled_activation
        squeeze_and_excite tempting transposed_matmul
    "),
    flag("peepholes"),
    words("per", "channel tensor"),
    words("place", "after after_activation before"),
    words("pot_scale", "true"),
    words("projection", "dense narrower none same sparse wider"),
    flag("projection_bias"),
    numbers("projection_clip"),
    words("quantized", "no"),
    numbers("radius"),
    words("range", "full narrow"),
    numbers("rank"),
    words("ratio", "2 3 4 8 down half up"),
    flag("reverse"),
    flag("scale"),
    words("scales", "calibrated equal huge narrow power_of_two rounding saturating tiny"),
    numbers("score"),
    words("second", "constant input"),
    words("seeds", "constant input none small wide"),
    numbers("shape"),
    ops("shared"),
    flag("short_list"),
    words("side", "left result right"),
    numbers("sigma"),
    words("size", "
        above_vector at_vector below_vector empty huge large long model ones resized small special tail
        very_long
    "),
    numbers("skip"),
    words("slopes", "constant input"),
    flag("squared"),
    numbers("state"),
    words("step", "decode prefill").or_numbers(),
    numbers("stride"),
    words("strides", "negative one wide"),
    numbers("terms"),
    flag("then_floats"),
    numbers("threads"),
    flag("time_major"),
    words("to", "
        bfloat16 bool complex64 float16 float32 float64 int16 int32 int4 int64 int8 uint16 uint32 uint4
        uint8
    ").or_numbers(),
    flag("to_end"),
    op_pairs("twice"),
    flag("two_coordinates"),
    words("type", "
        bfloat16 bool complex128 complex64 float16 float32 float64 int16 int2 int32 int4 int64 int8 string
        uint16 uint32 uint4 uint64 uint8
    "),
    numbers("units"),
    flag("validate"),
    words("value", "constant input"),
    words("values", "extremes flat infinity large nan one_sign ordinary spread ties"),
    numbers("version"),
    flag("weighted"),
    words("weights", "float16 float32 int16 int2 int32 int4 int64 int8 string uint8"),
    flag("whole_exponent"),
    numbers("window"),
    numbers("words"),
    flag("zero_point"),
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::ClassValue;
    use crate::tests::default_run;

    const A_NUMBER: &str = "a number";

    #[test]
    fn the_table_has_the_keys_and_words_that_are_drawn_and_no_others() {
        let mut drawn = BTreeSet::<(&str, String)>::new();
        for class in [1, 2].into_iter().flat_map(default_run).flat_map(|sketch| sketch.classes) {
            let items = if let ClassValue::List(items) = class.value { items } else { vec![class.value] };
            drawn.extend(items.iter().map(|item| match item {
                ClassValue::Integer(_) | ClassValue::Real(_) => (class.key, A_NUMBER.into()),
                word => (class.key, word.to_string()),
            }));
        }
        let is_in_table = |(key, word): &&(&str, String)| {
            ClassKey::named(key)
                .is_some_and(|key| if word == A_NUMBER { key.has_numbers } else { key.has_word(word) })
        };
        let missing = Vec::from_iter(drawn.iter().filter(|class| !is_in_table(class)));
        assert!(missing.is_empty(), "add these to KEYS: {missing:?}");

        let mut unused = Vec::new();
        for key in KEYS.iter().filter(|key| matches!(key.words, Words::Listed(_))) {
            let words = key.words().into_iter().chain(key.has_numbers.then(|| A_NUMBER.into()));
            unused.extend(words.map(|word| (key.name, word)).filter(|class| !drawn.contains(class)));
        }
        assert!(unused.is_empty(), "no case has these, so take them out of KEYS: {unused:?}");
        assert!(KEYS.is_sorted_by(|a, b| a.name < b.name), "KEYS is not in alphabetical order");
    }

    #[test]
    fn misspelt_keys_and_words_are_unknown() {
        let has = |key, word| ClassKey::named(key).unwrap().has_word(word);
        assert!(ClassKey::named("sise").is_none());
        assert!(
            !has("size", "tial")
                && !has("ops", "conv2d")
                && !has("twice", "add")
                && !has("twice", "add.mull")
        );
    }
}

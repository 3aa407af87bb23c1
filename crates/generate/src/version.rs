//! The version that the converter gives an op. Delegates decide by it whether they take the op.

use tflite_model::TensorType::*;
use tflite_model::*;

/// Gives each op the version that the converter would give it.
pub fn set_versions(graph: &mut Graph) {
    for subgraph in &mut graph.subgraphs {
        for op in &mut subgraph.ops {
            op.version = OpWithTensors { op, tensors: &subgraph.tensors }.version();
        }
    }
}

struct OpWithTensors<'a> {
    op: &'a Op,
    tensors: &'a [GraphTensor],
}

/// The version of the first feature in the list that the op uses.
fn first(features: &[(bool, i32)]) -> i32 {
    features.iter().find(|(is_used, _)| *is_used).map_or(1, |(_, version)| *version)
}

fn scales_of(tensor: Option<&GraphTensor>) -> Vec<f32> {
    tensor
        .and_then(|tensor| tensor.quantization.as_ref())
        .map(|parameters| parameters.scale.clone())
        .unwrap_or_default()
}

impl OpWithTensors<'_> {
    fn input(&self, position: usize) -> Option<&GraphTensor> {
        Some(&self.tensors[(*self.op.inputs.get(position)?)?])
    }

    fn is(&self, position: usize, types: &[TensorType]) -> bool {
        self.input(position).is_some_and(|input| types.contains(&input.tensor_type))
    }

    fn gives(&self, position: usize, types: &[TensorType]) -> bool {
        self.op.outputs.get(position).is_some_and(|output| types.contains(&self.tensors[*output].tensor_type))
    }

    fn rank(&self, position: usize) -> usize {
        self.input(position).map_or(0, |input| input.shape.len())
    }

    fn version(&self) -> i32 {
        use BuiltinOp::*;
        let op = self.op;
        let output = op.outputs.first().map(|output| &self.tensors[*output]);
        let x = |tensor_type| self.is(0, &[tensor_type]);
        let second = |tensor_type| self.is(1, &[tensor_type]);
        let either = |types: &[TensorType]| self.is(0, types) || self.gives(0, types);
        let is_plain = scales_of(self.input(0)).is_empty();
        let is_hybrid = x(Float32) && second(Int8);
        // With int8 weights, int16 values get the version that int8 values do.
        let is_quantized = x(Int8) || x(Int16);
        let is_per_channel = scales_of(self.input(1)).len() > 1;
        let broadcasts_over_4_axes = self.rank(0).max(self.rank(1)) > 4
            && self.input(0).zip(self.input(1)).is_some_and(|(a, b)| a.shape != b.shape);
        let is_asymmetric =
            op.options_json().get("asymmetric_quantize_inputs").is_some_and(|value| value == true);
        let int8 = (x(Int8), 2);
        match op.code {
            Conv2d => {
                let depth = |position| self.input(position).and_then(|input| input.shape.last());
                first(&[
                    (x(Int16) && op.options::<Conv2dOptions>().quantized_bias_type != Float32, 8),
                    (x(Int8) && second(Int4), 7),
                    (depth(0) != depth(1), 6),
                    (second(Int16), 4),
                    (is_quantized, 3),
                    (is_hybrid && is_per_channel, 5),
                    (is_hybrid, 2),
                ])
            }
            DepthwiseConv2d => {
                let options = op.options::<DepthwiseConv2dOptions>();
                first(&[
                    (second(Int4), 7),
                    (second(Int16), 5),
                    (is_hybrid && is_per_channel, 6),
                    (is_hybrid, 4),
                    (is_quantized, 3),
                    ([options.dilation_h_factor, options.dilation_w_factor] != [1, 1], 2),
                ])
            }
            TransposeConv => {
                let options = op.options::<TransposeConvOptions>();
                first(&[
                    (self.is(2, &[Int16]) && options.quantized_bias_type != Float32, 5),
                    (options.fused_activation_function != Activation::None, 4),
                    (self.input(3).is_some(), 3),
                    (second(Int8), 2),
                ])
            }
            FullyConnected => {
                let options = op.options::<FullyConnectedOptions>();
                first(&[
                    (second(Int2), 14),
                    (x(Int16) && second(Int4), 13),
                    (is_hybrid && is_per_channel, 12),
                    (x(Int16) && options.quantized_bias_type != Float32, 11),
                    (x(Int8) && second(Int4), 10),
                    (self.input(1).is_some_and(|weights| weights.sparsity.is_some()), 8),
                    (second(Int16), 7),
                    (op.inputs.len() == 2, 6),
                    (options.keep_num_dims, 5),
                    (is_quantized, 4),
                    (is_hybrid && is_asymmetric, 9),
                    (is_hybrid, 3),
                ])
            }
            BatchMatMul => first(&[(x(Int16), 3), int8, (is_hybrid && is_asymmetric, 4)]),
            EmbeddingLookup => first(&[(second(Int2), 5), (second(Int4) || is_per_channel, 4)]),
            Svdf => first(&[(x(Int8), 3), (is_hybrid && is_asymmetric, 4), (is_hybrid, 2)]),
            Rnn | UnidirectionalSequenceRnn | BidirectionalSequenceRnn => {
                first(&[(is_hybrid && is_asymmetric, 3), (is_hybrid, 2)])
            }
            Lstm | UnidirectionalSequenceLstm | BidirectionalSequenceLstm => {
                // The first weights are missing if two gates are coupled.
                let is_hybrid = x(Float32) && self.is(2, &[Int8]);
                // Version 2 of LSTM is its basic kernel, so its later versions are one higher.
                let shift = i32::from(op.code == Lstm);
                first(&[
                    (op.options::<UnidirectionalSequenceLstmOptions>().diagonal_recurrent_tensors, 4),
                    (is_hybrid && is_asymmetric, 3 + shift),
                    (is_hybrid, 2 + shift),
                    (op.options::<LstmOptions>().kernel_type == LstmKernelType::Basic, 2),
                ])
            }

            Add => {
                let is_general = !op.options::<AddOptions>().pot_scale_int16;
                first(&[
                    (x(Float16), 6),
                    (x(Int16) && is_plain, 5),
                    (x(Int64), 4),
                    (x(Int16) && is_general, 3),
                    int8,
                ])
            }
            Sub => {
                let is_general = !op.options::<SubOptions>().pot_scale_int16;
                first(&[(x(Int16) && is_general, 5), (x(Int64), 4), (broadcasts_over_4_axes, 3), int8])
            }
            Mul => {
                let scales = [self.input(0), self.input(1), output].map(scales_of).concat();
                first(&[
                    (x(Float16), 8),
                    (x(Int16) && is_plain || x(Uint32), 7),
                    (x(Complex64), 6),
                    (x(Int64), 5),
                    (x(Int16), 4),
                    (matches!(scales[..], [a, b, product] if a * b / product >= 1.0), 3),
                    int8,
                ])
            }
            Div => first(&[(broadcasts_over_4_axes, 2)]),
            Maximum | Minimum => first(&[(x(Int16), 4), (broadcasts_over_4_axes, 3), int8]),
            FloorDiv => first(&[(x(Int16) || x(Int8), 3), (x(Float32), 2)]),
            FloorMod | Exp | Log | ReduceProd | Sqrt => first(&[(x(Int16) || x(Int8), 2)]),
            Equal => first(&[(x(Int16), 5), (x(String), 3), int8]),
            NotEqual => first(&[(x(Int16), 4), (x(String), 3), int8]),
            Select => first(&[
                (second(Uint32), 4),
                ((0..3).any(|position| self.rank(position) == 5), 3),
                (second(Int8), 2),
            ]),
            SelectV2 => first(&[(second(Uint32), 2)]),

            Abs => {
                first(&[(x(Int32), 5), (x(Int16) && is_plain, 4), (x(Int16), 3), (x(Int8) || x(Uint8), 2)])
            }
            Relu => first(&[(x(Int16), 3), (x(Int8) || x(Uint8), 2)]),
            Gelu => first(&[(x(Float16), 3), (x(Int8) || x(Uint8), 2)]),
            Softmax => first(&[(x(Float16), 4), (x(Int16), 3), int8]),
            Sin | Cos => first(&[(x(Float16), 2)]),
            Sign => first(&[(x(Int32), 2)]),
            LeakyRelu => first(&[(x(Int16), 2)]),
            AveragePool2d | GreaterEqual | Less | Logistic | MaxPool2d | Mean | MirrorPad | ReduceMax
            | ReduceMin | Relu6 | Rsqrt | Tanh => first(&[(x(Int16), 3), int8]),
            DepthToSpace | Greater | L2Normalization | LessEqual | LogSoftmax | SpaceToDepth | SplitV
            | SquaredDifference | Sum => first(&[int8]),
            ArgMax | ArgMin => first(&[(x(Bool), 3), int8]),
            TopKV2 => first(&[(x(Int16) || second(Int16) || self.gives(1, &[Int16]), 3), int8]),
            Where => first(&[(!x(Bool), 2)]),
            Range => first(&[(x(Int64), 2)]),

            Cast => first(&[
                (either(&[Int2, Uint4]), 8),
                (either(&[Bfloat16]), 7),
                (x(Int4) && self.gives(0, &[Float32]), 6),
                (either(&[Float64, Float16]), 5),
                (either(&[Uint16]), 4),
                (either(&[Int8]), 3),
                (either(&[Uint32]), 2),
            ]),
            Dequantize => first(&[
                (x(Uint4), 8),
                (x(Int2), 7),
                (x(Int4), 6),
                (x(Int16) || x(Float16), 3),
                (x(Int8) && scales_of(self.input(0)).len() > 1, 5),
                int8,
            ]),
            Quantize => first(&[
                (either(&[Uint4]), 5),
                (either(&[Int4]), 4),
                (scales_of(output).len() > 1, 3),
                (self.gives(0, &[Int16]), 2),
            ]),
            FakeQuant => first(&[(op.options::<FakeQuantOptions>().narrow_range, 2)]),

            ResizeBilinear => {
                first(&[(x(Int16), 4), (op.options::<ResizeBilinearOptions>().half_pixel_centers, 3), int8])
            }
            ResizeNearestNeighbor => {
                let options = op.options::<ResizeNearestNeighborOptions>();
                first(&[(x(Int16), 4), (options.half_pixel_centers || options.align_corners, 3), int8])
            }
            BatchToSpaceNd | SpaceToBatchNd => first(&[(x(Int16), 4), (self.rank(0) != 4, 3), int8]),
            BroadcastTo => first(&[(x(Int8) || x(Int16), 3), (true, 2)]),
            Concatenation => first(&[(x(Float16), 6), (x(Int4), 5), (x(Uint32), 4), (x(Int16), 3), int8]),
            DynamicUpdateSlice => first(&[
                (x(Bfloat16), 6),
                (x(Int4), 5),
                (x(Int16), 4),
                (x(Float16), 3),
                (self.is(2, &[Int64]), 2),
            ]),
            Fill => first(&[
                (second(Float16), 4),
                (second(Int8) || second(Int16), 3),
                (second(Bool) || second(String), 2),
            ]),
            Gather => first(&[
                (x(Int4), 7),
                (second(Int16), 6),
                (op.options::<GatherOptions>().batch_dims != 0, 5),
                (x(Int16), 4),
                (x(Bool), 3),
                int8,
            ]),
            GatherNd => first(&[(x(Bool), 5), (second(Int16), 4), (x(Int16), 3), (x(String), 2)]),
            Pack => first(&[(x(Uint32), 4), (x(Int16), 3), int8]),
            Pad | PadV2 => first(&[(x(Bool), 5), (self.rank(0) > 4, 4), (x(Int16), 3), int8]),
            ReverseV2 => first(&[(x(Int8), 3), (x(Bool), 2)]),
            Slice => first(&[
                (x(Float16), 8),
                (x(Int4), 7),
                (x(Uint32), 6),
                (self.rank(0) > 4, 5),
                (x(Int16), 4),
                (x(String), 3),
                int8,
            ]),
            SparseToDense => first(&[(self.is(2, &[Int8, Uint8]), 3), (self.is(2, &[Int64]), 2)]),
            Split => first(&[(second(Int16), 4), (second(Int32), 3), (second(Int8), 2)]),
            Squeeze => first(&[(x(String), 2)]),
            StridedSlice => {
                let options = op.options::<StridedSliceOptions>();
                first(&[
                    (options.offset, 8),
                    (x(Uint32), 7),
                    (options.ellipsis_mask != 0 || options.new_axis_mask != 0, 6),
                    (x(String), 5),
                    (self.rank(0) > 4, 4),
                    (x(Bool), 3),
                    int8,
                ])
            }
            Tile => first(&[(x(Int8), 3), (x(String), 2)]),
            Transpose => first(&[
                (x(Float16), 9),
                (self.rank(0) > 6 || x(Bfloat16), 8),
                (x(Int4), 7),
                (self.rank(0) > 5, 6),
                (x(Int16), 5),
                (self.rank(0) > 4, 4),
                (x(Bool), 3),
                int8,
            ]),
            Unpack => first(&[
                (x(Float16) || x(Bfloat16), 5),
                (x(Int16), 4),
                (x(Bool), 3),
                (x(Int8) || x(Uint8), 2),
            ]),
            _ => 1,
        }
    }
}

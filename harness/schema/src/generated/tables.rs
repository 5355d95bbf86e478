// Written by scripts/schema.sh. Do not edit.
// The names and numbers are those of TensorFlow's schema.fbs, by The TensorFlow Authors (Apache-2.0).

use super::enums::*;
use crate::{Field, Link, List, Options, Text, Union};

pub struct ATan2Options;
impl Options for ATan2Options { const KIND: BuiltinOptions = BuiltinOptions::ATan2Options; }

pub struct AbsOptions;
impl Options for AbsOptions { const KIND: BuiltinOptions = BuiltinOptions::AbsOptions; }

pub struct AddNOptions;
impl Options for AddNOptions { const KIND: BuiltinOptions = BuiltinOptions::AddNOptions; }

pub struct AddOptions;
impl Options for AddOptions { const KIND: BuiltinOptions = BuiltinOptions::AddOptions; }
impl AddOptions {
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(0);
    pub const POT_SCALE_INT16: Field<Self, bool> = Field::at(1);
}

pub struct ArgMaxOptions;
impl Options for ArgMaxOptions { const KIND: BuiltinOptions = BuiltinOptions::ArgMaxOptions; }
impl ArgMaxOptions {
    pub const OUTPUT_TYPE: Field<Self, TensorType> = Field::at(0);
}

pub struct ArgMinOptions;
impl Options for ArgMinOptions { const KIND: BuiltinOptions = BuiltinOptions::ArgMinOptions; }
impl ArgMinOptions {
    pub const OUTPUT_TYPE: Field<Self, TensorType> = Field::at(0);
}

pub struct AssignVariableOptions;
impl Options for AssignVariableOptions { const KIND: BuiltinOptions = BuiltinOptions::AssignVariableOptions; }

pub struct BatchMatMulOptions;
impl Options for BatchMatMulOptions { const KIND: BuiltinOptions = BuiltinOptions::BatchMatMulOptions; }
impl BatchMatMulOptions {
    pub const ADJ_X: Field<Self, bool> = Field::at(0);
    pub const ADJ_Y: Field<Self, bool> = Field::at(1);
    pub const ASYMMETRIC_QUANTIZE_INPUTS: Field<Self, bool> = Field::at(2);
}

pub struct BatchToSpaceNDOptions;
impl Options for BatchToSpaceNDOptions { const KIND: BuiltinOptions = BuiltinOptions::BatchToSpaceNDOptions; }

pub struct BidirectionalSequenceLSTMOptions;
impl Options for BidirectionalSequenceLSTMOptions { const KIND: BuiltinOptions = BuiltinOptions::BidirectionalSequenceLSTMOptions; }
impl BidirectionalSequenceLSTMOptions {
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(0);
    pub const CELL_CLIP: Field<Self, f32> = Field::at(1);
    pub const PROJ_CLIP: Field<Self, f32> = Field::at(2);
    pub const MERGE_OUTPUTS: Field<Self, bool> = Field::at(3);
    pub const TIME_MAJOR: Field<Self, bool> = Field::at(4);
    pub const ASYMMETRIC_QUANTIZE_INPUTS: Field<Self, bool> = Field::at(5);
}

pub struct BidirectionalSequenceRNNOptions;
impl Options for BidirectionalSequenceRNNOptions { const KIND: BuiltinOptions = BuiltinOptions::BidirectionalSequenceRNNOptions; }
impl BidirectionalSequenceRNNOptions {
    pub const TIME_MAJOR: Field<Self, bool> = Field::at(0);
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(1);
    pub const MERGE_OUTPUTS: Field<Self, bool> = Field::at(2);
    pub const ASYMMETRIC_QUANTIZE_INPUTS: Field<Self, bool> = Field::at(3);
}

pub struct BitcastOptions;
impl Options for BitcastOptions { const KIND: BuiltinOptions = BuiltinOptions::BitcastOptions; }

pub struct BitwiseXorOptions;
impl Options for BitwiseXorOptions { const KIND: BuiltinOptions = BuiltinOptions::BitwiseXorOptions; }

pub struct BlockwiseQuantization;
impl BlockwiseQuantization {
    pub const SCALES: Field<Self, i32> = Field::at(0);
    pub const ZERO_POINTS: Field<Self, i32> = Field::at(1);
    pub const BLOCK_SIZE: Field<Self, i32> = Field::at(2);
}

pub struct BroadcastToOptions;
impl Options for BroadcastToOptions { const KIND: BuiltinOptions = BuiltinOptions::BroadcastToOptions; }

pub struct BucketizeOptions;
impl Options for BucketizeOptions { const KIND: BuiltinOptions = BuiltinOptions::BucketizeOptions; }
impl BucketizeOptions {
    pub const BOUNDARIES: Field<Self, List<f32>> = Field::at(0);
}

pub struct Buffer;
impl Buffer {
    pub const DATA: Field<Self, List<u8>> = Field::at(0);
    pub const OFFSET: Field<Self, u64> = Field::at(1);
    pub const SIZE: Field<Self, u64> = Field::at(2);
}

pub struct CallOnceOptions;
impl Options for CallOnceOptions { const KIND: BuiltinOptions = BuiltinOptions::CallOnceOptions; }
impl CallOnceOptions {
    pub const INIT_SUBGRAPH_INDEX: Field<Self, i32> = Field::at(0);
}

pub struct CallOptions;
impl Options for CallOptions { const KIND: BuiltinOptions = BuiltinOptions::CallOptions; }
impl CallOptions {
    pub const SUBGRAPH: Field<Self, u32> = Field::at(0);
}

pub struct CastOptions;
impl Options for CastOptions { const KIND: BuiltinOptions = BuiltinOptions::CastOptions; }
impl CastOptions {
    pub const IN_DATA_TYPE: Field<Self, TensorType> = Field::at(0);
    pub const OUT_DATA_TYPE: Field<Self, TensorType> = Field::at(1);
}

pub struct ConcatEmbeddingsOptions;
impl Options for ConcatEmbeddingsOptions { const KIND: BuiltinOptions = BuiltinOptions::ConcatEmbeddingsOptions; }
impl ConcatEmbeddingsOptions {
    pub const NUM_CHANNELS: Field<Self, i32> = Field::at(0);
    pub const NUM_COLUMNS_PER_CHANNEL: Field<Self, List<i32>> = Field::at(1);
    pub const EMBEDDING_DIM_PER_CHANNEL: Field<Self, List<i32>> = Field::at(2);
}

pub struct ConcatenationOptions;
impl Options for ConcatenationOptions { const KIND: BuiltinOptions = BuiltinOptions::ConcatenationOptions; }
impl ConcatenationOptions {
    pub const AXIS: Field<Self, i32> = Field::at(0);
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(1);
}

pub struct Conv2DOptions;
impl Options for Conv2DOptions { const KIND: BuiltinOptions = BuiltinOptions::Conv2DOptions; }
impl Conv2DOptions {
    pub const PADDING: Field<Self, Padding> = Field::at(0);
    pub const STRIDE_W: Field<Self, i32> = Field::at(1);
    pub const STRIDE_H: Field<Self, i32> = Field::at(2);
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(3);
    pub const DILATION_W_FACTOR: Field<Self, i32> = Field::at(4);
    pub const DILATION_H_FACTOR: Field<Self, i32> = Field::at(5);
    pub const QUANTIZED_BIAS_TYPE: Field<Self, TensorType> = Field::at(6);
}

pub struct Conv3DOptions;
impl Options for Conv3DOptions { const KIND: BuiltinOptions = BuiltinOptions::Conv3DOptions; }
impl Conv3DOptions {
    pub const PADDING: Field<Self, Padding> = Field::at(0);
    pub const STRIDE_D: Field<Self, i32> = Field::at(1);
    pub const STRIDE_W: Field<Self, i32> = Field::at(2);
    pub const STRIDE_H: Field<Self, i32> = Field::at(3);
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(4);
    pub const DILATION_D_FACTOR: Field<Self, i32> = Field::at(5);
    pub const DILATION_W_FACTOR: Field<Self, i32> = Field::at(6);
    pub const DILATION_H_FACTOR: Field<Self, i32> = Field::at(7);
}

pub struct CosOptions;
impl Options for CosOptions { const KIND: BuiltinOptions = BuiltinOptions::CosOptions; }

pub struct CumsumOptions;
impl Options for CumsumOptions { const KIND: BuiltinOptions = BuiltinOptions::CumsumOptions; }
impl CumsumOptions {
    pub const EXCLUSIVE: Field<Self, bool> = Field::at(0);
    pub const REVERSE: Field<Self, bool> = Field::at(1);
}

pub struct CustomQuantization;
impl CustomQuantization {
    pub const CUSTOM: Field<Self, List<u8>> = Field::at(0);
}

pub struct DensifyOptions;
impl Options for DensifyOptions { const KIND: BuiltinOptions = BuiltinOptions::DensifyOptions; }

pub struct DepthToSpaceOptions;
impl Options for DepthToSpaceOptions { const KIND: BuiltinOptions = BuiltinOptions::DepthToSpaceOptions; }
impl DepthToSpaceOptions {
    pub const BLOCK_SIZE: Field<Self, i32> = Field::at(0);
}

pub struct DepthwiseConv2DOptions;
impl Options for DepthwiseConv2DOptions { const KIND: BuiltinOptions = BuiltinOptions::DepthwiseConv2DOptions; }
impl DepthwiseConv2DOptions {
    pub const PADDING: Field<Self, Padding> = Field::at(0);
    pub const STRIDE_W: Field<Self, i32> = Field::at(1);
    pub const STRIDE_H: Field<Self, i32> = Field::at(2);
    pub const DEPTH_MULTIPLIER: Field<Self, i32> = Field::at(3);
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(4);
    pub const DILATION_W_FACTOR: Field<Self, i32> = Field::at(5);
    pub const DILATION_H_FACTOR: Field<Self, i32> = Field::at(6);
}

pub struct DequantizeOptions;
impl Options for DequantizeOptions { const KIND: BuiltinOptions = BuiltinOptions::DequantizeOptions; }

pub struct DilateOptions;

pub struct DimensionMetadata;
impl DimensionMetadata {
    pub const FORMAT: Field<Self, DimensionType> = Field::at(0);
    pub const DENSE_SIZE: Field<Self, i32> = Field::at(1);
    pub const ARRAY_SEGMENTS_TYPE: Field<Self, SparseIndexVector> = Field::at(2);
    pub const ARRAY_SEGMENTS: Field<Self, Link<Union>> = Field::at(3);
    pub const ARRAY_INDICES_TYPE: Field<Self, SparseIndexVector> = Field::at(4);
    pub const ARRAY_INDICES: Field<Self, Link<Union>> = Field::at(5);
}

pub struct DivOptions;
impl Options for DivOptions { const KIND: BuiltinOptions = BuiltinOptions::DivOptions; }
impl DivOptions {
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(0);
}

pub struct DynamicUpdateSliceOptions;
impl Options for DynamicUpdateSliceOptions { const KIND: BuiltinOptions = BuiltinOptions::DynamicUpdateSliceOptions; }

pub struct EmbeddingLookupSparseOptions;
impl Options for EmbeddingLookupSparseOptions { const KIND: BuiltinOptions = BuiltinOptions::EmbeddingLookupSparseOptions; }
impl EmbeddingLookupSparseOptions {
    pub const COMBINER: Field<Self, CombinerType> = Field::at(0);
}

pub struct EqualOptions;
impl Options for EqualOptions { const KIND: BuiltinOptions = BuiltinOptions::EqualOptions; }

pub struct ExpOptions;
impl Options for ExpOptions { const KIND: BuiltinOptions = BuiltinOptions::ExpOptions; }

pub struct ExpandDimsOptions;
impl Options for ExpandDimsOptions { const KIND: BuiltinOptions = BuiltinOptions::ExpandDimsOptions; }

pub struct ExternalBuffer;
impl ExternalBuffer {
    pub const ID: Field<Self, u32> = Field::at(0);
    pub const GROUP: Field<Self, u32> = Field::at(1);
    pub const OFFSET: Field<Self, u64> = Field::at(2);
    pub const LENGTH: Field<Self, u64> = Field::at(3);
    pub const PACKING: Field<Self, Text> = Field::at(4);
}

pub struct ExternalBufferGroup;
impl ExternalBufferGroup {
    pub const NAME: Field<Self, Text> = Field::at(0);
}

pub struct FakeQuantOptions;
impl Options for FakeQuantOptions { const KIND: BuiltinOptions = BuiltinOptions::FakeQuantOptions; }
impl FakeQuantOptions {
    pub const MIN: Field<Self, f32> = Field::at(0);
    pub const MAX: Field<Self, f32> = Field::at(1);
    pub const NUM_BITS: Field<Self, i32> = Field::at(2);
    pub const NARROW_RANGE: Field<Self, bool> = Field::at(3);
}

pub struct FillOptions;
impl Options for FillOptions { const KIND: BuiltinOptions = BuiltinOptions::FillOptions; }

pub struct FloorDivOptions;
impl Options for FloorDivOptions { const KIND: BuiltinOptions = BuiltinOptions::FloorDivOptions; }

pub struct FloorModOptions;
impl Options for FloorModOptions { const KIND: BuiltinOptions = BuiltinOptions::FloorModOptions; }

pub struct FullyConnectedOptions;
impl Options for FullyConnectedOptions { const KIND: BuiltinOptions = BuiltinOptions::FullyConnectedOptions; }
impl FullyConnectedOptions {
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(0);
    pub const WEIGHTS_FORMAT: Field<Self, FullyConnectedOptionsWeightsFormat> = Field::at(1);
    pub const KEEP_NUM_DIMS: Field<Self, bool> = Field::at(2);
    pub const ASYMMETRIC_QUANTIZE_INPUTS: Field<Self, bool> = Field::at(3);
    pub const QUANTIZED_BIAS_TYPE: Field<Self, TensorType> = Field::at(4);
}

pub struct GatherNdOptions;
impl Options for GatherNdOptions { const KIND: BuiltinOptions = BuiltinOptions::GatherNdOptions; }

pub struct GatherOptions;
impl Options for GatherOptions { const KIND: BuiltinOptions = BuiltinOptions::GatherOptions; }
impl GatherOptions {
    pub const AXIS: Field<Self, i32> = Field::at(0);
    pub const BATCH_DIMS: Field<Self, i32> = Field::at(1);
}

pub struct GeluOptions;
impl Options for GeluOptions { const KIND: BuiltinOptions = BuiltinOptions::GeluOptions; }
impl GeluOptions {
    pub const APPROXIMATE: Field<Self, bool> = Field::at(0);
}

pub struct GreaterEqualOptions;
impl Options for GreaterEqualOptions { const KIND: BuiltinOptions = BuiltinOptions::GreaterEqualOptions; }

pub struct GreaterOptions;
impl Options for GreaterOptions { const KIND: BuiltinOptions = BuiltinOptions::GreaterOptions; }

pub struct HardSwishOptions;
impl Options for HardSwishOptions { const KIND: BuiltinOptions = BuiltinOptions::HardSwishOptions; }

pub struct HashtableFindOptions;
impl Options for HashtableFindOptions { const KIND: BuiltinOptions = BuiltinOptions::HashtableFindOptions; }

pub struct HashtableImportOptions;
impl Options for HashtableImportOptions { const KIND: BuiltinOptions = BuiltinOptions::HashtableImportOptions; }

pub struct HashtableOptions;
impl Options for HashtableOptions { const KIND: BuiltinOptions = BuiltinOptions::HashtableOptions; }
impl HashtableOptions {
    pub const TABLE_ID: Field<Self, i32> = Field::at(0);
    pub const KEY_DTYPE: Field<Self, TensorType> = Field::at(1);
    pub const VALUE_DTYPE: Field<Self, TensorType> = Field::at(2);
}

pub struct HashtableSizeOptions;
impl Options for HashtableSizeOptions { const KIND: BuiltinOptions = BuiltinOptions::HashtableSizeOptions; }

pub struct IfOptions;
impl Options for IfOptions { const KIND: BuiltinOptions = BuiltinOptions::IfOptions; }
impl IfOptions {
    pub const THEN_SUBGRAPH_INDEX: Field<Self, i32> = Field::at(0);
    pub const ELSE_SUBGRAPH_INDEX: Field<Self, i32> = Field::at(1);
}

pub struct Int32Vector;
impl Int32Vector {
    pub const VALUES: Field<Self, List<i32>> = Field::at(0);
}

pub struct L2NormOptions;
impl Options for L2NormOptions { const KIND: BuiltinOptions = BuiltinOptions::L2NormOptions; }
impl L2NormOptions {
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(0);
}

pub struct LSHProjectionOptions;
impl Options for LSHProjectionOptions { const KIND: BuiltinOptions = BuiltinOptions::LSHProjectionOptions; }
impl LSHProjectionOptions {
    pub const TYPE: Field<Self, LSHProjectionType> = Field::at(0);
}

pub struct LSTMOptions;
impl Options for LSTMOptions { const KIND: BuiltinOptions = BuiltinOptions::LSTMOptions; }
impl LSTMOptions {
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(0);
    pub const CELL_CLIP: Field<Self, f32> = Field::at(1);
    pub const PROJ_CLIP: Field<Self, f32> = Field::at(2);
    pub const KERNEL_TYPE: Field<Self, LSTMKernelType> = Field::at(3);
    pub const ASYMMETRIC_QUANTIZE_INPUTS: Field<Self, bool> = Field::at(4);
}

pub struct LeakyReluOptions;
impl Options for LeakyReluOptions { const KIND: BuiltinOptions = BuiltinOptions::LeakyReluOptions; }
impl LeakyReluOptions {
    pub const ALPHA: Field<Self, f32> = Field::at(0);
}

pub struct LessEqualOptions;
impl Options for LessEqualOptions { const KIND: BuiltinOptions = BuiltinOptions::LessEqualOptions; }

pub struct LessOptions;
impl Options for LessOptions { const KIND: BuiltinOptions = BuiltinOptions::LessOptions; }

pub struct LocalResponseNormalizationOptions;
impl Options for LocalResponseNormalizationOptions { const KIND: BuiltinOptions = BuiltinOptions::LocalResponseNormalizationOptions; }
impl LocalResponseNormalizationOptions {
    pub const RADIUS: Field<Self, i32> = Field::at(0);
    pub const BIAS: Field<Self, f32> = Field::at(1);
    pub const ALPHA: Field<Self, f32> = Field::at(2);
    pub const BETA: Field<Self, f32> = Field::at(3);
}

pub struct LogSoftmaxOptions;
impl Options for LogSoftmaxOptions { const KIND: BuiltinOptions = BuiltinOptions::LogSoftmaxOptions; }

pub struct LogicalAndOptions;
impl Options for LogicalAndOptions { const KIND: BuiltinOptions = BuiltinOptions::LogicalAndOptions; }

pub struct LogicalNotOptions;
impl Options for LogicalNotOptions { const KIND: BuiltinOptions = BuiltinOptions::LogicalNotOptions; }

pub struct LogicalOrOptions;
impl Options for LogicalOrOptions { const KIND: BuiltinOptions = BuiltinOptions::LogicalOrOptions; }

pub struct MatrixDiagOptions;
impl Options for MatrixDiagOptions { const KIND: BuiltinOptions = BuiltinOptions::MatrixDiagOptions; }

pub struct MatrixSetDiagOptions;
impl Options for MatrixSetDiagOptions { const KIND: BuiltinOptions = BuiltinOptions::MatrixSetDiagOptions; }

pub struct MaximumMinimumOptions;
impl Options for MaximumMinimumOptions { const KIND: BuiltinOptions = BuiltinOptions::MaximumMinimumOptions; }

pub struct Metadata;
impl Metadata {
    pub const NAME: Field<Self, Text> = Field::at(0);
    pub const BUFFER: Field<Self, u32> = Field::at(1);
}

pub struct MirrorPadOptions;
impl Options for MirrorPadOptions { const KIND: BuiltinOptions = BuiltinOptions::MirrorPadOptions; }
impl MirrorPadOptions {
    pub const MODE: Field<Self, MirrorPadMode> = Field::at(0);
}

pub struct Model;
impl Model {
    pub const VERSION: Field<Self, u32> = Field::at(0);
    pub const OPERATOR_CODES: Field<Self, List<Link<OperatorCode>>> = Field::at(1);
    pub const SUBGRAPHS: Field<Self, List<Link<SubGraph>>> = Field::at(2);
    pub const DESCRIPTION: Field<Self, Text> = Field::at(3);
    pub const BUFFERS: Field<Self, List<Link<Buffer>>> = Field::at(4);
    pub const METADATA_BUFFER: Field<Self, List<i32>> = Field::at(5);
    pub const METADATA: Field<Self, List<Link<Metadata>>> = Field::at(6);
    pub const SIGNATURE_DEFS: Field<Self, List<Link<SignatureDef>>> = Field::at(7);
    pub const EXTERNAL_BUFFER_GROUPS: Field<Self, List<Link<ExternalBufferGroup>>> = Field::at(8);
    pub const EXTERNAL_BUFFERS: Field<Self, List<Link<ExternalBuffer>>> = Field::at(9);
}

pub struct MulOptions;
impl Options for MulOptions { const KIND: BuiltinOptions = BuiltinOptions::MulOptions; }
impl MulOptions {
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(0);
}

pub struct NegOptions;
impl Options for NegOptions { const KIND: BuiltinOptions = BuiltinOptions::NegOptions; }

pub struct NonMaxSuppressionV4Options;
impl Options for NonMaxSuppressionV4Options { const KIND: BuiltinOptions = BuiltinOptions::NonMaxSuppressionV4Options; }

pub struct NonMaxSuppressionV5Options;
impl Options for NonMaxSuppressionV5Options { const KIND: BuiltinOptions = BuiltinOptions::NonMaxSuppressionV5Options; }

pub struct NotEqualOptions;
impl Options for NotEqualOptions { const KIND: BuiltinOptions = BuiltinOptions::NotEqualOptions; }

pub struct OneHotOptions;
impl Options for OneHotOptions { const KIND: BuiltinOptions = BuiltinOptions::OneHotOptions; }
impl OneHotOptions {
    pub const AXIS: Field<Self, i32> = Field::at(0);
}

pub struct Operator;
impl Operator {
    pub const OPCODE_INDEX: Field<Self, u32> = Field::at(0);
    pub const INPUTS: Field<Self, List<i32>> = Field::at(1);
    pub const OUTPUTS: Field<Self, List<i32>> = Field::at(2);
    pub const BUILTIN_OPTIONS_TYPE: Field<Self, BuiltinOptions> = Field::at(3);
    pub const BUILTIN_OPTIONS: Field<Self, Link<Union>> = Field::at(4);
    pub const CUSTOM_OPTIONS: Field<Self, List<u8>> = Field::at(5);
    pub const CUSTOM_OPTIONS_FORMAT: Field<Self, CustomOptionsFormat> = Field::at(6);
    pub const MUTATING_VARIABLE_INPUTS: Field<Self, List<bool>> = Field::at(7);
    pub const INTERMEDIATES: Field<Self, List<i32>> = Field::at(8);
    pub const LARGE_CUSTOM_OPTIONS_OFFSET: Field<Self, u64> = Field::at(9);
    pub const LARGE_CUSTOM_OPTIONS_SIZE: Field<Self, u64> = Field::at(10);
    pub const BUILTIN_OPTIONS_2_TYPE: Field<Self, BuiltinOptions2> = Field::at(11);
    pub const BUILTIN_OPTIONS_2: Field<Self, Link<Union>> = Field::at(12);
    pub const DEBUG_METADATA_INDEX: Field<Self, i32> = Field::at(13);
}

pub struct OperatorCode;
impl OperatorCode {
    pub const DEPRECATED_BUILTIN_CODE: Field<Self, i8> = Field::at(0);
    pub const CUSTOM_CODE: Field<Self, Text> = Field::at(1);
    pub const VERSION: Field<Self, i32> = Field::at(2);
    pub const BUILTIN_CODE: Field<Self, BuiltinOperator> = Field::at(3);
}

pub struct PackOptions;
impl Options for PackOptions { const KIND: BuiltinOptions = BuiltinOptions::PackOptions; }
impl PackOptions {
    pub const VALUES_COUNT: Field<Self, i32> = Field::at(0);
    pub const AXIS: Field<Self, i32> = Field::at(1);
}

pub struct PadOptions;
impl Options for PadOptions { const KIND: BuiltinOptions = BuiltinOptions::PadOptions; }

pub struct PadV2Options;
impl Options for PadV2Options { const KIND: BuiltinOptions = BuiltinOptions::PadV2Options; }

pub struct Pool2DOptions;
impl Options for Pool2DOptions { const KIND: BuiltinOptions = BuiltinOptions::Pool2DOptions; }
impl Pool2DOptions {
    pub const PADDING: Field<Self, Padding> = Field::at(0);
    pub const STRIDE_W: Field<Self, i32> = Field::at(1);
    pub const STRIDE_H: Field<Self, i32> = Field::at(2);
    pub const FILTER_WIDTH: Field<Self, i32> = Field::at(3);
    pub const FILTER_HEIGHT: Field<Self, i32> = Field::at(4);
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(5);
}

pub struct PowOptions;
impl Options for PowOptions { const KIND: BuiltinOptions = BuiltinOptions::PowOptions; }

pub struct QuantizationParameters;
impl QuantizationParameters {
    pub const MIN: Field<Self, List<f32>> = Field::at(0);
    pub const MAX: Field<Self, List<f32>> = Field::at(1);
    pub const SCALE: Field<Self, List<f32>> = Field::at(2);
    pub const ZERO_POINT: Field<Self, List<i64>> = Field::at(3);
    pub const DETAILS_TYPE: Field<Self, QuantizationDetails> = Field::at(4);
    pub const DETAILS: Field<Self, Link<Union>> = Field::at(5);
    pub const QUANTIZED_DIMENSION: Field<Self, i32> = Field::at(6);
}

pub struct QuantizeOptions;
impl Options for QuantizeOptions { const KIND: BuiltinOptions = BuiltinOptions::QuantizeOptions; }

pub struct RNNOptions;
impl Options for RNNOptions { const KIND: BuiltinOptions = BuiltinOptions::RNNOptions; }
impl RNNOptions {
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(0);
    pub const ASYMMETRIC_QUANTIZE_INPUTS: Field<Self, bool> = Field::at(1);
}

pub struct RandomOptions;
impl Options for RandomOptions { const KIND: BuiltinOptions = BuiltinOptions::RandomOptions; }
impl RandomOptions {
    pub const SEED: Field<Self, i64> = Field::at(0);
    pub const SEED2: Field<Self, i64> = Field::at(1);
}

pub struct RangeOptions;
impl Options for RangeOptions { const KIND: BuiltinOptions = BuiltinOptions::RangeOptions; }

pub struct RankOptions;
impl Options for RankOptions { const KIND: BuiltinOptions = BuiltinOptions::RankOptions; }

pub struct ReadVariableOptions;
impl Options for ReadVariableOptions { const KIND: BuiltinOptions = BuiltinOptions::ReadVariableOptions; }

pub struct ReduceWindowOptions;
impl ReduceWindowOptions {
    pub const REDUCE_FUNCTION: Field<Self, ReduceWindowFunction> = Field::at(0);
}

pub struct ReducerOptions;
impl Options for ReducerOptions { const KIND: BuiltinOptions = BuiltinOptions::ReducerOptions; }
impl ReducerOptions {
    pub const KEEP_DIMS: Field<Self, bool> = Field::at(0);
}

pub struct ReshapeOptions;
impl Options for ReshapeOptions { const KIND: BuiltinOptions = BuiltinOptions::ReshapeOptions; }
impl ReshapeOptions {
    pub const NEW_SHAPE: Field<Self, List<i32>> = Field::at(0);
}

pub struct ResizeBilinearOptions;
impl Options for ResizeBilinearOptions { const KIND: BuiltinOptions = BuiltinOptions::ResizeBilinearOptions; }
impl ResizeBilinearOptions {
    pub const ALIGN_CORNERS: Field<Self, bool> = Field::at(2);
    pub const HALF_PIXEL_CENTERS: Field<Self, bool> = Field::at(3);
}

pub struct ResizeNearestNeighborOptions;
impl Options for ResizeNearestNeighborOptions { const KIND: BuiltinOptions = BuiltinOptions::ResizeNearestNeighborOptions; }
impl ResizeNearestNeighborOptions {
    pub const ALIGN_CORNERS: Field<Self, bool> = Field::at(0);
    pub const HALF_PIXEL_CENTERS: Field<Self, bool> = Field::at(1);
}

pub struct ReverseSequenceOptions;
impl Options for ReverseSequenceOptions { const KIND: BuiltinOptions = BuiltinOptions::ReverseSequenceOptions; }
impl ReverseSequenceOptions {
    pub const SEQ_DIM: Field<Self, i32> = Field::at(0);
    pub const BATCH_DIM: Field<Self, i32> = Field::at(1);
}

pub struct ReverseV2Options;
impl Options for ReverseV2Options { const KIND: BuiltinOptions = BuiltinOptions::ReverseV2Options; }

pub struct Rfft2dOptions;
impl Options for Rfft2dOptions { const KIND: BuiltinOptions = BuiltinOptions::Rfft2dOptions; }

pub struct RightShiftOptions;
impl Options for RightShiftOptions { const KIND: BuiltinOptions = BuiltinOptions::RightShiftOptions; }

pub struct SVDFOptions;
impl Options for SVDFOptions { const KIND: BuiltinOptions = BuiltinOptions::SVDFOptions; }
impl SVDFOptions {
    pub const RANK: Field<Self, i32> = Field::at(0);
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(1);
    pub const ASYMMETRIC_QUANTIZE_INPUTS: Field<Self, bool> = Field::at(2);
}

pub struct ScatterNdOptions;
impl Options for ScatterNdOptions { const KIND: BuiltinOptions = BuiltinOptions::ScatterNdOptions; }

pub struct SegmentSumOptions;
impl Options for SegmentSumOptions { const KIND: BuiltinOptions = BuiltinOptions::SegmentSumOptions; }

pub struct SelectOptions;
impl Options for SelectOptions { const KIND: BuiltinOptions = BuiltinOptions::SelectOptions; }

pub struct SelectV2Options;
impl Options for SelectV2Options { const KIND: BuiltinOptions = BuiltinOptions::SelectV2Options; }

pub struct SequenceRNNOptions;
impl Options for SequenceRNNOptions { const KIND: BuiltinOptions = BuiltinOptions::SequenceRNNOptions; }
impl SequenceRNNOptions {
    pub const TIME_MAJOR: Field<Self, bool> = Field::at(0);
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(1);
    pub const ASYMMETRIC_QUANTIZE_INPUTS: Field<Self, bool> = Field::at(2);
}

pub struct ShapeOptions;
impl Options for ShapeOptions { const KIND: BuiltinOptions = BuiltinOptions::ShapeOptions; }
impl ShapeOptions {
    pub const OUT_TYPE: Field<Self, TensorType> = Field::at(0);
}

pub struct SignOptions;
impl Options for SignOptions { const KIND: BuiltinOptions = BuiltinOptions::SignOptions; }

pub struct SignatureDef;
impl SignatureDef {
    pub const INPUTS: Field<Self, List<Link<TensorMap>>> = Field::at(0);
    pub const OUTPUTS: Field<Self, List<Link<TensorMap>>> = Field::at(1);
    pub const SIGNATURE_KEY: Field<Self, Text> = Field::at(2);
    pub const SUBGRAPH_INDEX: Field<Self, u32> = Field::at(4);
}

pub struct SkipGramOptions;
impl Options for SkipGramOptions { const KIND: BuiltinOptions = BuiltinOptions::SkipGramOptions; }
impl SkipGramOptions {
    pub const NGRAM_SIZE: Field<Self, i32> = Field::at(0);
    pub const MAX_SKIP_SIZE: Field<Self, i32> = Field::at(1);
    pub const INCLUDE_ALL_NGRAMS: Field<Self, bool> = Field::at(2);
}

pub struct SliceOptions;
impl Options for SliceOptions { const KIND: BuiltinOptions = BuiltinOptions::SliceOptions; }

pub struct SoftmaxOptions;
impl Options for SoftmaxOptions { const KIND: BuiltinOptions = BuiltinOptions::SoftmaxOptions; }
impl SoftmaxOptions {
    pub const BETA: Field<Self, f32> = Field::at(0);
}

pub struct SpaceToBatchNDOptions;
impl Options for SpaceToBatchNDOptions { const KIND: BuiltinOptions = BuiltinOptions::SpaceToBatchNDOptions; }

pub struct SpaceToDepthOptions;
impl Options for SpaceToDepthOptions { const KIND: BuiltinOptions = BuiltinOptions::SpaceToDepthOptions; }
impl SpaceToDepthOptions {
    pub const BLOCK_SIZE: Field<Self, i32> = Field::at(0);
}

pub struct SparseToDenseOptions;
impl Options for SparseToDenseOptions { const KIND: BuiltinOptions = BuiltinOptions::SparseToDenseOptions; }
impl SparseToDenseOptions {
    pub const VALIDATE_INDICES: Field<Self, bool> = Field::at(0);
}

pub struct SparsityParameters;
impl SparsityParameters {
    pub const TRAVERSAL_ORDER: Field<Self, List<i32>> = Field::at(0);
    pub const BLOCK_MAP: Field<Self, List<i32>> = Field::at(1);
    pub const DIM_METADATA: Field<Self, List<Link<DimensionMetadata>>> = Field::at(2);
}

pub struct SplitOptions;
impl Options for SplitOptions { const KIND: BuiltinOptions = BuiltinOptions::SplitOptions; }
impl SplitOptions {
    pub const NUM_SPLITS: Field<Self, i32> = Field::at(0);
}

pub struct SplitVOptions;
impl Options for SplitVOptions { const KIND: BuiltinOptions = BuiltinOptions::SplitVOptions; }
impl SplitVOptions {
    pub const NUM_SPLITS: Field<Self, i32> = Field::at(0);
}

pub struct SquareOptions;
impl Options for SquareOptions { const KIND: BuiltinOptions = BuiltinOptions::SquareOptions; }

pub struct SquaredDifferenceOptions;
impl Options for SquaredDifferenceOptions { const KIND: BuiltinOptions = BuiltinOptions::SquaredDifferenceOptions; }

pub struct SqueezeOptions;
impl Options for SqueezeOptions { const KIND: BuiltinOptions = BuiltinOptions::SqueezeOptions; }
impl SqueezeOptions {
    pub const SQUEEZE_DIMS: Field<Self, List<i32>> = Field::at(0);
}

pub struct StableHLOCompositeOptions;
impl StableHLOCompositeOptions {
    pub const NAME: Field<Self, Text> = Field::at(0);
    pub const DECOMPOSITION_SUBGRAPH_INDEX: Field<Self, i32> = Field::at(1);
    pub const COMPOSITE_ATTRIBUTES: Field<Self, List<u8>> = Field::at(2);
    pub const COMPOSITE_ATTRIBUTES_FORMAT: Field<Self, CustomOptionsFormat> = Field::at(3);
    pub const VERSION: Field<Self, i32> = Field::at(4);
}

pub struct StablehloBroadcastInDimOptions;
impl StablehloBroadcastInDimOptions {
    pub const BROADCAST_DIMENSIONS: Field<Self, List<i64>> = Field::at(0);
}

pub struct StablehloCaseOptions;
impl StablehloCaseOptions {
    pub const BRANCH_SUBGRAPH_INDICES: Field<Self, List<i32>> = Field::at(0);
}

pub struct StablehloCompareOptions;
impl StablehloCompareOptions {
    pub const COMPARISON_DIRECTION: Field<Self, StablehloComparisonDirection> = Field::at(0);
    pub const COMPARE_TYPE: Field<Self, StablehloComparisonType> = Field::at(1);
}

pub struct StablehloConcatenateOptions;
impl StablehloConcatenateOptions {
    pub const DIMENSION: Field<Self, i64> = Field::at(0);
}

pub struct StablehloConvolutionOptions;
impl StablehloConvolutionOptions {
    pub const WINDOW_STRIDES: Field<Self, List<i64>> = Field::at(0);
    pub const PADDING: Field<Self, List<i64>> = Field::at(1);
    pub const LHS_DILATION: Field<Self, List<i64>> = Field::at(2);
    pub const RHS_DILATION: Field<Self, List<i64>> = Field::at(3);
    pub const WINDOW_REVERSAL: Field<Self, List<bool>> = Field::at(4);
    pub const INPUT_BATCH_DIMENSION: Field<Self, i64> = Field::at(5);
    pub const INPUT_FEATURE_DIMENSION: Field<Self, i64> = Field::at(6);
    pub const INPUT_SPATIAL_DIMENSIONS: Field<Self, List<i64>> = Field::at(7);
    pub const KERNEL_INPUT_FEATURE_DIMENSION: Field<Self, i64> = Field::at(8);
    pub const KERNEL_OUTPUT_FEATURE_DIMENSION: Field<Self, i64> = Field::at(9);
    pub const KERNEL_SPATIAL_DIMENSIONS: Field<Self, List<i64>> = Field::at(10);
    pub const OUTPUT_BATCH_DIMENSION: Field<Self, i64> = Field::at(11);
    pub const OUTPUT_FEATURE_DIMENSION: Field<Self, i64> = Field::at(12);
    pub const OUTPUT_SPATIAL_DIMENSIONS: Field<Self, List<i64>> = Field::at(13);
    pub const FEATURE_GROUP_COUNT: Field<Self, i64> = Field::at(14);
    pub const BATCH_GROUP_COUNT: Field<Self, i64> = Field::at(15);
    pub const PRECISION_CONFIG: Field<Self, List<StablehloPrecisionConfig>> = Field::at(16);
}

pub struct StablehloCustomCallOptions;
impl StablehloCustomCallOptions {
    pub const CALL_TARGET_NAME: Field<Self, Text> = Field::at(0);
    pub const HAS_SIDE_EFFECT: Field<Self, bool> = Field::at(1);
    pub const BACKEND_CONFIG: Field<Self, Text> = Field::at(2);
    pub const API_VERSION: Field<Self, i32> = Field::at(3);
    pub const CALLED_COMPUTATIONS: Field<Self, List<i32>> = Field::at(4);
    pub const CUSTOM_ATTRIBUTES: Field<Self, List<u8>> = Field::at(5);
}

pub struct StablehloDotGeneralOptions;
impl StablehloDotGeneralOptions {
    pub const LHS_BATCHING_DIMENSIONS: Field<Self, List<i64>> = Field::at(0);
    pub const RHS_BATCHING_DIMENSIONS: Field<Self, List<i64>> = Field::at(1);
    pub const LHS_CONTRACTING_DIMENSIONS: Field<Self, List<i64>> = Field::at(2);
    pub const RHS_CONTRACTING_DIMENSIONS: Field<Self, List<i64>> = Field::at(3);
    pub const PRECISION_CONFIG: Field<Self, List<StablehloPrecisionConfig>> = Field::at(4);
}

pub struct StablehloDynamicSliceOptions;
impl StablehloDynamicSliceOptions {
    pub const SLICE_SIZES: Field<Self, List<i64>> = Field::at(0);
}

pub struct StablehloGatherOptions;
impl StablehloGatherOptions {
    pub const OFFSET_DIMS: Field<Self, List<i64>> = Field::at(0);
    pub const COLLAPSED_SLICE_DIMS: Field<Self, List<i64>> = Field::at(1);
    pub const START_INDEX_MAP: Field<Self, List<i64>> = Field::at(2);
    pub const INDEX_VECTOR_DIM: Field<Self, i64> = Field::at(3);
    pub const SLICE_SIZES: Field<Self, List<i64>> = Field::at(4);
    pub const INDICES_ARE_SORTED: Field<Self, bool> = Field::at(5);
}

pub struct StablehloIotaOptions;
impl StablehloIotaOptions {
    pub const IOTA_DIMENSION: Field<Self, i64> = Field::at(0);
}

pub struct StablehloPadOptions;
impl StablehloPadOptions {
    pub const EDGE_PADDING_LOW: Field<Self, List<i64>> = Field::at(0);
    pub const EDGE_PADDING_HIGH: Field<Self, List<i64>> = Field::at(1);
    pub const INTERIOR_PADDING: Field<Self, List<i64>> = Field::at(2);
}

pub struct StablehloReduceOptions;
impl StablehloReduceOptions {
    pub const DIMENSIONS: Field<Self, List<i64>> = Field::at(0);
    pub const BODY_SUBGRAPH_INDEX: Field<Self, i32> = Field::at(1);
}

pub struct StablehloReduceWindowOptions;
impl StablehloReduceWindowOptions {
    pub const WINDOW_DIMENSIONS: Field<Self, List<i64>> = Field::at(0);
    pub const WINDOW_STRIDES: Field<Self, List<i64>> = Field::at(1);
    pub const BASE_DILATIONS: Field<Self, List<i64>> = Field::at(2);
    pub const WINDOW_DILATIONS: Field<Self, List<i64>> = Field::at(3);
    pub const PADDING: Field<Self, List<i64>> = Field::at(4);
    pub const BODY_SUBGRAPH_INDEX: Field<Self, i32> = Field::at(5);
}

pub struct StablehloRngBitGeneratorOptions;
impl StablehloRngBitGeneratorOptions {
    pub const ALGORITHM: Field<Self, RngAlgorithm> = Field::at(0);
}

pub struct StablehloScatterOptions;
impl StablehloScatterOptions {
    pub const INDICES_ARE_SORTED: Field<Self, bool> = Field::at(0);
    pub const UPDATE_WINDOW_DIMS: Field<Self, List<i64>> = Field::at(1);
    pub const INSERTED_WINDOW_DIMS: Field<Self, List<i64>> = Field::at(2);
    pub const SCATTER_DIMS_TO_OPERAND_DIMS: Field<Self, List<i64>> = Field::at(3);
    pub const INDEX_VECTOR_DIM: Field<Self, i64> = Field::at(4);
    pub const UNIQUE_INDICES: Field<Self, bool> = Field::at(5);
    pub const UPDATE_COMPUTATION_SUBGRAPH_INDEX: Field<Self, i32> = Field::at(6);
}

pub struct StablehloShiftLeftOptions;

pub struct StablehloSliceOptions;
impl StablehloSliceOptions {
    pub const START_INDICES: Field<Self, List<i64>> = Field::at(0);
    pub const LIMIT_INDICES: Field<Self, List<i64>> = Field::at(1);
    pub const STRIDES: Field<Self, List<i64>> = Field::at(2);
}

pub struct StablehloSortOptions;
impl StablehloSortOptions {
    pub const DIMENSION: Field<Self, i64> = Field::at(0);
    pub const IS_STABLE: Field<Self, bool> = Field::at(1);
    pub const COMPARATOR_SUBGRAPH_INDEX: Field<Self, i32> = Field::at(2);
}

pub struct StablehloTransposeOptions;
impl StablehloTransposeOptions {
    pub const PERMUTATION: Field<Self, List<i64>> = Field::at(0);
}

pub struct StablehloWhileOptions;
impl StablehloWhileOptions {
    pub const COND_SUBGRAPH_INDEX: Field<Self, i32> = Field::at(0);
    pub const BODY_SUBGRAPH_INDEX: Field<Self, i32> = Field::at(1);
}

pub struct StridedSliceOptions;
impl Options for StridedSliceOptions { const KIND: BuiltinOptions = BuiltinOptions::StridedSliceOptions; }
impl StridedSliceOptions {
    pub const BEGIN_MASK: Field<Self, i32> = Field::at(0);
    pub const END_MASK: Field<Self, i32> = Field::at(1);
    pub const ELLIPSIS_MASK: Field<Self, i32> = Field::at(2);
    pub const NEW_AXIS_MASK: Field<Self, i32> = Field::at(3);
    pub const SHRINK_AXIS_MASK: Field<Self, i32> = Field::at(4);
    pub const OFFSET: Field<Self, bool> = Field::at(5);
}

pub struct SubGraph;
impl SubGraph {
    pub const TENSORS: Field<Self, List<Link<Tensor>>> = Field::at(0);
    pub const INPUTS: Field<Self, List<i32>> = Field::at(1);
    pub const OUTPUTS: Field<Self, List<i32>> = Field::at(2);
    pub const OPERATORS: Field<Self, List<Link<Operator>>> = Field::at(3);
    pub const NAME: Field<Self, Text> = Field::at(4);
    pub const DEBUG_METADATA_INDEX: Field<Self, i32> = Field::at(5);
}

pub struct SubOptions;
impl Options for SubOptions { const KIND: BuiltinOptions = BuiltinOptions::SubOptions; }
impl SubOptions {
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(0);
    pub const POT_SCALE_INT16: Field<Self, bool> = Field::at(1);
}

pub struct Tensor;
impl Tensor {
    pub const SHAPE: Field<Self, List<i32>> = Field::at(0);
    pub const TYPE: Field<Self, TensorType> = Field::at(1);
    pub const BUFFER: Field<Self, u32> = Field::at(2);
    pub const NAME: Field<Self, Text> = Field::at(3);
    pub const QUANTIZATION: Field<Self, Link<QuantizationParameters>> = Field::at(4);
    pub const IS_VARIABLE: Field<Self, bool> = Field::at(5);
    pub const SPARSITY: Field<Self, Link<SparsityParameters>> = Field::at(6);
    pub const SHAPE_SIGNATURE: Field<Self, List<i32>> = Field::at(7);
    pub const HAS_RANK: Field<Self, bool> = Field::at(8);
    pub const VARIANT_TENSORS: Field<Self, List<Link<VariantSubType>>> = Field::at(9);
    pub const EXTERNAL_BUFFER: Field<Self, u32> = Field::at(10);
}

pub struct TensorMap;
impl TensorMap {
    pub const NAME: Field<Self, Text> = Field::at(0);
    pub const TENSOR_INDEX: Field<Self, u32> = Field::at(1);
}

pub struct TileOptions;
impl Options for TileOptions { const KIND: BuiltinOptions = BuiltinOptions::TileOptions; }

pub struct TopKV2Options;
impl Options for TopKV2Options { const KIND: BuiltinOptions = BuiltinOptions::TopKV2Options; }

pub struct TransposeConvOptions;
impl Options for TransposeConvOptions { const KIND: BuiltinOptions = BuiltinOptions::TransposeConvOptions; }
impl TransposeConvOptions {
    pub const PADDING: Field<Self, Padding> = Field::at(0);
    pub const STRIDE_W: Field<Self, i32> = Field::at(1);
    pub const STRIDE_H: Field<Self, i32> = Field::at(2);
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(3);
    pub const QUANTIZED_BIAS_TYPE: Field<Self, TensorType> = Field::at(4);
}

pub struct TransposeOptions;
impl Options for TransposeOptions { const KIND: BuiltinOptions = BuiltinOptions::TransposeOptions; }

pub struct Uint16Vector;
impl Uint16Vector {
    pub const VALUES: Field<Self, List<u16>> = Field::at(0);
}

pub struct Uint8Vector;
impl Uint8Vector {
    pub const VALUES: Field<Self, List<u8>> = Field::at(0);
}

pub struct UnidirectionalSequenceLSTMOptions;
impl Options for UnidirectionalSequenceLSTMOptions { const KIND: BuiltinOptions = BuiltinOptions::UnidirectionalSequenceLSTMOptions; }
impl UnidirectionalSequenceLSTMOptions {
    pub const FUSED_ACTIVATION_FUNCTION: Field<Self, ActivationFunctionType> = Field::at(0);
    pub const CELL_CLIP: Field<Self, f32> = Field::at(1);
    pub const PROJ_CLIP: Field<Self, f32> = Field::at(2);
    pub const TIME_MAJOR: Field<Self, bool> = Field::at(3);
    pub const ASYMMETRIC_QUANTIZE_INPUTS: Field<Self, bool> = Field::at(4);
    pub const DIAGONAL_RECURRENT_TENSORS: Field<Self, bool> = Field::at(5);
}

pub struct UniqueOptions;
impl Options for UniqueOptions { const KIND: BuiltinOptions = BuiltinOptions::UniqueOptions; }
impl UniqueOptions {
    pub const IDX_OUT_TYPE: Field<Self, TensorType> = Field::at(0);
}

pub struct UnpackOptions;
impl Options for UnpackOptions { const KIND: BuiltinOptions = BuiltinOptions::UnpackOptions; }
impl UnpackOptions {
    pub const NUM: Field<Self, i32> = Field::at(0);
    pub const AXIS: Field<Self, i32> = Field::at(1);
}

pub struct UnsortedSegmentMaxOptions;
impl Options for UnsortedSegmentMaxOptions { const KIND: BuiltinOptions = BuiltinOptions::UnsortedSegmentMaxOptions; }

pub struct UnsortedSegmentMinOptions;
impl Options for UnsortedSegmentMinOptions { const KIND: BuiltinOptions = BuiltinOptions::UnsortedSegmentMinOptions; }

pub struct UnsortedSegmentProdOptions;
impl Options for UnsortedSegmentProdOptions { const KIND: BuiltinOptions = BuiltinOptions::UnsortedSegmentProdOptions; }

pub struct UnsortedSegmentSumOptions;
impl Options for UnsortedSegmentSumOptions { const KIND: BuiltinOptions = BuiltinOptions::UnsortedSegmentSumOptions; }

pub struct VarHandleOptions;
impl Options for VarHandleOptions { const KIND: BuiltinOptions = BuiltinOptions::VarHandleOptions; }
impl VarHandleOptions {
    pub const CONTAINER: Field<Self, Text> = Field::at(0);
    pub const SHARED_NAME: Field<Self, Text> = Field::at(1);
}

pub struct VariantSubType;
impl VariantSubType {
    pub const SHAPE: Field<Self, List<i32>> = Field::at(0);
    pub const TYPE: Field<Self, TensorType> = Field::at(1);
    pub const HAS_RANK: Field<Self, bool> = Field::at(2);
}

pub struct WhereOptions;
impl Options for WhereOptions { const KIND: BuiltinOptions = BuiltinOptions::WhereOptions; }

pub struct WhileOptions;
impl Options for WhileOptions { const KIND: BuiltinOptions = BuiltinOptions::WhileOptions; }
impl WhileOptions {
    pub const COND_SUBGRAPH_INDEX: Field<Self, i32> = Field::at(0);
    pub const BODY_SUBGRAPH_INDEX: Field<Self, i32> = Field::at(1);
}

pub struct ZerosLikeOptions;
impl Options for ZerosLikeOptions { const KIND: BuiltinOptions = BuiltinOptions::ZerosLikeOptions; }

//! A quantised linear layer.
//!
//! A token's result is the same whatever other tokens are computed with it.

use std::sync::Arc;

use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{Device, Module, Result, Tensor};

use super::error::Fallible;
use super::weights::Weights;

/// candle's fast kernels need the number of a weight's rows to be a multiple of this.
const ROW_COUNT_MULTIPLE: usize = 16;

pub struct Projection {
    weight: QMatMul,
    bias: Option<Tensor>,
    /// The width of the weight. It is more than the input's if quantising padded the rows.
    columns: usize,
    /// An input with fewer rows is padded to this many.
    min_rows: usize,
}

impl Projection {
    pub fn new(weight: Arc<QTensor>, bias: Option<Tensor>) -> Result<Self> {
        // On x86 candle has another Q6_K kernel for a lone row. It rounds differently, so a seed's
        // text would depend on whether other samples were running.
        let min_rows = if cfg!(target_arch = "x86_64") && weight.dtype() == GgmlDType::Q6K {
            2
        } else {
            1
        };
        Ok(Self {
            columns: weight.shape().dims2()?.1,
            weight: QMatMul::from_arc(weight)?,
            bias,
            min_rows,
        })
    }

    /// Moves the layer of this name out of `weights`.
    pub fn take(weights: &mut Weights, name: &str) -> Fallible<Self> {
        let weight = weights.take(&format!("{name}.weight"))?;
        let bias = match weights.tensors.remove(&format!("{name}.bias")) {
            Some(bias) => Some(bias.dequantize(&Device::Cpu)?),
            None => None,
        };
        Ok(Self::new(Arc::new(weight), bias)?)
    }

    /// The input and the output each have a row for each token.
    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let (rows, columns) = x.dims2()?;
        let x = x.pad_with_zeros(1, 0, self.columns.saturating_sub(columns))?;
        let x = x.pad_with_zeros(0, 0, self.min_rows.saturating_sub(rows))?;
        let y = self.weight.forward(&x)?.narrow(0, 0, rows)?;
        match &self.bias {
            Some(bias) => y.broadcast_add(bias),
            None => Ok(y),
        }
    }
}

/// Adds rows of zeros to a weight that would otherwise miss the fast kernels, as a vocabulary of
/// an odd size does.
pub fn with_padded_rows(weight: QTensor) -> Result<QTensor> {
    let (rows, columns) = weight.shape().dims2()?;
    let padded_rows = rows.next_multiple_of(ROW_COUNT_MULTIPLE);
    if padded_rows == rows {
        return Ok(weight);
    }
    let mut bytes = weight.data()?.into_owned();
    // In every format, a block of zero bytes stands for zeros.
    bytes.resize(bytes.len() / rows * padded_rows, 0);
    let shape = vec![padded_rows, columns];
    qtensor_from_ggml(weight.dtype(), &bytes, shape, &Device::Cpu)
}

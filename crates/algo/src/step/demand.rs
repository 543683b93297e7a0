//! The arithmetic and the memory traffic that a kernel's shapes imply.

/// One input or output.
#[derive(Debug, Clone, Default)]
pub struct Tensor {
    /// Empty for a scalar, and for an optional tensor that was not given.
    dims: Vec<f64>,
    bits: Option<i64>,
    /// A matrix that is stored in tiles, which take four dimensions.
    is_tiled: bool,
}

impl Tensor {
    /// From lists with `;` between tensors. `bits` gives the width of a data type.
    pub fn list(shapes: &str, types: &str, formats: &str, bits: impl Fn(&str) -> Option<i64>) -> Vec<Tensor> {
        let (mut types, mut formats) = (types.split(';'), formats.split(';'));
        let tensor = |shape: &str| Tensor {
            dims: shape.split(',').map_while(|size| size.trim().parse::<u32>().ok()).map(f64::from).collect(),
            bits: types.next().and_then(&bits),
            is_tiled: formats.next().is_some_and(|format| format.contains("FRACTAL_NZ")),
        };
        shapes.split(';').map(tensor).collect()
    }

    fn is_given(&self) -> bool {
        !self.dims.is_empty()
    }

    fn elements(&self) -> f64 {
        if self.is_given() { self.dims.iter().product() } else { 0.0 }
    }

    fn bytes(&self) -> Option<f64> {
        if self.is_given() { Some(self.elements() * self.bits? as f64 / 8.0) } else { Some(0.0) }
    }

    /// How many matrices it holds.
    fn batch(&self) -> f64 {
        self.dims[..self.dims.len().saturating_sub(if self.is_tiled { 4 } else { 2 })].iter().product()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Demand {
    pub flops: Option<f64>,
    /// Each tensor once, which is the least that the kernel can move.
    pub bytes: Option<f64>,
}

/// `op` is an op type of CANN, or an op of PyTorch, whose outputs are not recorded.
pub fn demand(op: &str, inputs: &[Tensor], outputs: &[Tensor]) -> Demand {
    let op = op.rsplit(':').next().unwrap_or(op).replace('_', "").to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| op.contains(word));
    let output = outputs.first().filter(|output| output.is_given());
    let all_bytes =
        || inputs.iter().chain(outputs).map(Tensor::bytes).sum::<Option<f64>>().filter(|&bytes| bytes > 0.0);
    let flops = if has(&["matmul", "gemm"]) || op.ends_with("mm") || op == "linear" {
        // These hold only a part of the product, or of its input.
        if has(&["gather", "scatter", "alltoall", "swiglu"]) {
            return Demand::default();
        }
        match output {
            Some(output) => product(inputs, output),
            None => return product_of_inputs(&op, inputs).unwrap_or_default(),
        }
    } else if has(&["attention"]) {
        attention(&op, inputs, outputs)
    } else if op.starts_with("conv2d") || op.starts_with("conv3d") {
        convolution(&op, inputs, output)
    } else {
        let largest = inputs.iter().map(Tensor::elements).fold(0.0, f64::max);
        output.map(Tensor::elements).filter(|&elements| elements == largest)
    };
    let reads_part =
        has(&["gather", "index", "slice", "embedding", "scatter", "cache", "strided", "grouped", "moe", "like"])
            || has(&["attention"]) && flops.is_none();
    let writes_in_place = op.starts_with("apply");
    Demand { flops, bytes: all_bytes().filter(|_| !reads_part && (output.is_some() || writes_in_place)) }
}

/// The sizes of the three matrices multiply to the square of M·K·N, whatever is transposed or tiled.
fn product(inputs: &[Tensor], output: &Tensor) -> Option<f64> {
    let [left, right] = inputs.first_chunk().filter(|pair| pair.iter().all(Tensor::is_given))?;
    let repeats = match [left, right, output].map(|matrix| matrix.batch() > 1.0) {
        [false, false, true] => output.batch(),
        [false, true, true] => 1.0,
        _ => right.batch(),
    };
    Some(2.0 * (left.elements() * right.elements() * output.elements() / repeats).sqrt().round())
}

fn product_of_inputs(op: &str, inputs: &[Tensor]) -> Option<Demand> {
    let adds = op.contains("add");
    let [left, right] = inputs.get(usize::from(adds)..)?.first_chunk()?;
    let (&inner, &[rows, columns]) = (left.dims.last()?, right.dims.last_chunk().filter(|_| !right.is_tiled)?);
    let width = if op == "linear" || rows != inner { (columns == inner).then_some(rows)? } else { columns };
    let output = left.elements() / inner * width;
    let bytes = inputs.iter().map(Tensor::bytes).sum::<Option<f64>>().zip(left.bits);
    Some(Demand {
        flops: Some(output * (2.0 * inner + f64::from(u8::from(adds)))).filter(|flops| flops.is_finite()),
        bytes: bytes.map(|(read, bits)| read + output * bits as f64 / 8.0).filter(|bytes| bytes.is_finite()),
    })
}

/// Two products forward, and five backward. Packed and paged sequences do not show their lengths.
fn attention(op: &str, inputs: &[Tensor], outputs: &[Tensor]) -> Option<f64> {
    // It stands for a causal mask of any length.
    const CAUSAL_MASK: [f64; 2] = [2048.0; 2];
    let is_backward = op.contains("grad") || op.contains("backward");
    let [query, key] = inputs.get(usize::from(op.contains("backward"))..)?.first_chunk()?;
    let axis = if op.starts_with("flashattentionscore") {
        // The softmax's maxima are batch, heads, length and 8 in every layout.
        let maxima = inputs.iter().skip(4).chain(outputs).find(|tensor| matches!(tensor.dims[..], [_, _, _, 8.0]))?;
        query.dims.iter().position(|&size| size == maxima.dims[2])?
    } else {
        let is_torch = op.starts_with("scaleddot") || op.ends_with("forward") || op.ends_with("backward");
        (is_torch && query.dims.len() == 4).then(|| if op.starts_with("scaleddot") { 2 } else { 1 })?
    };
    let share = if inputs.iter().skip(3).any(|mask| mask.dims == CAUSAL_MASK) { 0.5 } else { 1.0 };
    Some(query.elements() * key.dims.get(axis)? * share * if is_backward { 10.0 } else { 4.0 })
}

/// Each element of the forward output takes one filter.
fn convolution(op: &str, inputs: &[Tensor], output: Option<&Tensor>) -> Option<f64> {
    let (filters, image) = match op {
        _ if op.contains("backpropfilter") => (output?, inputs.get(2)?),
        _ if op.contains("backpropinput") => (inputs.get(1)?, inputs.get(2)?),
        _ if op.contains("transpose") => return None,
        _ => (inputs.get(1)?, output?),
    };
    let channels = match (image.dims.as_slice(), op.starts_with("conv2d")) {
        (&[_, blocks, _, _, block], true) | (&[_, _, blocks, _, _, block], false) => blocks * block,
        (&[_, channels, ..], _) if filters.dims.first() == Some(&channels) => channels,
        _ => return None,
    };
    Some(2.0 * image.elements() * filters.elements() / channels).filter(|flops| flops.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(op: &str, inputs: &str, formats: &str, outputs: &str) -> Demand {
        let list = |shapes, formats| Tensor::list(shapes, &"half;".repeat(9), formats, |_| Some(16));
        demand(op, &list(inputs, formats), &list(outputs, ""))
    }

    #[test]
    fn a_product_is_the_same_transposed_tiled_batched_or_grouped() {
        let once = 2.0 * 64.0 * 128.0 * 32.0;
        for (op, inputs, formats, output, times) in [
            ("MatMulV2", "64,128;128,32", "", "64,32", 1.0),
            ("MatMulV3", "128,64;32,128", "", "64,32", 1.0),
            ("QuantBatchMatmulV3", "64,128;2,8,16,16;32", "ND;FRACTAL_NZ", "64,32", 1.0),
            ("BatchMatMul", "4,64,128;4,128,32", "", "4,64,32", 4.0),
            ("BatchMatMul", "4,64,128;128,32", "", "4,64,32", 4.0),
            ("BatchMatMul", "64,128;4,128,32", "", "4,64,32", 4.0),
            ("GroupedMatmul", "64,128;8,128,32", "", "64,32", 1.0),
            ("GroupedMatmul", "64,128;64,32", "", "8,128,32", 1.0),
            ("aten::bmm", "4,64,128;4,128,32", "", "", 4.0),
            ("aten::linear", "64,128;32,128;32", "", "", 1.0),
        ] {
            assert_eq!(of(op, inputs, formats, output).flops, Some(times * once), "{op} {inputs}");
        }
        assert_eq!(of("aten::addmm", "32;64,128;128,32", "", "").flops, Some(once + 64.0 * 32.0));
        assert_eq!(of("aten::mm", "64,128;128,32", "", "").bytes, of("MatMul", "64,128;128,32", "", "64,32").bytes);
    }

    #[test]
    fn attention_convolutions_and_elementwise_ops_are_counted_and_the_rest_is_unknown() {
        let (qkv, maxima) = ("4096,1,2048;4096,1,1024;4096,1,1024", "1,16,4096,8");
        let full = 4.0 * 4096.0 * 4096.0 * 2048.0;
        assert_eq!(of("FlashAttentionScore", qkv, "", maxima).flops, Some(full));
        let backward = format!("{qkv};4096,1,2048;2048,2048;{maxima}");
        assert_eq!(of("FlashAttentionScoreGrad", &backward, "", "4096,1,2048").flops, Some(1.25 * full));
        assert_eq!(of("FlashAttentionScore", "900,16,128;900,8,128", "", "900,16,8"), Demand::default());
        let direct = of("Conv2D", "2,16,9,9;32,16,3,3", "", "2,32,7,7").flops;
        assert_eq!(direct, Some(2.0 * 2.0 * 32.0 * 49.0 * 16.0 * 9.0));
        assert_eq!(of("Conv2DBackpropFilter", "2,1,9,9,16;4;2,2,7,7,16", "", "9,2,16,16").flops, direct);
        assert_eq!(of("Add", "8,4;4", "", "8,4"), Demand { flops: Some(32.0), bytes: Some(136.0) });
        assert_eq!(of("GatherV2", "50000,8;4", "", "4,8"), Demand::default());
        assert_eq!(of("MatMul", "-1,x", "", ""), Demand::default());
    }
}

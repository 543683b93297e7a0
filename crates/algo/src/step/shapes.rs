//! A kernel's input shapes, such as `32,3;64`.

use super::Class;

pub fn tensors(shapes: &str) -> Vec<Vec<u64>> {
    let tensor = |text: &str| text.split(',').filter_map(|size| size.trim().parse().ok()).collect();
    shapes.split(';').map(tensor).collect()
}

pub fn elements(sizes: &[u64]) -> f64 {
    sizes.iter().map(|&size| size as f64).product()
}

/// A product with one matrix of weights, whose shapes show all of its work.
pub fn is_plain_matmul(class: &Class) -> bool {
    class.is_cube && matches!(&tensors(&class.detail)[..], [left, right, ..] if left.len() >= 2 && right.len() == 2)
}

/// The rows of a matmul's first input.
pub fn tokens(class: &Class) -> Option<u64> {
    let (_, rows) = tensors(&class.detail).first()?.split_last().map(|(width, rows)| (*width, rows.to_vec()))?;
    (!rows.is_empty()).then(|| elements(&rows) as u64)
}

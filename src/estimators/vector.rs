//! Arithmetic on points of any dimension.

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    debug_assert_eq!(a.len(), b.len());
    // Four sums side by side let the compiler use vector instructions.
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let sums = a.iter().zip(b).fold([0.0; 4], |sums, (a, b)| std::array::from_fn(|i| sums[i] + a[i] * b[i]));
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

pub(super) fn length(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

pub(super) fn scaled(a: &[f64], factor: f64) -> Vec<f64> {
    a.iter().map(|a| a * factor).collect()
}

/// `a += factor * b`.
pub(super) fn add(a: &mut [f64], factor: f64, b: &[f64]) {
    a.iter_mut().zip(b).for_each(|(a, b)| *a += factor * b);
}

/// The direction of `a`, if it has one.
pub(super) fn unit(a: &[f64]) -> Option<Vec<f64>> {
    let length = length(a);
    length.is_normal().then(|| scaled(a, 1.0 / length))
}

/// The rows of the Cholesky factor of a symmetric matrix, of which only the lower triangle is read.
///
/// A row that depends on the earlier ones gets an infinite pivot, so that [`solve`] leaves its unknown at 0.
pub(super) fn cholesky(matrix: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut factor: Vec<Vec<f64>> = Vec::new();
    for (i, given) in matrix.iter().enumerate() {
        let mut row = Vec::with_capacity(i + 1);
        for (j, earlier) in factor.iter().enumerate() {
            row.push((given[j] - dot(&row, &earlier[..j])) / earlier[j]);
        }
        let rest = given[i] - dot(&row, &row);
        row.push(if rest > 1e-14 * given[i].abs() { rest.sqrt() } else { f64::INFINITY });
        factor.push(row);
    }
    factor
}

/// Solves the system whose matrix has this [`cholesky`] factor.
pub(super) fn solve(factor: &[Vec<f64>], mut x: Vec<f64>) -> Vec<f64> {
    for (i, row) in factor.iter().enumerate() {
        x[i] = (x[i] - dot(&row[..i], &x[..i])) / row[i];
    }
    for (i, row) in factor.iter().enumerate().rev() {
        x[i] /= row[i];
        let known = x[i];
        add(&mut x[..i], -known, &row[..i]);
    }
    x
}

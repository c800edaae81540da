//! The Pareto frontier of a curve.

/// Indexes of the points that no other beats on both axes, by rising x. More is better on both.
pub fn frontier(points: &[(f64, f64)]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..points.len())
        .filter(|&index| points[index].0.is_finite() && points[index].0 > 0.0 && points[index].1.is_finite())
        .collect();
    order.sort_by(|&a, &b| points[b].0.total_cmp(&points[a].0).then(points[b].1.total_cmp(&points[a].1)));
    let mut best = f64::NEG_INFINITY;
    order.retain(|&index| {
        let keep = points[index].1 > best;
        best = best.max(points[index].1);
        keep
    });
    order.reverse();
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dominated_tied_and_unusable_points_are_left_out() {
        let points = [(10.0, 9.0), (20.0, 4.0), (20.0, 5.0), (15.0, 5.0), (30.0, 1.0), (f64::NAN, 99.0), (0.0, 99.0)];
        assert_eq!(frontier(&points), [0, 2, 4]);
    }
}

//! Fewer rows to draw, with no peak lost.

/// At most `most` rows, in order: the first, the last, and each signal's least and greatest in equal stretches.
pub fn thin(signals: &[&[f64]], rows: usize, most: usize) -> Vec<usize> {
    if rows <= most {
        return (0..rows).collect();
    }
    let stretch = rows.div_ceil((most.saturating_sub(2) / (2 * signals.len().max(1))).max(1));
    let mut kept = vec![0, rows - 1];
    for values in signals {
        for (place, values) in values.chunks(stretch).enumerate() {
            let (mut least, mut greatest) = ((0, f64::INFINITY), (0, f64::NEG_INFINITY));
            for (row, &value) in values.iter().enumerate() {
                least = if value < least.1 { (row, value) } else { least };
                greatest = if value > greatest.1 { (row, value) } else { greatest };
            }
            kept.extend([least.0, greatest.0].map(|row| place * stretch + row));
        }
    }
    kept.sort_unstable();
    kept.dedup();
    kept
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_spike_of_one_row_survives() {
        let mut values = vec![0.0; 100_000];
        (values[12_345], values[77_777]) = (5.0, -5.0);
        let kept = super::thin(&[&values, &values], values.len(), 400);
        assert!(kept.len() <= 400 && [0, 12_345, 77_777, 99_999].iter().all(|row| kept.contains(row)));
    }
}

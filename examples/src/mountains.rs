//! Elevation that benchmarks make for themselves.

/// Mountains of up to 2,000 m that repeat every degree: ridged waves, from 35 km long down to 300 m.
pub fn mountains() -> Vec<u8> {
    let waves = (0..26).map(|at| {
        let (cycles, angle) = (3.0 * 1.21_f64.powi(at), f64::from(at) * 2.4);
        let [across, down] =
            [angle.cos(), angle.sin()].map(|it| (it * cycles).round().rem_euclid(1200.0) as usize);
        let ridge = |step: i32| {
            1500.0 / cycles.powf(1.1)
                * (1.0 - (f64::from(step) / 1200.0 * std::f64::consts::PI + f64::from(at)).sin().abs())
        };
        (across, down, (0..1200).map(ridge).collect::<Vec<_>>())
    });
    let waves: Vec<_> = waves.collect();
    let height_m = |at: usize| {
        waves
            .iter()
            .map(|(across, down, ridge)| ridge[(across * (at % 1201) + down * (at / 1201)) % 1200])
            .sum::<f64>()
    };
    (0..1201 * 1201).flat_map(|at| (height_m(at) as i16).to_be_bytes()).collect()
}

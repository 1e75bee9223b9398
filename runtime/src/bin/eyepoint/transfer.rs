//! `eyepoint transfer`: which transfer methods suit this GPU.

use eyepoint::{Error, Rig, TransferDirection, TransferMethod, TransferTrial};
use glam::UVec2;
use serde_json::json;

const SIZE_PX: UVec2 = UVec2::new(1920, 1080);
const PROCESSING_MS: f64 = 10.0;
const ROUNDS: usize = 3;
/// Rates this close are a tie, which the method that least occupies the draw thread wins.
const TIE: f64 = 0.9;

pub(super) fn measure(rig: &Rig, as_json: bool) -> Result<String, Error> {
    let mut report = json!({ "version": 1 });
    let (mut table, mut advice) = (String::new(), String::from("\n[transfer]\n"));
    for (key, traffic) in [("upload", TransferDirection::Upload), ("readback", TransferDirection::Readback)] {
        let trial = TransferTrial::new(rig, SIZE_PX, PROCESSING_MS, traffic)?;
        let mut runs = vec![Vec::new(); TransferMethod::WORDS.len()];
        for (place, &(_, method)) in (0..ROUNDS).flat_map(|_| TransferMethod::WORDS.iter().enumerate()) {
            runs[place].push(trial.run(Some(method), 0.4)?);
        }
        let median = |(mut runs, &(word, _)): (Vec<eyepoint::TransferRates>, &(&'static str, _))| {
            runs.sort_by(|a, b| a.rate_hz.total_cmp(&b.rate_hz));
            let run = runs[ROUNDS / 2];
            (
                word,
                run.rate_hz,
                if traffic == TransferDirection::Upload { run.draw_upload_ms } else { run.draw_readback_ms },
            )
        };
        let rows: Vec<_> = runs.into_iter().zip(TransferMethod::WORDS).map(median).collect();
        let best_hz = rows.iter().map(|row| row.1).fold(0.0, f64::max);
        let best = rows
            .iter()
            .filter(|row| row.1 >= TIE * best_hz)
            .min_by(|a, b| a.2.total_cmp(&b.2))
            .map_or("threaded", |row| row.0);
        report["renderer"] = trial.renderer().into();
        for (word, rate_hz, draw_ms) in rows {
            report[key][word] = json!({ "rate_hz": rate_hz, "draw_ms": draw_ms });
            table += &format!(
                "{key:<9}{word:<9}{rate_hz:>7.1} frames a second, {draw_ms:>7.3} ms a frame on the draw thread\n"
            );
        }
        report[key]["recommended"] = best.into();
        advice += &format!("{key} = \"{best}\"\n");
    }
    let renderer = report["renderer"].as_str().unwrap_or_default();
    let heading = format!("1920×1080 frames with {PROCESSING_MS} ms of processing, on {renderer}\n");
    Ok(if as_json { format!("{report}\n") } else { format!("{heading}{table}\nFor the rig:{advice}") })
}

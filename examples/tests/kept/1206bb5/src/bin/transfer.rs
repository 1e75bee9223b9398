//! The experiment of NVIDIA's "Quadro Dual Copy Engines" paper: HD and 4K frames stream through the GPU
//! by each transfer method, while a shader keeps it busy.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Parser;
use eyepoint::math::UVec2;
use eyepoint::{Rig, TransferDirection, TransferMethod, TransferRates, TransferTrial};
use serde_json::json;

const SIZES: [(&str, UVec2); 2] = [("HD", UVec2::new(1920, 1080)), ("4K", UVec2::new(3840, 2160))];
const TRAFFIC: [(&str, TransferDirection); 3] = [
    ("upload", TransferDirection::Upload),
    ("readback", TransferDirection::Readback),
    ("both", TransferDirection::Both),
];
const METHODS: [(&str, Option<TransferMethod>, &str); 4] = [
    ("sync", Some(TransferMethod::Sync), "#d9603b"),
    ("pbo", Some(TransferMethod::Pbo), "#e0a930"),
    ("threaded", Some(TransferMethod::Threaded), "#2a7fb8"),
    ("no streaming", None, "#9aa3ab"),
];

/// Measures frames a second, and the draw thread's time in transfers.
#[derive(Parser)]
struct Arguments {
    /// How long the GPU works on each frame.
    #[arg(long, value_delimiter = ',', default_value = "10,20,30", value_parser = clap::value_parser!(u32).range(1..=1000))]
    processing_ms: Vec<u32>,
    /// How many times the methods take turns. The median round is given.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// How long each turn lasts.
    #[arg(long, default_value_t = 0.5)]
    seconds: f64,
    /// A rig whose `api`, and whose first window's `gpu`, to measure.
    #[arg(long)]
    rig: Option<PathBuf>,
    /// Print JSON instead of a table.
    #[arg(long)]
    json: bool,
    /// Also draw the results.
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
}

struct Row {
    traffic: &'static str,
    size: &'static str,
    processing_ms: u32,
    /// In the order of `METHODS`.
    rates: [TransferRates; 4],
}

fn draw_ms(rates: &TransferRates) -> f64 {
    rates.draw_upload_ms + rates.draw_readback_ms
}

fn measure(trial: &TransferTrial, arguments: &Arguments) -> Result<[TransferRates; 4], eyepoint::Error> {
    let mut runs = [const { Vec::new() }; 4];
    for _ in 0..arguments.rounds {
        for ((_, method, _), runs) in METHODS.iter().zip(&mut runs) {
            runs.push(trial.run(*method, arguments.seconds)?);
        }
    }
    Ok(runs.map(|mut runs| {
        runs.sort_by(|a, b| a.rate_hz.total_cmp(&b.rate_hz));
        runs[runs.len() / 2]
    }))
}

/// A row of two panels for each kind of traffic.
fn chart(rows: &[Row], renderer: &str) -> Result<String, std::fmt::Error> {
    let renderer = renderer.replace('&', "&amp;").replace('<', "&lt;");
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 660" font-family="sans-serif" font-size="11">
<rect width="1000" height="660" fill="white"/><text x="20" y="652">{renderer}</text>"#
    );
    for (place, (name, _, color)) in METHODS.iter().enumerate() {
        let x = 20 + place * 110;
        writeln!(
            svg,
            r#"<rect x="{x}" y="12" width="12" height="12" fill="{color}"/><text x="{}" y="22">{name}</text>"#,
            x + 17
        )?;
    }
    type Figure = fn(&TransferRates) -> f64;
    let figures: [(&str, Figure); 2] =
        [("frames a second", |rates| rates.rate_hz), ("draw thread's ms a frame in transfers", draw_ms)];
    for (line, panel) in rows.chunk_by(|a, b| a.traffic == b.traffic).enumerate() {
        for (column, (title, figure)) in figures.iter().enumerate() {
            let most = panel.iter().flat_map(|row| &row.rates).map(figure).fold(1e-9, f64::max);
            writeln!(svg, r#"<g transform="translate({},{})">"#, 20 + column * 490, 50 + line * 200)?;
            writeln!(svg, r#"<text font-size="13" font-weight="bold">{}: {title}</text>"#, panel[0].traffic)?;
            let width = 470.0 / panel.len() as f64;
            for (row, left) in panel.iter().zip((0..).map(|place| f64::from(place) * width)) {
                writeln!(
                    svg,
                    r#"<text x="{left:.1}" y="166">{}, {} ms</text>"#,
                    row.size, row.processing_ms
                )?;
                for (bar, (rates, (.., color))) in (0..).zip(row.rates.iter().zip(METHODS)) {
                    let (value, wide) = (figure(rates), width / 4.6);
                    let (x, y, digits) = (
                        left + f64::from(bar) * wide,
                        150.0 - value / most * 125.0,
                        usize::from(value < 9.95),
                    );
                    write!(
                        svg,
                        r#"<rect x="{x:.1}" y="{y:.1}" width="{:.1}" height="{:.1}" fill="{color}"/>"#,
                        wide - 1.0,
                        151.0 - y
                    )?;
                    writeln!(
                        svg,
                        r#"<text x="{x:.1}" y="{:.1}" font-size="9">{value:.digits$}</text>"#,
                        y - 3.0
                    )?;
                }
            }
            svg += "</g>\n";
        }
    }
    Ok(svg + "</svg>\n")
}

pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Arguments::parse();
    let rig = arguments.rig.as_ref().map_or_else(|| Ok(Rig::default()), Rig::load)?;
    let (mut rows, mut renderer) = (Vec::new(), String::new());
    for ((traffic, kind), (size, size_px)) in
        TRAFFIC.into_iter().flat_map(|traffic| SIZES.map(|size| (traffic, size)))
    {
        for &processing_ms in &arguments.processing_ms {
            eprintln!("measuring {traffic} of {size} with {processing_ms} ms of processing");
            let trial = TransferTrial::new(&rig, size_px, processing_ms.into(), kind)?;
            rows.push(Row { traffic, size, processing_ms, rates: measure(&trial, &arguments)? });
            renderer = trial.renderer().to_owned();
        }
    }
    if arguments.json {
        let results = rows.iter().flat_map(|row| {
            row.rates.iter().zip(METHODS).map(move |(rates, (method, ..))| {
                json!({
                    "traffic": row.traffic, "size": row.size, "processing_ms": row.processing_ms, "method": method,
                    "rate_hz": rates.rate_hz, "draw_upload_ms": rates.draw_upload_ms, "draw_readback_ms": rates.draw_readback_ms,
                })
            })
        });
        println!("{}", json!({ "renderer": renderer, "results": results.collect::<Vec<_>>() }));
    } else {
        println!("Frames a second, and the draw thread's ms a frame in transfers, on {renderer}\n");
        println!(
            "| Traffic | Size | Processing, ms | `sync` | `pbo` | `threaded` | No streaming |\n|---|---|---|---|---|---|---|"
        );
        for Row { traffic, size, processing_ms, rates } in &rows {
            let [sync, pbo, threaded, _] =
                rates.map(|rates| format!("{:.0} ({:.3})", rates.rate_hz, draw_ms(&rates)));
            println!(
                "| {traffic} | {size} | {processing_ms} | {sync} | {pbo} | {threaded} | {:.0} |",
                rates[3].rate_hz
            );
        }
    }
    if let Some(path) = &arguments.chart {
        std::fs::write(path, chart(&rows, &renderer)?)
            .map_err(|cause| format!("{}: {cause}", path.display()))?;
    }
    Ok(())
}

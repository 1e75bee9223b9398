//! What is measured, and its tables.

use std::fmt::Write;

use crate::runs::Program::{Baseline, Bevy, BruteForce, Eyepoint, Osg};
use crate::runs::{Bench, Case, Runs};
use crate::{Outcome, chart};

const OSG: &str = "OpenSceneGraph";
const CPU: &str = "frame_cpu_ms";
const WALL: &str = "wall_p50_ms";

/// To three significant digits.
pub fn rounded(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize)
}

fn with_commas(count: u32) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", with_commas(count / 1000), count % 1000)
    }
}

pub fn header(titles: &[&str]) -> String {
    format!("| {} |\n{}|\n", titles.join(" | "), "|---".repeat(titles.len()))
}

fn least(models: &[Runs], key: &str) -> f64 {
    models.iter().map(|it| it.median(key)).fold(f64::INFINITY, f64::min)
}

fn before_dispatch(runs: &Runs) -> f64 {
    runs.median_of(|run| run("update_ms") + run("cull_ms"))
}

struct Tables {
    ratios: String,
    stages: String,
}

impl Tables {
    fn compare(&mut self, scene: &str, figure: &str, ours: f64, (peer, theirs): (&str, f64)) {
        let [ours, theirs, times] = [ours, theirs, theirs / ours].map(rounded);
        self.ratios += &format!("| {scene} | {figure} | {ours} | {peer} | {theirs} | 1/{times} |\n");
    }

    fn scene(&mut self, scene: &str, ours: &Runs, theirs: &Runs) {
        self.compare(scene, "Frame CPU, ms", ours.median(CPU), (OSG, theirs.median(CPU)));
        self.break_down(scene, ours, theirs);
    }

    fn break_down(&mut self, scene: &str, ours: &Runs, theirs: &Runs) {
        let stage = |key: &str| [ours, theirs].map(|it| rounded(it.median(key))).join(" / ");
        let stages = ["update_ms", "cull_ms", "dispatch_ms", CPU].map(stage).join(" | ");
        let spread = ours.median_of(|run| run("wall_p99_ms") / run(WALL));
        self.stages += &format!("| {scene} | {stages} | {} | {spread:.2} |\n", rounded(ours.median(WALL)));
    }
}

pub fn peers(bench: &Bench) -> Outcome<String> {
    let mut tables = Tables {
        ratios: header(&["Scene", "Figure", "Eyepoint", "Peer", "Its figure", "Ratio"]),
        stages: header(&[
            "Eyepoint / OpenSceneGraph, ms",
            "Update",
            "Cull + sort",
            "Dispatch",
            "Frame CPU",
            "Eyepoint's wall time",
            "Its 99% ÷ median",
        ]),
    };
    let (rounds, million, stages) = (bench.rounds, Case::city(1_000_000), "Update + cull + sort, ms");

    let [ours, osg] = bench.measure(Case::city(100_000), [Eyepoint, Osg("single")], rounds)?;
    tables.scene("100,000", &ours, &osg);

    let programs = [Eyepoint, BruteForce, Osg("single"), Osg("cull-draw"), Osg("draw"), Osg("cull-and-draw")];
    let [ours, brute, osg @ ..] = bench.measure(million, programs, rounds)?;
    tables.break_down("1,000,000", &ours, &osg[0]);
    let best = ("OpenSceneGraph's best threading", least(&osg, WALL));
    tables.compare("1,000,000", "Wall time, ms", ours.median(WALL), best);
    tables.compare("1,000,000", stages, before_dispatch(&ours), ("Brute force", before_dispatch(&brute)));
    tables.compare("1,000,000", "Build, ms", ours.median("build_ms"), (OSG, osg[0].median("build_ms")));
    // The null driver leaks.
    let [ours, osg] = bench.measure(Case { is_drawn: true, ..million }, [Eyepoint, Osg("single")], 1)?;
    tables.compare("1,000,000", "Peak memory, MB", ours.median("rss_mb"), (OSG, osg.median("rss_mb")));
    let set = bench.run(Eyepoint, Case { scene: "forest", is_drawn: true, ..million })?["rss_mb"].as_f64();
    tables.compare(
        "1,000,000 in an instance set",
        "Peak memory, MB",
        set.unwrap_or(f64::NAN),
        (OSG, osg.median("rss_mb")),
    );

    for (scene, case) in [
        ("100,000, all moving", Case { moving: 1.0, ..Case::city(100_000) }),
        ("1,000,000, none moving", Case { moving: 0.0, ..million }),
        ("20,000 unique meshes", Case { scene: "unique", ..Case::city(20_000) }),
        ("2,000 vehicles", Case { scene: "vehicles", ..Case::city(40_000) }),
    ] {
        let [ours, osg] = bench.measure(case, [Eyepoint, Osg("single")], rounds)?;
        tables.scene(scene, &ours, &osg);
    }
    Ok(format!("{}\n{}", tables.ratios, tables.stages))
}

pub fn bevy(bench: &Bench) -> Outcome<String> {
    let [ours, bevy] = bench.measure(Case::city(100_000), [Eyepoint, Bevy], bench.rounds)?;
    let (ours, theirs) = (before_dispatch(&ours), bevy.median(CPU));
    let [ours, theirs, times] = [ours, theirs, theirs / ours].map(rounded);
    let header = header(&["Scene", "Eyepoint's update + cull + sort, ms", "Bevy's", "Ratio"]);
    Ok(format!("{header}| 100,000 | {ours} | {theirs} | 1/{times} |\n"))
}

pub fn movers(bench: &Bench) -> Outcome<String> {
    let mut table = header(&[
        "Scene",
        "CPU outside the scene's systems, ms",
        "÷ the baseline",
        "Wall time, ms",
        "÷ the baseline",
    ]);
    for (scene, case) in [
        ("100,000", Case::city(100_000)),
        ("100,000, all moving", Case { moving: 1.0, ..Case::city(100_000) }),
        ("2,000 vehicles", Case { scene: "vehicles", ..Case::city(40_000) }),
    ] {
        let [ours, earlier] = bench.measure(case, [Eyepoint, Baseline], bench.rounds)?;
        // Both do the same arithmetic there, and only the baseline does it all on the thread that is timed.
        let systems_ms = earlier.median_of(|run| run("update_ms") - run("commit_ms"));
        let [cpu, wall] = [(CPU, systems_ms), (WALL, 0.0)].map(|(key, less_ms)| {
            let [ours, earlier] = [&ours, &earlier].map(|it| it.median(key) - less_ms);
            format!("{} | {:.2}", rounded(ours), ours / earlier)
        });
        writeln!(table, "| {scene} | {cpu} | {wall} |")?;
    }
    Ok(table)
}

/// The tables, and the chart.
pub fn growth(bench: &Bench) -> Outcome<(String, String)> {
    let by_views = [1, 2, 3, 6, 12].map(|views| (views, Case { views, ..Case::city(100_000) }));
    let by_objects = [10_000, 100_000, 1_000_000, 10_000_000].map(|objects| (objects, Case::city(objects)));
    let (mut tables, mut panels) = (Vec::new(), Vec::new());
    for (title, cases) in
        [("Views of 100,000 objects", &by_views[..]), ("Objects, in three views", &by_objects)]
    {
        let (mut table, mut points) =
            (header(&[title, "Eyepoint's frame CPU, ms", "OpenSceneGraph's", "Ratio"]), Vec::new());
        for &(count, case) in cases {
            let times_ms = bench.measure(case, [Eyepoint, Osg("single")], 1)?.map(|it| it.median(CPU));
            let ([ours, theirs], label) = (times_ms.map(rounded), with_commas(count));
            writeln!(table, "| {label} | {ours} | {theirs} | 1/{} |", rounded(times_ms[1] / times_ms[0]))?;
            points.push(chart::Point { count, label, times_ms });
        }
        tables.push(table);
        panels.push((title, points));
    }
    Ok((tables.join("\n"), chart::svg(&panels)?))
}

pub fn drawn(bench: &Bench) -> Outcome<String> {
    let mut table = header(&[
        "Scene",
        "Eyepoint's wall time, ms",
        "OpenSceneGraph's best",
        "Ratio",
        "Eyepoint's CPU time",
        "OpenSceneGraph's",
    ]);
    for (scene, case) in [
        ("10,000", Case::city(10_000)),
        ("100,000", Case::city(100_000)),
        ("100,000, from a street", Case { scene: "street", ..Case::city(100_000) }),
        ("20,000 unique meshes", Case { scene: "unique", ..Case::city(20_000) }),
        ("2,000 vehicles", Case { scene: "vehicles", ..Case::city(40_000) }),
    ] {
        let programs = [Eyepoint, Osg("single"), Osg("cull-draw")];
        let [ours, osg @ ..] = bench.measure(Case { is_drawn: true, ..case }, programs, bench.rounds)?;
        let [wall, cpu] =
            [WALL, CPU].map(|key| [ours.median(key), least(&osg, key)].map(rounded).join(" | "));
        writeln!(table, "| {scene} | {wall} | {:.2} | {cpu} |", ours.median(WALL) / least(&osg, WALL))?;
    }
    Ok(table)
}

//! The flight recorder: saves the frame log as a puffin file, on request, after a miss, or after a host's stutter.

use std::sync::Arc;

use eyepoint_platform::Placement;
use eyepoint_profiling::{FrameRecord, Setup, write_recording};
use eyepoint_scenegraph::Error;

use super::actors::Actors;
use crate::output_files::{WholeFile, vacant_name};
use crate::{FrameLog, rig};

/// So that the file also shows how the run recovered.
const AFTER_A_MISS_S: f64 = 0.5;
/// Keeps a run that misses all day from filling the disk.
const MOST_FILES_FOR_MISSES: u32 = 100;
/// A slow panel outside the lock may miss all day, and must leave files for the rest.
const MOST_FILES_FOR_UNLOCKED_WINDOWS: u32 = 10;

pub(super) struct Recorder {
    saves: flume::Sender<(Arc<Setup>, Vec<FrameRecord>)>,
    due_s: Option<f64>,
    /// Misses close together share a file. The next still reaches back to this one.
    spacing_s: f64,
    not_before_s: f64,
    files_left_for_misses: u32,
    files_left_for_unlocked_windows: u32,
    settings: rig::Recorder,
}

impl Recorder {
    pub const ACTOR: &str = "recorder";

    pub fn start(settings: &rig::Recorder, actors: &mut Actors) -> Result<Self, Error> {
        let ((saves, requests), folder) =
            (flume::bounded::<(Arc<Setup>, Vec<FrameRecord>)>(2), settings.folder.clone());
        actors.spawn(Self::ACTOR.into(), Placement::default(), move |_| {
            for (setup, records) in requests {
                let Some(last) = records.last() else { continue };
                let path = folder.join(format!("eyepoint-{:.0}-{:06}.puffin", last.unix_time_s, last.number));
                let path = vacant_name(path);
                // `WholeFile` words the failure, if there is one.
                let _ = std::fs::create_dir_all(&folder);
                match WholeFile::create(&path)
                    .and_then(|file| file.finish(|out| write_recording(&setup, &records, out)))
                {
                    Ok(()) => log::info!("the flight recorder saved {}", path.display()),
                    Err(error) => log::warn!("{error}"),
                }
            }
            Ok(())
        })?;

        Ok(Self {
            saves,
            due_s: None,
            spacing_s: settings.seconds / 2.0,
            not_before_s: 0.0,
            files_left_for_misses: MOST_FILES_FOR_MISSES,
            files_left_for_unlocked_windows: MOST_FILES_FOR_UNLOCKED_WINDOWS,
            settings: settings.clone(),
        })
    }

    pub fn request(&mut self) {
        self.due_s = Some(0.0);
    }

    pub fn note(&mut self, record: &FrameRecord) {
        let rig::Recorder { on_miss, on_host_loss, host_gap_s, host_correction_m, .. } = self.settings;
        let host_stutters = record.host.is_some_and(|it| {
            on_host_loss && it.lost > 0 || it.gap_s > host_gap_s || it.correction_m > host_correction_m
        });
        let is_grave = on_miss && record.missed > 0 || host_stutters;
        let unlocked_misses = on_miss && record.blames().any(|blame| blame.is_unlocked);
        if (is_grave || unlocked_misses && self.files_left_for_unlocked_windows > 0)
            && self.due_s.is_none()
            && self.files_left_for_misses > 0
        {
            self.due_s = Some((record.shown_s + AFTER_A_MISS_S).max(self.not_before_s));
            self.files_left_for_misses -= 1;
            self.files_left_for_unlocked_windows -= u32::from(!is_grave);
            if self.files_left_for_misses == 0 {
                log::warn!(
                    "the flight recorder has saved {MOST_FILES_FOR_MISSES} files, and will save no more by itself"
                );
            }
        }
    }

    /// While the disk is behind, the request waits.
    pub fn save_if_due(&mut self, log: &FrameLog, now_s: f64) {
        if !self.saves.is_full() && self.due_s.take_if(|due_s| *due_s <= now_s).is_some() {
            self.not_before_s = now_s + self.spacing_s;
            let _ = self.saves.try_send((log.setup.clone(), log.iter().cloned().collect()));
        }
    }
}

//! Trades LOD range and resolution for frame rate.

/// Shares of a frame: above the first, detail is shed; below the second, it is restored.
const TOO_HEAVY: f64 = 0.92;
const LIGHT: f64 = 0.7;
/// A change takes this many frames to show in the measured load.
const SETTLING_FRAMES: u32 = 8;
/// Each change of resolution makes new render targets, so there are few.
const RESOLUTION_STEP_PERCENT: f64 = 10.0;

/// Sheds detail quickly and restores it slowly. One scale serves all views, so seams still match.
#[derive(Clone, Debug)]
pub struct LoadManager {
    least_lod_scale: f64,
    least_resolution: f64,
    resolution_percent: u8,
    /// It is between 1 and the lower of those two, and both follow it.
    scale: f64,
    frames_since_change: u32,
    /// The scale before the last step, if that step was up.
    raised_from: Option<f64>,
    /// The load at this scale when one step more proved too heavy. Detail comes in lumps, so the
    /// next step may be too much however light this one is; it is tried again only once the scene
    /// has become lighter.
    held_at_load: Option<f64>,
    must_note_load: bool,
}

impl LoadManager {
    pub fn new(least_lod_scale: f64, least_resolution: f64) -> Self {
        Self {
            least_lod_scale,
            least_resolution,
            resolution_percent: 100,
            scale: 1.0,
            frames_since_change: 0,
            raised_from: None,
            held_at_load: None,
            must_note_load: false,
        }
    }

    pub fn scale(&self) -> f64 {
        self.scale.max(self.least_lod_scale)
    }

    pub fn resolution_percent(&self) -> u8 {
        self.resolution_percent
    }

    /// `load` is the share of a frame that the busiest thread needs, and `draw_load` that which drawing does.
    pub fn observe(&mut self, load: f64, draw_load: f64) {
        self.frames_since_change += 1;
        if self.frames_since_change < SETTLING_FRAMES {
            return;
        }
        let wanted = if load > TOO_HEAVY {
            self.must_note_load = true;
            // Cost goes roughly with the square of the range.
            self.raised_from.take().unwrap_or(self.scale * (0.85 / load).sqrt().max(0.7))
        } else if std::mem::take(&mut self.must_note_load) {
            self.held_at_load = Some(load);
            return;
        } else if load < self.held_at_load.map_or(LIGHT, |held| LIGHT.min(held * 0.8)) && self.scale < 1.0 {
            (self.raised_from, self.held_at_load) = (Some(self.scale), None);
            self.scale * 1.03
        } else {
            self.raised_from = None;
            return;
        };
        (self.scale, self.frames_since_change) =
            (wanted.clamp(self.least_lod_scale.min(self.least_resolution), 1.0), 0);
        let stepped = (self.scale * 100.0 / RESOLUTION_STEP_PERCENT + 1e-9).floor() * RESOLUTION_STEP_PERCENT;
        let percent = stepped.max(self.least_resolution * 100.0).round() as u8;
        // Fewer pixels do not help a frame that is late for another reason.
        if percent > self.resolution_percent || load > TOO_HEAVY && draw_load > LIGHT {
            self.resolution_percent = percent;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The scale in each frame, with noise and with the load seen four frames late.
    fn fly(manager: &mut LoadManager, frames: usize, cost: impl Fn(f64) -> f64) -> Vec<f64> {
        let mut random = fastrand::Rng::with_seed(2);
        let mut scales = vec![manager.scale(); 4];
        for frame in 0..frames {
            manager.observe(cost(scales[frame]) * (0.97 + 0.06 * random.f64()), 0.0);
            scales.push(manager.scale());
        }
        scales
    }

    #[test]
    fn it_settles_within_the_frame_and_restores_detail_when_the_load_goes() {
        let smooth = |scale: f64| 0.2 + 2.0 * scale * scale;
        let lumpy = |scale: f64| if scale > 0.5 { 1.6 } else { 0.3 };
        for cost in [&smooth as &dyn Fn(f64) -> f64, &lumpy] {
            let mut manager = LoadManager::new(0.1, 1.0);
            let scales = fly(&mut manager, 20_000, cost);
            assert!(scales[300..].iter().all(|&scale| scale == manager.scale()), "it oscillates");
            assert!(cost(manager.scale()) < TOO_HEAVY && manager.scale() > 0.33);
            assert_eq!(fly(&mut manager, 600, |scale| cost(scale) / 4.0).last(), Some(&1.0));
        }
    }

    #[test]
    fn resolution_settles_where_drawing_fits_and_is_left_alone_if_drawing_is_light() {
        let fly = |manager: &mut LoadManager, full_load: f64, draw_share: f64| {
            let frame = |_| {
                let load = full_load * (f64::from(manager.resolution_percent()) / 100.0).powi(2);
                manager.observe(load, load * draw_share);
                manager.resolution_percent()
            };
            let percents: Vec<_> = (0..3000).map(frame).collect();
            assert!(percents[300..].iter().all(|&it| it == percents[300]), "it oscillates");
            percents[300]
        };
        let mut manager = LoadManager::new(1.0, 0.4);
        assert!((50..=60).contains(&fly(&mut manager, 2.0, 1.0)) && manager.scale() == 1.0);
        assert_eq!((fly(&mut manager, 0.5, 1.0), fly(&mut manager, 20.0, 1.0)), (100, 40));
        assert_eq!(fly(&mut LoadManager::new(1.0, 0.4), 2.0, 0.2), 100);
    }

    #[test]
    fn it_keeps_to_its_floor_and_is_off_at_one() {
        assert_eq!(
            [0.4, 1.0].map(|least| fly(&mut LoadManager::new(least, 1.0), 200, |_| 3.0)[200]),
            [0.4, 1.0]
        );
    }
}

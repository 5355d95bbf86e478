//! Arithmetic on sizes, which byte counts and shapes both need.

use std::fmt;

/// How many times the larger holds the smaller, if that is a whole number above 1.
pub(super) fn whole_ratio(one: u64, other: u64) -> Option<u64> {
    let (small, large) = (one.min(other), one.max(other));
    (small > 0 && large > small && large.is_multiple_of(small)).then(|| large / small)
}

/// The stride to whose next multiple an exporter would have rounded `asked`, if that gives `rounded`.
pub(super) fn rounding_stride(rounded: u64, asked: u64) -> Option<u64> {
    [32, 64, 16, 128].into_iter().find(|&stride| {
        asked > 2 * stride && asked != rounded && asked.checked_next_multiple_of(stride) == Some(rounded)
    })
}

/// The boxes that a single-shot detector predicts: some anchors in each cell of a grid at each stride.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub(super) boxes: u64,
    side: u64,
    anchors: u64,
    strides: &'static [u64],
}

impl fmt::Display for Grid {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Grid { boxes, side, anchors, strides } = self;
        write!(out, "{boxes} boxes ({anchors} for each cell at strides {strides:?} of a {side} x {side} input)")
    }
}

pub(super) fn detector_grids() -> impl Iterator<Item = Grid> {
    let heads: [(u64, &[u64]); 6] = [
        (1, &[8, 16, 32]),
        (3, &[8, 16, 32]),
        (3, &[16, 32]),
        (1, &[8, 16, 32, 64]),
        (3, &[8, 16, 32, 64]),
        (9, &[8, 16, 32, 64, 128]),
    ];
    heads.into_iter().flat_map(|(anchors, strides)| {
        // Largest first: a small grid divides many counts by chance.
        (160..=1280u64).rev().step_by(32).map(move |side| {
            let boxes = anchors * strides.iter().map(|&stride| side.div_ceil(stride).pow(2)).sum::<u64>();
            Grid { boxes, side, anchors, strides }
        })
    })
}

/// The width and height of the usual camera frame that has this many pixels. 1280 x 720 has as many as 960 x 960.
pub(super) fn camera_size(pixels: u64) -> Option<(u64, u64)> {
    let wide = [(1280, 720), (1920, 1080), (960, 540), (2560, 1440), (3840, 2160)];
    let standard = [(640, 480), (320, 240), (800, 600), (1280, 960), (1440, 1080), (1600, 1200), (1920, 1440)];
    let others = [(176, 144), (352, 288), (720, 480), (3264, 2448), (4000, 3000), (4032, 3024)];
    wide.into_iter().chain(standard).chain(others).find(|(width, height)| width * height == pixels)
}

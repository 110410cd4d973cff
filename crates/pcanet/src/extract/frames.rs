//! The per-branch preprocessing between a prepared sample and a feature source.

use std::collections::VecDeque;

use pcanet_encode::{Frame, compute_flatness_threshold};
use pcanet_linalg::{Maps, MapsRef};
use pcanet_prepare::{Orientation, grey, resize, smooth_gaussian};

use crate::Error;
use crate::recipe::{Branch, scale_size};
use crate::samples::{Image, Sample, resize_mask};
use crate::source::SourceInput;

/// The settings of a branch that determine its source's input.
#[derive(Debug, Clone, PartialEq)]
pub struct FrameReader {
    scale: f64,
    smoothing_sigma: f64,
    keeps_colour: bool,
    pub orientation_count: usize,
    frame_step: usize,
    is_clip: bool,
    channel_count: usize,
}

/// One frame of a sample, ready for a source.
pub struct FrameView<'a> {
    pub index: usize,
    pub frame_count: usize,
    pub input: SourceInput<'a>,
}

struct PreprocessedFrame<'a> {
    image: Image<'a>,
    /// `None` if `image` is grey.
    grey: Option<Maps>,
}

impl PreprocessedFrame<'_> {
    fn get_grey(&self) -> MapsRef<'_> {
        self.grey.as_ref().map_or(self.image.view(), Maps::view)
    }
}

impl FrameReader {
    pub fn new(branch: &Branch, is_clip: bool) -> Self {
        Self {
            scale: branch.scale,
            smoothing_sigma: branch.smooth,
            keeps_colour: branch.colour,
            orientation_count: branch.orientations,
            frame_step: branch.motion,
            is_clip,
            channel_count: branch.input_channel_count(is_clip),
        }
    }

    pub fn resize_and_orient_mask(&self, mask: MapsRef<'_>, orientation: Orientation) -> Result<Maps, Error> {
        Ok(orientation.transform(resize_mask(mask, scale_size(mask.size(), self.scale))?.view()))
    }

    fn preprocess_frame<'a>(
        &self,
        mut image: Image<'a>,
        orientation: Orientation,
    ) -> Result<PreprocessedFrame<'a>, Error> {
        if image.view().channels() > 1 && !self.keeps_colour {
            image = Image::Owned(grey(image.view())?);
        }
        if self.scale != 1.0 {
            image = Image::Owned(resize(image.view(), scale_size(image.view().size(), self.scale))?);
        }
        if orientation != Orientation::default() {
            image = Image::Owned(orientation.transform(image.view()));
        }
        if self.smoothing_sigma > 0.0 {
            let mut maps = image.into_maps();
            smooth_gaussian(&mut maps, self.smoothing_sigma as f32);
            image = Image::Owned(maps);
        }
        Ok(PreprocessedFrame { grey: self.keeps_colour.then(|| grey(image.view())).transpose()?, image })
    }

    /// Visits each frame with its temporal neighbours, whose indices are clamped to the clip.
    pub fn for_each_frame(
        &self,
        mut sample: Sample<'_>,
        orientation: Orientation,
        mut visit: impl FnMut(FrameView<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (frame_count, step) = (sample.frame_count, self.frame_step.max(1));
        let (mut window, mut window_start, mut stack) = (VecDeque::new(), 0, Maps::default());
        for index in 0..frame_count {
            let indices = [index.saturating_sub(step), index, (index + step).min(frame_count - 1)];
            window.drain(..indices[0] - window_start);
            window_start = indices[0];
            while window_start + window.len() <= indices[2] {
                window.push_back(self.preprocess_frame(sample.read_frame()?, orientation)?);
            }
            let frames @ [previous, current, next]: [&PreprocessedFrame<'_>; 3] =
                indices.map(|index| &window[index - window_start]);
            let mut maps = current.image.view();
            if self.channel_count > maps.channels() {
                stack.reshape(self.channel_count, maps.size()[0], maps.size()[1]);
                for (planes, frame) in stack.data_mut().chunks_exact_mut(maps.data().len()).zip(frames) {
                    planes.copy_from_slice(frame.image.view().data());
                }
                maps = stack.view();
            }
            let neighbours = self.is_clip.then(|| [previous.get_grey(), next.get_grey()]);
            let frame = Frame {
                image: current.image.view(),
                grey: current.get_grey(),
                neighbours,
                flatness_threshold: compute_flatness_threshold(maps),
            };
            visit(FrameView { index, frame_count, input: SourceInput { maps, frame } })?;
        }
        Ok(())
    }
}

use pcanet_linalg::MapsRef;
use pcanet_prepare::{Eyes, Warp, convert_to_rgb, grey, resize};

use super::mask::{binarise_mask, restore_thin_structures};
use super::sample::{Image, Sample};
use super::sequence::Samples;
use super::value_range::{PixelStatistics, ValueRange};
use crate::error::{Error, InputError};
use crate::recipe::{OtherSizes, Prepare, scale_size};

/// Samples after a recipe's `[prepare]` section: aligned or resized, and all grey or all colour.
pub struct PreparedSamples<'a> {
    source: &'a dyn Samples,
    prepare: Prepare,
    keeps_colour: bool,
    value_range: Option<ValueRange>,
}

impl<'a> PreparedSamples<'a> {
    /// Prepares each sample when it is opened.
    pub fn new(source: &'a dyn Samples, prepare: &Prepare, keeps_colour: bool) -> Self {
        Self { source, prepare: prepare.clone(), keeps_colour, value_range: None }
    }

    pub(crate) fn with_value_range(self, value_range: Option<ValueRange>) -> Self {
        Self { value_range, ..self }
    }

    fn prepare_frame<'b>(&self, mut image: Image<'b>, eyes: Option<Eyes>) -> Result<Image<'b>, Error> {
        let is_colour = image.view().channels() == 3;
        if is_colour && !self.keeps_colour {
            image = Image::Owned(grey(image.view())?);
        }
        image = self.align_or_resize(image, eyes)?;
        if self.keeps_colour && !is_colour {
            image = Image::Owned(convert_to_rgb(image.view())?);
        }
        if self.prepare.gain == 1.0 {
            return Ok(image);
        }
        let (mut scaled, gain) = (image.into_maps(), self.prepare.gain as f32);
        scaled.data_mut().iter_mut().for_each(|value| *value *= gain);
        Ok(Image::Owned(scaled))
    }

    fn align_or_resize<'b>(&self, image: Image<'b>, eyes: Option<Eyes>) -> Result<Image<'b>, Error> {
        let (view, is_native) = (image.view(), self.prepare.other_sizes == OtherSizes::Native);
        Ok(match (self.prepare.size, self.prepare.eyes.zip(eyes)) {
            (Some(size), Some((targets, eyes))) => {
                let targets = targets.map(|[x, y]| [(x * size[1] as f64) as f32, (y * size[0] as f64) as f32]);
                Image::Owned(Warp::from_eyes(eyes, view.size(), targets, size)?.transform(view))
            }
            (Some(size), None) if size != view.size() && !is_native => Image::Owned(resize(view, size)?),
            _ if is_native && self.prepare.zoom != 1.0 => {
                Image::Owned(resize(view, scale_size(view.size(), self.prepare.zoom))?)
            }
            _ => image,
        })
    }

    fn check_annotations(&self, sample: &Sample<'_>, image_size: [usize; 2]) -> Result<(), InputError> {
        let mask: Option<MapsRef<'_>> = sample.mask.as_ref().map(Image::view);
        Err(match mask {
            None if self.prepare.masks => InputError::MissingMask,
            Some(mask) if mask.size() != image_size => InputError::MaskSize { mask_size: mask.size(), image_size },
            Some(mask) if !binarise_mask(mask).contains(&true) => InputError::EmptyMask,
            _ if self.prepare.eyes.is_some() && sample.eyes.is_none() => InputError::MissingEyes,
            _ if sample.frame_count > 1 && !self.prepare.clips => {
                InputError::UnexpectedClip { frame_count: sample.frame_count }
            }
            _ => return Ok(()),
        })
    }
}

impl Samples for PreparedSamples<'_> {
    fn sample_count(&self) -> usize {
        self.source.sample_count()
    }

    fn get_name(&self, index: usize) -> String {
        self.source.get_name(index)
    }

    fn open_sample(&self, index: usize) -> Result<Sample<'_>, Error> {
        let mut sample = self.source.open_sample(index)?;
        let (first_frame, eyes) = (sample.read_frame()?, sample.eyes);
        let size = first_frame.view().size();
        sample.mask = sample.mask.filter(|_| self.prepare.masks);
        self.check_annotations(&sample, size)?;
        let resizes_every_frame = self.prepare.other_sizes != OtherSizes::Native && eyes.is_none();
        let (frame_count, mut pixels) = (sample.frame_count, PixelStatistics::EMPTY);
        let prepare_frame = move |(frame_index, frame): (usize, Result<_, Error>)| {
            let frame: Image<'_> = frame?;
            pixels.add_frame(frame.view())?;
            if let Some(range) = self.value_range.filter(|_| frame_index + 1 == frame_count) {
                range.check_sample(pixels)?;
            }
            if frame.view().size() == size || resizes_every_frame {
                self.prepare_frame(frame, eyes)
            } else if eyes.is_none() {
                self.prepare_frame(Image::Owned(resize(frame.view(), size)?), eyes)
            } else {
                Err(InputError::FrameSize { frame_index }.into())
            }
        };
        let frames = std::iter::once(Ok(first_frame)).chain(sample.frames).enumerate().map(prepare_frame);
        let mask = sample.mask.map(|mask| self.align_or_resize(mask, eyes)).transpose()?;
        let mask = mask.map(|mask| Image::Owned(restore_thin_structures(mask.into_maps())));
        Ok(Sample { frame_count: sample.frame_count, frames: Box::new(frames), mask, eyes: None })
    }
}

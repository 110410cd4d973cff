//! Interprets an array as a batch of images or clips.

use std::sync::Arc;

use super::flattened::find_flattened_side;
use super::header::Kind;
use super::store::Array;
use crate::decode::{WHITE, check_dimensions, flatten_alpha, is_finite};
use crate::{Error, Frames, Maps};

#[derive(Debug)]
pub(crate) struct Batch {
    pub array: Array,
    pub sample_count: usize,
    frame_count: usize,
    channel_count: usize,
    size: [usize; 2],
    interleaved: bool,
}

impl Batch {
    /// The side of the images, if they are flattened rows.
    pub(crate) fn get_flattened_side(&self) -> Option<usize> {
        (self.array.header.shape.len() == 2 && self.sample_count > 1).then_some(self.size[0])
    }

    /// Infers the axis order from the shape: a last axis of length 4 or less is the channel axis.
    pub(crate) fn new(array: Array, label_count: Option<usize>) -> Result<Self, Error> {
        let (count, frames, channels, size, interleaved) = match array.header.shape[..] {
            _ if array.header.element.is_text() => {
                return Err(Error::from_problem(&array.name, "it holds text, not pixels; give it with --labels"));
            }
            [height, width] => match find_flattened_side(&array, [height, width], label_count == Some(height))? {
                Some(side) => (height, 1, 1, [side, side], false),
                None => (1, 1, 1, [height, width], false),
            },
            [height, width, channels @ (1 | 3 | 4)] => (1, 1, channels, [height, width], true),
            [count, height, width] => (count, 1, 1, [height, width], false),
            [count, height, width, channels @ (1 | 3 | 4)] => (count, 1, channels, [height, width], true),
            [count, channels @ (1 | 3), height, width] => (count, 1, channels, [height, width], false),
            [count, frames @ (1..), height, width @ (5..)] => (count, frames, 1, [height, width], false),
            [count, frames @ (1..), height, width, channels @ (1 | 3 | 4)] => {
                (count, frames, channels, [height, width], true)
            }
            ref shape => {
                let remedy = "reshape it to (n, height, width) or (n, height, width, 3), or give labels with --labels";
                return Err(Error::from_unsupported_feature(
                    &array.name,
                    format!("an array of shape {shape:?}"),
                    remedy,
                ));
            }
        };
        check_dimensions(&array.name, size)?;
        Ok(Self { array, sample_count: count, frame_count: frames, channel_count: channels, size, interleaved })
    }
}

/// One sample of a NumPy or IDX file. Its pixels are read from the file each time that they are needed.
#[derive(Debug, Clone)]
pub struct ArrayRow {
    pub(crate) batch: Arc<Batch>,
    pub(crate) index: usize,
}

impl ArrayRow {
    pub(crate) fn format_name(&self) -> String {
        format!("{}[{}]", self.batch.array.name.display(), self.index)
    }

    pub(crate) fn frame_count(&self) -> usize {
        self.batch.frame_count
    }

    pub(crate) fn get_size(&self) -> [usize; 2] {
        self.batch.size
    }

    pub(crate) fn read_frames(&self) -> Frames {
        let row = self.clone();
        Box::new((0..self.batch.frame_count).map(move |frame| row.read_frame(frame)))
    }

    fn read_frame(&self, frame: usize) -> Result<Maps, Error> {
        let Batch {
            ref array, frame_count: frames, channel_count: channels, size: [height, width], interleaved, ..
        } = *self.batch;
        let length = channels * height * width;
        let start = (self.index * frames + frame) * length;
        let bytes = array.read_values(start..start + length)?;
        let (element, full_scale) = (array.header.element, array.header.element.get_full_scale());
        let values: Vec<f32> = match (element.kind, element.byte_width) {
            (Kind::Unsigned, 1) => bytes.iter().map(|&byte| f32::from(byte) / full_scale).collect(),
            (Kind::Float, 4) if !element.big_endian => {
                bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect()
            }
            _ => bytes
                .chunks_exact(element.byte_width)
                .map(|value| element.read_number(value) as f32 / full_scale)
                .collect(),
        };
        let image = if interleaved {
            Maps::from_interleaved(&values, channels, height, width, |value| value)
        } else {
            Maps::new(values, channels, height, width)
        };
        let image = image.map_err(|error| Error::from_corruption(&array.name, error))?;
        let image = if channels == 4 { flatten_alpha(image, WHITE, false) } else { image };
        if is_finite(&image) { Ok(image) } else { Err(Error::NotFinite { name: self.format_name() }) }
    }
}

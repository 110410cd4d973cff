//! Arrays and paths as samples.

use std::path::PathBuf;

use numpy::ndarray::{ArrayView3, ArrayView5, Axis};
use numpy::{PyReadonlyArray2, PyReadonlyArray5};
use pcanet::samples::{Eyes, Image, Sample};
use pcanet::{Error, Maps, MapsRef, Samples};
use pcanet_data::{Item, normalise_hounsfield};
use pcanet_eval::Files;
use pyo3::prelude::*;

use crate::runner::{to_exception, to_value_error};

/// One file, or an array with the axes sample, frame, channel, row and column, in any memory order.
#[derive(FromPyObject)]
enum InputPart<'py> {
    F32(PyReadonlyArray5<'py, f32>),
    U8(PyReadonlyArray5<'py, u8>),
    U16(PyReadonlyArray5<'py, u16>),
    I16(PyReadonlyArray5<'py, i16>),
    F64(PyReadonlyArray5<'py, f64>),
    Path(PathBuf),
}

/// The images, and optionally a mask and eye points for each.
#[derive(FromPyObject)]
pub struct Input<'py>(Vec<InputPart<'py>>, Option<Vec<PyReadonlyArray2<'py, f32>>>, Option<Vec<Eyes>>);

enum View<'a> {
    F32(ArrayView5<'a, f32>),
    U8(ArrayView5<'a, u8>),
    U16(ArrayView5<'a, u16>),
    I16(ArrayView5<'a, i16>),
    F64(ArrayView5<'a, f64>),
    File(Box<Item>),
}

/// An [`Input`] that threads can read without the interpreter.
pub struct Images<'a> {
    /// Each view with the index of its first sample.
    views: Vec<(usize, View<'a>)>,
    count: usize,
    masks: Option<Vec<ArrayView3<'a, f32>>>,
    eyes: Option<&'a [Eyes]>,
}

impl Input<'_> {
    pub fn to_images(&self) -> PyResult<Images<'_>> {
        let (mut views, mut count) = (Vec::new(), 0);
        for part in &self.0 {
            let (view, len) = match part {
                InputPart::F32(array) => (View::F32(array.as_array()), array.as_array().dim().0),
                InputPart::U8(array) => (View::U8(array.as_array()), array.as_array().dim().0),
                InputPart::U16(array) => (View::U16(array.as_array()), array.as_array().dim().0),
                InputPart::I16(array) => (View::I16(array.as_array()), array.as_array().dim().0),
                InputPart::F64(array) => (View::F64(array.as_array()), array.as_array().dim().0),
                InputPart::Path(path) => (
                    View::File(
                        Item::from_path(path).map_err(|error| to_exception(Error::Source(error.into())))?.into(),
                    ),
                    1,
                ),
            };
            views.push((count, view));
            count += len;
        }
        let masks: Option<Vec<_>> =
            self.1.as_ref().map(|masks| masks.iter().map(|mask| mask.as_array().insert_axis(Axis(0))).collect());
        if let Some(other) = [masks.as_ref().map(Vec::len), self.2.as_ref().map(Vec::len)]
            .into_iter()
            .flatten()
            .find(|&len| len != count)
        {
            return Err(to_value_error(format!("there are {count} images but {other} masks or pairs of eyes")));
        }
        Ok(Images { views, count, masks, eyes: self.2.as_deref() })
    }
}

/// Copies planes in any memory order.
pub fn convert_planes<T: Copy>(planes: ArrayView3<'_, T>, convert: impl Fn(T) -> f32) -> Result<Image<'static>, Error> {
    let (channels, height, width) = planes.dim();
    Ok(Image::Owned(match (planes.to_slice(), planes.permuted_axes([1, 2, 0]).to_slice()) {
        (Some(planar), _) => Maps::new(planar.iter().map(|&value| convert(value)).collect(), channels, height, width)?,
        (_, Some(interleaved)) => Maps::from_interleaved(interleaved, channels, height, width, convert)?,
        _ => Maps::from_fn(channels, height, width, |c, y, x| convert(planes[[c, y, x]])),
    }))
}

/// Borrows contiguous planes, and copies others.
pub fn borrow_planes(planes: ArrayView3<'_, f32>) -> Result<Image<'_>, Error> {
    let (channels, height, width) = planes.dim();
    match planes.to_slice() {
        Some(values) => Ok(Image::Borrowed(MapsRef::new(values, channels, height, width)?)),
        None => convert_planes(planes, |value| value),
    }
}

fn open_array_sample<'a, T>(
    array: ArrayView5<'a, T>,
    index: usize,
    to_image: impl Fn(ArrayView3<'a, T>) -> Result<Image<'a>, Error> + 'a,
) -> Sample<'a> {
    let clip = array.index_axis_move(Axis(0), index);
    let frames = (0..clip.dim().0).map(move |frame| to_image(clip.index_axis_move(Axis(0), frame)));
    Sample { frame_count: clip.dim().0, frames: Box::new(frames), mask: None, eyes: None }
}

impl<'a> Images<'a> {
    /// Applies the model's checks on files, as the command line does.
    pub fn check_files(&self, model: &pcanet::Model) -> Result<(), Error> {
        self.views.iter().try_for_each(|(_, view)| match view {
            View::File(item) => Files::check_item_kind(model, item),
            _ => Ok(()),
        })
    }

    fn locate_sample(&self, index: usize) -> (&View<'a>, usize) {
        let (first, view) = &self.views[self.views.partition_point(|(first, _)| *first <= index) - 1];
        (view, index - first)
    }
}

impl Samples for Images<'_> {
    fn sample_count(&self) -> usize {
        self.count
    }

    fn get_name(&self, index: usize) -> String {
        if let (View::File(item), _) = self.locate_sample(index) { item.name.clone() } else { format!("image {index}") }
    }

    fn open_sample(&self, index: usize) -> Result<Sample<'_>, Error> {
        let sample = match self.locate_sample(index) {
            (View::F32(array), offset) => open_array_sample(array.view(), offset, borrow_planes),
            (View::U8(array), offset) => open_array_sample(array.view(), offset, |planes| {
                convert_planes(planes, |value| f32::from(value) / 255.0)
            }),
            (View::U16(array), offset) => open_array_sample(array.view(), offset, |planes| {
                convert_planes(planes, |value| f32::from(value) / 65535.0)
            }),
            (View::I16(array), offset) => open_array_sample(array.view(), offset, |planes| {
                convert_planes(planes, |value| normalise_hounsfield(value.into()))
            }),
            (View::F64(array), offset) => {
                open_array_sample(array.view(), offset, |planes| convert_planes(planes, |value| value as f32))
            }
            (View::File(item), _) => Files::open_item(item)?,
        };
        let mask = self.masks.as_ref().map(|masks| borrow_planes(masks[index].view())).transpose()?;
        Ok(Sample { mask, eyes: self.eyes.map(|eyes| eyes[index]), ..sample })
    }
}

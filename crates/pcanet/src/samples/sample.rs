use pcanet_linalg::{Maps, MapsRef};
use pcanet_prepare::Eyes;

use crate::error::{Error, InputError};

/// An image with 1 or 3 channels and values nominally from 0 to 1, owned or borrowed.
#[derive(Debug, Clone)]
pub enum Image<'a> {
    /// Allocated for this request.
    Owned(Maps),
    /// Stored by the `Samples` implementation.
    Borrowed(MapsRef<'a>),
}

impl Image<'_> {
    /// Borrows the pixels.
    pub fn view(&self) -> MapsRef<'_> {
        match self {
            Self::Owned(maps) => maps.view(),
            Self::Borrowed(view) => *view,
        }
    }

    /// The pixels, copied only if they are borrowed.
    pub fn into_maps(self) -> Maps {
        match self {
            Self::Owned(maps) => maps,
            Self::Borrowed(view) => view.to_maps(),
        }
    }
}

/// One image, or one clip whose frames are decoded one at a time.
pub struct Sample<'a> {
    /// The length of `frames`: 1 for a still image.
    pub frame_count: usize,
    /// The frames, in order.
    pub frames: Box<dyn Iterator<Item = Result<Image<'a>, Error>> + 'a>,
    /// One plane of the image's size. Pixels are pooled where it exceeds 0.5.
    pub mask: Option<Image<'a>>,
    /// The eye points, for alignment.
    pub eyes: Option<Eyes>,
}

impl<'a> Sample<'a> {
    /// A still image without mask or eye points.
    pub fn from_image(image: Image<'a>) -> Self {
        Self { frame_count: 1, frames: Box::new(std::iter::once(Ok(image))), mask: None, eyes: None }
    }

    /// A clip in memory.
    pub fn from_frames(frames: &'a [Maps]) -> Self {
        let images = frames.iter().map(|frame| Ok(Image::Borrowed(frame.view())));
        Self { frame_count: frames.len(), frames: Box::new(images), mask: None, eyes: None }
    }

    /// The next frame, or an error if there is none.
    pub fn read_frame(&mut self) -> Result<Image<'a>, Error> {
        self.frames.next().unwrap_or(Err(InputError::TruncatedClip.into()))
    }
}

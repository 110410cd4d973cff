use crate::Error;
use crate::error::check_shape;

/// A stack of equally sized planes: an image's colour channels, or feature maps.
///
/// The layout is contiguous `[channel][row][column]`.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Maps {
    data: Vec<f32>,
    channels: usize,
    height: usize,
    width: usize,
}

/// A borrowed [`Maps`], over any slice laid out as `[channel][row][column]`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MapsRef<'a> {
    data: &'a [f32],
    channels: usize,
    height: usize,
    width: usize,
}

impl Maps {
    /// Wraps values laid out as `[channel][row][column]`.
    pub fn new(data: Vec<f32>, channels: usize, height: usize, width: usize) -> Result<Self, Error> {
        check_shape(data.len(), &[channels, height, width])?;
        Ok(Self { data, channels, height, width })
    }

    /// Planes of zeros.
    pub fn zeros(channels: usize, height: usize, width: usize) -> Self {
        Self { data: crate::memory::allocate_zeros(channels * height * width), channels, height, width }
    }

    /// Planes filled from `value(channel, row, column)`.
    pub fn from_fn(
        channels: usize,
        height: usize,
        width: usize,
        mut value: impl FnMut(usize, usize, usize) -> f32,
    ) -> Self {
        let mut data = Vec::with_capacity(channels * height * width);
        for channel in 0..channels {
            for y in 0..height {
                data.extend((0..width).map(|x| value(channel, y, x)));
            }
        }
        Self { data, channels, height, width }
    }

    /// Copies values laid out as `[row][column][channel]`, passing each through `convert`.
    pub fn from_interleaved<T: Copy>(
        values: &[T],
        channels: usize,
        height: usize,
        width: usize,
        convert: impl Fn(T) -> f32,
    ) -> Result<Self, Error> {
        check_shape(values.len(), &[height, width, channels])?;
        if channels == 1 {
            return Self::new(values.iter().map(|&value| convert(value)).collect(), 1, height, width);
        }
        if channels == 3 {
            // With a constant stride, the compiler vectorises the RGB case.
            let (pixels, mut data) = (values.as_chunks::<3>().0, crate::memory::allocate_zeros(values.len()));
            crate::Isa::default().vectorize(
                #[inline(always)]
                || {
                    let (red, green_and_blue) = data.split_at_mut(pixels.len());
                    let (green, blue) = green_and_blue.split_at_mut(pixels.len());
                    for (((pixel, red), green), blue) in pixels.iter().zip(red).zip(green).zip(blue) {
                        (*red, *green, *blue) = (convert(pixel[0]), convert(pixel[1]), convert(pixel[2]));
                    }
                },
            );
            return Self::new(data, 3, height, width);
        }
        // Small chunks keep the source in cache across channels.
        const CHUNK_PIXELS: usize = 64;
        let mut maps = Self::zeros(channels, height, width);
        for (chunk_index, pixels) in values.chunks(CHUNK_PIXELS * channels.max(1)).enumerate() {
            for channel in 0..channels {
                let plane = &mut maps.get_plane_mut(channel)[chunk_index * CHUNK_PIXELS..];
                for (out, pixel) in plane.iter_mut().zip(pixels.chunks_exact(channels)) {
                    *out = convert(pixel[channel]);
                }
            }
        }
        Ok(maps)
    }

    /// Changes the shape and keeps the allocation. The values are then unspecified.
    pub fn reshape(&mut self, channels: usize, height: usize, width: usize) {
        match channels * height * width {
            len if len > self.data.capacity() => self.data = crate::memory::allocate_zeros(len),
            len => self.data.resize(len, 0.0),
        }
        (self.channels, self.height, self.width) = (channels, height, width);
    }

    /// Borrows every plane.
    pub fn view(&self) -> MapsRef<'_> {
        MapsRef { data: &self.data, channels: self.channels, height: self.height, width: self.width }
    }

    /// The number of planes.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// `[height, width]`.
    pub fn size(&self) -> [usize; 2] {
        [self.height, self.width]
    }

    /// The values, as `[channel][row][column]`.
    pub fn data(&self) -> &[f32] {
        &self.data
    }

    /// The values, mutably.
    pub fn data_mut(&mut self) -> &mut [f32] {
        &mut self.data
    }

    /// Returns the underlying buffer.
    pub fn into_data(self) -> Vec<f32> {
        self.data
    }

    /// The plane of `channel`, mutably.
    pub fn get_plane_mut(&mut self, channel: usize) -> &mut [f32] {
        let pixel_count = self.height * self.width;
        &mut self.data[channel * pixel_count..][..pixel_count]
    }
}

impl<'a> MapsRef<'a> {
    /// Views values laid out as `[channel][row][column]`.
    pub fn new(data: &'a [f32], channels: usize, height: usize, width: usize) -> Result<Self, Error> {
        check_shape(data.len(), &[channels, height, width])?;
        Ok(Self { data, channels, height, width })
    }

    /// The number of planes.
    pub fn channels(self) -> usize {
        self.channels
    }

    /// `[height, width]`.
    pub fn size(self) -> [usize; 2] {
        [self.height, self.width]
    }

    /// The number of values in one plane.
    pub fn pixel_count(self) -> usize {
        self.height * self.width
    }

    /// The values, as `[channel][row][column]`.
    pub fn data(self) -> &'a [f32] {
        self.data
    }

    /// One plane, row by row.
    pub fn get_plane(self, channel: usize) -> &'a [f32] {
        &self.data[channel * self.pixel_count()..][..self.pixel_count()]
    }

    /// Iterates over the planes.
    pub fn planes(self) -> impl ExactSizeIterator<Item = &'a [f32]> {
        (0..self.channels).map(move |channel| self.get_plane(channel))
    }

    /// A view of the planes in `channels`.
    pub fn slice_channels(self, channels: std::ops::Range<usize>) -> Self {
        let data = &self.data[channels.start * self.pixel_count()..channels.end * self.pixel_count()];
        Self { data, channels: channels.len(), ..self }
    }

    /// Copies the planes.
    pub fn to_maps(self) -> Maps {
        Maps { data: self.data.to_vec(), channels: self.channels, height: self.height, width: self.width }
    }
}

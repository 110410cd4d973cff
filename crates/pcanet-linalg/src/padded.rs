use crate::MapsRef;

/// The border mode: the values outside an image.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Padding {
    /// Zeros.
    Zeros,
    /// The image mirrored about its outermost pixels, which are not repeated: `c b | a b c`.
    Reflect,
}

impl Padding {
    /// The index in `0..len` that [`Padding::Reflect`] maps `position` to.
    pub fn reflect_index(position: isize, len: usize) -> usize {
        let period = (2 * len as isize - 2).max(1);
        let phase = position.rem_euclid(period);
        phase.min(period - phase) as usize
    }
}

/// Planes with a border, so that filters need no edge cases. Refilling it reuses its memory.
#[derive(Debug, Clone, Default)]
pub struct Padded {
    data: Vec<f32>,
    channels: usize,
    size: [usize; 2],
    border: usize,
}

impl Padded {
    /// Padding after the last plane, which lets a kernel load a full vector at any pixel.
    pub(crate) const TAIL_PADDING: usize = 16;

    /// Copies `maps` and surrounds each plane with `border` pixels.
    pub fn fill_from(&mut self, maps: MapsRef<'_>, border: usize, padding: Padding) {
        let [height, width] = maps.size();
        (self.channels, self.size, self.border) = (maps.channels(), maps.size(), border);
        let (stride, plane_len) = (self.get_stride(), self.get_plane_len());
        self.data.resize(self.channels * plane_len + Self::TAIL_PADDING, 0.0);
        if maps.pixel_count() == 0 {
            return;
        }
        let get_source_index =
            |position: usize, len| Padding::reflect_index(position as isize - border as isize, len) + border;
        let get_border_indices = |len: usize| (0..border).chain(border + len..len + 2 * border);
        for (plane, padded) in maps.planes().zip(self.data.chunks_exact_mut(plane_len)) {
            let interior = &mut padded[border * stride..][..height * stride];
            for (row, out) in plane.chunks_exact(width).zip(interior.chunks_exact_mut(stride)) {
                out[border..][..width].copy_from_slice(row);
            }
            for x in get_border_indices(width) {
                let source_index = get_source_index(x, width);
                for out in interior.chunks_exact_mut(stride) {
                    out[x] = if padding == Padding::Zeros { 0.0 } else { out[source_index] };
                }
            }
            for y in get_border_indices(height) {
                let source_index = get_source_index(y, height) * stride;
                match padding {
                    Padding::Zeros => padded[y * stride..][..stride].fill(0.0),
                    Padding::Reflect => padded.copy_within(source_index..source_index + stride, y * stride),
                }
            }
        }
    }

    /// The row of `channel` whose first value is pixel `(y + dy, dx)`, with the unpadded width.
    #[inline(always)]
    pub fn get_row(&self, channel: usize, y: usize, [dy, dx]: [isize; 2]) -> &[f32] {
        let (top, left) = ((y + self.border).wrapping_add_signed(dy), self.border.wrapping_add_signed(dx));
        &self.data[channel * self.get_plane_len() + top * self.get_stride() + left..][..self.size[1]]
    }

    /// `[height, width]` without the border.
    pub fn get_size(&self) -> [usize; 2] {
        self.size
    }

    /// The number of planes.
    pub fn channel_count(&self) -> usize {
        self.channels
    }

    pub(crate) fn get_border(&self) -> usize {
        self.border
    }

    pub(crate) fn as_slice(&self) -> &[f32] {
        &self.data
    }

    #[inline(always)]
    pub(crate) fn get_stride(&self) -> usize {
        self.size[1] + 2 * self.border
    }

    #[inline(always)]
    pub(crate) fn get_plane_len(&self) -> usize {
        (self.size[0] + 2 * self.border) * self.get_stride()
    }
}

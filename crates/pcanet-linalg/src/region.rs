use std::ops::Range;

use crate::Error;

/// The pixels that one histogram or one pooled matrix describes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Region<'a> {
    /// The rectangle's rows.
    pub rows: Range<usize>,
    /// The rectangle's columns.
    pub columns: Range<usize>,
    /// One flag per pixel of the whole map, row-major. Pixels flagged `false` are excluded.
    pub mask: Option<&'a [bool]>,
    /// The frames of a clip that the region extends over; `None` is all of them.
    pub frames: Option<Range<usize>>,
}

impl<'a> Region<'a> {
    /// A rectangle, on every frame.
    pub fn new(rows: Range<usize>, columns: Range<usize>) -> Self {
        Self { rows, columns, mask: None, frames: None }
    }

    /// All of a map of `[height, width]`.
    pub fn whole([height, width]: [usize; 2]) -> Self {
        Self::new(0..height, 0..width)
    }

    /// Keeps only the pixels flagged `true`.
    pub fn with_mask(self, mask: &'a [bool]) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Whether the region extends over `frame`.
    pub fn contains_frame(&self, frame: usize) -> bool {
        self.frames.as_ref().is_none_or(|frames| frames.contains(&frame))
    }

    /// Checks that the region lies inside a map of `[height, width]`.
    pub fn check_bounds(&self, [height, width]: [usize; 2]) -> Result<(), Error> {
        let is_in_bounds = |range: &Range<usize>, end| range.start <= range.end && range.end <= end;
        if !is_in_bounds(&self.rows, height) || !is_in_bounds(&self.columns, width) {
            let limit = format!("the map is {height} x {width}");
            return Err(Error::from_setting("region", (&self.rows, &self.columns), limit));
        }
        self.mask.map_or(Ok(()), |mask| crate::error::check_shape(mask.len(), &[height, width]))
    }

    /// Calls `visit` with each horizontal run of pixels, as indices into a plane `width` wide.
    #[inline(always)]
    pub fn for_each_run(&self, width: usize, mut visit: impl FnMut(Range<usize>)) {
        if self.mask.is_none() && self.columns.len() == width {
            return visit(self.rows.start * width..self.rows.end * width);
        }
        for y in self.rows.clone() {
            let row = y * width + self.columns.start..y * width + self.columns.end;
            let Some(mask) = self.mask else {
                visit(row);
                continue;
            };
            let mut start = row.start;
            for run in mask[row].chunk_by(|a, b| a == b) {
                if run[0] {
                    visit(start..start + run.len());
                }
                start += run.len();
            }
        }
    }
}

/// A partition of a map into regions, in row-major order.
#[derive(Debug, Clone, PartialEq)]
pub enum Blocks {
    /// `[rows, columns]` cells with edges at `floor(i * n / g)`, so that every pixel is in exactly one cell.
    Grid([usize; 2]),
    /// Windows of one size with stride `round((1 - overlap) * size)`, as in Chan et al.'s PCANet.
    Sliding {
        /// `[height, width]` of a window.
        size: [usize; 2],
        /// The fraction of a window that overlaps the next, in `[0, 1)`.
        overlap: f64,
    },
    /// A spatial pyramid: the concatenated regions of several grids.
    Pyramid(Vec<[usize; 2]>),
}

impl Blocks {
    /// The whole map as one region.
    pub const WHOLE: Self = Self::Grid([1, 1]);

    /// The regions of a map of `[height, width]`.
    pub fn regions(&self, size: [usize; 2]) -> Result<Vec<Region<'static>>, Error> {
        let (rows, columns) = match self {
            Self::Grid(grid) => {
                if grid.contains(&0) || grid[0] > size[0] || grid[1] > size[1] {
                    let limit =
                        format!("a {} x {} image requires a grid from 1 x 1 up to the image size", size[0], size[1]);
                    return Err(Error::from_setting("grid", grid, limit));
                }
                (Self::split_range(size[0], grid[0]).collect(), Self::split_range(size[1], grid[1]).collect())
            }
            Self::Sliding { size: window, overlap } => {
                (compute_windows(size[0], window[0], *overlap)?, compute_windows(size[1], window[1], *overlap)?)
            }
            Self::Pyramid(grids) => {
                let levels: Result<Vec<_>, _> = grids.iter().map(|&grid| Self::Grid(grid).regions(size)).collect();
                return Ok(levels?.concat());
            }
        };
        Ok(rows.iter().flat_map(|r| columns.iter().map(|c| Region::new(r.clone(), c.clone()))).collect())
    }

    /// Divides `0..len` into `count` cells with edges at `floor(i * len / count)`.
    pub fn split_range(len: usize, count: usize) -> impl Iterator<Item = Range<usize>> {
        (0..count).map(move |i| i * len / count..(i + 1) * len / count)
    }
}

fn compute_windows(len: usize, size: usize, overlap: f64) -> Result<Vec<Range<usize>>, Error> {
    if size == 0 || size > len {
        return Err(Error::from_setting("block", size, format!("it must be from 1 to the image's side of {len}")));
    }
    let stride = ((1.0 - overlap) * size as f64).round();
    if !(overlap >= 0.0 && stride >= 1.0) {
        let max_overlap = ((1.0 - 0.5 / size as f64) * 1000.0).floor() / 1000.0;
        let limit = format!("blocks of {size} need an overlap from 0 to {max_overlap} for a stride of at least 1");
        return Err(Error::from_setting("overlap", overlap, limit));
    }
    Ok((0..=len - size).step_by(stride as usize).map(|start| start..start + size).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grid_covers_each_pixel_exactly_once() {
        let mut visit_counts = vec![0; 150 * 130];
        for region in Blocks::Grid([11, 7]).regions([150, 130]).unwrap() {
            region.for_each_run(130, |run| visit_counts[run].iter_mut().for_each(|count| *count += 1));
        }
        assert!(visit_counts.iter().all(|&count| count == 1));
    }

    #[test]
    fn block_size_7_with_half_overlap_has_stride_4() {
        let regions = Blocks::Sliding { size: [7, 7], overlap: 0.5 }.regions([28, 28]).unwrap();
        assert_eq!((regions.len(), regions[1].columns.clone()), (36, 4..11));
    }

    #[test]
    fn invalid_block_errors_name_setting_and_limit() {
        let get_message = |blocks: Blocks| blocks.regions([28, 28]).unwrap_err().to_string();
        let overlap = get_message(Blocks::Sliding { size: [7, 7], overlap: 0.95 });
        assert!(overlap.contains("overlap = 0.95") && overlap.contains("0.928"), "{overlap}");
        let grid = get_message(Blocks::Grid([29, 2]));
        assert!(grid.contains("grid = [29, 2]") && grid.contains("28 x 28"), "{grid}");
    }
}

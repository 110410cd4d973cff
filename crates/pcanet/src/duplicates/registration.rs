//! Confirms a near-duplicate by Gauss-Newton registration (Lucas and Kanade 1981).
//!
//! The model is `signature = tone_curve(blur(warp(thumbnail)))`, where the warp is affine.

use pcanet_linalg::solve_positive_definite;

use crate::samples::{SampleMetadata, THUMBNAIL_SIDE};

pub(super) const GRID: usize = 12;
const CELL_COUNT: usize = GRID * GRID;
/// The signature covers this central fraction of each axis, so that a cropped copy still contains it.
const WINDOW: f32 = 0.8;
/// The Gaussian of each cell, in grid steps.
const SIGMA: f32 = 0.6;
const MAX_SHIFT: f32 = 0.07;
const MAX_SHEAR: f32 = 0.14;
const MAX_UNROTATED_SHEAR: f32 = 0.02;
const SCALE_RANGE: [f32; 2] = [0.78, 1.28];
const MAX_ITERATIONS: usize = 8;
/// The residual of a copy, relative to the signature's standard deviation: resampling error, and an upper bound.
const RESAMPLING_TOLERANCE: f32 = 0.014;
/// The further residual from a poor resizing filter, times the side of the smaller image.
const ALIASING_TOLERANCE: f32 = 2.0;
const MAX_TOLERANCE: f32 = 0.08;
/// The residual from lossy compression, times the square root of the image's pixel count.
const COMPRESSION_NOISE: f32 = 27.0 / 255.0;
const MAX_CLIPPING_TOLERANCE: f32 = 0.06;
/// Values are stored as multiples of this.
const QUANTUM: f32 = 1.0 / 8192.0;

/// The regressors: four for the tone curve, the shift, scale and shear of y, those of x, and the blur of each axis.
const REGRESSOR_COUNT: usize = 12;
const WARP_REGRESSORS: std::ops::Range<usize> = 4..10;

pub(super) type Cells = [f32; CELL_COUNT];
type Pixels = [[f32; THUMBNAIL_SIDE]; THUMBNAIL_SIDE];
type Kernels = [[f32; THUMBNAIL_SIDE]; GRID];

/// The blurred centre of an image at 12 x 12: too coarse to recognise a person in, so a model can store it.
/// Its layout is part of the model format.
#[derive(Debug, Clone, Copy, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Signature {
    cells: [[i16; GRID]; GRID],
    /// The compression noise of a cell, relative to the largest value.
    noise: f32,
    saturated_fraction: f32,
    min_side: f32,
}

/// The position of a cell's centre, from -0.5 to 0.5 across the image.
fn get_cell_position(index: usize) -> f32 {
    ((index as f32 + 0.5) / GRID as f32 - 0.5) * WINDOW
}

/// One axis of a warp: cell `i` samples the thumbnail at `shift + scale * position(i)`.
#[derive(Clone, Copy)]
struct AxisWarp {
    shift: f32,
    scale: f32,
    /// The further shift per unit of the other axis. Opposite shears of both axes are a rotation.
    shear: f32,
}

impl AxisWarp {
    const IDENTITY: Self = Self { shift: 0.0, scale: 1.0, shear: 0.0 };

    /// Each cell's Gaussian weights, and their derivatives with respect to its position and its width.
    fn compute_kernels(self) -> [Kernels; 3] {
        let side = THUMBNAIL_SIDE as f32;
        // The second term allows for the triangle filter of the thumbnail, whose variance is 1/6 of a pixel squared.
        let sigma =
            ((SIGMA * WINDOW / GRID as f32 * self.scale * side).powi(2) + (self.scale.powi(2) - 1.0) / 6.0).sqrt();
        let mut kernels = [[[0.0; THUMBNAIL_SIDE]; GRID]; 3];
        for cell in 0..GRID {
            let centre =
                ((self.shift + self.scale * get_cell_position(cell) + 0.5) * side - 0.5).clamp(0.0, side - 1.0);
            let taps =
                (centre - 4.0 * sigma).max(0.0) as usize..((centre + 4.0 * sigma) as usize + 1).min(THUMBNAIL_SIDE);
            let mut moments = [0.0; 3];
            for tap in taps.clone() {
                let z = (tap as f32 - centre) / sigma;
                let weight = (-0.5 * z * z).exp();
                kernels[0][cell][tap] = weight;
                moments = [moments[0] + weight, moments[1] + weight * z, moments[2] + weight * z * z];
            }
            for tap in taps {
                let (z, weight) = ((tap as f32 - centre) / sigma, kernels[0][cell][tap] / moments[0]);
                kernels[0][cell][tap] = weight;
                kernels[1][cell][tap] = weight * (z - moments[1] / moments[0]) / sigma * side;
                kernels[2][cell][tap] = weight * (z * z - moments[2] / moments[0]);
            }
        }
        kernels
    }
}

fn compute_dot<const N: usize>(a: &[f32; N], b: &[f32; N]) -> f32 {
    let mut lanes = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        lanes = std::array::from_fn(|lane| lanes[lane] + a[lane] * b[lane]);
    }
    lanes.iter().sum()
}

fn filter_vertically(kernels: &Kernels, pixels: &Pixels) -> Kernels {
    kernels.map(|weights| {
        let rows = weights.iter().zip(pixels).filter(|(weight, _)| **weight != 0.0);
        rows.fold([0.0; THUMBNAIL_SIDE], |sum, (weight, row)| std::array::from_fn(|x| sum[x] + weight * row[x]))
    })
}

fn filter_horizontally(kernels: &Kernels, rows: &Kernels) -> Cells {
    std::array::from_fn(|cell| compute_dot(&rows[cell / GRID], &kernels[cell % GRID]))
}

/// Bilinear resampling at `(y + y_shear x, x + x_shear y)` about the centre, which the separable kernels cannot do.
fn shear_pixels(pixels: &Pixels, [y_shear, x_shear]: [f32; 2]) -> Pixels {
    let last_index = (THUMBNAIL_SIDE - 1) as f32;
    let compute_source_position = |index: usize, other: usize, shear: f32| {
        let position = (index as f32 + shear * (other as f32 - last_index / 2.0)).clamp(0.0, last_index - 1e-3);
        (position as usize, position - position as usize as f32)
    };
    let sample_pixel = |y: usize, x: usize| {
        let ((row, y_weight), (column, x_weight)) =
            (compute_source_position(y, x, y_shear), compute_source_position(x, y, x_shear));
        let [upper, lower] =
            [&pixels[row], &pixels[row + 1]].map(|row| row[column] + x_weight * (row[column + 1] - row[column]));
        upper + y_weight * (lower - upper)
    };
    std::array::from_fn(|y| std::array::from_fn(|x| sample_pixel(y, x)))
}

fn subtract_mean(cells: Cells) -> Cells {
    let mean = cells.iter().sum::<f32>() / CELL_COUNT as f32;
    cells.map(|value| value - mean)
}

impl Signature {
    /// The signature of a scanned sample.
    pub fn from_metadata(sample: &SampleMetadata) -> Self {
        let (pixels, pixel_count) = (sample.pixels, sample.size[0] * sample.size[1]);
        let [kernels, ..] = AxisWarp::IDENTITY.compute_kernels();
        let cells = filter_horizontally(&kernels, &filter_vertically(&kernels, &sample.thumbnail.to_values()));
        Self {
            cells: std::array::from_fn(|y| std::array::from_fn(|x| (cells[y * GRID + x] / QUANTUM).round() as i16)),
            noise: COMPRESSION_NOISE
                / (pixel_count as f32).sqrt()
                / if pixels.is_8_bit { pixels.max_abs.max(0.01) } else { 1.0 },
            min_side: sample.size[0].min(sample.size[1]) as f32,
            saturated_fraction: pixels.saturated_fraction,
        }
    }

    fn compute_mean(&self) -> f32 {
        QUANTUM * self.cells.as_flattened().iter().map(|&cell| f32::from(cell)).sum::<f32>() / CELL_COUNT as f32
    }

    /// Brightening clips each pixel and channel before the blur, so a tone curve fits it only roughly. This is the
    /// relative residual that remains if `other` is such a copy, which needs more clipped pixels, a higher gain and a
    /// higher mean to agree.
    fn estimate_clipping_error(&self, other: &Self, &Fit { gain, source_mean, .. }: &Fit) -> f32 {
        // A thumbnail holds every pixel of so small an image, so the tone curve fits it without an allowance.
        if self.min_side.max(other.min_side) <= THUMBNAIL_SIDE as f32 {
            return 0.0;
        }
        let mean_ratio = (other.compute_mean() / source_mean).max(1e-3);
        let direction = gain.ln().signum();
        let clipped_fraction = direction * (other.saturated_fraction - self.saturated_fraction) - 0.01;
        let log_gain = gain.ln().abs().min(direction * mean_ratio.ln());
        (0.2 * clipped_fraction.max(0.0).sqrt()).min(0.35 * log_gain).clamp(0.0, MAX_CLIPPING_TOLERANCE)
    }

    /// The mean-removed cells, mirrored if bit 0 of `flip` is set and upside down if bit 1 is.
    pub(super) fn to_cells(self, flip: usize) -> Cells {
        let reflect_index = |index: usize, bit: usize| if flip & bit == 0 { index } else { GRID - 1 - index };
        subtract_mean(std::array::from_fn(|i| {
            QUANTUM * f32::from(self.cells[reflect_index(i / GRID, 2)][reflect_index(i % GRID, 1)])
        }))
    }
}

/// The least-squares problem at one warp.
#[derive(Clone)]
struct Linearisation {
    regressors: [Cells; REGRESSOR_COUNT],
    /// The inverse of the regressors' Gram matrix.
    inverse: Vec<f64>,
    /// The mean of the warped cells.
    mean: f32,
}

/// The solution of a [`Linearisation`].
struct Fit {
    /// The norm of the residual.
    residual: f32,
    /// The same, with a gain and an offset as the only parameters.
    initial_residual: f32,
    gain: f32,
    source_mean: f32,
    warp_step: [f32; 6],
}

impl Fit {
    /// The source value that the gain maps to the copy's maximum, which is 1.
    fn estimate_knee(&self, target_mean: f32) -> f32 {
        (self.source_mean / target_mean).min(self.source_mean + (1.0 - target_mean) / self.gain).clamp(0.3, 1.0)
    }

    fn update_warps(&self, warps: &mut [AxisWarp; 2]) {
        for (warp, [shift, scale, shear]) in warps.iter_mut().zip(self.warp_step.as_chunks().0) {
            *warp =
                AxisWarp { shift: warp.shift + shift, scale: (warp.scale + scale).max(0.5), shear: warp.shear + shear };
        }
    }
}

impl Linearisation {
    /// `knee` is the value above which brightening has clipped the copy.
    fn new(pixels: &Pixels, [y_warp, x_warp]: [AxisWarp; 2], knee: f32) -> Option<Self> {
        let is_sheared = y_warp.shear != 0.0 || x_warp.shear != 0.0;
        let pixels = if is_sheared { &shear_pixels(pixels, [y_warp.shear, x_warp.shear]) } else { pixels };
        let [y_kernels @ [y_weights, ..], [x_weights, x_slopes, x_widths]] =
            &[y_warp, x_warp].map(AxisWarp::compute_kernels);
        let [rows, slope_rows, width_rows] = y_kernels.each_ref().map(|kernels| filter_vertically(kernels, pixels));
        let filter_mapped = |map_value: &dyn Fn(f32) -> f32| {
            filter_horizontally(x_weights, &filter_vertically(y_weights, &pixels.map(|row| row.map(map_value))))
        };
        let (y_gradient, x_gradient) =
            (filter_horizontally(x_weights, &slope_rows), filter_horizontally(x_slopes, &rows));
        let cells = filter_horizontally(x_weights, &rows);
        let regressors = [
            cells,
            filter_mapped(&|value| (value - pixels[THUMBNAIL_SIDE / 2][THUMBNAIL_SIDE / 2]).powi(2)),
            filter_mapped(&|value| (value - knee).max(0.0)),
            filter_mapped(&|value| (value - 0.92 * knee).max(0.0)),
            y_gradient,
            std::array::from_fn(|cell| y_gradient[cell] * get_cell_position(cell / GRID)),
            std::array::from_fn(|cell| y_gradient[cell] * get_cell_position(cell % GRID)),
            x_gradient,
            std::array::from_fn(|cell| x_gradient[cell] * get_cell_position(cell % GRID)),
            std::array::from_fn(|cell| x_gradient[cell] * get_cell_position(cell / GRID)),
            filter_horizontally(x_weights, &width_rows),
            filter_horizontally(x_widths, &rows),
        ]
        .map(subtract_mean);
        let (mut gram, mut inverse) = (Vec::new(), Vec::new());
        for (i, j) in (0..REGRESSOR_COUNT).flat_map(|i| (0..REGRESSOR_COUNT).map(move |j| (i, j))) {
            let product = f64::from(compute_dot(&regressors[i], &regressors[j]));
            gram.push(if i == j { product * (1.0 + 1e-5) + 1e-12 } else { product });
            inverse.push(f64::from(i == j));
        }
        solve_positive_definite(gram, REGRESSOR_COUNT, &mut inverse).ok()?;
        Some(Self { regressors, inverse, mean: cells.iter().sum::<f32>() / CELL_COUNT as f32 })
    }

    fn fit(&self, target: &Cells) -> Fit {
        let products = self.regressors.each_ref().map(|regressor| compute_dot(regressor, target));
        let solve_row =
            |row: &[f64]| row.iter().zip(products).map(|(entry, p)| entry * f64::from(p)).sum::<f64>() as f32;
        let coefficients: [f32; REGRESSOR_COUNT] =
            std::array::from_fn(|i| solve_row(&self.inverse[i * REGRESSOR_COUNT..]));
        let mut errors = *target;
        for (regressor, coefficient) in self.regressors.iter().zip(coefficients) {
            errors = std::array::from_fn(|cell| errors[cell] - coefficient * regressor[cell]);
        }
        let gain = products[0] / compute_dot(&self.regressors[0], &self.regressors[0]);
        Fit {
            residual: compute_dot(&errors, &errors).sqrt(),
            initial_residual: (compute_dot(target, target) - gain * products[0]).max(0.0).sqrt(),
            gain,
            source_mean: self.mean,
            warp_step: std::array::from_fn(|i| coefficients[WARP_REGRESSORS.start + i] / gain),
        }
    }
}

/// Tests signatures against one sample.
pub(super) struct Matcher {
    pixels: Pixels,
    signature: Signature,
    initial: Option<Linearisation>,
}

impl Matcher {
    pub fn new(sample: &SampleMetadata, signature: Signature) -> Self {
        let pixels = sample.thumbnail.to_values();
        let initial = Linearisation::new(&pixels, [AxisWarp::IDENTITY; 2], 0.85);
        Self { pixels, signature, initial }
    }

    /// Whether `signature`, after `flip`, is that of a copy of the sample.
    pub fn is_match(&self, signature: &Signature, flip: usize) -> bool {
        let (target, Some(initial)) = (signature.to_cells(flip), &self.initial) else { return false };
        let norm = compute_dot(&target, &target).sqrt();
        let noise = self.signature.noise.max(signature.noise) * (CELL_COUNT as f32).sqrt();
        let (min_side, max_side) =
            (self.signature.min_side.min(signature.min_side), self.signature.min_side.max(signature.min_side));
        let aliasing = if max_side > 1.2 * min_side { ALIASING_TOLERANCE / min_side } else { 0.0 };
        let (mut fit, mut warps) = (initial.fit(&target), [AxisWarp::IDENTITY; 2]);
        let mut previous_residual = fit.initial_residual;
        for _ in 0..MAX_ITERATIONS {
            if fit.gain.is_nan() || fit.gain < 0.2 || norm == 0.0 {
                return false;
            }
            fit.update_warps(&mut warps);
            // With both allowances, a mirrored face would match the same face under the opposite light.
            let is_rotated = warps.iter().any(|warp| warp.shear.abs() > MAX_UNROTATED_SHEAR);
            let clipping = if is_rotated { 0.0 } else { self.signature.estimate_clipping_error(signature, &fit) };
            let tolerance =
                (RESAMPLING_TOLERANCE.hypot(clipping).hypot(aliasing) * norm).hypot(noise).min(MAX_TOLERANCE * norm);
            let is_warp_within_limits = |margin: f32| {
                let scales = SCALE_RANGE[0] - margin..SCALE_RANGE[1] + margin;
                warps.iter().all(|warp| {
                    warp.shift.abs() < MAX_SHIFT + margin
                        && warp.shear.abs() < MAX_SHEAR + margin
                        && scales.contains(&warp.scale)
                })
            };
            if fit.residual < tolerance && is_warp_within_limits(0.0) {
                return true;
            }
            // A copy converges quadratically, so slow progress far from the tolerance means a different image.
            let max_ratio = if fit.residual < 3.0 * tolerance { 0.95 } else { 0.7 };
            if fit.residual > max_ratio * previous_residual
                || fit.residual > 0.45 * norm
                || !is_warp_within_limits(0.05)
            {
                return false;
            }
            let Some(linearisation) =
                Linearisation::new(&self.pixels, warps, fit.estimate_knee(signature.compute_mean()))
            else {
                return false;
            };
            (previous_residual, fit) = (fit.residual, linearisation.fit(&target));
        }
        false
    }

    /// The sample's cells after a few steps of registration onto `reference`, which undoes a crop.
    pub fn align_cells(&self, reference: &Cells) -> Cells {
        let mut warps = [AxisWarp::IDENTITY; 2];
        let mut linearisation = self.initial.clone();
        for _ in 0..4 {
            let Some(fit) = linearisation.as_ref().map(|current| current.fit(reference)) else { break };
            if !fit.warp_step.iter().all(|step| step.abs() < 0.2) {
                break;
            }
            fit.update_warps(&mut warps);
            linearisation = Linearisation::new(&self.pixels, warps, 1.0);
        }
        linearisation.map_or([0.0; CELL_COUNT], |linearisation| linearisation.regressors[0])
    }
}

use pcanet_prepare::Warp;

use super::mask::restore_thin_structures;
use super::sample::{Image, Sample};
use super::sequence::Samples;
use crate::Error;

/// The largest x and y shifts (fractions of the size), rotation (radians) and relative change of scale.
const MAX_PERTURBATION: [f32; 4] = [0.06, 0.06, 0.15, 0.08];

/// Augmented copies of prepared samples, each under a small random similarity transform.
///
/// Sample `i` of the source gives the indices from `i * variant_count` to `(i + 1) * variant_count`.
pub(crate) struct PerturbedSamples<'a> {
    source: &'a dyn Samples,
    variant_count: usize,
    includes_original: bool,
}

impl<'a> PerturbedSamples<'a> {
    /// Each sample unchanged, followed by `copy_count` copies.
    pub fn new_training(source: &'a dyn Samples, copy_count: usize) -> Self {
        Self { source, variant_count: 1 + copy_count, includes_original: true }
    }

    /// One copy of each sample, seeded differently from the training copies.
    pub fn new_test(source: &'a dyn Samples) -> Self {
        Self { source, variant_count: 1, includes_original: false }
    }
}

impl Samples for PerturbedSamples<'_> {
    fn sample_count(&self) -> usize {
        self.source.sample_count() * self.variant_count
    }

    fn get_name(&self, index: usize) -> String {
        self.source.get_name(index / self.variant_count)
    }

    fn open_sample(&self, index: usize) -> Result<Sample<'_>, Error> {
        let sample = self.source.open_sample(index / self.variant_count)?;
        if self.includes_original && index.is_multiple_of(self.variant_count) {
            return Ok(sample);
        }
        let mut rng = fastrand::Rng::with_seed(2 * index as u64 + u64::from(self.includes_original));
        let [x, y, angle, zoom] = MAX_PERTURBATION.map(|limit| limit * (2.0 * rng.f32() - 1.0));
        let warp_image = move |image: Image<'_>| {
            let size = image.view().size();
            Warp::from_jitter(size, [x * size[1] as f32, y * size[0] as f32], angle, 1.0 + zoom).transform(image.view())
        };
        Ok(Sample {
            frames: Box::new(sample.frames.map(move |frame| frame.map(warp_image).map(Image::Owned))),
            mask: sample.mask.map(warp_image).map(restore_thin_structures).map(Image::Owned),
            ..sample
        })
    }
}

//! Peak memory. This file has one test, so that nothing else allocates beside it.

mod common;

use pcanet::samples::{Image, Sample};
use pcanet::{Error, Samples};

#[global_allocator]
static MEMORY: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

struct GeneratedSamples {
    count: usize,
    frames: usize,
}

impl Samples for GeneratedSamples {
    fn sample_count(&self) -> usize {
        self.count
    }

    fn open_sample(&self, index: usize) -> Result<Sample<'_>, Error> {
        let frames = (0..self.frames)
            .map(move |frame| Ok(Image::Owned(common::generate_noise((index + frame) as u64, 1, [64, 64]))));
        Ok(Sample { frame_count: self.frames, frames: Box::new(frames), mask: None, eyes: None })
    }
}

#[test]
fn peak_memory_is_linear_in_pixels_and_constant_in_images_and_frames() {
    let thread_pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let measure_peak = |task: &(dyn Fn() + Sync)| {
        MEMORY.reset_peak_usage();
        thread_pool.install(task);
        MEMORY.peak_usage()
    };
    let [few_images_peak, many_images_peak] = [500, 5000]
        .map(|count| measure_peak(&|| drop(common::fit_extractor("pcanet2", &GeneratedSamples { count, frames: 1 }))));
    let [short_clip_peak, long_clip_peak] = [20, 400].map(|frames| {
        measure_peak(&|| {
            drop(common::extract_features("pcanet2 grid=2 motion=2", &GeneratedSamples { count: 1, frames }))
        })
    });
    assert!(
        many_images_peak < few_images_peak + few_images_peak / 5
            && long_clip_peak < short_clip_peak + short_clip_peak / 5,
        "{few_images_peak} {many_images_peak} {short_clip_peak} {long_clip_peak}"
    );

    let [base_image_peak, upscaled_image_peak] = [[1000, 1500], [4000, 6000]].map(|size| {
        measure_peak(&|| {
            let features = common::extract_features("pcanet2 filters=2", &vec![common::generate_noise(0, 1, size)]);
            assert!(features.as_slice().iter().all(|value| value.is_finite()));
        })
    });
    assert!(upscaled_image_peak < 17 * base_image_peak, "{base_image_peak} {upscaled_image_peak}");
}

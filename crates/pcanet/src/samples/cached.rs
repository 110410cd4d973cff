use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use pcanet_linalg::Maps;
use pcanet_prepare::Eyes;

use super::metadata::SampleMetadata;
use super::sample::{Image, Sample};
use super::sequence::Samples;
use crate::Error;

/// Caches every sample's metadata, and decoded samples up to a memory budget, so that later passes do not decode them.
pub struct CachedSamples<'a> {
    source: &'a dyn Samples,
    metadata: Vec<OnceLock<SampleMetadata>>,
    entries: Vec<OnceLock<Box<CacheEntry>>>,
    free_bytes: AtomicUsize,
}

struct CacheEntry {
    frames: Vec<Maps>,
    mask: Option<Maps>,
    eyes: Option<Eyes>,
}

impl<'a> CachedSamples<'a> {
    /// Caches up to `max_bytes` of pixels.
    pub fn new(source: &'a dyn Samples, max_bytes: usize) -> Self {
        let entry_count = if max_bytes > 0 { source.sample_count() } else { 0 };
        let entries = (0..entry_count).map(|_| OnceLock::new()).collect();
        Self { source, metadata: vec![OnceLock::new(); source.sample_count()], entries, free_bytes: max_bytes.into() }
    }

    fn reserve_bytes(&self, byte_count: usize) -> bool {
        self.free_bytes.try_update(Ordering::Relaxed, Ordering::Relaxed, |free| free.checked_sub(byte_count)).is_ok()
    }
}

impl Samples for CachedSamples<'_> {
    fn sample_count(&self) -> usize {
        self.source.sample_count()
    }

    fn get_name(&self, index: usize) -> String {
        self.source.get_name(index)
    }

    fn open_sample(&self, index: usize) -> Result<Sample<'_>, Error> {
        let Some(slot) = self.entries.get(index) else { return self.source.open_sample(index) };
        let entry = match slot.get() {
            Some(entry) => entry,
            None => {
                let mut sample = self.source.open_sample(index)?;
                let first_frame = sample.read_frame()?;
                let byte_count = size_of_val(first_frame.view().data())
                    .saturating_mul(sample.frame_count + usize::from(sample.mask.is_some()));
                // A borrowed frame is already in memory.
                let is_cached = matches!(first_frame, Image::Owned(_)) && self.reserve_bytes(byte_count);
                let frames = std::iter::once(Ok(first_frame)).chain(sample.frames);
                if !is_cached {
                    return Ok(Sample { frames: Box::new(frames), ..sample });
                }
                let entry = CacheEntry {
                    frames: frames.map(|frame| frame.map(Image::into_maps)).collect::<Result<_, _>>()?,
                    mask: sample.mask.map(Image::into_maps),
                    eyes: sample.eyes,
                };
                slot.get_or_init(|| entry.into())
            }
        };
        Ok(Sample {
            mask: entry.mask.as_ref().map(|mask| Image::Borrowed(mask.view())),
            eyes: entry.eyes,
            ..Sample::from_frames(&entry.frames)
        })
    }

    fn read_metadata(&self, index: usize) -> Result<SampleMetadata, Error> {
        if let Some(metadata) = self.metadata[index].get() {
            return Ok(metadata.clone());
        }
        let metadata = SampleMetadata::from_sample(self.open_sample(index)?)?;
        Ok(self.metadata[index].get_or_init(|| metadata).clone())
    }
}

use pcanet_linalg::{Accumulators, BatchedMoments, Isa, Maps, MapsRef, Moments, Region};

use crate::Error;

/// Scratch buffers for pooling. Reusing an instance avoids all allocation for small regions.
#[derive(Debug, Default)]
pub struct Scratch {
    pub(crate) moments: Moments,
    pub(crate) batched_moments: BatchedMoments,
    pub(crate) accumulators: Accumulators,
    pub(crate) scales: Vec<f32>,
    pub(crate) matrices: Vec<f32>,
    gathered: Vec<f32>,
}

impl Scratch {
    /// Uses the kernels of `isa`. The default uses the widest supported instruction set.
    pub fn new(isa: Isa) -> Self {
        Self { moments: Moments::new(isa), ..Self::default() }
    }
}

/// Summarises the feature vectors of a region as one vector of fixed length.
///
/// Implementors provide [`Pooler::output_len`] and [`Pooler::pool_block`].
pub trait Pooler: Send + Sync + std::fmt::Debug {
    /// The length of one region's vector.
    fn output_len(&self, channels: usize) -> usize;

    /// Pools all of `block`, which may be empty. A channel whose standard deviation is at most `flatness_threshold`
    /// contains only rounding error.
    fn pool_block(&self, block: MapsRef<'_>, flatness_threshold: f32, out: &mut [f32]) -> Result<(), Error>;

    /// Pools each region in order into `out`.
    fn pool_into(
        &self,
        maps: MapsRef<'_>,
        regions: &[Region<'_>],
        flatness_threshold: f32,
        scratch: &mut Scratch,
        out: &mut [f32],
    ) -> Result<(), Error> {
        let len = self.output_len(maps.channels());
        check_arguments(maps, regions, len, out)?;
        for (index, region) in regions.iter().enumerate() {
            scratch.gathered.clear();
            for plane in maps.planes() {
                region.for_each_run(maps.size()[1], |run| scratch.gathered.extend_from_slice(&plane[run]));
            }
            let block = MapsRef::new(&scratch.gathered, maps.channels(), 1, scratch.gathered.len() / maps.channels())?;
            self.pool_block(block, flatness_threshold, &mut out[index * len..][..len])?;
        }
        Ok(())
    }

    /// The concatenated vectors of `regions`, with a flatness threshold of 0.
    fn pool(&self, maps: MapsRef<'_>, regions: &[Region<'_>]) -> Result<Vec<f32>, Error> {
        let mut out = vec![0.0; regions.len() * self.output_len(maps.channels())];
        self.pool_into(maps, regions, 0.0, &mut Scratch::default(), &mut out)?;
        Ok(out)
    }

    /// The vector of an unordered set of points or tokens, laid out as `[point][channel]`.
    fn pool_points(&self, points: &[f32], channels: usize) -> Result<Vec<f32>, Error> {
        let maps = Maps::from_interleaved(points, channels, 1, points.len() / channels.max(1), |value| value)?;
        self.pool(maps.view(), &[Region::whole(maps.size())])
    }
}

pub(crate) fn check_arguments(maps: MapsRef<'_>, regions: &[Region<'_>], len: usize, out: &[f32]) -> Result<(), Error> {
    check_input(maps, regions)?;
    check_output(regions.len() * len, out)
}

pub(crate) fn check_input(maps: MapsRef<'_>, regions: &[Region<'_>]) -> Result<(), Error> {
    const MAX_CHANNELS: usize = 4096;
    if !(1..=MAX_CHANNELS).contains(&maps.channels()) {
        let limit = format!("pooling requires from 1 to {MAX_CHANNELS} channels; check the order of the axes");
        return Err(pcanet_linalg::Error::from_setting("channels", maps.channels(), limit).into());
    }
    Ok(regions.iter().try_for_each(|region| region.check_bounds(maps.size()))?)
}

pub(crate) fn check_output(expected: usize, out: &[f32]) -> Result<(), Error> {
    if out.len() == expected { Ok(()) } else { Err(Error::OutputLength { expected, found: out.len() }) }
}

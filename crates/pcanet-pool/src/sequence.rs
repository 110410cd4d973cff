use pcanet_linalg::{Accumulators, MapsRef, Moments, Region};

use crate::pooler::{check_input, check_output};
use crate::{Error, Operation, Pooler, Scratch, SecondOrder};

/// Pools regions that extend over the frames of a clip, in memory that does not grow with its length.
///
/// Add every frame once per pass, for `pass_count` passes, always with the same regions.
///
/// ```
/// use pcanet_pool::{CovM, MapsRef, Region, Scratch, SecondOrder, Sequence};
///
/// let (pooler, regions, scratch) = (SecondOrder::from(CovM), [Region::whole([1, 2])], &mut Scratch::default());
/// let mut sequence = Sequence::new(&pooler);
/// for pass in 0..Sequence::pass_count(&pooler) {
///     for (index, frame) in [[0.0, 0.0], [4.0, 4.0]].iter().enumerate() {
///         sequence.add_frame(pass, index, MapsRef::new(frame, 1, 1, 2)?, &regions, scratch)?;
///     }
/// }
/// let mut variance = [0.0];
/// sequence.write_vectors(0.0, scratch, &mut variance)?;
/// assert_eq!(variance, [4.0]);
/// # Ok::<(), pcanet_pool::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Sequence<'a> {
    pooler: &'a SecondOrder,
    channels: usize,
    /// Each region's average and maxima.
    accumulators: Vec<[Accumulators; 2]>,
}

impl<'a> Sequence<'a> {
    /// An empty sequence.
    pub fn new(pooler: &'a SecondOrder) -> Self {
        Self { pooler, channels: 0, accumulators: Vec::new() }
    }

    /// 2 for maxima of central moments, which need the mean first; otherwise 1.
    pub fn pass_count(pooler: &SecondOrder) -> usize {
        1 + usize::from(pooler.get_operation() == Operation::Max && pooler.get_moment().is_central())
    }

    /// Adds `maps` to the regions whose frame range contains `frame_index`.
    pub fn add_frame(
        &mut self,
        pass: usize,
        frame_index: usize,
        maps: MapsRef<'_>,
        regions: &[Region<'_>],
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        check_input(maps, regions)?;
        if self.channels == 0 {
            (self.channels, self.accumulators) = (maps.channels(), vec![Default::default(); regions.len()]);
        } else if (self.channels, self.accumulators.len()) != (maps.channels(), regions.len()) {
            let limit = "every frame needs the same channels and regions";
            return Err(pcanet_linalg::Error::from_setting("frame", frame_index, limit).into());
        }
        for (region, [average, maxima]) in
            regions.iter().zip(&mut self.accumulators).filter(|(region, _)| region.contains_frame(frame_index))
        {
            if pass == 0 && self.pooler.needs_average() {
                scratch.moments.accumulate_covariance(maps, region, average);
            }
            if pass + 1 == Self::pass_count(self.pooler) && self.pooler.get_operation() == Operation::Max {
                scratch.moments.accumulate_max_products(
                    maps,
                    region,
                    self.pooler.get_moment().is_central().then_some(average),
                    maxima,
                );
            }
        }
        Ok(())
    }

    /// Writes each region's vector, as [`Pooler::pool_into`] would for all its pixels at once.
    pub fn write_vectors(&self, flatness_threshold: f32, scratch: &mut Scratch, out: &mut [f32]) -> Result<(), Error> {
        let (n, len) = (self.channels, self.pooler.output_len(self.channels));
        check_output(self.accumulators.len() * len, out)?;
        for ([average, maxima], out) in self.accumulators.iter().zip(out.chunks_exact_mut(len.max(1))) {
            let (load_average, load_maximum) = (
                |moments: &mut Moments| moments.load_accumulators(average, n),
                |moments: &mut Moments| moments.load_accumulators(maxima, n),
            );
            self.pooler.write_block(
                (&mut scratch.moments, &mut scratch.scales),
                (n, flatness_threshold),
                load_average,
                load_maximum,
                out,
            )?;
        }
        if out.is_empty() { Ok(()) } else { self.pooler.apply_mappings(n, scratch, out) }
    }
}

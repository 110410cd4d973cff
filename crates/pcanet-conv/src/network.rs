use pcanet_linalg::{Isa, Maps, MapsRef, PARALLEL_PIXELS, Padded, Padding, ScratchPool};
use rayon::prelude::*;

use crate::bank::check_size;
use crate::{Bank, Error, Stage, Statistics};

/// A cascade of filter banks.
#[derive(Debug, Clone, PartialEq)]
pub struct Network {
    banks: Vec<Bank>,
    padding: Padding,
    rectify: bool,
}

/// Scratch buffers, which any number of threads and networks can share.
#[derive(Debug, Default)]
pub struct Scratch {
    groups: ScratchPool<Maps>,
    inputs: ScratchPool<(Padded, Maps, Vec<f32>)>,
}

/// The response maps of one bank for one input.
#[derive(Debug)]
pub struct Group<'a> {
    /// The zero-based stage index.
    pub stage: usize,
    /// The number of response planes. The visitor must not modify them, but may overwrite the extra planes.
    pub filter_count: usize,
    /// The responses, then the extra planes.
    pub maps: &'a mut Maps,
}

impl Network {
    /// A network without stages. With `rectify`, each stage after the first receives the absolute responses.
    pub fn new(padding: Padding, rectify: bool) -> Self {
        Self { banks: Vec::new(), padding, rectify }
    }

    /// Learns and appends `stages`. To stream images instead, use `accumulate_statistics` and `push_bank`.
    pub fn learn(mut self, stages: &[Stage], images: &[MapsRef<'_>]) -> Result<Self, Error> {
        let (scratch, channels) = (Scratch::default(), images.first().ok_or(Error::NoImages)?.channels());
        for &stage in stages {
            let mut statistics = self.create_statistics(stage, channels)?;
            images.iter().try_for_each(|&image| self.accumulate_statistics(image, &mut statistics, &scratch))?;
            self.push_bank(statistics.compute_bank()?)?;
        }
        Ok(self)
    }

    /// Empty statistics for a next stage, on images of `channels` channels.
    pub fn create_statistics(&self, stage: Stage, channels: usize) -> Result<Statistics, Error> {
        Statistics::new(stage, if self.banks.is_empty() { channels } else { 1 })
    }

    /// Adds the next stage's input patches for `image` to `statistics`.
    pub fn accumulate_statistics(
        &self,
        image: MapsRef<'_>,
        statistics: &mut Statistics,
        scratch: &Scratch,
    ) -> Result<(), Error> {
        self.accumulate_from_stage(0, image, statistics, scratch)
    }

    fn accumulate_from_stage(
        &self,
        stage: usize,
        input: MapsRef<'_>,
        statistics: &mut Statistics,
        scratch: &Scratch,
    ) -> Result<(), Error> {
        if stage == 0 && self.banks.is_empty() && input.channels() != statistics.channel_count() {
            return Err(Error::Channels { expected: statistics.channel_count(), found: input.channels() });
        }
        if stage == self.banks.len() {
            return scratch.inputs.with_scratch(|(_, map_buffer, buffer)| {
                statistics.add_patches(Isa::default(), self.prepare_stage_input(stage, input, map_buffer), buffer)
            });
        }
        scratch.groups.with_scratch(|maps| {
            self.compute_responses(stage, input, 0, maps, scratch)?;
            // The last stage's maps are added in one call, which amortises the border handling.
            let step = if stage + 1 == self.banks.len() { maps.channels() } else { 1 };
            (0..maps.channels()).step_by(step).try_for_each(|first_channel| {
                self.accumulate_from_stage(
                    stage + 1,
                    maps.view().slice_channels(first_channel..first_channel + step),
                    statistics,
                    scratch,
                )
            })
        })
    }

    /// Appends a stage.
    pub fn push_bank(&mut self, bank: Bank) -> Result<(), Error> {
        if !self.banks.is_empty() && bank.channel_count() != 1 {
            return Err(Error::Channels { expected: bank.channel_count(), found: 1 });
        }
        self.banks.push(bank);
        Ok(())
    }

    /// Each stage's filters.
    pub fn get_banks(&self) -> &[Bank] {
        &self.banks
    }

    /// The stage index of each group, in depth-first pre-order.
    pub fn list_group_stages(stages: &[Stage]) -> Vec<usize> {
        let prepend_stage = |descendants: Vec<usize>, (index, stage): (usize, &Stage)| {
            [vec![index], descendants.repeat(stage.filters)].concat()
        };
        stages.iter().enumerate().rev().fold(Vec::new(), prepend_stage)
    }

    /// Every group of `image`, in depth-first pre-order.
    pub fn groups(&self, image: MapsRef<'_>) -> Result<Vec<Maps>, Error> {
        let stages: Vec<Stage> = self.banks.iter().map(Bank::get_stage).collect();
        let mut groups = vec![Maps::default(); Self::list_group_stages(&stages).len()];
        self.visit_groups(image, 0, &mut groups, &Scratch::default(), &|group, map_buffer| {
            map_buffer.clone_from(group.maps);
            Ok::<_, Error>(())
        })?;
        Ok(groups)
    }

    /// Calls `visitor` with each group, extended by `extra_planes` planes, and its element of `slots`.
    ///
    /// Only one group per stage is allocated at a time, so it is visited while in cache. Large images are processed in
    /// parallel.
    ///
    /// # Panics
    /// Unless there is one slot for each group.
    pub fn visit_groups<T: Send, E: From<Error> + Send>(
        &self,
        image: MapsRef<'_>,
        extra_planes: usize,
        slots: &mut [T],
        scratch: &Scratch,
        visitor: &(impl Fn(Group<'_>, &mut T) -> Result<(), E> + Sync),
    ) -> Result<(), E> {
        self.visit_from_stage(0, image, extra_planes, slots, scratch, visitor)
    }

    fn visit_from_stage<T: Send, E: From<Error> + Send>(
        &self,
        stage: usize,
        input: MapsRef<'_>,
        extra_planes: usize,
        slots: &mut [T],
        scratch: &Scratch,
        visitor: &(impl Fn(Group<'_>, &mut T) -> Result<(), E> + Sync),
    ) -> Result<(), E> {
        let Some((slot, descendants)) = slots.split_first_mut() else { return Ok(()) };
        let response_count = self.banks[stage].get_stage().filters;
        scratch.groups.with_scratch(|maps| {
            self.compute_responses(stage, input, extra_planes, maps, scratch)?;
            visitor(Group { stage, filter_count: response_count, maps }, slot)?;
            let slots_per_map = (descendants.len() / response_count).max(1);
            let visit_child = |(map, slots): (usize, &mut [T])| {
                self.visit_from_stage(
                    stage + 1,
                    maps.view().slice_channels(map..map + 1),
                    extra_planes,
                    slots,
                    scratch,
                    visitor,
                )
            };
            if input.pixel_count() >= PARALLEL_PIXELS {
                descendants.par_chunks_mut(slots_per_map).enumerate().with_max_len(1).try_for_each(visit_child)
            } else {
                descendants.chunks_mut(slots_per_map).enumerate().try_for_each(visit_child)
            }
        })
    }

    fn prepare_stage_input<'a>(&self, stage: usize, input: MapsRef<'a>, map_buffer: &'a mut Maps) -> MapsRef<'a> {
        if stage == 0 || !self.rectify {
            return input;
        }
        map_buffer.reshape(input.channels(), input.size()[0], input.size()[1]);
        map_buffer.data_mut().iter_mut().zip(input.data()).for_each(|(out, value)| *out = value.abs());
        map_buffer.view()
    }

    fn compute_responses(
        &self,
        stage: usize,
        input: MapsRef<'_>,
        extra_planes: usize,
        maps: &mut Maps,
        scratch: &Scratch,
    ) -> Result<(), Error> {
        let (bank, [height, width]) = (&self.banks[stage], input.size());
        check_size(input, bank.get_stage().size)?;
        if input.channels() != bank.channel_count() {
            return Err(Error::Channels { expected: bank.channel_count(), found: input.channels() });
        }
        maps.reshape(bank.get_stage().filters + extra_planes, height, width);
        scratch.inputs.with_scratch(|(padded, map_buffer, _)| {
            padded.fill_from(
                self.prepare_stage_input(stage, input, map_buffer),
                bank.get_stage().size / 2,
                self.padding,
            );
            bank.kernel.correlate(Isa::default(), padded, maps.data_mut());
        });
        Ok(())
    }
}

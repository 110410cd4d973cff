//! The per-pixel encoding between a group's maps and its pooler.

use pcanet_encode::Codes;
use pcanet_linalg::{Maps, MapsRef, Padded};

use super::plan::BranchPlan;

/// A group's maps, followed by any spare planes.
pub struct GroupMaps<'a> {
    pub maps: &'a mut Maps,
    pub channel_count: usize,
}

impl GroupMaps<'_> {
    pub fn view(&self) -> MapsRef<'_> {
        self.maps.view().slice_channels(0..self.channel_count)
    }
}

/// The encoding buffers of one thread.
#[derive(Default)]
pub struct Encoder {
    codes: Codes,
    has_codes: bool,
    encoded: Maps,
    padded: Padded,
}

impl Encoder {
    /// Must be called before each new group, whose branches then share its binary codes.
    pub fn invalidate_codes(&mut self) {
        self.has_codes = false;
    }

    pub fn compute_sign_codes(&mut self, group: &GroupMaps<'_>, flat_threshold: f32) -> &Codes {
        if !std::mem::replace(&mut self.has_codes, true) {
            self.codes.binarise(group.view(), flat_threshold);
        }
        &self.codes
    }

    pub fn compute_lbp_codes(&mut self, grey: MapsRef<'_>, radius: f32, flat_threshold: f32) -> &Codes {
        self.invalidate_codes();
        self.codes.compute_lbp(grey, radius, flat_threshold, &mut self.padded);
        self.codes.map_to_uniform_bins();
        &self.codes
    }

    /// The responses, their BFD and the local features, as one stack of maps.
    pub fn encode_group<'a>(
        &'a mut self,
        plan: &BranchPlan,
        group: &'a mut GroupMaps<'_>,
        local_features: &Maps,
        flat_threshold: f32,
    ) -> MapsRef<'a> {
        if plan.bfd.is_some() {
            self.compute_sign_codes(group, flat_threshold);
        }
        let (response_count, [height, width]) = (group.channel_count, group.maps.size());
        let channel_count = response_count + plan.extra_channel_count;
        let stack = if plan.response.is_none() && group.maps.channels() >= channel_count {
            &mut *group.maps
        } else {
            self.encoded.reshape(channel_count, height, width);
            let (responses, output) = (group.view().data(), self.encoded.data_mut());
            match plan.response {
                Some(response) => response.transform(responses, flat_threshold, output),
                None => output[..responses.len()].copy_from_slice(responses),
            }
            &mut self.encoded
        };
        if let Some(bfd) = plan.bfd {
            bfd.encode(&self.codes, stack.get_plane_mut(response_count));
        }
        let end = channel_count * height * width;
        stack.data_mut()[end - local_features.data().len()..end].copy_from_slice(local_features.data());
        stack.view().slice_channels(0..channel_count)
    }
}

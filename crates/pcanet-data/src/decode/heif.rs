//! HEIC and AVIF. `heic-rs` parses the container and `ffmpeg` decodes the tiles.
//!
//! ffmpeg 5.1 cannot open HEIC or assemble tile grids. The decoder in `heic-rs` ignores the bitstream's colour range
//! and matrix, which are all that a file with an ICC profile states.

use std::io::Write;
use std::path::Path;

use heic_rs::context::Context;
use heic_rs::ftyp::FileType;
use heic_rs::props::ItemProps;
use heic_rs::transform::{apply_all, transformed_size};
use heic_rs::{Brand, Image, Mirror, PixelLayout, Range, Transform};

use super::ffmpeg::{FfmpegFrames, FfmpegInput};
use super::pixels::{CONVERSION_REMEDY, check_dimensions, check_memory, flatten_alpha, normalise_u16};
use crate::{AtPath, Error, Maps};

const HEVC_START_CODE: [u8; 4] = [0, 0, 0, 1];
const AV1_TEMPORAL_DELIMITER: [u8; 2] = [0x12, 0];

pub(super) fn has_signature(prefix: &[u8]) -> bool {
    prefix.get(4..8) == Some(b"ftyp")
        && prefix.get(8..12).and_then(<[u8]>::as_array).and_then(Brand::from_fourcc).is_some()
}

pub(super) struct Heif<'a> {
    path: &'a Path,
    context: Context<'a>,
    properties: ItemProps<'a>,
    size: [usize; 2],
}

fn convert_error(path: &Path, error: heic_rs::Error) -> Error {
    match error {
        heic_rs::Error::Unsupported(feature) => {
            Error::from_unsupported_feature(path, format!("a HEIF feature ({feature})"), CONVERSION_REMEDY)
        }
        other => Error::from_corruption(path, other),
    }
}

impl<'a> Heif<'a> {
    pub(super) fn open(path: &'a Path, bytes: &'a [u8]) -> Result<Self, Error> {
        let map_error = |error| convert_error(path, error);
        if bytes.get(8..12) == Some(b"avis") {
            return Err(Error::from_unsupported_feature(path, "animated AVIF", "save it as a video"));
        }
        // `Context::open` rejects the AVIF brand, although the container is the same.
        let ftyp = FileType { major: Brand::Mif1, effective: Brand::Mif1, minor_version: 0, compatible_count: 0 };
        let context = Context { file: bytes, ftyp, meta: heic_rs::meta::parse(bytes).map_err(map_error)? };
        let mut properties = context.props(context.meta.primary).map_err(map_error)?;
        // `heic-rs` reads the mirror axis in the opposite sense to libheif and libavif.
        for transform in &mut properties.transforms {
            if let Transform::Mirror(mirror) = transform {
                *mirror = if *mirror == Mirror::LeftRight { Mirror::TopBottom } else { Mirror::LeftRight };
            }
        }
        let (width, height) = context.coded_size(context.meta.primary, &properties).map_err(map_error)?;
        let size = check_dimensions(path, [height as usize, width as usize])?;
        Ok(Self { path, context, properties, size })
    }

    pub(super) fn get_upright_size(&self) -> Result<[usize; 2], Error> {
        transformed_size(self.size[1] as u32, self.size[0] as u32, &self.properties.transforms)
            .map(|(width, height)| [height as usize, width as usize])
            .map_err(|error| convert_error(self.path, error))
    }

    pub(super) fn decode_image(&self, background: f32) -> Result<Maps, Error> {
        let (primary, [height, width]) = (self.context.meta.primary, self.size);
        let map_error = |error| convert_error(self.path, error);
        check_memory(self.path, self.size, 4, 2)?;
        let (mut pixels, layout) = (vec![[[u8::MAX; 2]; 4]; height * width], PixelLayout::Rgba16);
        let is_grey = self.decode_item(primary, &mut pixels, 0..3)? == 1;
        if let Some(alpha) = self.context.alpha_item(primary).map_err(map_error)? {
            self.decode_item(alpha, &mut pixels, 3..4)?;
        }
        let stored = Image {
            data: pixels.into_flattened().into_flattened(),
            width: width as u32,
            height: height as u32,
            layout,
        };
        let upright = apply_all(stored, &self.properties.transforms).map_err(map_error)?;
        let (samples, height, width) = (upright.data.as_chunks().0, upright.height as usize, upright.width as usize);
        let image = Maps::from_interleaved(samples, 4, height, width, |bytes| normalise_u16(u16::from_ne_bytes(bytes)));
        let mut image =
            flatten_alpha(image.map_err(|error| Error::from_corruption(self.path, error))?, background, false);
        image.reshape(if is_grey { 1 } else { 3 }, height, width);
        Ok(image)
    }

    /// Writes the item's tiles into `channels` of 16-bit RGBA `pixels`, and returns the tiles' channel count.
    fn decode_item(
        &self,
        item: u32,
        pixels: &mut [[[u8; 2]; 4]],
        channels: std::ops::Range<usize>,
    ) -> Result<usize, Error> {
        let map_error = |error| convert_error(self.path, error);
        let make_grid_error = || Error::from_corruption(self.path, "its tiles do not cover the image");
        let (column_count, tiles) = match self.context.grid(item).map_err(map_error)? {
            Some((grid, tiles)) => (grid.columns as usize, tiles),
            None => (1, vec![item]),
        };
        let (demuxer, bitstream) = self.join_tiles(&tiles).map_err(map_error)?;
        let mut file = tempfile::NamedTempFile::new().with_path(&std::env::temp_dir())?;
        file.write_all(&bitstream).with_path(file.path())?;
        let scale_options = &format_scale_options(&self.context.props(item).map_err(map_error)?);
        let input = FfmpegInput { file: file.path(), demuxer: Some(demuxer), scale_options, ignores_log: false };
        let ([height, width], mut tile_count, mut channel_count) = (self.size, 0, 0);
        for tile in FfmpegFrames::spawn_process(self.path, &input)? {
            let tile = tile?;
            let [tile_height, tile_width] = tile.size();
            if tile_width * column_count < width || tile_height * (tiles.len() / column_count) < height {
                return Err(make_grid_error());
            }
            let (top, left) = (tile_count / column_count * tile_height, tile_count % column_count * tile_width);
            for (channel, plane) in channels.clone().zip((0..tile.channels()).cycle()) {
                let source_rows = tile.view().get_plane(plane).chunks_exact(tile_width);
                for (row, source_row) in pixels.chunks_exact_mut(width).skip(top).zip(source_rows) {
                    for (pixel, value) in row.iter_mut().skip(left).zip(source_row) {
                        pixel[channel] = ((value * 65535.0 + 0.5) as u16).to_ne_bytes();
                    }
                }
            }
            (tile_count, channel_count) = (tile_count + 1, tile.channels());
        }
        if tile_count == tiles.len() { Ok(channel_count) } else { Err(make_grid_error()) }
    }

    /// Returns a demuxer's name, and an elementary stream with one frame for each tile.
    fn join_tiles(&self, tiles: &[u32]) -> heic_rs::Result<(&'static str, Vec<u8>)> {
        let (mut demuxer, mut bitstream) = ("obu", Vec::new());
        for &tile in tiles {
            let data = self.context.item_data(tile)?;
            if let Some(configuration) = self.context.props(tile)?.hvcc {
                demuxer = "hevc";
                for unit in configuration.parameter_sets().into_iter().chain(configuration.split_nals(&data)?) {
                    bitstream.extend(HEVC_START_CODE.iter().chain(unit));
                }
            } else if self.context.meta.item(tile).is_some_and(|info| &info.item_type == b"av01") {
                bitstream.extend(
                    AV1_TEMPORAL_DELIMITER.iter().chain(data.strip_prefix(&AV1_TEMPORAL_DELIMITER).unwrap_or(&data)),
                );
            } else {
                return Err(heic_rs::Error::Unsupported("a codec other than HEVC and AV1"));
            }
        }
        Ok((demuxer, bitstream))
    }
}

/// The container's colour description takes precedence over the bitstream's.
fn format_scale_options(properties: &ItemProps) -> String {
    let range = properties.nclx.map_or("auto", |nclx| if nclx.range == Range::Full { "full" } else { "limited" });
    let matrix = match properties.nclx.map(|nclx| nclx.matrix_code) {
        Some(1) => "bt709",
        Some(5 | 6) => "bt601",
        Some(9) => "bt2020",
        _ => "auto",
    };
    format!("in_range={range}:in_color_matrix={matrix}:flags=bilinear+accurate_rnd+full_chroma_int")
}

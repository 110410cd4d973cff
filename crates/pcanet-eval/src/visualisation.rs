//! Filters, maps and samples as PNG images.

use image::imageops::{FilterType, overlay, resize};
use image::{ImageFormat, Rgb, RgbImage};
use pcanet::{Error, Extractor, MapsRef, Samples};
use pcanet_linalg::compute_max_abs;

const GAP: u32 = 4;

/// Renders one or three planes, mapping `minimum` to black and `maximum` to white, resized to fit `side`.
fn render_tile(maps: MapsRef<'_>, [minimum, maximum]: [f32; 2], side: u32) -> RgbImage {
    let [height, width] = maps.size().map(|side| side as u32);
    let quantise_sample = |channel: usize, index: u32| {
        (255.0 * (maps.get_plane(channel % maps.channels())[index as usize] - minimum) / (maximum - minimum)).round()
            as u8
    };
    let image =
        RgbImage::from_fn(width, height, |x, y| Rgb([0, 1, 2].map(|channel| quantise_sample(channel, y * width + x))));
    let longest_side = height.max(width);
    let filter = if longest_side <= side / 2 { FilterType::Nearest } else { FilterType::Triangle };
    resize(&image, (width * side / longest_side).max(1), (height * side / longest_side).max(1), filter)
}

/// Zero is mid-grey.
fn render_signed_tile(maps: MapsRef<'_>, peak_fraction: f32, side: u32) -> RgbImage {
    let limit = (peak_fraction * compute_max_abs(maps.data())).max(f32::MIN_POSITIVE);
    render_tile(maps, [-limit, limit], side)
}

/// Renders `maps` with min-max scaling.
fn render_normalised_tile(maps: MapsRef<'_>, side: u32) -> RgbImage {
    let (minimum, maximum) =
        maps.data().iter().fold((0f32, f32::MIN_POSITIVE), |(low, high), &value| (low.min(value), high.max(value)));
    render_tile(maps, [minimum, maximum], side)
}

fn encode_montage(rows: &[Vec<RgbImage>]) -> Vec<u8> {
    let heights: Vec<u32> = rows.iter().map(|row| row.iter().map(RgbImage::height).max().unwrap_or(0) + GAP).collect();
    let width = rows.iter().map(|row| row.iter().map(|tile| tile.width() + GAP).sum::<u32>()).max().unwrap_or(0);
    let (mut montage, mut top) =
        (RgbImage::from_pixel(width + GAP, heights.iter().sum::<u32>() + GAP, Rgb([255; 3])), GAP);
    for (row, height) in rows.iter().zip(heights) {
        row.iter().fold(GAP, |left, tile| {
            overlay(&mut montage, tile, left.into(), top.into());
            left + tile.width() + GAP
        });
        top += height;
    }
    let mut png = std::io::Cursor::new(Vec::new());
    montage.write_to(&mut png, ImageFormat::Png).expect("an image in memory can be encoded");
    png.into_inner()
}

fn render_filter_rows(extractor: &Extractor) -> Vec<Vec<RgbImage>> {
    let mut rows = Vec::new();
    for bank in extractor.list_banks() {
        let (size, channels) = (bank.get_stage().size, bank.channel_count());
        let filters = bank
            .get_weights()
            .chunks(channels * size * size)
            .flat_map(|weights| MapsRef::new(weights, channels, size, size));
        let tiles: Vec<RgbImage> =
            filters.map(|filter| render_signed_tile(filter, 1.0, 63 / size as u32 * size as u32)).collect();
        rows.extend(tiles.chunks(12).map(<[RgbImage]>::to_vec));
    }
    rows
}

/// A PNG of the filters with one row for each stage, or `None` without filters.
pub fn render_filters(extractor: &Extractor) -> Option<Vec<u8>> {
    Some(render_filter_rows(extractor)).filter(|rows| !rows.is_empty()).map(|rows| encode_montage(&rows))
}

/// A PNG of the filters, then the first sample as prepared for the first branch with filters, then one row for each of its
/// groups: the filter responses followed by the BFD map.
pub fn render_maps(extractor: &Extractor, samples: &dyn Samples) -> Result<Vec<u8>, Error> {
    const SIDE: u32 = 128;
    let branch = extractor.get_recipe().branches.iter().position(|branch| !branch.filters.is_empty()).unwrap_or(0);
    let (pcanet::ResponseMaps { input: image, groups }, mut rows) =
        (extractor.compute_response_maps(branch, samples)?, render_filter_rows(extractor));
    rows.push(vec![render_normalised_tile(image.view(), SIDE)]);
    for group in groups.iter().take(33) {
        let (maps, last_channel) = (group.view(), group.channels() - 1);
        let responses =
            (0..last_channel.min(32)).map(|map| render_signed_tile(maps.slice_channels(map..map + 1), 0.5, SIDE));
        rows.push(
            responses
                .chain([render_normalised_tile(maps.slice_channels(last_channel..last_channel + 1), SIDE)])
                .collect(),
        );
    }
    Ok(encode_montage(&rows))
}

/// A PNG thumbnail of the middle frame of the sample at `index`.
pub fn render_thumbnail(samples: &dyn Samples, index: usize) -> Result<Vec<u8>, Error> {
    let mut sample = samples.open_sample(index)?;
    (0..sample.frame_count / 2).try_for_each(|_| sample.read_frame().map(drop))?;
    Ok(encode_montage(&[vec![render_normalised_tile(sample.read_frame()?.view(), 140)]]))
}

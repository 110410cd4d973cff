//! Composited GIF frames. The `image` crate's frame iterator is not `Send`.

use std::fs::File;
use std::io::BufReader;
use std::iter::{from_fn, once};
use std::num::NonZero;
use std::path::{Path, PathBuf};

use super::pixels::{check_dimensions, check_memory, collapse_grey, flatten_alpha, normalise_u8};
use crate::{Error, Frames, MAX_PIXELS, Maps};

pub(super) fn read_frames(path: &Path, reader: BufReader<File>, background: f32) -> Result<Frames, Error> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    options.check_frame_consistency(true);
    options.set_memory_limit(gif::MemoryLimit::Bytes(NonZero::<u64>::MIN.saturating_add(4 * MAX_PIXELS as u64)));
    let mut decoder = options.read_info(reader).map_err(|error| Error::from_corruption(path, error))?;
    let [height, width] = check_dimensions(path, [decoder.height().into(), decoder.width().into()])?;
    check_memory(path, [height, width], 4, 1)?;
    let mut canvas = Maps::zeros(4, height, width);
    let mut pending_path: Option<PathBuf> = Some(path.into());
    let frames = from_fn(move || {
        let path = pending_path.take()?;
        let frame = match decoder.read_next_frame().transpose()? {
            Ok(frame) => frame,
            Err(error) => return Some(Err(Error::from_corruption(&path, error))),
        };
        pending_path = Some(path);
        let mut composited = canvas.clone();
        composite_frame(&mut composited, frame, |pixel| (pixel[3] != 0).then_some(pixel));
        match frame.dispose {
            gif::DisposalMethod::Previous => {}
            gif::DisposalMethod::Background => composite_frame(&mut canvas, frame, |_| Some([0; 4])),
            gif::DisposalMethod::Any | gif::DisposalMethod::Keep => canvas.clone_from(&composited),
        }
        Some(Ok(flatten_alpha(composited, background, false)))
    });
    // Only a single-frame GIF is reduced to one channel: in a clip, a grey frame may precede a colour frame.
    let mut frames = frames.peekable();
    let first = frames.next().ok_or_else(|| Error::from_corruption(path, "it has no frames"))??;
    let first = if frames.peek().is_none() { collapse_grey(first) } else { first };
    Ok(Box::new(once(Ok(first)).chain(frames)))
}

fn composite_frame(canvas: &mut Maps, frame: &gif::Frame, colour: impl Fn([u8; 4]) -> Option<[u8; 4]>) {
    let (width, frame_width) = (canvas.size()[1], usize::from(frame.width).max(1));
    for (index, &pixel) in frame.buffer.as_chunks().0.iter().enumerate() {
        let (y, x) = (usize::from(frame.top) + index / frame_width, usize::from(frame.left) + index % frame_width);
        for (channel, value) in colour(pixel).into_iter().flatten().enumerate() {
            canvas.get_plane_mut(channel)[y * width + x] = normalise_u8(value);
        }
    }
}

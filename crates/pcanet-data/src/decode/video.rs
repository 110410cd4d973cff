//! Video files.

use std::fs;
use std::path::Path;

use super::ffmpeg::{FfmpegFrames, FfmpegInput};
use crate::Frames;
use crate::error::{AtPath, Error};
use crate::file_kind::get_extension;

pub(crate) fn read_frames(path: &Path) -> Result<Frames, Error> {
    fs::metadata(path).with_path(path)?;
    // These streams may start between keyframes, and ffmpeg logs an error for each packet before the first.
    let ignores_log = matches!(get_extension(path).as_str(), "mts" | "m2ts" | "mpg" | "mpeg");
    let input = FfmpegInput { file: path, demuxer: None, scale_options: "w=round(iw*sar):h=ih", ignores_log };
    Ok(Box::new(FfmpegFrames::spawn_process(path, &input)?))
}

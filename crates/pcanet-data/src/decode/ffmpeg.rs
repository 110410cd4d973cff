//! Frames as a stream of PAM images from an `ffmpeg` process.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::pixels::WHITE;
use super::still::read_pnm;
use crate::Maps;
use crate::error::{AtPath, Error};

/// The protocol whitelist prevents a playlist with a video extension from accessing the network.
const INPUT_OPTIONS: [&str; 6] = ["-nostdin", "-v", "error", "-xerror", "-protocol_whitelist", "file"];
/// `passthrough` keeps ffmpeg from duplicating or dropping frames to reach a constant rate.
const OUTPUT_OPTIONS: [&str; 9] = ["-map", "0:v:0", "-fps_mode", "passthrough", "-c:v", "pam", "-f", "image2pipe", "-"];
/// ffmpeg selects the least lossy listed format, which preserves the channel count and bit depth.
const FORMAT_FILTER: &str = "format=gray|gray16be|rgb24|rgb48be";

pub(super) struct FfmpegInput<'a> {
    pub(super) file: &'a Path,
    /// The demuxer's name, or `None` to detect it.
    pub(super) demuxer: Option<&'a str>,
    /// Options of the `scale` filter, which also converts to RGB.
    pub(super) scale_options: &'a str,
    /// Whether only the exit status, and not a logged error, signals failure.
    pub(super) ignores_log: bool,
}

pub(super) struct FfmpegFrames {
    path: PathBuf,
    process: Child,
    /// `None` once the stream has ended or failed.
    output: Option<BufReader<ChildStdout>>,
    /// A file, because an unread pipe would block ffmpeg.
    stderr_file: File,
    ignores_log: bool,
    has_frames: bool,
}

impl FfmpegFrames {
    /// Errors name `path`.
    pub(super) fn spawn_process(path: &Path, input: &FfmpegInput) -> Result<Self, Error> {
        let stderr_file = tempfile::tempfile().with_path(&std::env::temp_dir())?;
        let mut url = OsString::from("file:");
        url.push(input.file);
        let spawn_result = Command::new("ffmpeg")
            .args(INPUT_OPTIONS)
            .args(input.demuxer.into_iter().flat_map(|demuxer| ["-f", demuxer]))
            .arg("-i")
            .arg(url)
            // Renumbered because the muxer rejects timestamps that do not increase.
            .args(["-vf", &format!("setpts=N/TB,scale={},{FORMAT_FILTER}", input.scale_options)])
            .args(OUTPUT_OPTIONS)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(stderr_file.try_clone().with_path(path)?)
            .spawn();
        let mut process = match spawn_result {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(Error::NoFfmpeg { path: path.into() }),
            other => other.with_path(Path::new("ffmpeg"))?,
        };
        let output = process.stdout.take().map(BufReader::new);
        Ok(Self { path: path.into(), process, output, stderr_file, ignores_log: input.ignores_log, has_frames: false })
    }

    fn read_frame(&mut self) -> Result<Option<Maps>, Error> {
        let Some(mut output) = self.output.take() else { return Ok(None) };
        if output.fill_buf().with_path(&self.path)?.is_empty() {
            return self.check_exit_status().map(|()| None);
        }
        let frame = read_pnm(&self.path, &mut output, WHITE)?;
        (self.output, self.has_frames) = (Some(output), true);
        Ok(Some(frame))
    }

    fn check_exit_status(&mut self) -> Result<(), Error> {
        let status = self.process.wait().with_path(&self.path)?;
        let mut messages = Vec::new();
        self.stderr_file
            .rewind()
            .and_then(|()| (&self.stderr_file).take(4096).read_to_end(&mut messages))
            .with_path(&self.path)?;
        // For some truncated files ffmpeg logs an error but exits with status 0.
        match String::from_utf8_lossy(&messages).lines().next() {
            Some(message) if message.contains("'fps_mode'") => {
                Err(Error::from_unsupported_feature(&self.path, "ffmpeg before version 5.1", "upgrade ffmpeg"))
            }
            Some(_) if self.ignores_log && status.success() && self.has_frames => Ok(()),
            Some(message) => Err(Error::from_corruption(&self.path, format!("ffmpeg: {message}"))),
            None if !status.success() => Err(Error::from_corruption(&self.path, format!("ffmpeg: {status}"))),
            None if !self.has_frames => Err(Error::from_corruption(&self.path, "it has no frames")),
            None => Ok(()),
        }
    }
}

impl Iterator for FfmpegFrames {
    type Item = Result<Maps, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_frame().transpose()
    }
}

impl Drop for FfmpegFrames {
    fn drop(&mut self) {
        // These calls fail only if the process has already exited.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

//! Tests every input format through the public API.

mod arrays;
mod clips;
mod decoder_faults;
mod dicom;
mod directories;
mod ffmpeg;
mod images;
mod layouts;
mod manifests;
mod support;

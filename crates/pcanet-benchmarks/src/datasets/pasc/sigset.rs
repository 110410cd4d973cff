//! Signature sets: the XML lists of recordings that order a score matrix.

use std::path::{Path, PathBuf};

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use pcanet_data::file_kind::FileKind;
use pcanet_data::{Error, text};

pub(super) struct Recording {
    pub subject: String,
    pub file: String,
    pub line: usize,
}

pub(super) struct Sigset {
    pub path: PathBuf,
    pub recordings: Vec<Recording>,
}

impl Sigset {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let content = text::read_text(path)?;
        let mut reader = Reader::from_str(&content);
        let (mut recordings, mut subject, mut depth) = (Vec::new(), None, 0usize);
        let (mut line, mut previous_position) = (1, 0);
        loop {
            let event = reader.read_event();
            let position = (reader.buffer_position() as usize).clamp(previous_position, content.len());
            line += content.as_bytes()[previous_position..position].iter().filter(|&&byte| byte == b'\n').count();
            previous_position = position;
            let make_error =
                |problem: String| Error::from_line_problem(path, line, format!("{problem}; restore the original file"));
            let element = match event.map_err(|error| make_error(error.to_string()))? {
                Event::Start(element) => {
                    depth += 1;
                    element
                }
                Event::Empty(element) => element,
                Event::End(_) => {
                    depth = depth.saturating_sub(1);
                    continue;
                }
                Event::Eof if depth > 0 || recordings.is_empty() => {
                    return Err(make_error("the signature set is empty or truncated".into()));
                }
                Event::Eof => return Ok(Self { path: path.into(), recordings }),
                _ => continue,
            };
            match element.local_name().into_inner() {
                "biometric-signature" | "complex-biometric-signature" => subject = get_attribute(&element, "name"),
                "presentation" => match (subject.clone(), get_attribute(&element, "file-name")) {
                    (Some(subject), Some(file)) => recordings.push(Recording { subject, file, line }),
                    _ => {
                        return Err(make_error(
                            "a presentation lacks its `file-name` or its signature's `name`".into(),
                        ));
                    }
                },
                _ => {}
            }
        }
    }

    /// Reads the file if it is a signature set of still images.
    pub(super) fn read_if_stills(path: &Path) -> Result<Option<Self>, Error> {
        if !text::read_text(path).is_ok_and(|content| content.contains("biometric-signature-set")) {
            return Ok(None);
        }
        let is_video = |recording: &Recording| FileKind::from_path(Path::new(&recording.file)) == FileKind::Video;
        Ok(Some(Self::read(path)?).filter(|sigset| !sigset.recordings.iter().any(is_video)))
    }
}

fn get_attribute(element: &BytesStart, name: &str) -> Option<String> {
    Some(element.try_get_attribute(name).ok()??.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::writer::{Face, write_face, write_file};
use pcanet_data::Error;

/// The size of a synthetic version of CAS-PEAL-R1.
#[derive(Debug, Clone, Copy)]
pub struct CasPealSize {
    /// The number of subjects in the gallery.
    pub subject_count: usize,
    /// The number of leading subjects that are also in the training list.
    pub training_subject_count: usize,
    /// The number of images per person in each of the three probe sets.
    pub probe_count: usize,
}

impl CasPealSize {
    /// The real gallery and training list, and probe sets of approximately the real size.
    pub const FULL: Self = Self { subject_count: 1040, training_subject_count: 300, probe_count: 2 };
}

/// Writes CAS-PEAL-R1, with a nested root, CRLF, backslashes, unrelated files and images that no list names.
///
/// Variant 0 is the gallery image. Probe `i` of set `s` (Expression, Accessory, Lighting) is variant `1 + 3 i + s`.
/// The training list has variant 0 and the three variants after the probes. Person `p` has the label `2 p + 1`, in
/// six digits.
pub fn write_cas_peal(directory: &Path, size: CasPealSize, face: Face) -> Result<(), Error> {
    const SETS: [&str; 3] = ["Expression", "Accessory", "Lighting"];
    let root = directory.join("CAS-PEAL-R1/CAS-PEAL-R1");
    let mut texts = BTreeMap::<PathBuf, String>::new();
    for person in 0..size.subject_count {
        let in_training = person < size.training_subject_count;
        let last_probe = 3 * size.probe_count;
        for variant in 0..=last_probe + if in_training { 3 } else { 1 } {
            let set = if variant == 0 { "Normal" } else { SETS[(variant - 1) % 3] };
            let printable = if person == 1 { 'D' } else { 'R' };
            let stem = format!("FY_{:06}_IEU+{variant:02}_PM+00_EN_A0_D0_T0_BB_M0_{printable}0_S0", 2 * person + 1);
            let directory = root.join("FRONTAL").join(set);
            let [x1, y1, x2, y2] = write_face(&directory.join(format!("{stem}.tif")), face, person, variant)?;
            *texts.entry(directory.join("FaceFP_2.txt")).or_default() += &format!("{stem}\t {x1} {y1} {x2} {y2}\r\n");

            let is_probe = (1..=last_probe).contains(&variant);
            let lists = [
                (variant == 0, "Gallery/Gallery.txt".into()),
                (is_probe, format!("Probe Sets/Probe Set_{set}.txt")),
                (in_training && !is_probe, "Training Set/Training Set.txt".into()),
            ];
            for (_, list) in lists.iter().filter(|(is_listed, _)| *is_listed) {
                let list = root.join("Evaluation Prototype").join(list);
                *texts.entry(list).or_default() += &format!("FRONTAL\\{set}\\{stem}\r\n");
            }
        }
    }
    write_file(&root.join("FRONTAL/Normal/Thumbs.db"), "not an image")?;
    texts.iter().try_for_each(|(path, text)| write_file(path, text))
}

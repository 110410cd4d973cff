use std::collections::HashMap;
use std::path::Path;

use super::layout::Layout;
use super::tree::{self, Index, to_stem_key};
use pcanet_data::file_kind::get_lowercase_name;
use pcanet_data::{Error, Item, text};

/// The lists of CAS-PEAL-R1's evaluation protocol. Every item has eyes, and its subject number as the label.
#[derive(Debug, Clone)]
pub struct CasPeal {
    /// The training list, which shares some images with the others.
    pub training: Vec<Item>,
    /// One image of each subject.
    pub gallery: Vec<Item>,
    /// The probe sets `Expression`, `Accessory` and `Lighting`.
    pub probes: Vec<(String, Vec<Item>)>,
}

type Eyes = HashMap<String, [[f32; 2]; 2]>;

/// CAS-PEAL-R1, frontal images.
pub fn load_cas_peal(directory: &Path) -> Result<CasPeal, Error> {
    let layout = Layout::read(directory)?;
    let frontal = tree::find_directory(directory, "FRONTAL")?;
    let images = Index::new(tree::find_images(&frontal)?);
    let mut eyes = Eyes::new();
    for file in tree::find_files(&frontal, |path| get_lowercase_name(path) == "facefp_2.txt")? {
        read_eyes(&file, &layout, &mut eyes)?;
    }
    let load_list = |name: &str| read_list(&tree::find_file(directory, name)?, &images, &eyes);
    let probes = ["Expression", "Accessory", "Lighting"]
        .map(|name| Ok((name.into(), load_list(&format!("Probe Set_{name}.txt"))?)));
    Ok(CasPeal {
        training: load_list("Training Set.txt")?,
        gallery: load_list("Gallery.txt")?,
        probes: probes.into_iter().collect::<Result<_, Error>>()?,
    })
}

fn read_eyes(path: &Path, layout: &Layout, eyes: &mut Eyes) -> Result<(), Error> {
    for (line_number, line) in text::enumerate_lines(&text::read_text(path)?) {
        let mut tokens = line.split_whitespace();
        let (Some(stem), Some(coordinates)) = (tokens.next(), text::parse_numbers(tokens)) else {
            return Err(Error::from_line_problem(
                path,
                line_number,
                "the line is malformed; write the image name, then `x1 y1 x2 y2`",
            ));
        };
        eyes.extend(layout.convert_eyes(coordinates).map(|pair| (to_stem_key(stem), pair)));
    }
    Ok(())
}

fn read_list(path: &Path, images: &Index, eyes: &Eyes) -> Result<Vec<Item>, Error> {
    let parse_item = |(line_number, line): (usize, &str)| {
        let make_error = |problem: &str| {
            Error::from_line_problem(path, line_number, format!("{} {problem}", text::quote_text(line)))
        };
        let (item, stem) = (images.make_item(line, path, line_number)?, to_stem_key(line));
        let subject = stem.split('_').nth(1).ok_or_else(|| make_error("has no subject number; restore the name"))?;
        let eyes =
            eyes.get(&stem).ok_or_else(|| make_error("has no eyes; add them to its directory's FaceFP_2.txt"))?;
        Ok(Item { label: Some(subject.into()), eyes: Some(*eyes), ..item })
    };
    let items: Vec<Item> =
        text::enumerate_lines(&text::read_text(path)?).map(parse_item).collect::<Result<_, Error>>()?;
    if items.is_empty() { Err(Error::from_corruption(path, "it is empty")) } else { Ok(items) }
}

//! The names of a model's arrays in its file. An array's name and meaning never change between versions.

use pcanet_classify::{Basis, CosineNn, CsrMatrix, Kernel, Linear, Scaler, Table, WithinClassWhitening, Wpca};

use super::container::Container;
use super::schema::Header;
use crate::calibration::{Gallery, NoveltyDetector, NoveltyScore};
use crate::head::{FittedHead, Predictor, Projection};
use crate::{Error, Extractor, Task};

pub fn put_extractor<'a>(file: &mut Container<'a>, extractor: &'a Extractor) {
    for (index, weights) in extractor.list_stage_weights().enumerate() {
        file.put_floats(&format!("bank.{index}"), weights);
    }
}

pub fn take_extractor(file: &mut Container<'_>, header: &Header) -> Result<Extractor, Error> {
    let mut extractor = Extractor::new(header.recipe.clone())?;
    extractor.value_range = header.value_range;
    while !extractor.is_learned() {
        let name = format!("bank.{}", extractor.list_stage_weights().count());
        // Distributed learning serialises a model without a head between its stages.
        if header.task == Task::FeatureExtraction && !file.has_array(&name) {
            break;
        }
        extractor.push_stage(file.take_floats(&name)?)?;
    }
    Ok(extractor)
}

pub fn put_head<'a>(file: &mut Container<'a>, head: &'a FittedHead) {
    let Projection { scaler, wpca, whitening } = &head.projection;
    if let Some(scaler) = scaler {
        put_scaler(file, "scaler", scaler);
    }
    if let Some(wpca) = wpca {
        file.put_floats("wpca.mean", wpca.get_mean());
        match wpca.get_basis() {
            Basis::Primal(components) => file.put_matrix("wpca.components", components),
            Basis::Dual { rows, mixtures } => {
                put_table(file, "wpca.rows", rows);
                file.put_matrix("wpca.mixtures", mixtures);
            }
        }
    }
    if let Some(whitening) = whitening {
        file.put_matrix("within", whitening.get_directions());
    }
    match &head.predictor {
        Predictor::None => {}
        Predictor::Nearest(nearest) => {
            put_table(file, "gallery", nearest.get_gallery());
            file.put_integers(
                "gallery.labels",
                &Vec::from_iter(nearest.get_labels().iter().map(|&label| label as u32)),
            );
        }
        Predictor::Linear(linear) => put_linear(file, linear),
        Predictor::Kernel(kernel) => {
            let (mean, _, centres, linear) = kernel.get_parts();
            file.put_floats("kernel.mean", mean);
            file.put_matrix("kernel.centres", centres);
            put_linear(file, linear);
        }
    }
}

pub fn take_head(file: &mut Container<'_>, header: &Header, feature_count: usize) -> Result<FittedHead, Error> {
    let scaler = file.has_array("scaler.mean").then(|| take_scaler(file, "scaler")).transpose()?;
    let wpca = header.wpca_sample_count.map(|count| take_wpca(file, feature_count, count)).transpose()?;
    let whitening = file.has_array("within").then(|| file.take_matrix("within")).transpose()?;
    let predictor = if file.has_array("gallery") {
        let width = wpca.as_ref().map_or(feature_count, Wpca::component_count);
        let labels = file.take_integers("gallery.labels")?.into_iter().map(|label| label as usize).collect();
        Predictor::Nearest(CosineNn::new(take_table(file, "gallery", width)?, labels)?)
    } else if file.has_array("linear.weights") {
        let linear = Linear::new(file.take_matrix("linear.weights")?, file.take_floats("linear.intercepts")?)?;
        match header.kernel_scale {
            Some(scale) => {
                let (mean, centres) = (file.take_floats("kernel.mean")?, file.take_matrix("kernel.centres")?);
                Predictor::Kernel(Kernel::new(mean, scale, centres, linear)?)
            }
            None => Predictor::Linear(linear),
        }
    } else {
        Predictor::None
    };
    let whitening = whitening.map(WithinClassWhitening::new).transpose()?;
    Ok(FittedHead { projection: Projection { scaler, wpca, whitening }, predictor })
}

pub fn put_novelty<'a>(file: &mut Container<'a>, name: &str, novelty: &'a NoveltyDetector) {
    put_scaler(file, name, &novelty.scaler);
    file.put_matrix(&format!("{name}.references"), &novelty.basis);
}

pub fn take_novelty(
    file: &mut Container<'_>,
    name: &str,
    score: NoveltyScore,
    threshold: f32,
) -> Result<NoveltyDetector, Error> {
    let (scaler, basis) = (take_scaler(file, name)?, file.take_matrix(&format!("{name}.references"))?);
    Ok(NoveltyDetector { score, scaler, basis, threshold })
}

pub fn put_gallery<'a>(file: &mut Container<'a>, gallery: &'a Gallery) {
    put_table(file, "sketches", gallery.sketches.get_gallery());
    file.put_integers("sketches.groups", &Vec::from_iter(gallery.duplicate_groups.iter().map(|&group| group as u32)));
}

/// The sketches have the labels of the head's gallery.
pub fn take_gallery(file: &mut Container<'_>, head: &FittedHead) -> Result<Option<Gallery>, Error> {
    let (Predictor::Nearest(nearest), true) = (&head.predictor, file.has_array("sketches")) else { return Ok(None) };
    Ok(Some(Gallery {
        sketches: CosineNn::new(Table::Dense(file.take_matrix("sketches")?), nearest.get_labels().to_vec())?,
        duplicate_groups: file.take_integers("sketches.groups")?.into_iter().map(|group| group as usize).collect(),
    }))
}

/// An array of fixed-size records; empty if the file has none.
pub fn take_records<T: bytemuck::Pod>(file: &mut Container<'_>, name: &str) -> Result<Vec<T>, Error> {
    let words = if file.has_array(name) { file.take_integers(name)? } else { Vec::new() };
    if !size_of_val(&words[..]).is_multiple_of(size_of::<T>()) {
        return Err(Error::from_damage(format!("`{name}` ends within a record")));
    }
    Ok(bytemuck::pod_collect_to_vec(&words))
}

fn put_linear<'a>(file: &mut Container<'a>, linear: &'a Linear) {
    file.put_matrix("linear.weights", linear.get_weights());
    file.put_floats("linear.intercepts", linear.get_intercepts());
}

fn put_scaler<'a>(file: &mut Container<'a>, name: &str, scaler: &'a Scaler) {
    file.put_floats(&format!("{name}.mean"), scaler.get_mean());
    file.put_floats(&format!("{name}.factor"), scaler.get_factors());
}

fn take_scaler(file: &mut Container<'_>, name: &str) -> Result<Scaler, Error> {
    Ok(Scaler::new(file.take_floats(&format!("{name}.mean"))?, file.take_floats(&format!("{name}.factor"))?)?)
}

fn put_table<'a>(file: &mut Container<'a>, name: &str, table: &'a Table) {
    match table {
        Table::Dense(matrix) => file.put_matrix(name, matrix),
        Table::Sparse(compact) => {
            file.put_floats(name, table.get_values());
            file.put_integers(&format!("{name}.lengths"), &compact.get_row_lengths());
            file.put_integers(&format!("{name}.columns"), compact.get_column_indices());
        }
    }
}

fn take_table(file: &mut Container<'_>, name: &str, width: usize) -> Result<Table, Error> {
    if !file.has_array(&format!("{name}.lengths")) {
        return Ok(Table::Dense(file.take_matrix(name)?));
    }
    let (lengths, columns) =
        (file.take_integers(&format!("{name}.lengths"))?, file.take_integers(&format!("{name}.columns"))?);
    Ok(Table::Sparse(CsrMatrix::new(width, &lengths, columns, file.take_floats(name)?)?))
}

fn take_wpca(file: &mut Container<'_>, width: usize, sample_count: usize) -> Result<Wpca, Error> {
    let basis = match file.has_array("wpca.components") {
        true => Basis::Primal(file.take_matrix("wpca.components")?),
        false => {
            Basis::Dual { rows: take_table(file, "wpca.rows", width)?, mixtures: file.take_matrix("wpca.mixtures")? }
        }
    };
    Ok(Wpca::new(file.take_floats("wpca.mean")?, basis, sample_count)?)
}

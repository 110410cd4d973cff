use numpy::ndarray::Axis;
use numpy::{PyReadonlyArray4, PyUntypedArrayMethods};
use pcanet::{Error, Matrix, Recipe};
use pcanet_linalg::ScratchPool;
use pcanet_pool::Pooler;
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::images::borrow_planes;
use crate::runner::{Runner, to_exception, to_value_error};
use crate::{Array2, to_array};

/// Pools maps with the axes sample, channel, row and column, by a branch's `KEY=VALUE` settings.
///
/// `masks` has the same axes, with one channel.
#[pyfunction]
pub fn pool_maps<'py>(
    py: Python<'py>,
    maps: PyReadonlyArray4<'_, f32>,
    masks: Option<PyReadonlyArray4<'_, bool>>,
    settings: Vec<String>,
    returns_matrices: bool,
    runner: Runner,
) -> PyResult<Array2<'py>> {
    let branch =
        Recipe::named("pcanet2").and_then(|recipe| recipe.with_all(settings)).map_err(to_exception)?.branches.remove(0);
    let pooler = branch
        .build_second_order_pooler()
        .map_err(to_value_error)?
        .ok_or_else(|| to_value_error("the histogram is not a second-order pooler"))?;
    let (maps, masks) = (maps.as_array(), masks.as_ref());
    let (sample_count, channel_count, height, width) = maps.dim();
    if masks.is_some_and(|masks| masks.shape() != [sample_count, 1, height, width]) {
        return Err(to_value_error("there must be one mask for each sample, as large as its maps"));
    }
    let (regions, masks) =
        (branch.build_blocks().regions([height, width]).map_err(to_value_error)?, masks.map(|masks| masks.as_array()));
    let feature_count =
        regions.len() * if returns_matrices { channel_count * channel_count } else { pooler.output_len(channel_count) };
    if feature_count == 0 || sample_count.saturating_mul(feature_count) > 1 << 32 {
        return Err(to_value_error(format!(
            "{channel_count} channels would give {sample_count} x {feature_count} values; check channel_axis"
        )));
    }
    let pool_samples = |progress: pcanet::Progress<'_>| {
        let (mut output, scratch) = (Matrix::zeros(sample_count, feature_count), ScratchPool::default());
        output.par_iter_rows_mut().enumerate().try_for_each(|(index, output)| {
            progress.report("pooling", index, sample_count)?;
            let sample = borrow_planes(maps.index_axis(Axis(0), index))?;
            let mask: Option<Vec<bool>> = masks.map(|masks| masks.index_axis(Axis(0), index).iter().copied().collect());
            let masked_regions: Option<Vec<_>> =
                mask.as_ref().map(|mask| regions.iter().map(|region| region.clone().with_mask(mask)).collect());
            let regions = masked_regions.as_deref().unwrap_or(&regions);
            let result = scratch.with_scratch(|scratch| match returns_matrices {
                true => pooler.write_matrices(sample.view(), regions, 0.0, scratch, output),
                false => pooler.pool_into(sample.view(), regions, 0.0, scratch, output),
            });
            result.map_err(|error| Error::from(error).with_sample_name(format!("sample {index}")))
        })?;
        Ok::<_, Error>(output)
    };
    to_array(py, runner.run_task(py, pool_samples)?)
}

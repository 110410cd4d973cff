import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import pcanet
import pcanet.dask


def test_uneven_and_split_chunks_give_the_single_process_result(faces):
    images = da.from_array(faces, chunks=((5, 0, 1, 12), 60, 50))
    distributed, single_process = (
        pcanet.dask.fit(pcanet.PCANetII(4, grid=2), images),
        pcanet.PCANetII(4, grid=2).fit(faces),
    )
    np.testing.assert_allclose(distributed.filters_, single_process.filters_, atol=1e-6)
    np.testing.assert_array_equal(
        pcanet.dask.transform(single_process, images).compute(), single_process.transform(faces)
    )


def test_two_workers_process_an_array_larger_than_their_memory():
    memory_limit, side, chunk_size, chunk_count = 400e6, 256, 32, 52

    def generate_chunk(block_id):
        rng = np.random.default_rng(block_id[0])
        return (
            rng.random((chunk_size, side, side)).cumsum(1) / side
            + rng.random((chunk_size, side, side)).cumsum(2) / 3 / side
        )

    images = da.map_blocks(generate_chunk, chunks=((chunk_size,) * chunk_count, side, side), meta=np.empty((0, 0, 0)))
    assert images.nbytes > 2 * memory_limit
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, memory_limit=memory_limit, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):
        distributed = pcanet.dask.fit(pcanet.PCANetII(2, grid=2), images)
        features = pcanet.dask.transform(distributed, images).compute()
    in_memory = images.astype(np.float32).compute(scheduler="threads")
    single_process = pcanet.PCANetII(2, grid=2).fit(in_memory)
    np.testing.assert_allclose(distributed.filters_, single_process.filters_, atol=1e-6)
    np.testing.assert_allclose(features, single_process.transform(in_memory), atol=1e-4)


@pytest.mark.parametrize("has_colour", [False, True])
def test_filter_samples_colour_and_unknown_chunk_sizes(faces, has_colour):
    images = faces[..., None].repeat(3, axis=-1)
    if has_colour:
        images[-2:, ..., 0] //= 2
    is_selected = np.arange(len(images)) % 4 != 0
    chunked = da.from_array(images, chunks=(5, -1, -1, -1))[da.from_array(is_selected, chunks=5)]
    parameters = {"filters": 3, "grid": 2, "colour": True, "settings": {"filter_samples": 4}}
    distributed = pcanet.dask.fit(pcanet.PCANetII(**parameters), chunked)
    single_process = pcanet.PCANetII(**parameters).fit(images[is_selected])
    assert distributed.recipe_ == single_process.recipe_ and single_process.filters_[0].shape[1] == (
        3 if has_colour else 1
    )
    for actual, expected in zip(distributed.filters_, single_process.filters_, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-6)
    features = pcanet.dask.transform(single_process, chunked).compute()
    np.testing.assert_array_equal(features, single_process.transform(images[is_selected]))

//! Allocation of large buffers. Page faults on 4 KiB pages can cost more than the arithmetic that fills them.

pub fn allocate_zeros(len: usize) -> Vec<f32> {
    let mut values = vec![0.0; len];
    advise_huge_pages(&mut values);
    values
}

/// Advises Linux to back a large buffer with huge pages, as NumPy does. The kernel may ignore the advice.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn advise_huge_pages(values: &mut Vec<f32>) {
    #[cfg(target_os = "linux")]
    if values.capacity() >= 1 << 20 {
        let start = values.as_mut_ptr().cast::<u8>();
        let page_offset = start.addr() % 4096;
        // SAFETY: the range is the buffer's own pages, and this advice changes no contents.
        unsafe {
            libc::madvise(
                start.wrapping_sub(page_offset).cast(),
                4 * values.capacity() + page_offset,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

/// Configures glibc to retain freed buffers. By default each image's buffers are unmapped, and page-faulted again for
/// the next image. This affects the whole process, so only a program's `main` should call it.
pub fn retain_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these parameters only change the allocator's mmap and trim thresholds.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 20);
    }
}

/// Prefetches the cache line of `values[index]` on x86-64. `index` may be out of bounds.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch_element<T>(values: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
            values.as_ptr().wrapping_add(index).cast(),
        )
    };
}
